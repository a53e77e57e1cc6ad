"""Views of the records."""
