"""`.dream/proposals/<date>.md`: the open changes as numbered rows, to be approved by number."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change
from dreaming.records.signals import short_id
from dreaming.text.display import count as counted
from dreaming.text.display import escape_controls, fenced

FOLDER = ".dream/proposals"

_ACTIONS = {"add": "ADD", "summarize": "ADD", "merge": "MERGE", "archive": "DEPRECATE", "fix-index": "INDEX-FIX"}
_ROW = re.compile(r"(?m)^\| *(\d+) *\|.*<!-- dreaming (\w+) (\w+) -->")


def wording(change: Change) -> str:
    """Tells whether a change is still as its row showed it."""
    return short_id(change.op, change.store, change.text, change.scope)[:6]


def _cell(text: str) -> str:
    return re.sub(r"([\\|<>\[\]`*])", r"\\\1", escape_controls(" ".join(text.split())))


def _row(number: int, change: Change) -> str:
    cited = dict.fromkeys(
        f"{item.session[:8]} {item.at[:10]}" if item.session else item.context for item in change.evidence
    )
    action = "REPORT" if change.report else _ACTIONS.get(change.op, "UPDATE")
    cells = (
        action,
        ", ".join(change.targets),
        ", ".join(list(cited)[-5:]),
        change.reason,
        counted(change.sessions, "session"),
    )
    return f"| {number} | {' | '.join(map(_cell, cells))} <!-- dreaming {change.id} {wording(change)} --> |"


def text(changes: Sequence[Change], finals: Sequence[str], day: str) -> Iterator[str]:
    """`finals` has the whole text that each change would leave in its note, if it writes one."""
    yield from (
        f"# Proposal of {day}",
        "",
        "Nothing here has been written. `dreaming apply 1 3` approves rows 1 and 3.",
        "",
    )
    yield from ("| Row | Action | Target | Evidence | Rationale | Prevalence |", "|---|---|---|---|---|---|")
    yield from (_row(number, change) for number, change in enumerate(changes, 1))
    for number, (change, final) in enumerate(zip(changes, finals, strict=True), 1):
        yield from ("", f"## {number}. {_cell(change.targets[0])}")
        yield from (line for block in (final, change.diff) if block for line in ("", fenced(block.rstrip("\n"))))


def _ours(vault: Path, draft: Draft) -> list[Path]:
    """Oldest first."""
    names = sorted(draft.names(vault / FOLDER), key=lambda name: (name[:10], len(name), name))
    return [path for name in names if b"<!-- dreaming " in (draft.read(path := vault / FOLDER / name) or b"")]


def place(vault: Path, day: str, content: bytes, draft: Draft) -> Path:
    """No earlier file is written over: somebody may be reading it."""
    if (ours := _ours(vault, draft)) and draft.read(ours[-1]) == content:
        return ours[-1]
    paths = (vault / FOLDER / f"{day}{f'-{number}' * (number > 1)}.md" for number in count(1))
    return next(path for path in paths if draft.read(path) is None)


def rows(vault: Path) -> tuple[Path, dict[int, tuple[str, str]]]:
    """The latest file, and the id and wording of each row's change."""
    if not (ours := _ours(vault, draft := Draft())):
        raise DreamingError(
            'There is no proposal to take rows from. Nothing was done. "dreaming review --save" writes one.'
        )
    return ours[-1], {
        int(number): (name, said) for number, name, said in _ROW.findall(decode(draft.read(ours[-1]) or b""))
    }


def is_row_number(name: str) -> bool:
    """Return whether a name on the command line is the number of a row. Anything longer is the start of an id."""
    return name.isascii() and name.isdigit() and len(name) <= 3
