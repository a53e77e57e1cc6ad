"""Telling a typed prompt from one that `gemini --prompt` gave, or that Gemini CLI wrote.

A chat records them all alike. But beside a project's chats is a list of the lines that were entered in a terminal.
"""

import json
from collections import defaultdict
from pathlib import Path

from dreaming.records.events import instant
from dreaming.transcripts.readers.documents import read_whole
from dreaming.transcripts.readers.loose_json import Json, as_objects, as_text


class TypedLines:
    """The lines that were entered while a chat was open. Each stands for one prompt."""

    def __init__(self, entries: list[Json], header: Json) -> None:
        started = instant(header.get("startTime"))
        self._times: defaultdict[str, list[str]] = defaultdict(list)  # By the line's text.
        for entry in entries:
            entered = instant(entry.get("timestamp"))
            # After `/clear`, an entry may still have the id of the chat before.
            if entry.get("sessionId") == header.get("sessionId") or entered >= started:
                self._times[as_text(entry.get("message")).strip()].append(entered)

    def take(self, prompt: str, sent: str) -> bool:
        """Return whether a prompt had been entered by the time that it was sent, and use that entry up."""
        times = self._times[prompt]
        if not times or min(times) > sent:
            return False
        times.remove(min(times))
        return True


def typed_lines(chat_path: Path, header: Json) -> TypedLines | None:
    """Return what was typed during a chat, or None if that cannot be known.

    It cannot for a chat that was copied out of the CLI's folder, or for the single document of an early version.
    """
    data_folder = chat_path.parent.parent
    if chat_path.suffix != ".jsonl" or not (data_folder / ".project_root").is_file():
        return None
    path = data_folder / "logs.json"
    if not path.is_file():
        return TypedLines([], header)  # The CLI has never been started in a terminal here.
    try:
        entries = json.loads(read_whole(path))
    except (ValueError, RecursionError) as error:
        raise OSError(f"{path}, which says what was typed in it, is not whole JSON") from error
    return TypedLines(as_objects(entries), header)
