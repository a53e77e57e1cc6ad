"""Choosing what can leave the instruction files that go into every session, and where it goes."""
