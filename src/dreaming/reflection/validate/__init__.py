"""The checks on a model's lessons and edits."""
