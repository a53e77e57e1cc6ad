"""Etienne's strategy cards, which are Agent Skills."""
