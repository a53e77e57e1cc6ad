"""The edits that take changes back.

Each file goes back to how it was before the earliest of them. The changes that came later and are to
stay are drafted again on top, and so are any edits made by hand. The result is the file that there would
have been. A log that others append to is not replayed: it only loses our lines.

Nor is an instruction file replayed once anyone else has changed it. Git may have swapped it for another branch's, so
our record is no history of that file. Each change is taken out of the file as it is now.

A file's content is None where there is no such file.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, real
from dreaming.planning import tolerant_merge
from dreaming.planning.drafting import enact
from dreaming.planning.merging import merge_lines
from dreaming.records.changes import AppliedChange, Change, Dream, FileEdit
from dreaming.stores.editing.line_matching import wording, wordings
from dreaming.stores.registry import format_of, open_store


def reverse(
    steps: Sequence[AppliedChange], undone: Collection[str], disk: Draft
) -> tuple[list[FileEdit], list[AppliedChange]]:
    """Return the edits that undo some changes, and the later steps that had to be drafted again.

    `steps` are all the applied changes, oldest first, and `undone` are the ids of those to take back.
    Raise DreamingError if a later change or an edit by hand stands in the way.
    """
    changed_by_others = _instruction_files_changed_by_others(steps, undone, disk)
    replay = _Replay(changed_by_others)
    for position, step in enumerate(steps):
        replay.carry_over_hand_edits(step)
        if step.change.id in undone:
            replay.leave_out(step)
        else:
            replay.keep(step, steps, position)

    edits = replay.edits_against(disk)
    for path in sorted(changed_by_others):
        edits.append(_take_out_of_file(path, steps, undone, disk))
    _check_no_log_entry_builds_on(steps, undone)
    edits += _remove_from_logs(steps, undone, disk)
    return [edit for edit in edits if edit.before != edit.after], replay.redrafted


def original_contents(steps: Sequence[AppliedChange]) -> dict[str, bytes | None]:
    """Return the content of each file that these steps write, as the first of them found it."""
    contents = {}
    for step in reversed(steps):
        for edit in step.edits:
            contents[edit.path] = edit.before
    return contents


class _Replay:
    """The history of the files, step by step, as it would have gone without the undone changes.

    It follows a file from the first step at which that history parts from the real one.
    """

    def __init__(self, left_alone: Collection[str]) -> None:
        self._left_alone = left_alone  # The paths of the files that it never follows.
        self._contents: dict[str, bytes | None] = {}  # By path, what each would hold by now.
        self._last_real_edits: dict[str, FileEdit] = {}  # By path, what we really did to each last.
        self._kept_by_dream: dict[Dream | None, list[Change]] = {}
        self.redrafted: list[AppliedChange] = []

    def carry_over_hand_edits(self, step: AppliedChange) -> None:
        """Take in whatever was done by hand to a step's files between our last edit and that step."""
        for edit in self._edits_to_followed_files(step):
            self._contents[edit.path] = self._with_hand_edits(edit.path, edit.before)

    def leave_out(self, step: AppliedChange) -> None:
        """Pass over an undone step, so that its files stay as it found them."""
        self._follow_files_of(step)

    def keep(self, step: AppliedChange, steps: Sequence[AppliedChange], position: int) -> None:
        """Draft a step again if any of its files would have been different. It is `steps[position]`."""
        earlier_in_dream = self._kept_by_dream.setdefault(step.dream, [])
        affected_edits = self._edits_to_followed_files(step)
        if affected_edits:
            draft = Draft(original_contents(steps[position:]) | self._contents)
            is_memory_affected = any(edit.role == "memory" for edit in affected_edits)
            redrafted = _draft_again(step, earlier_in_dream, draft, redraft_memory=is_memory_affected)
            self.redrafted.append(redrafted)

            self._follow_files_of(step)
            for edit in self._replayable_edits(redrafted):
                self._contents[edit.path] = edit.after
                # If only the new draft writes this file, then all that we really did was to leave it alone.
                self._last_real_edits.setdefault(edit.path, replace(edit, after=edit.before))
        earlier_in_dream.append(step.change)

    def edits_against(self, disk: Draft) -> list[FileEdit]:
        """Return the edits that bring the disk to the end of the replay, with the latest hand edits kept."""
        on_disk = {path: disk.read(Path(path)) for path in self._contents}
        edits = []
        for path, content in on_disk.items():
            restored = self._with_hand_edits(path, content)
            edits.append(replace(self._last_real_edits[path], before=content, after=restored))
        return edits

    def _replayable_edits(self, step: AppliedChange) -> list[FileEdit]:
        return [edit for edit in _edits_outside_logs(step) if edit.path not in self._left_alone]

    def _edits_to_followed_files(self, step: AppliedChange) -> list[FileEdit]:
        return [edit for edit in _edits_outside_logs(step) if edit.path in self._last_real_edits]

    def _follow_files_of(self, step: AppliedChange) -> None:
        for edit in self._replayable_edits(step):
            self._contents.setdefault(edit.path, edit.before)
            self._last_real_edits[edit.path] = edit

    def _with_hand_edits(self, path: str, actual: bytes | None) -> bytes | None:
        """Return a file's replayed content, with whatever was done by hand to get from our last edit to `actual`."""
        replayed = self._contents[path]
        last_edit = self._last_real_edits[path]
        if actual in (last_edit.after, replayed):
            return replayed
        if replayed == last_edit.after:
            return actual
        if not last_edit.shared and actual is not None and _is_only_reformatted(last_edit, actual):
            return replayed
        if last_edit.shared and actual is not None:
            if path.endswith(".md") and tolerant_merge.has_lines_to_remove(last_edit.after, replayed, actual):
                with suppress(tolerant_merge.ConflictError):
                    return tolerant_merge.merge(path, base=last_edit.after, ours=replayed, theirs=actual)
            merged = merge_lines(base=last_edit.after or b"", ours=replayed or b"", theirs=actual)
            if merged is not None:
                return merged
        if last_edit.role != "memory":  # Another tool has built on it, and it holds no memory.
            return actual
        raise _edited_since_error(path)


def _is_only_reformatted(edit: FileEdit, actual: bytes) -> bool:
    """Return whether a Markdown file says just what our edit left in it."""
    if edit.after is None or not edit.path.endswith(".md"):
        return False
    return "".join(wordings(decode(actual))) == "".join(wordings(decode(edit.after)))


def _edited_since_error(path: str) -> DreamingError:
    return DreamingError(
        f"{path} was edited after the change, in the part that undo would restore. "
        "Nothing was written. Take the lesson out by hand, or put the file back as it was and undo again."
    )


def _draft_again(
    step: AppliedChange, earlier: Sequence[Change], draft: Draft, *, redraft_memory: bool
) -> AppliedChange:
    """Return the step with the edits that it makes on this draft. Its edits to logs stay as they were."""
    try:
        redrafted = enact(step, earlier, draft, redraft=redraft_memory)
    except DreamingError as error:
        raise _builds_on_error(step.change) from error
    return replace(step, edits=(*_edits_outside_logs(redrafted), *_edits_to_logs(step)))


def _builds_on_error(later: Change) -> DreamingError:
    return DreamingError(
        f'The later change {later.id} builds on this one. Nothing was written. Run "dreaming undo {later.id}" first.'
    )


def _edits_outside_logs(step: AppliedChange) -> list[FileEdit]:
    return [edit for edit in step.edits if edit.guard != "log"]


# Instruction files that others have changed


def _instruction_files_changed_by_others(
    steps: Sequence[AppliedChange], undone: Collection[str], disk: Draft
) -> set[str]:
    """Return the instruction files of the undone changes that anyone but us has changed since the earliest of those."""
    last_contents: dict[str, bytes | None] = {}
    changed = set()
    for step in steps:
        is_undone = step.change.id in undone
        own_files = _instruction_files(step.change) if is_undone else set()
        for edit in step.edits:
            if edit.path in last_contents and edit.before != last_contents[edit.path]:
                changed.add(edit.path)
            if edit.path in last_contents or edit.path in own_files:
                last_contents[edit.path] = edit.after
    for path, content in last_contents.items():
        if disk.read(Path(path)) != content:
            changed.add(path)
    return changed


def _instruction_files(change: Change) -> set[str]:
    if change.skill:
        return set()  # With our lines taken out, a skill that a person has added to would be a broken skill.
    return {real(open_store(name).path) for name in change.stores if format_of(name).is_instruction_file}


def _take_out_of_file(path: str, steps: Sequence[AppliedChange], undone: Collection[str], disk: Draft) -> FileEdit:
    """Return the edit that takes the undone changes out of a file as it is now, the latest change first."""
    on_disk = disk.read(Path(path))
    content = on_disk
    later_kept: list[Change] = []
    for step in reversed(steps):
        edits = [edit for edit in step.edits if edit.path == path]
        if edits and step.change.id not in undone:
            later_kept.append(step.change)
            continue
        for edit in reversed(edits):
            _check_no_line_builds_on(step.change, later_kept)
            if any(_writes_the_same_line(later, step.change) for later in later_kept):
                continue  # Git swept this change away, and the line that is there now is the later change's.
            try:
                content = tolerant_merge.merge(path, base=edit.after, ours=edit.before, theirs=content)
            except tolerant_merge.ConflictError as error:
                raise _edited_since_error(path) from error
    return FileEdit(path, before=on_disk, after=content, shared=True)


def _check_no_line_builds_on(change: Change, later_changes: Sequence[Change]) -> None:
    """Raise DreamingError if a later change has edited or removed the line that this change wrote."""
    if not change.adds and not change.revises:
        return
    for later in later_changes:
        for memory in later.touched:
            if memory.store in change.stores and wording(memory.text) == wording(change.text):
                raise _builds_on_error(later)


def _writes_the_same_line(first: Change, second: Change) -> bool:
    return first.adds and second.adds and not second.retires and first.memory_id == second.memory_id


# Logs


def _edits_to_logs(step: AppliedChange) -> list[FileEdit]:
    return [edit for edit in step.edits if edit.guard == "log"]


def _check_no_log_entry_builds_on(steps: Sequence[AppliedChange], undone: Collection[str]) -> None:
    """Raise DreamingError if a change that is to stay rests on an entry that an undone one added to a log."""
    removed: set[tuple[str, str]] = set()  # Each a store and an id.
    for step in steps:
        if not _edits_to_logs(step):
            continue
        change = step.change
        rests_on = {(memory.store, memory.id) for memory in change.rests_on}
        if change.id not in undone:
            if rests_on & removed:
                raise _builds_on_error(change)
        elif change.targets:
            written = (change.store, change.memory_id)
            if written not in rests_on:  # Or else it was there before the change, and stays.
                removed.add(written)


def _remove_from_logs(steps: Sequence[AppliedChange], undone: Collection[str], disk: Draft) -> tuple[FileEdit, ...]:
    """Return the edits that take the lines of the undone changes out of their logs."""
    for step in reversed(steps):
        if step.change.id not in undone:
            continue
        for edit in _edits_to_logs(step):
            path = Path(edit.path)
            disk.write(path, _log_without(edit, disk.read(path)), guard="log")
    return disk.take_edits()


def _log_without(edit: FileEdit, log: bytes | None) -> bytes | None:
    """Return a log's content less the lines that an edit added to it."""
    old_lines = set((edit.before or b"").splitlines())
    added_lines = set((edit.after or b"").splitlines()) - old_lines
    kept_lines = []
    for line in (log or b"").splitlines(keepends=True):
        if line.rstrip(b"\r\n") not in added_lines:
            kept_lines.append(line)

    if not kept_lines:
        # A log with nothing left goes too, unless it was there and empty before.
        return b"" if edit.before == b"" else None
    if log == edit.after:
        return edit.before  # Nobody has appended since, so it can go back byte for byte.
    return b"".join(kept_lines)
