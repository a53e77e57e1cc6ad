"""Where an applied lesson is now. Git, formatters and people change a checkout's files without telling the ledger."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, read_bytes, real
from dreaming.ledger import changes
from dreaming.pipeline.env import Env
from dreaming.records.changes import Change, FileEdit, Proposal
from dreaming.records.events import Project
from dreaming.records.missing import Fate, MissingLesson
from dreaming.repository import branches
from dreaming.stores.editing import lesson_block, line_matching
from dreaming.stores.editing.line_matching import wording
from dreaming.stores.registry import format_of, open_store

_SHARE_OF_A_REWORDING = 0.7  # Of a lesson's words, that a new line must have to count as the lesson reworded.


def writes_a_lesson(change: Change) -> bool:
    """Return whether a change puts a lesson into a store: a new lesson, or new words for a line of our block."""
    if not change.edits_files:
        return False
    rewords_our_line = change.revises and change.revises.kind == "lesson" and change.op in ("update", "merge")
    return change.adds or bool(rewords_our_line and not change.repair)


def store_path(change: Change) -> Path:
    """Return the path of the store that a change writes to."""
    _, _, path = change.store.partition(":")
    return Path(path)


def is_in_instruction_file(change: Change) -> bool:
    """Return whether a change writes to an instruction file, where a lesson is known by its words alone."""
    return format_of(change.store).is_instruction_file


def line_wording(change: Change) -> str:
    """Return the wording of the line that a change writes to an instruction file."""
    prose, _, _ = lesson_block.lesson_text(change).partition("\n`")  # A code block may follow.
    return wording(f"- {prose}")


def holds(content: bytes | None, change: Change) -> bool:
    """Return whether this content of a file has the change's lesson, however the file is formatted."""
    line_wordings = line_matching.wordings(decode(content or b""))
    if is_in_instruction_file(change):
        return bool(line_matching.find(line_wording(change), line_wordings))
    return wording(change.text) in "".join(line_wordings)


class Finder:
    """Looks for applied lessons. It reads each file once and asks git each question once, so a write outdates it."""

    def __init__(self, env: Env, applied: Sequence[Proposal]) -> None:
        """Take every applied proposal, oldest first."""
        self._env = env
        self._lessons = [proposal.change for proposal in applied if writes_a_lesson(proposal.change)]
        self._read = cache(read_bytes)
        self._line_wordings = cache(self._read_line_wordings)
        self._ids_in = cache(_memory_ids)
        self._committed = cache(branches.committed)
        self._changed_lines = cache(branches.changed_lines)
        self._in_stashes = cache(branches.in_stashes)
        self._on_other_branches = cache(branches.on_other_branches)
        self._can_be_committed = cache(branches.can_be_committed)

    def is_present(self, change: Change) -> bool:
        """Return whether the lesson is in its store. A store that cannot be read is another check's business."""
        try:
            if is_in_instruction_file(change):
                return bool(line_matching.find(line_wording(change), self._line_wordings(store_path(change))))
            return change.memory_id in self._ids_in(change.store)
        except DreamingError:
            return True

    def locate(self, proposal: Proposal) -> MissingLesson:
        """Return what became of a lesson that is not present."""
        change = proposal.change
        file = self._file_of(change)
        fate, place = self._fate(proposal, file)
        return MissingLesson(change.id, change.text, change.project, str(file), fate, place)

    def is_settled(self, missing: MissingLesson, change: Change) -> bool:
        """Return whether a person's removal or rewording is final, because no reset would bring our words back."""
        root = Path(change.project)
        file = Path(missing.file)
        if not self._can_be_committed(root, file):
            return True
        committed = self._committed(root, file)
        if missing.fate == "removed":
            return not holds(committed, change)
        return missing.fate == "reworded" and self._share_reworded(committed, change, file) > 0

    def elsewhere_in_git(self, root: Path, file: Path, matches: Callable[[bytes], bool]) -> tuple[Fate, str] | None:
        """Return the branch or the stash whose version of a file `matches`, or None."""
        if not self._can_be_committed(root, file):
            return None
        for name, content in self._on_other_branches(root, file).items():
            if matches(content):
                return "branch", name
        for name, content in self._in_stashes(root, file).items():
            if matches(content):
                return "stash", name
        return None

    def _fate(self, proposal: Proposal, file: Path) -> tuple[Fate, str]:
        change = proposal.change
        root = Path(change.project)
        other_file = self._other_file_with(change)
        if other_file:
            return "other file", other_file
        share_reworded = self._share_reworded(self._read(file), change, file)
        if share_reworded == 1:  # A person has only added to the line.
            return "reworded", ""
        by_hand: Fate = "reworded" if share_reworded else "removed"

        if not self._can_be_committed(root, file):
            # Git does not edit such a file, but `git clean -x` deletes one that git ignores.
            is_ignored = branches.is_repository(root) and file.is_relative_to(root)
            if is_ignored and is_in_instruction_file(change) and not file.exists():
                return "lost", ""
            return by_hand, ""

        # A lesson that was once committed on this branch can only have left by an edit or by a later commit.
        if holds(self._committed(root, file), change):
            return by_hand, ""
        if holds(self._changed_lines(root, file, proposal.base_commit), change):
            return by_hand, ""
        elsewhere = self.elsewhere_in_git(root, file, lambda content: holds(content, change))
        if elsewhere:
            return elsewhere
        if by_hand == "reworded" or self._was_edited_out(change, file):
            return by_hand, ""
        if self._was_removed_on_another_branch(proposal, file):
            return "removed", ""
        return "lost", ""

    def _was_removed_on_another_branch(self, proposal: Proposal, file: Path) -> bool:
        """Return whether a branch's commits show the lesson. If it was applied twice, they may show the first time."""
        change = proposal.change
        changed_lines = self._changed_lines(Path(change.project), file, proposal.base_commit, on_any_branch=True)
        if not holds(changed_lines, change):
            return False
        own_applies = [ids for ids in self._applies_to(file, change) if change.id in ids]
        return len(own_applies) <= 1

    def _read_line_wordings(self, file: Path) -> list[str]:
        return line_matching.wordings(decode(self._read(file) or b""))

    def _file_of(self, change: Change) -> Path:
        """Return the file that the lesson's words were written to."""
        if not is_in_instruction_file(change):
            for edit in changes.edits_of(self._env.db, change.id):
                if edit.role == "memory" and holds(edit.after, change) and not holds(edit.before, change):
                    return Path(edit.path)
        return Path(real(store_path(change)))

    def _edit_to(self, file: Path, change: Change) -> FileEdit:
        """Return what a change did to a file. If the ledger has no such edit, the edit that is returned is empty."""
        for edit in changes.edits_of(self._env.db, change.id):
            if edit.path == str(file):
                return edit
        return FileEdit(str(file), None, None)

    def _other_file_with(self, change: Change) -> str:
        """Return another instruction file of the project to which a person has moved the lesson, or ""."""
        if not is_in_instruction_file(change):
            return ""
        from dreaming.stores.destination import root_file_names

        written_by_us: set[str] = set()
        for other in (change, *self._lessons):
            if other.text == change.text:
                for store in (other.store, *other.mirrors):
                    written_by_us.add(real(open_store(store).path))
        for name in root_file_names():
            file = Path(change.project) / name
            if os.path.isfile(file) and real(file) not in written_by_us and holds(self._read(file), change):
                return str(file)
        return ""

    def _share_reworded(self, content: bytes | None, change: Change, file: Path) -> float:
        """Return the largest share of the lesson's words that a new line of this content has.

        A line does not count if it was there when we wrote the lesson, or if it is closer to another lesson of ours.
        """
        if not is_in_instruction_file(change):
            return 0
        earlier_wordings = line_matching.wordings(decode(self._edit_to(file, change).after or b""))
        largest_share = 0.0
        lines = decode(content or b"").split("\n")
        for run in line_matching.items(lines):
            item = " ".join(lines[run.start : run.stop])
            share = _share_of(change.text, item)
            if share < _SHARE_OF_A_REWORDING or line_matching.find(wording(item), earlier_wordings):
                continue
            if not any(_is_closer(other, change, item) for other in self._ever_written):
                largest_share = max(largest_share, share)
        return largest_share

    @cached_property
    def _ever_written(self) -> list[Change]:
        """Every lesson that we have written. Git can bring back one that was undone."""
        written = []
        for change in changes.all_changes(self._env.db, None):
            if change.status in ("applied", "undone") and writes_a_lesson(change):
                written.append(change)
        return written

    def _was_edited_out(self, change: Change, file: Path) -> bool:
        """Return whether something that we wrote along with the lesson, or on top of it, is still in the file.

        Git takes a whole file back, so then it was an edit that took out the lesson alone.
        """
        if not is_in_instruction_file(change):
            return False
        in_the_file = [other for other in self._lessons if other.store == change.store]
        ids = [other.id for other in in_the_file]
        if change.id not in ids:
            return False  # It was written in another clone.
        position = ids.index(change.id)
        later_lessons = in_the_file[position + 1 :]
        on_top = [other for other in later_lessons if holds(self._edit_to(file, other).before, change)]

        edit = self._edit_to(file, change)
        made_the_block = edit.after is not None and lesson_block.BEGIN not in decode(edit.before or b"")
        is_block_empty = lesson_block.empty_block(decode(self._read(file) or b"").split("\n"))
        applies = self._applies_to(file, change)
        is_our_last_write = bool(applies) and change.id in applies[0]
        if made_the_block and is_block_empty and is_our_last_write:
            return True

        applied_together = next((ids for ids in applies if change.id in ids), ())
        alongside = [other for other in in_the_file[:position] if other.id in applied_together]

        # A line that we wrote twice shows nothing, because git may have brought back its other copy.
        wording_by_id = {other.id: line_wording(other) for other in self._ever_written}
        times_written: Counter[str] = Counter()
        for applied_ids in applies:
            times_written.update(wording_by_id.get(change_id, "") for change_id in applied_ids)
        return any(times_written[line_wording(other)] == 1 and self.is_present(other) for other in alongside + on_top)

    def _applies_to(self, file: Path, change: Change) -> list[tuple[str, ...]]:
        """Return the ids of the changes in each apply to a file of the change's project, the latest apply first."""
        applies = []
        for entry in changes.entries(self._env.db, Project(change.project, change.project)):
            # The log keeps the paths from before any move, so only the names are compared.
            if entry.act == "apply" and file.name in map(os.path.basename, entry.files):
                applies.append(entry.changes)
        return applies


def _memory_ids(store_name: str) -> set[str]:
    """Return the ids that a store has, with those that its own system has retired."""
    contents = open_store(store_name).load(Draft())
    return {memory.id for memory in (*contents.memories, *contents.retired)}


def _is_closer(other: Change, change: Change, line: str) -> bool:
    """Return whether a line is more likely to come from the `other` lesson than from the change's."""
    return line_wording(other) == wording(line) or _share_of(other.text, line) > _share_of(change.text, line)


def _share_of(text: str, line: str) -> float:
    """Return the share of a text's words that a line has."""
    words = _words(text)
    return len(words & _words(line)) / max(1, len(words))


def _words(text: str) -> set[str]:
    letters = [character if character.isalnum() else " " for character in text.lower()]
    return set("".join(letters).split())
