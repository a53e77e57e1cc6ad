"""`.dream/proposals/<date>.md`: the open changes as numbered rows, to be approved by number."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change
from dreaming.records.signals import short_id
from dreaming.text.display import count, escape_controls, fenced

_FOLDER = ".dream/proposals"
_ACTIONS = {"add": "ADD", "summarize": "ADD", "merge": "MERGE", "archive": "DEPRECATE", "fix-index": "INDEX-FIX"}
_MOST_CITED = 5

# A row of the table, such as "| 1 | ADD | … <!-- dreaming 1a2b3c4d 9f8e7d --> |".
_ROW = re.compile(r"(?m)^\| *(\d+) *\|.*<!-- dreaming (\w+) (\w+) -->")
# A character that Markdown would act on inside a cell.
_MARKUP = re.compile(r"([\\|<>\[\]`*])")


class Row(Struct, frozen=True):
    """The change that a row shows."""

    change_id: str
    wording: str  # A digest, which tells whether the change is still as the row showed it.


class SavedProposal(Struct, frozen=True):
    """One file, with its rows by number."""

    path: Path
    rows: dict[int, Row]


def row_for(change: Change) -> Row:
    """Return the row that a change would have now."""
    return Row(change.id, short_id(change.op, change.store, change.text, change.scope)[:6])


def is_row_number(name: str) -> bool:
    """Return whether a name on the command line is the number of a row. Anything longer is the start of an id."""
    return name.isascii() and name.isdigit() and len(name) <= 3


def render(changes: Sequence[Change], final_texts: Sequence[str], day: str) -> str:
    """Return the file's text. `final_texts` has what each change would leave in its note, if it writes one."""
    lines = [
        f"# Proposal of {day}",
        "",
        "Nothing here has been written. `dreaming apply 1 3` approves rows 1 and 3.",
        "",
        "| Row | Action | Target | Evidence | Rationale | Prevalence |",
        "|---|---|---|---|---|---|",
    ]
    for number, change in enumerate(changes, 1):
        lines.append(_table_line(number, change))
    for number, (change, final_text) in enumerate(zip(changes, final_texts, strict=True), 1):
        lines += ["", f"## {number}. {_cell(change.memory_id)}"]
        for block in (final_text, change.diff):
            if block:
                lines += ["", fenced(block.rstrip("\n"))]
    return "\n".join(lines) + "\n"


def path_for(vault: Path, day: str, content: bytes) -> Path:
    """Return where to save this content. No earlier file is written over: somebody may be reading it."""
    draft = Draft()
    latest = _latest_file(vault, draft)
    if latest and draft.read(latest) == content:
        return latest
    path = vault / _FOLDER / f"{day}.md"
    number = 1
    while draft.read(path) is not None:
        number += 1
        path = vault / _FOLDER / f"{day}-{number}.md"
    return path


def read_latest(vault: Path) -> SavedProposal:
    """Return the proposal that was saved last."""
    draft = Draft()
    path = _latest_file(vault, draft)
    if path is None:
        raise DreamingError(
            'There is no proposal to take rows from. Nothing was done. "dreaming review --save" writes one.'
        )
    rows = {}
    for number, change_id, wording in _ROW.findall(decode(draft.read(path) or b"")):
        rows[int(number)] = Row(change_id, wording)
    return SavedProposal(path, rows)


def _latest_file(vault: Path, draft: Draft) -> Path | None:
    """Return the newest file that we wrote. By length, "2026-01-05-10.md" comes after "2026-01-05-9.md"."""
    names = sorted(draft.names(vault / _FOLDER), key=lambda name: (name[:10], len(name), name))
    for name in reversed(names):
        path = vault / _FOLDER / name
        if b"<!-- dreaming " in (draft.read(path) or b""):
            return path
    return None


def _table_line(number: int, change: Change) -> str:
    cited = []
    for item in change.evidence:
        source = f"{item.session[:8]} {item.at[:10]}" if item.session else item.context
        if source not in cited:
            cited.append(source)
    cells = [
        "REPORT" if change.report else _ACTIONS.get(change.op, "UPDATE"),
        ", ".join(change.targets),
        ", ".join(cited[-_MOST_CITED:]),
        change.reason,
        count(change.sessions, "session"),
    ]
    shown = " | ".join(_cell(cell) for cell in cells)
    row = row_for(change)
    return f"| {number} | {shown} <!-- dreaming {row.change_id} {row.wording} --> |"


def _cell(text: str) -> str:
    return _MARKUP.sub(r"\\\1", escape_controls(" ".join(text.split())))
