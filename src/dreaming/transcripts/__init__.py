"""Finding and reading what agents leave behind."""
