"""One file for each kind of signal. `mining/registry.py` lists them."""
