"""Ways to call a model, with their prices and limits."""
