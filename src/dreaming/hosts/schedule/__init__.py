"""The nightly job: installing it, and what it does."""
