"""Judging an agent's tool calls by a check. Pure: `measure` feeds it the past, and hooks feed it the present.

`events.py` turns a call into events, `matching.py` says whether a pattern fits an event, and `evaluator.py` says
whether a check was kept. Hooks import those three, so they load a library only to parse a command or search a text.
"""
