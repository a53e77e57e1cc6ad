"""One file for each command, under the command's name.

`cli/overview.py` lists them. Shell completion imports them all, so each imports at its top only click and
the light modules of `cli/`, and everything else inside the function that needs it.
"""
