"""From sessions to signals, one file per kind."""
