"""One adapter per memory format. Adapters read and draft; only the journal writes."""
