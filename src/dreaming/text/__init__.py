"""What a piece of text says: its own words, clauses, terms and stance, and what must be removed from it."""
