"""What a project's checkout has today, and what git says it once had."""
