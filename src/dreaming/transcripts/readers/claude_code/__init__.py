"""The reader for Claude Code's transcripts. It starts in `reader.py`."""
