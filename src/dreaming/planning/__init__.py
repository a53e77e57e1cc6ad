"""From lessons to changes: what is new, known or in conflict, and where it belongs."""
