"""The applied lessons that agents no longer get, though nobody meant to take them away."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.ledger import changes, findings
from dreaming.pipeline import moves
from dreaming.pipeline.env import Env
from dreaming.pipeline.whereabouts import Finder, is_in_instruction_file, line_wording, store_path, writes_a_lesson
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.events import Project
from dreaming.records.missing import BY_A_PERSON, MissingLesson
from dreaming.records.signals import mostly_shared
from dreaming.repository import branches
from dreaming.stores.editing.line_matching import wording


class Watch:
    """Compares what the ledger has as applied with what the stores hold now."""

    def __init__(self, env: Env, proposals: Sequence[Proposal], current: Project | None) -> None:
        """Take the proposals to watch, of any status. The `current` project is looked at in the clone that it names."""
        self._env = env
        self._proposals = proposals
        self._current = current
        proposal_by_id = {proposal.change.id: proposal for proposal in proposals}
        self._applied = [proposal_by_id[name] for name in changes.applied_ids(env.db) if name in proposal_by_id]
        self._finder = Finder(env, self._applied)
        self._standing = {proposal.change.id: proposal for proposal in self._standing_lessons()}
        self._acknowledged = findings.findings(env.db, None, "acknowledged")
        self._removed = findings.findings(env.db, None, "removed")

    def missing(self) -> list[MissingLesson]:
        """Return the missing lessons that a person has yet to acknowledge."""
        found = []
        for proposal in self._standing.values():
            change = proposal.change
            if change.id in self._acknowledged or change.id in self._removed:
                self._unmark_if_back(proposal)
                continue
            missing = self._look_for(proposal)
            if missing and not self._was_decided_again(proposal):
                found.append(missing)
        return found + self._of_an_earlier_folder()

    def was_swept_away(self, change: Change) -> bool:
        """Return whether git took an applied lesson out of this checkout, and no branch will bring it back."""
        if change.id in self._removed or change.id not in self._standing:
            return False
        missing = self._look_for(self._standing[change.id])
        return missing is not None and missing.fate in ("lost", "stash", "clone")

    def can_be_written_again(self, proposal: Proposal) -> bool:
        """Return whether an applied lesson has left its checkout, in any form, and no later change of ours took it."""
        change = proposal.change
        if change.id not in self._standing or not store_path(change).is_relative_to(change.project):
            return False
        if self._finder.is_present(change):
            return False
        return self._finder.locate(proposal).fate not in ("other file", "reworded")

    def _standing_lessons(self) -> list[Proposal]:
        """Return the applied changes that wrote a lesson which no later change has edited or retired."""
        standing = []
        touched_later: set[tuple[str, str]] = set()  # Each a store, and an id or a wording in that store.
        for proposal in reversed(self._applied):
            change = proposal.change
            if writes_a_lesson(change) and not touched_later & _names_of(change):
                standing.append(proposal)
            if change.edits_files and change.op != "verify":
                for memory in change.touched:
                    touched_later.update([(memory.store, memory.id), (memory.store, wording(memory.text))])
        return standing[::-1]

    def _look_for(self, proposal: Proposal) -> MissingLesson | None:
        """Return a lesson that is missing by accident, or else None."""
        change = proposal.change
        root = Path(change.project)
        if not store_path(change).is_relative_to(root):
            return self._left_in_old_vault(proposal)  # Git leaves alone whatever is outside the checkout.
        if not branches.is_repository(root):
            return None
        if not self._finder.is_present(change):
            missing = self._finder.locate(proposal)
            if missing.fate not in BY_A_PERSON:
                return missing
            if self._finder.is_settled(missing, change):  # The mark spares later commands the questions to git.
                findings.mark(self._env.db, _project_of(proposal), "removed", [change.id])
                self._removed.add(change.id)
            return None
        return self._missing_from_this_clone(proposal)

    def _missing_from_this_clone(self, proposal: Proposal) -> MissingLesson | None:
        here = moves.in_clone(self._env, proposal, self._current)
        if here is proposal or not is_in_instruction_file(here.change) or self._finder.is_present(here.change):
            return None
        missing = self._finder.locate(here)
        if missing.fate == "lost":
            return replace(missing, fate="clone", place=proposal.change.project)
        return None if missing.fate in BY_A_PERSON else missing

    def _left_in_old_vault(self, proposal: Proposal) -> MissingLesson | None:
        change = proposal.change
        vault = store_path(change)
        note = vault / change.memory_id
        if not moves.is_old_vault(self._env, vault, change.project) or not os.path.isfile(note):
            return None
        if os.path.isfile(moves.vault_of(self._env, change.project) / change.memory_id):
            return None
        for other in self._proposals:
            source = other.change.copies
            if source and source.store == change.store and source.id == change.memory_id and not other.change.is_open:
                return None
        return MissingLesson(change.id, change.text, change.project, str(note), "old vault", str(vault))

    def _of_an_earlier_folder(self) -> list[MissingLesson]:
        """Return the lessons of a folder that is gone, had no remote, and had commits that the current project has."""
        if self._current is None:
            return []
        lessons_by_root: dict[str, list[Proposal]] = {}
        for proposal in self._standing.values():
            root = proposal.change.project
            is_unmarked = proposal.change.id not in self._acknowledged | self._removed
            if is_unmarked and proposal.base_commit and proposal.project_key == root and not os.path.isdir(root):
                lessons_by_root.setdefault(root, []).append(proposal)

        found = []
        new_root = self._current.root
        for root, proposals in lessons_by_root.items():
            if not branches.has_commit(Path(new_root), proposals[-1].base_commit):
                continue
            advice = moves.how_to_alias(self._env, root, new_root)
            for proposal in proposals:
                change = proposal.change
                file = str(store_path(change))
                found.append(MissingLesson(change.id, change.text, new_root, file, "old folder", root, advice))
        return found

    def _unmark_if_back(self, proposal: Proposal) -> None:
        """Watch a lesson afresh once it is in its file again."""
        change = moves.in_clone(self._env, proposal, self._current).change
        if store_path(change).is_relative_to(change.project) and self._finder.is_present(change):
            unmark(self._env, [change.id])

    def _was_decided_again(self, proposal: Proposal) -> bool:
        """Return whether a later change for the same lesson has been applied, or turned down."""
        change = proposal.change
        for other in self._proposals:
            later = other.change
            if later.id == change.id or other.project_key != proposal.project_key or not later.adds:
                continue
            if later.status in REFUSED and later.op == "escalate" and change.op != "escalate":
                continue  # To refuse an escalation says nothing against the lesson.
            if later.status not in (*REFUSED, "applied") or not self._was_decided_later(later, change):
                continue
            if other.key == proposal.key or later.text == change.text:
                return True
            if not later.author and later.sessions and mostly_shared(change.evidence, later.evidence):
                return True
        return False

    def _was_decided_later(self, later: Change, applied: Change) -> bool:
        """Go by the order of the log, because a clock can stand still or go back."""
        for entry in changes.entries(self._env.db, None):
            if entry.act == "apply" and applied.id in entry.changes:
                return False
            if entry.act != "run" and later.id in entry.changes:
                return True
        return False


def without_swept(env: Env, proposals: Sequence[Proposal], project: Project | None) -> list[Proposal]:
    """Return the proposals less those that git swept away. A model that took one for accepted would ignore repeats."""
    watch = Watch(env, proposals, project)
    return [proposal for proposal in proposals if not watch.was_swept_away(proposal.change)]


def acknowledge(env: Env, lessons: Iterable[MissingLesson]) -> None:
    """Stop reporting these lessons, for as long as they stay missing."""
    for lesson in lessons:
        findings.mark(env.db, Project(lesson.project, lesson.project), "acknowledged", [lesson.change])


def unmark(env: Env, ids: Sequence[str]) -> None:
    """Forget that the lessons of these changes were acknowledged as missing, or were removed on purpose."""
    findings.unmark(env.db, None, "acknowledged", ids)
    findings.unmark(env.db, None, "removed", ids)


def _names_of(change: Change) -> set[tuple[str, str]]:
    """Return what a later change may know the lesson by. A formatter changes a line's id, and not its wording."""
    return {(change.store, change.memory_id), (change.store, line_wording(change))}


def _project_of(proposal: Proposal) -> Project:
    return Project(proposal.project_key, proposal.change.project)
