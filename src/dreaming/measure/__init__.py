"""Whether `dreaming` is running, what it did, and whether that helped. Nothing here reads or writes a file."""
