"""Finding what is wrong in existing memory. Each pass reads a `TidyContext`, yields diagnoses and writes no memory.

`registry.py` runs the passes, which are in `passes/`, and `ignoring.py` says which findings are to be ignored.
The other modules are what the passes share:

- `context.py`, `lines.py` and `cues.py`: what a pass works from.
- `diagnoses.py`: how it reports a fault, and the fix.
- `pairs.py`, `embeddings.py`, `relations.py` and `merging.py`: which memories to compare, and how to merge them.
- `levels.py` and `named_files.py`: the folders that a memory could be kept in, and those that have the files it names.
- `descriptor_text.py`: the sections of the text that says what belongs at a level.
- `naps.py`: what a run that keeps to the project's own levels leaves out.
- `references.py`: the paths, commands and skills that a memory names. `liveness.py` and `missing_skills.py` find out
  whether they are still there, `hedges.py` whether the line relies on them, and `reference_fixes.py` what to write.
- `removal.py`: whether a fix may take a line out of a person's file.

What takes judgement is never guessed from words. A pass raises a question (`records/curation.py`), and makes its fix
from the answer once a model has given one.

A "tree fact" is a memory that is kept at a level, which is a folder. Its one-line summary is loaded into every
session in that folder or below it.
"""
