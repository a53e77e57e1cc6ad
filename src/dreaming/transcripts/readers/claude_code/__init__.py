"""Claude Code's transcripts and folders."""
