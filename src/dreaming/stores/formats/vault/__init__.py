"""Claude Code's auto-memory, with the state that devground keeps in it."""
