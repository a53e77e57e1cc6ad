"""What we know of each coding agent: its folders, the memory that it loads, and its hooks."""
