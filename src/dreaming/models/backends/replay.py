"""`replay:DIR`: answers that were recorded earlier, and the recording of them."""

import json
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.models.model import Setup
from dreaming.records.calls import Reply, Request
from dreaming.records.signals import short_id
from dreaming.text.redaction import redact

_ROOMS = "rooms.json"  # How many tokens each step's requests could hold.


class _Recording(Struct):
    system: str
    prompt: str
    reply: Reply


def _name(request: Request) -> str:
    return f"{request.step}-{short_id(request.prompt)}.json"


def _rooms(folder: Path) -> dict[str, int]:
    try:
        return msgspec.json.decode(decode(read_bytes(folder / _ROOMS) or b"{}"), type=dict[str, int])
    except msgspec.MsgspecError as error:
        raise DreamingError(f"{folder / _ROOMS} is damaged: {error}. Delete it and record again.") from error


def _redacted(value: object) -> object:
    """Each string by itself, so that the document stays JSON."""
    if isinstance(value, dict):
        return {redact(key): _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    return redact(value) if isinstance(value, str) else value


def _write(path: Path, document: object) -> None:
    with open(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def prepare(folder: Path, rooms: dict[str, int]) -> None:
    """Before the first call, so that a bad folder costs nothing."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _write(folder / _ROOMS, rooms)


def record(folder: Path, request: Request, reply: Reply) -> None:
    try:
        text = json.dumps(_redacted(json.loads(reply.text)))
    except (ValueError, RecursionError):
        text = redact(reply.text)
    _write(
        folder / _name(request), _Recording(request.system, request.prompt, msgspec.structs.replace(reply, text=text))
    )


class Replay:
    def __init__(self, setup: Setup) -> None:
        self._folder = Path(setup.name)

    def room(self, step: str) -> int | None:
        return _rooms(self._folder).get(step)

    def ask(self, request: Request) -> Reply:
        path, written = self._folder / _name(request), self._folder / f"{request.step}.json"
        try:
            if (data := read_bytes(path)) is not None:
                reply = msgspec.json.decode(decode(data), type=_Recording).reply
                return msgspec.structs.replace(reply, usd=0.0)
            if (data := read_bytes(written)) is not None:
                return Reply(decode(data), usd=0.0)
        except (DreamingError, msgspec.MsgspecError) as error:
            return Reply(f"{path} is no recording ({error}). Record again with --record.", fault="missing")
        advice = "A recording fits only the same transcripts, memory and ledger. Make one with --record."
        return Reply(f"There is neither {path} nor {written}. {advice}", fault="missing")
