"""Replaying a project's logs of events, to get the entries that they add up to."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from dreaming.files import Draft, decode, real
from dreaming.records.contents import Defect
from dreaming.stores.editing.lines import find_fault
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.learnings import quarantine, rows
from dreaming.stores.formats.learnings.rows import ShardRow

_OPS_WITH_A_TARGET = ("verify", "contradict", "supersede", "deprecate")
_INHERITED_KEYS = ("type", "source", "confidence", "project", "trigger")  # By a superseding row.
_QUARANTINE_FILE = ".quarantine.jsonl"
_MAX_LINES_NAMED = 10  # In the message about a shard's broken lines.
_IMPLAUSIBLE_COUNT = 10**9


class Learning(Struct):
    """A row and its place. For a row that starts an entry, also what later rows have done to that."""

    row: ShardRow
    path: Path
    line: int
    verified: str = ""  # When it was last confirmed.
    dwell_until: str = ""  # No agent is shown it before this time.
    uses: int = 0
    contradictions: int = 0
    retired: str | None = None  # When it was deprecated or superseded; "" if that time is unreadable.
    successors: list[str] = []  # The ids of the rows that supersede it.

    @property
    def id(self) -> str:
        """The id of its row."""
        return str(self.row["id"])

    @property
    def is_live(self) -> bool:
        """Whether it has been neither deprecated nor superseded."""
        return self.retired is None

    @property
    def is_superseded(self) -> bool:
        """Whether a later entry has taken its place."""
        return bool(self.successors or self.row.get("superseded_by"))


def read_entries(folder: Path, reader: FileReader) -> dict[str, Learning]:
    """Return a project's entries by id: retired ones too, but none that is in quarantine."""
    entries = _replay(_read_events(folder, reader), reader)
    quarantine_list = reader.text_or_empty(folder / _QUARANTINE_FILE)
    visible = {}
    for entry in entries.values():
        if quarantine.is_listed(entry.id, quarantine_list):
            continue
        fault = quarantine.fault_of(entry.row)
        if not fault:
            visible[entry.id] = entry
        if not entry.is_live:
            continue
        if fault:
            message = f"This entry is in quarantine, and no agent sees it: {fault}."
            reader.defects.append(Defect(str(entry.path), entry.line, message))
        elif not entry.verified:
            message = "ccgm reads only times such as 2026-03-01T22:00:00Z, so it takes this entry for stale."
            reader.defects.append(Defect(str(entry.path), entry.line, message))
    return visible


def live_entries(folder: Path, draft: Draft) -> Mapping[str, Learning]:
    """Return a project's live entries by id. Every change asks for them, so the same logs are replayed only once."""
    reader = FileReader(draft, folder.parent)
    files = []
    for path in (*_log_paths(folder, reader), folder / _QUARANTINE_FILE):
        files.append((path, reader.data(path)))
    return _live_entries_in(folder, tuple(files))


@lru_cache(maxsize=64)
def _live_entries_in(folder: Path, files: tuple[tuple[Path, bytes | None], ...]) -> Mapping[str, Learning]:
    draft = Draft({real(path): data for path, data in files})
    entries = read_entries(folder, FileReader(draft, folder.parent))
    return {entry.id: entry for entry in entries.values() if entry.is_live}


def _log_paths(folder: Path, reader: FileReader) -> list[Path]:
    paths = [folder / "learnings.jsonl"]  # The legacy log, from before there were shards.
    for name in reader.names(folder / "agents"):
        if name.endswith(".jsonl"):
            paths.append(folder / "agents" / name)
    return paths


def _read_events(folder: Path, reader: FileReader) -> list[Learning]:
    """Return the rows of all a project's logs in order of time. Of rows with one id, only the first."""
    events: dict[str, Learning] = {}
    for path in _log_paths(folder, reader):
        for event in _read_log(path, reader):
            events.setdefault(event.id, event)
    return sorted(events.values(), key=lambda event: (_time_of(event), event.id))


def _read_log(path: Path, reader: FileReader) -> list[Learning]:
    data = reader.data(path) or b""
    events = []
    broken_lines = []
    for number, line in enumerate(decode(data).split("\n"), 1):
        row = rows.parse(line)
        if row:
            events.append(Learning(row, path, number))
        elif line.strip():
            broken_lines.append(number)

    fault = find_fault(data)
    if fault and fault.is_conflict:
        reader.mark_unread(path, f"{path} {fault.message}", fault.line)
    elif broken_lines:
        numbers = ", ".join(map(str, broken_lines[:_MAX_LINES_NAMED]))
        message = f"{path} has lines that are no JSON row with an id: {numbers}. Repair them."
        reader.mark_unread(path, message, broken_lines[0])
    return events


def _time_of(event: Learning) -> str:
    return rows.parse_time(event.row.get("timestamp"))


def _replay(events: Sequence[Learning], reader: FileReader) -> dict[str, Learning]:
    """Return the entries that these events add up to, by id."""
    entries = {}
    actions = []
    for event in events:
        op = event.row.get("op", "add")
        if op == "add":
            _start_entry(event)
            entries[event.id] = event
        elif op in _OPS_WITH_A_TARGET:
            actions.append(event)
        else:
            message = f"Its op is none of add, {', '.join(_OPS_WITH_A_TARGET)}."
            reader.defects.append(Defect(str(event.path), event.line, message))

    for orphan in _apply_all(actions, entries):
        message = f"This {orphan.row['op']} acts on an entry that no shard has. Fetch the missing shard, or remove it."
        reader.defects.append(Defect(str(orphan.path), orphan.line, message, kind="orphan"))
    return entries


def _start_entry(entry: Learning) -> None:
    """Give a new entry the state that its own row states."""
    row = entry.row
    entry.verified = rows.parse_time(row.get("last_verified") or row.get("timestamp"))
    entry.dwell_until = max(entry.dwell_until, rows.parse_time(row.get("dwell_until")))
    if "op" not in row:  # A legacy row holds its whole state.
        entry.uses = _as_count(row.get("uses"))
        entry.contradictions = _as_count(row.get("contradictions"))
        if row.get("deprecated") or row.get("superseded_by"):
            entry.retired = entry.verified


def _as_count(value: object) -> int:
    if isinstance(value, int) and 0 < value < _IMPLAUSIBLE_COUNT:
        return value
    return 0


def _apply_all(actions: list[Learning], entries: dict[str, Learning]) -> list[Learning]:
    """Apply each action to its entry, and return those whose entry never appears.

    Clocks differ, so a row may come before the one that it acts on. It waits for the next round.
    """
    while True:
        waiting = []
        for action in actions:
            target = entries.get(str(action.row.get("target_id")))
            if target is None:
                waiting.append(action)
            elif action.row["op"] == "supersede":
                _supersede(target, action)
                entries[action.id] = action
            else:
                _update(target, action)
        if len(waiting) == len(actions):
            return waiting
        actions = waiting


def _supersede(old: Learning, new: Learning) -> None:
    """Retire an entry, and start the one that takes its place."""
    for key in _INHERITED_KEYS:
        if new.row.get(key) is None:
            new.row[key] = old.row.get(key)
    new.dwell_until = old.dwell_until
    _start_entry(new)
    old.successors.append(new.id)
    old.retired = _time_of(new)


def _update(entry: Learning, action: Learning) -> None:
    """Verify, contradict or deprecate an entry."""
    row = action.row
    entry.dwell_until = max(entry.dwell_until, rows.parse_time(row.get("dwell_until")))
    if row["op"] == "verify":
        entry.uses += 1
        if not row.get("auto"):
            entry.verified = _time_of(action)
    elif row["op"] == "contradict":
        entry.contradictions += 1
    else:
        entry.retired = _time_of(action)
