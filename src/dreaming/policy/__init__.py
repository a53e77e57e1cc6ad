"""Deciding which changes may go ahead with nobody watching. It reads no clock and no file.

A change that is admitted first dwells: it waits in the ledger, where a person can still reject it,
and a later run writes it. docs/nights.md has the rules as a user sees them.
"""
