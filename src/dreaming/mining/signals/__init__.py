"""One miner for each kind of signal. `mining/registry.py` lists them."""
