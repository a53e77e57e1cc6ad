"""One reader for each agent's transcripts, and the parts that the readers share."""
