"""What there is to know about a coding agent. Each agent's file overrides what applies to it.

Hooks read these records before every tool call, so this package imports next to nothing: not even `typing`.
"""

from __future__ import annotations

from dreaming.agents.loading import Loading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class Hooks:
    """How an agent starts our hooks, and how it wants them to answer."""

    def __init__(
        self,
        *,
        settings_file: str,
        events: dict[str, str],
        timeout_units_per_second: int = 1,
        takes_context_before_a_call: bool = True,
        denies_at_top_level: bool = False,
    ) -> None:
        self.settings_file = settings_file  # In the agent's folder.
        self.events = events  # Each of its events, with our moment: start, prompt, before, after or end.
        self.timeout_units_per_second = timeout_units_per_second
        self.takes_context_before_a_call = takes_context_before_a_call  # If not, a reminder comes after the call.
        self.denies_at_top_level = denies_at_top_level  # With "decision", and not in "hookSpecificOutput".


class Agent:
    """One coding agent: its folders, its transcripts, the instruction files that it loads, and its hooks."""

    name: str  # As it is in the ledger and in `--agent`. It never changes.
    title: str  # As people call it.
    variables: tuple[str, ...] = ()  # The environment variables that move its folders.
    hooks: Hooks | None = None
    loading: type[Loading] = Loading

    reader = ""  # Its module in `transcripts/readers/`. Empty if we do not read its sessions.
    only_appends = False  # Its transcripts only grow, so its reader is a `LineReader` and not a `DocumentReader`.
    has_database = False  # One file may hold many sessions, which its reader lists as "FILE/SESSION".
    # Regular expressions that tell its transcripts from all others: by the first kilobyte, or else by the file's name.
    # A quote inside a JSON string has a backslash, so no message can pass for such a start.
    transcript_start = b""
    transcript_name = ""

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path | None:
        """Return the folder of its settings, whether or not that exists. None if we do not know it."""
        return None

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        """Return each folder that may hold its transcripts, with their glob. With none, `is_transcript` decides."""
        return []

    def is_transcript(self, parts: Sequence[str]) -> bool:
        """Return whether the file at this path, from one of its transcript folders, is a transcript."""
        return False

    def is_other_log(self, parts: Sequence[str]) -> bool:
        """Return whether the `.jsonl` file at this path is one that it keeps beside its transcripts."""
        return False


def moved_folder(environ: Mapping[str, str], variable: str, usual: Path) -> Path:
    """Return the folder that an environment variable names, or else the usual one."""
    from pathlib import Path

    return Path(environ.get(variable) or usual)
