"""Judging whether a piece of text is a secret, for the rules that `redaction.py` applies.

`rules.py` loads the rules, and `checks.py` lists the tests that one can name. Those are in `values.py`, `named.py`,
`unnamed.py` and `personal.py`, and stand on `words.py` and `randomness.py`.
"""
