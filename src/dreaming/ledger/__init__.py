"""The database, and the journal: the only code that writes a user's files."""
