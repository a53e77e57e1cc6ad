"""Passes over existing memory. Each reads a `Survey` and writes nothing."""
