"""Reading text by rules, without a model: what it asks, whether two texts agree, and what must be removed from it.

`compare.py` decides whether two texts say the same. It stands on four modules, which each keep a different part of
a text, such as "Never use npm in the CI jobs":

- `terms.py` keeps the stems of the words that carry meaning: use, npm, ci, job. The next two are built on it.
- `similarity.py` scores two texts by the terms that they share. It is blind to order and negation, so it only finds
  the pairs that are worth comparing.
- `stance.py` takes each term as wanted or refused (npm is refused), and tells whether two clauses conflict.
- `normalize.py` keeps nearly every word, in order: not, npm, in, ci, job. That is strict enough to prove two texts
  the same.

The other modules:

- Taking text apart: `prose.py`, `sentences.py`, `clauses.py`, `literals.py` and `jsonc.py`.
- Shell commands: `shell_parser.py` and `shell.py`.
- Making text safe to keep, show or send: `redaction.py` with `secrets/`, `display.py` and `tokens.py`.
- Telling which secrets are worth an alarm: `leaks.py`.
- Word lists and patterns: `vocabulary.py`, `languages.py`, `prefilter.py` and `datafiles.py`.
"""
