"""One reader for each agent's transcripts."""
