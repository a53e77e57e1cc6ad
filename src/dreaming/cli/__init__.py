"""The commands. They parse, call the API and print."""
