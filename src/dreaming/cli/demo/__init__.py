"""A tour on an invented history."""
