"""One file for each command, under the command's name.

Every one of these is imported whichever command is run. So each imports at its top only click and
the light modules of `cli/`, and everything else inside the function that needs it.
"""
