"""The small files beside the ledger, for programs that should not have to open it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from dreaming.errors import DreamingError
from dreaming.files import read_bytes
from dreaming.records import hook_files
from dreaming.records.health import Schedule
from dreaming.records.trail import Alarm, RecallRecord

SCHEDULE = "schedule.json"


def put(path: Path, data: bytes) -> None:
    """For our own files only: a user's go through the journal."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    with open(os.open(temporary, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data)
    os.replace(temporary, path)


def save(path: Path, record: object) -> None:
    put(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def schedule(path: Path) -> Schedule | None:
    try:
        return None if (data := read_bytes(path)) is None else msgspec.json.decode(data, type=Schedule)
    except msgspec.MsgspecError as error:
        raise DreamingError(f'{path} is damaged: {error}. Delete it, and run "dreaming init --schedule".') from error


def hook_fault(folder: Path) -> Alarm | None:
    with suppress(msgspec.MsgspecError):  # There is none, or a hook is writing it.
        return msgspec.json.decode(read_bytes(folder / hook_files.FAULT) or b"", type=Alarm)
    return None


def shown(folder: Path) -> Iterator[RecallRecord]:
    """What hooks have shown, and in which session. A hook that was killed may have left half a line."""
    for file in sorted((folder / hook_files.SHOWN).glob("*.jsonl")):
        for line in (read_bytes(file) or b"").splitlines():
            with suppress(msgspec.MsgspecError):
                yield msgspec.json.decode(line, type=RecallRecord)
