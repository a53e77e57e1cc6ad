"""Reflection with no model, which says only what is certain."""
