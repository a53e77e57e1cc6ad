"""Whether it runs, what it did, and whether that helped. Pure."""
