"""From a project's logs to the entries that they add up to."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from dreaming.files import decode
from dreaming.records.contents import Defect
from dreaming.records.triggers import Trigger
from dreaming.stores.editing.lines import fault_in
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.learnings import rows
from dreaming.stores.formats.learnings.rows import ShardRow

_ACTS = ("verify", "contradict", "supersede", "deprecate")
_INHERITED = ("type", "source", "confidence", "project", "trigger")


class Learning(Struct):
    row: ShardRow
    path: Path
    line: int
    verified: str = ""
    dwell_until: str = ""
    uses: int = 0
    contradictions: int = 0
    retired: str | None = None  # When it was deprecated or superseded.
    successors: list[str] = []

    @property
    def id(self) -> str:
        return str(self.row["id"])


def _rows(path: Path, reading: FileReader) -> Iterator[Learning]:
    data = reading.data(path) or b""
    if (fault := fault_in(data)) and "conflict" in fault[1]:
        reading.failed(path, f"{path} {fault[1]}", fault[0])
    broken = []
    for number, line in enumerate(decode(data).split("\n"), 1):
        if row := rows.parsed(line):
            yield Learning(row, path, number)
        elif line.strip():
            broken.append(number)
    if broken and not (fault and "conflict" in fault[1]):
        lines = ", ".join(map(str, broken[:10]))
        reading.failed(path, f"{path} has lines that are no JSON row with an id: {lines}. Repair them.", broken[0])


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 10**9 else 0


def _start(entry: Learning) -> Learning:
    row = entry.row
    entry.verified = rows.time(row.get("last_verified") or row.get("timestamp"))
    entry.dwell_until = max(entry.dwell_until, rows.time(row.get("dwell_until")))
    if "op" not in row:  # A legacy row holds its whole state.
        entry.uses, entry.contradictions = _count(row.get("uses")), _count(row.get("contradictions"))
        entry.retired = entry.verified if row.get("deprecated") or row.get("superseded_by") else None
    return entry


def _act(event: Learning, target: Learning, entries: dict[str, Learning]) -> None:
    row, at = event.row, rows.time(event.row.get("timestamp"))
    if row["op"] == "supersede":
        event.row = row | {key: target.row.get(key) for key in _INHERITED if row.get(key) is None}
        event.dwell_until = target.dwell_until
        entries[event.id] = _start(event)
        target.successors.append(event.id)
    else:
        target.dwell_until = max(target.dwell_until, rows.time(row.get("dwell_until")))
    target.uses += row["op"] == "verify"
    target.contradictions += row["op"] == "contradict"
    if row["op"] == "verify" and not row.get("auto"):
        target.verified = at
    if row["op"] in ("supersede", "deprecate"):
        target.retired = at


def _fault(row: ShardRow) -> str:
    """Why ccgm would quarantine it."""
    content, confidence = row.get("content"), row.get("confidence", 5)
    try:
        msgspec.convert(row.get("trigger"), Trigger | None)
    except msgspec.ValidationError:
        return "its trigger is malformed"
    if not isinstance(content, str) or not content.strip():
        return "it has no content"
    faults = {
        f"its type is none of {', '.join(rows.TYPES)}": row.get("type") not in rows.TYPES,
        f"its source is none of {', '.join(rows.SOURCES)}": row.get("source", "observed") not in rows.SOURCES,
        "its confidence is not from 1 to 10": not (isinstance(confidence, int | float) and 1 <= confidence <= 10),
        "its content poses as a prompt": rows.poses_as_a_prompt(content),
    }
    return next((fault for fault, found in faults.items() if found), "")


def _folded(events: list[Learning], reading: FileReader) -> dict[str, Learning]:
    entries = {each.id: _start(each) for each in events if each.row.get("op", "add") == "add"}
    waiting = [each for each in events if each.row.get("op") in _ACTS]
    for each in (each for each in events if each.row.get("op", "add") not in ("add", *_ACTS)):
        reading.defects.append(Defect(str(each.path), each.line, f"Its op is none of add, {', '.join(_ACTS)}."))
    while True:  # Clocks differ, so a row may come before the one that it acts on.
        left = []
        for event in waiting:
            if target := entries.get(str(event.row.get("target_id"))):
                _act(event, target, entries)
            else:
                left.append(event)
        if len(left) == len(waiting):
            break
        waiting = left
    for each in waiting:
        message = f"This {each.row['op']} acts on an entry that no shard has. Fetch the missing shard, or remove it."
        reading.defects.append(Defect(str(each.path), each.line, message, "orphan"))
    return entries


def project(folder: Path, reading: FileReader) -> dict[str, Learning]:
    """Every entry by its id, retired ones too, less those in quarantine."""
    shards = [folder / "agents" / name for name in reading.names(folder / "agents") if name.endswith(".jsonl")]
    first: dict[str, Learning] = {}
    for event in (each for path in (folder / "learnings.jsonl", *shards) for each in _rows(path, reading)):
        first.setdefault(event.id, event)
    entries = _folded(sorted(first.values(), key=lambda each: (rows.time(each.row.get("timestamp")), each.id)), reading)
    listed = decode(reading.data(folder / ".quarantine.jsonl") or b"")
    for entry in list(entries.values()):
        if f'"{entry.id}"' in listed and any(_lists(line, entry.id) for line in listed.split("\n")):
            del entries[entry.id]
        elif fault := _fault(entry.row):
            del entries[entry.id]
            message = f"This entry is in quarantine, and no agent sees it: {fault}."
            reading.defects += [Defect(str(entry.path), entry.line, message)] * (entry.retired is None)
        elif not entry.verified and entry.retired is None:
            message = "ccgm reads only times such as 2026-03-01T22:00:00Z, so it takes this entry for stale."
            reading.defects.append(Defect(str(entry.path), entry.line, message))
    return entries


class _Quarantined(Struct):
    line_id: str | None = None


def _lists(line: str, name: str) -> bool:
    try:
        return msgspec.json.decode(line, type=_Quarantined).line_id == name
    except msgspec.DecodeError:
        return False
