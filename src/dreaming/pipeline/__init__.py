"""The stages of a dream that touch the disk, the ledger or a model. Start at `dream.py`."""
