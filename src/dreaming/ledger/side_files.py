"""The small files beside the ledger, for programs such as hooks that should not have to open it."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dreaming.errors import DreamingError
from dreaming.files import read_bytes
from dreaming.records import hook_files
from dreaming.records.health import Schedule
from dreaming.records.trail import Alarm, RecallRecord

SCHEDULE = "schedule.json"


def put(path: Path, data: bytes) -> None:
    """Replace a file in one step, with one that only its owner can read.

    This is for our own files only. A user's go through the journal.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    descriptor = os.open(temporary, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600)
    with open(descriptor, "wb") as file:
        file.write(data)
    os.replace(temporary, path)


def save(path: Path, record: object) -> None:
    """Replace one of our own files with a record, as indented JSON."""
    document = msgspec.json.format(msgspec.json.encode(record))
    put(path, document + b"\n")


def read_schedule(path: Path) -> Schedule | None:
    """Return the schedule of nightly runs that a file holds, or None if there is no such file."""
    data = read_bytes(path)
    if data is None:
        return None
    try:
        return msgspec.json.decode(data, type=Schedule)
    except msgspec.MsgspecError as error:
        raise DreamingError(f'{path} is damaged: {error}. Delete it, and run "dreaming init --schedule".') from error


def read_hook_fault(folder: Path) -> Alarm | None:
    """Return the fault that a hook left in the ledger's folder, or None if there is none to read."""
    data = read_bytes(folder / hook_files.FAULT)
    if data is None:
        return None
    try:
        return msgspec.json.decode(data, type=Alarm)
    except msgspec.MsgspecError:
        return None  # A hook is writing it.


def read_shown(folder: Path) -> Iterator[RecallRecord]:
    """Yield the records of what hooks have shown, and in which session."""
    for path in sorted((folder / hook_files.SHOWN).glob("*.jsonl")):
        data = read_bytes(path) or b""
        for line in data.splitlines():
            try:
                record = msgspec.json.decode(line, type=RecallRecord)
            except msgspec.MsgspecError:
                continue  # A hook that was killed may have left half a line.
            yield record
