"""One adapter for each memory format. Only `stores/` imports them."""
