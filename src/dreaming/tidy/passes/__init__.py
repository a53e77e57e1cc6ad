"""One file for each pass over existing memory. `tidy/registry.py` lists them."""
