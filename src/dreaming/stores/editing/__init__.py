"""What the formats share for reading their files and drafting edits to them."""
