"""Reading and editing Markdown files, for every format that keeps its memories in them."""
