"""What every memory format provides."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from dreaming.agents.agent import Agent
from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, FileEdit, Op, PostWriteAction
from dreaming.records.contents import StoreContents
from dreaming.records.memories import Memory

# What a memory may have that some formats have no place for.
Feature = Literal["title", "summary", "paragraphs", "links", "pin", "importance", "confidence", "tags", "dates", "type"]


class Location(Struct, frozen=True):
    """The project from which a store is looked at, with the user's folders and the time."""

    root: Path  # Of the project.
    home: Path
    claude: Path  # Claude Code's own folder.
    vault: Path  # Where it keeps this project's memory unless its settings say otherwise.
    origin: str  # The address of the project's git remote `origin`.
    environ: Mapping[str, str]
    now: str


class StartTime(Struct, frozen=True):
    """When a store's own system starts its dreams."""

    cron: str  # Such as "0 22 * * *".
    zone: str  # Such as "Europe/Berlin".
    settings: str  # The file that says so.


def _nowhere(location: Location) -> None:
    return None


def _no_start_time(root: Path) -> None:
    return None


def _none_found(location: Location) -> list[Path]:
    return []


class Format(Struct, frozen=True, kw_only=True):
    """What shared code may know of a memory format without opening a store.

    Shared code asks these fields, and never tests a format's name.
    """

    name: str  # The FORMAT of FORMAT:PATH.
    open: Callable[[Path], "Store"]
    find: Callable[[Location], list[Path]] = _none_found  # The stores that a project has, where its system has them.
    usual_place: Callable[[Location], Path | None] = _nowhere  # Where its own system would start one.
    variables: tuple[str, ...] = ()  # The environment variables that move that place.
    label: str = ""  # What the page calls a store of this format, if not "the NAME store".
    agents: tuple[Agent, ...] = ()  # Those to which its own system gives its memories.
    is_preloaded: bool = True  # Agents have it from the start of a session, and do not have to search it.
    is_instruction_file: bool = False  # A store is one file, and its name and place decide who loads it.
    is_for_one_subagent: bool = False
    is_a_project: bool = False  # A store's path is a project's folder, which may hold transcripts too.
    has_levels: bool = False  # A memory's scope is a folder.
    derives_summaries: bool = False  # It makes each summary from the text, so a summary never says more.
    # When its own system's settings say that the project with this root is to be dreamed on.
    start_time: Callable[[Path], "StartTime | None"] = _no_start_time


class Store(Protocol):
    """One store of memories, in any format.

    The methods that edit only draft their edits, and raise DreamingError if they cannot.
    A format need not override a method that has a body here.
    """

    format: Format
    name: str  # As FORMAT:PATH.
    path: Path
    main_path: Path  # The file that the agent loads into every session, or else the folder of the memories.
    boundary: Path | None = None  # No symbolic link may lead a write out of this folder.
    features: frozenset[Feature]  # What it has a place for.

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        """Return every memory. With a location, those that its project sees, and the store's settings."""

    def load_part(self, draft: Draft, files: Collection[str], location: Location | None = None) -> StoreContents:
        """Return at least the memories that are in these files, given by their real paths, or that are always loaded.

        A format that keeps each memory in a file of its own can leave the others unread.
        """
        return self.load(draft, location)

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        """Return the id that the change's text would get here, which is none of those in `taken`."""

    def add(self, change: Change, draft: Draft) -> None:
        """Draft the change's text as the memory `change.memory_id`."""

    def reason_to_wait(self, change: Change) -> str | None:
        """Return why the format's own system would not yet take a lesson from these sessions, or None if it would."""
        return None

    def supports(self, op: Op, memory: Memory) -> bool:
        """Return whether this format has a way to do that to this memory."""

    def revise(self, change: Change, draft: Draft) -> None:
        """Draft an update, merge, verify or contest of `change.revises` in place."""

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        """Draft a mechanical edit of `change.revises`, or else of the index."""

    def pin(self, memory: Memory, draft: Draft, *, is_pinned: bool) -> None:
        """Draft pinning or unpinning a note. A rule's pin is a part of its text."""
        raise DreamingError(f"The {self.format.name} format has no way to pin {memory.place}.")

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Draft taking a memory out of use."""

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Draft taking a memory to `change.scope`."""
        raise DreamingError(f"{self.name} has no other place for {memory.place}.")

    def scope(self, location: Location) -> str:
        """Return the part of the store that takes that project's new lessons, or "" if it has no parts."""
        return ""

    def is_in_use(self, location: Location) -> bool:
        """Return whether this project has begun to keep memories here."""
        return True

    def watched_files(self, memory: Memory) -> list[Path]:
        """Return the files and folders in which a change may change or retire this memory."""
        return [Path(memory.file)]

    def needs_new_id(self, change: Change) -> bool:
        """Return whether the memory that the change revises or moves gets a new id."""
        return False

    def always(self, path: str, data: bytes) -> bytes:
        """Return the part of a file that the agent loads into every session."""
        if path == real(self.main_path):
            return data
        return b""

    def back_up(self, dream: Dream, draft: Draft) -> None:
        """Draft a copy of the store, before a dream's first change to it."""
        return

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        """Draft the store's own record of a dream, in place of any that its earlier changes left."""
        return

    def post_write_actions(self, edits: Sequence[FileEdit], location: Location) -> Sequence[PostWriteAction]:
        """Return what is left to do once these edits are on disk."""
        return ()
