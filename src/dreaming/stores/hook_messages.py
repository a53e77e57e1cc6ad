"""What Claude Code's hooks say to the agent. A lesson that only repeats such a message teaches nothing."""

import ast
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dreaming.files import Draft
from dreaming.stores.editing.escaping import squeeze, without_surrogates
from dreaming.stores.editing.reading import FileReader
from dreaming.text.redaction import redact
from dreaming.text.sentences import sentences

_FEWEST_WORDS = 4  # A shorter string is a key or a name.


class HookMessage(NamedTuple):
    """One sentence of a string in a hook's source."""

    path: Path
    text: str


def read(claude_folders: Sequence[Path]) -> list[HookMessage]:
    """Return the sentences in the Python hooks under these `.claude` folders. The hooks are parsed, and never run."""
    reader = FileReader(Draft())
    messages = []
    for folder in claude_folders:
        for name in reader.names(folder / "hooks"):
            if not name.endswith(".py"):
                continue
            path = folder / "hooks" / name
            for string in _strings_in(reader.text_or_empty(path)):
                for sentence in sentences(redact(squeeze(without_surrogates(string)))):
                    messages.append(HookMessage(path, sentence))
    return messages


def _strings_in(source: str) -> list[str]:
    """Return the strings that a program may print. A program that cannot be parsed prints none."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as for an invalid escape, which is its author's affair.
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    strings = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            strings.append(node.value)
    return [string for string in strings if len(string.split()) >= _FEWEST_WORDS]
