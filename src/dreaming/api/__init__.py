"""The public functions, in files named after their commands."""
