"""Routines: finding the prompts that a person keeps typing, and proposing a skill for each."""
