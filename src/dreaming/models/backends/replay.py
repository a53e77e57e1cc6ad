"""The back end `replay:DIR`, which gives answers that were recorded earlier, and the recording of them.

The folder holds a STEP-ID.json for each recorded request, where ID is a digest of the prompt.
It may also hold a STEP.json, written by hand, which answers every other request of that step.
"""

import json
import os
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.models.model import Setup
from dreaming.records.calls import Reply, Request
from dreaming.records.signals import short_id
from dreaming.text.redaction import redact

_ROOMS_FILE = "rooms.json"  # For each step, how many tokens its requests could hold.


class _Recording(Struct):
    system: str
    prompt: str
    reply: Reply


class Replay:
    """A model that answers from a folder of recordings, at no cost."""

    def __init__(self, setup: Setup) -> None:
        self._folder = Path(setup.name)

    def room(self, step: str) -> int | None:
        """Return how many tokens a request of this step could hold when it was recorded, or None if unknown."""
        path = self._folder / _ROOMS_FILE
        data = read_bytes(path)
        if not data:
            return None
        try:
            rooms = msgspec.json.decode(decode(data), type=dict[str, int])
        except msgspec.MsgspecError as error:
            raise DreamingError(f"{path} is damaged: {error}. Delete it and record again.") from error
        return rooms.get(step)

    def ask(self, request: Request) -> Reply:
        """Return the recorded reply to a request, or else the step's written answer, or else a fault."""
        recording_path = self._folder / _file_name(request)
        answer_path = self._folder / f"{request.step}.json"
        try:
            recording_data = read_bytes(recording_path)
            if recording_data is not None:
                recording = msgspec.json.decode(decode(recording_data), type=_Recording)
                return replace(recording.reply, usd=0.0)
            answer_data = read_bytes(answer_path)
            if answer_data is not None:
                return Reply(decode(answer_data), usd=0.0)
        except (DreamingError, msgspec.MsgspecError) as error:
            return Reply(f"{recording_path} is no recording ({error}). Record again with --record.", fault="missing")
        advice = "A recording fits only the same transcripts, memory and ledger. Make one with --record."
        return Reply(f"There is neither {recording_path} nor {answer_path}. {advice}", fault="missing")


def prepare(folder: Path, rooms: dict[str, int]) -> None:
    """Create a folder for recordings, and note how many tokens each step's requests can hold.

    Do this before the first call, so that a bad folder costs nothing.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _write_private_json(folder / _ROOMS_FILE, rooms)


def record(folder: Path, request: Request, reply: Reply) -> None:
    """Save a request with its reply, from which any secret is taken out."""
    redacted_reply = replace(reply, text=_redact_answer(reply.text))
    recording = _Recording(request.system, request.prompt, redacted_reply)
    _write_private_json(folder / _file_name(request), recording)


def _file_name(request: Request) -> str:
    return f"{request.step}-{short_id(request.prompt)}.json"


def _redact_answer(text: str) -> str:
    """Redact an answer. If it is JSON, each string is redacted by itself, so that it stays JSON."""
    try:
        document = json.loads(text)
        return json.dumps(_redact_strings(document))
    except (ValueError, RecursionError):
        return redact(text)


def _redact_strings(value: object) -> object:
    if isinstance(value, dict):
        return {redact(key): _redact_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact_strings(item) for item in value]
    if isinstance(value, str):
        return redact(value)
    return value


def _write_private_json(path: Path, document: object) -> None:
    descriptor = os.open(path, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600)
    with open(descriptor, "wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")
