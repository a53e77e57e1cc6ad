"""Etienne."""

from __future__ import annotations

from dreaming.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path

_FOLDER = ".etienne"
_CHAT = "chat.history-"  # Starts the name of a chat.


class Etienne(Agent):
    """It keeps its chats in each project's own folder. Its memory is the `skills` store."""

    name = "etienne"
    title = "Etienne"

    reader = "etienne"
    only_appends = True
    transcript_name = r"chat\.history-.*\.jsonl"

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        return [(project / _FOLDER, "") for project in projects if (project / _FOLDER).is_dir()]

    def is_transcript(self, parts: Sequence[str]) -> bool:
        return parts[-1].startswith(_CHAT) and parts[-1].endswith(".jsonl")

    def is_other_log(self, parts: Sequence[str]) -> bool:
        return _FOLDER in parts and not self.is_transcript(parts)


ETIENNE = Etienne()
