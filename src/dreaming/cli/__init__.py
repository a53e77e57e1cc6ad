"""The command line: it parses arguments, calls the API and prints the result.

`overview.py` lists the commands, and each has a file of its own in `commands/`.
"""
