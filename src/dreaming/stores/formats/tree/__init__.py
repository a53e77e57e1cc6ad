"""bitranox's knowledge tree: facts at the anchor, and pointers at the levels where they apply."""
