"""What an undo must know before it claims to have taken a change back: whether the change is in the files at all."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.ledger import changes
from dreaming.pipeline import moves
from dreaming.pipeline.env import Env
from dreaming.pipeline.whereabouts import Finder, is_in_instruction_file, store_path, writes_a_lesson
from dreaming.planning import tolerant_merge
from dreaming.records.changes import Change, FileEdit, Proposal
from dreaming.records.missing import Fate


def refuse_lessons_elsewhere(env: Env, undone: Sequence[Proposal]) -> None:
    """Raise an error if a lesson is out of this undo's reach: on another branch, say, or in a person's own words."""
    finder = Finder(env, changes.applied(env.db))
    for proposal in undone:
        change = proposal.change
        is_in_the_project = store_path(change).is_relative_to(change.project)
        if is_in_the_project:
            moves.require_folder(env, change)
        if not writes_a_lesson(change) or not (is_in_the_project or is_in_instruction_file(change)):
            continue
        if finder.is_present(change):
            continue
        missing = finder.locate(proposal)
        if missing.fate not in ("lost", "removed"):
            raise _out_of_reach_error(change, missing.file, missing.fate, missing.place)


def refuse_fixes_elsewhere(env: Env, undone: Sequence[Proposal], edits: Sequence[FileEdit]) -> None:
    """Raise an error for a fix that the undo's `edits` would pass over, because git has the fix somewhere else."""
    finder = Finder(env, [])
    written = {edit.path for edit in edits}
    for proposal in undone:
        change = proposal.change
        if writes_a_lesson(change):
            continue
        for edit in changes.edits_of(env.db, change.id):
            if edit.role != "memory" or edit.path in written:
                continue
            elsewhere = finder.elsewhere_in_git(Path(change.project), Path(edit.path), partial(_has_edit, edit))
            if elsewhere:
                raise _out_of_reach_error(change, edit.path, *elsewhere)


def warnings(env: Env, undone: Sequence[Proposal], edits: Sequence[FileEdit]) -> list[str]:
    """Return a warning for each file that had lost a change already, and for each copy of a lesson that stays."""
    written = {edit.path for edit in edits}
    undone_ids = {proposal.change.id for proposal in undone}
    staying = [proposal.change for proposal in changes.applied(env.db) if proposal.change.id not in undone_ids]
    messages = []
    for proposal in undone:
        change = proposal.change
        for edit in changes.edits_of(env.db, change.id):
            is_shared_memory = edit.role == "memory" and edit.shared
            if is_shared_memory and edit.path not in written and Path(edit.path).is_relative_to(change.project):
                messages.append(f"{edit.path} had nothing left of {change.id}, so that file was not changed.")
        for other in staying:
            source = other.copies or other.promotes
            if change.adds and source and source.store == change.store and source.id == change.memory_id:
                messages.append(
                    f'A copy of this lesson stays in {store_path(other)}. "dreaming undo {other.id}" takes that out.'
                )
    return messages


def _has_edit(edit: FileEdit, content: bytes) -> bool:
    """Return whether a version of a file has an edit in it, so that an undo would change that version."""
    if content == edit.after:
        return True
    if not edit.shared:
        return False
    try:
        return tolerant_merge.merge(edit.path, edit.after, edit.before, content) != content
    except (tolerant_merge.ConflictError, DreamingError):
        return False


def _out_of_reach_error(change: Change, file: str, fate: Fate, place: str) -> DreamingError:
    state = "Nothing was written, and the change is still applied."
    again = f'then run "dreaming undo {change.id}"'
    if fate == "branch":
        return DreamingError(
            f"The lines of {change.id} are on the branch {place}, and not in {file} as it is checked out. {state} "
            f"Switch to that branch, {again}."
        )
    if fate == "stash":
        return DreamingError(
            f"The lines of {change.id} are in git's {place}, and not in {file}. {state} "
            f"Pop or drop that stash, {again}."
        )
    if fate == "other file":
        return DreamingError(
            f"The line of {change.id} has been moved from {file} to {place}. {state} Take it out by hand, {again}."
        )
    return DreamingError(
        f"{file} was edited after the change: its lesson is in other words now, which an undo would lose. {state} "
        f"Take the lesson out by hand, {again}."
    )
