"""The passes over existing memory, which `tidy/registry.py` lists.

A pass is a function that takes a `TidyContext` and yields diagnoses. It raises `NothingToDoError` if there is nothing
for it to look at. Each fix that it yields is recorded in the context before it goes on.
"""
