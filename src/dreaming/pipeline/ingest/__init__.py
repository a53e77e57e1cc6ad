"""Bringing the ledger up to date with the transcripts, and handing on each project's sessions."""
