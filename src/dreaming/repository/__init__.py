"""What a project's checkout has, and had."""
