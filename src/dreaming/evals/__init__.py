"""The A/B eval: a real agent does small tasks, with memory and without."""
