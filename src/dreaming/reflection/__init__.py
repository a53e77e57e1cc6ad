"""From signals to lessons."""
