"""GitHub Copilot."""

from __future__ import annotations

from dreaming.agents.agent import Agent, moved_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class Copilot(Agent):
    """GitHub's agent. We read the sessions of its CLI, and not those in an editor."""

    name = "copilot"
    title = "Copilot"
    variables = ("COPILOT_HOME",)

    instruction_files = (".github/copilot-instructions.md",)

    reader = "copilot"
    transcript_start = rb'\A[^\n]*?(?<!\\)"type"\s*:\s*"session\.start"'

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return moved_folder(environ, "COPILOT_HOME", home / ".copilot")

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        return [(self.folder(home, environ) / "session-state", "*/events.jsonl")]

    def is_other_log(self, parts: Sequence[str]) -> bool:
        return parts[-1] in ("session-store.db", "session.db")


COPILOT = Copilot()
