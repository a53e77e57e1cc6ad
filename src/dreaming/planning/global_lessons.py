"""One lesson for all projects, in the place of the same wish in several."""

import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.changes import Change, Proposal
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory
from dreaming.records.signals import last_said, mostly_shared, support, together
from dreaming.text.compare import subsumes
from dreaming.text.display import count, listing
from dreaming.text.literals import exact_parts
from dreaming.text.prose import THIS_PROJECT
from dreaming.text.similarity import ALIKE, Index

_MIN_PROJECTS = 2


class Wish(Struct, frozen=True, kw_only=True):
    """One project's lesson, proposed or written, with the place that it would have as a lesson for all projects."""

    proposal: Proposal
    written_as: Memory | None  # None while the lesson is only proposed.
    stores: tuple[str, ...]  # One store that has a global scope, or else each agent's user-level file.
    scope: str  # That global scope. It is "" for user-level files.


def could_hold_anywhere(change: Change) -> bool:
    """Return whether a change adds a person's wish that names nothing of one project, such as a path."""
    if change.op != "add" or change.finding or change.package or change.projects:
        return False
    if change.type not in ("feedback", "user") or not any(item.typed for item in change.evidence):
        return False
    names_a_path = any(part.sort == "path" for part in exact_parts(change.text))
    return not names_a_path and not THIS_PROJECT.search(change.text)


def says_the_same(first: str, second: str) -> bool:
    """Return whether each of two lessons asks all that the other does."""
    first_when, first_do = split_situation(first)
    second_when, second_do = split_situation(second)
    return subsumes(first, second_do, when=second_when) and subsumes(second, first_do, when=first_when)


def stands_for(global_change: Change, change: Change) -> bool:
    """Return whether a lesson for all projects is this project's lesson, by its words or by its evidence."""
    return mostly_shared(global_change.evidence, change.evidence) or says_the_same(global_change.text, change.text)


def shared_wishes(wishes: Sequence[Wish]) -> list[list[Wish]]:
    """Return each group of wishes that say the same, have the same global level, and come from several projects."""
    index = Index([wish.proposal.change.text for wish in wishes])
    grouped: set[int] = set()
    groups = []
    for position, wish in enumerate(wishes):
        if position in grouped:
            continue
        group = [wish]
        for _, other in index.near(wish.proposal.change.text, ALIKE):
            if other > position and other not in grouped and _belong_together(wish, wishes[other]):
                grouped.add(other)
                group.append(wishes[other])
        if len({member.proposal.project_key for member in group}) >= _MIN_PROJECTS:
            groups.append(group)
    return groups


def global_proposal(group: Sequence[Wish]) -> Proposal:
    """Return the proposal for a group of wishes. It has no id, targets or diff yet.

    It takes its wording from the project in which the wish was said last, and is listed under that project.
    """
    latest = max(group, key=lambda wish: last_said(wish.proposal.change.evidence))
    evidence = together(*(wish.proposal.change.evidence for wish in group))
    roots = sorted({wish.proposal.change.project for wish in group})
    stores = list(latest.stores)
    for wish in group:
        stores += [store for store in wish.stores if store not in stores]
    notes = tuple(wish.written_as for wish in group if wish.written_as and _can_go(wish.written_as))

    names = [os.path.basename(root) for root in roots]
    reason = f"Said in {count(support(evidence), 'session')} of {len(roots)} projects: {listing(names)}."
    if notes:
        reason += f" It replaces {count(len(notes), 'note')} of single projects."
    wording = latest.proposal.change
    change = Change(
        id="",
        op="supersede" if notes else "add",
        status="pending",
        store=stores[0],
        mirrors=tuple(stores[1:]),
        scope=latest.scope,
        targets=(),
        text=wording.text,
        title=wording.title,
        type=wording.type,
        author=wording.author,
        confidence=wording.confidence,
        trigger=wording.trigger,
        reason=reason,
        sessions=support(evidence),
        evidence=evidence[::-1],
        retires=notes,
        by_hand=True,
        project=wording.project,
        projects=tuple(roots),
    )
    score = sum(wish.proposal.score for wish in group)
    return Proposal(change, latest.proposal.project_key, latest.proposal.key, round(score, 3))


def with_identity_of(earlier: Proposal, proposal: Proposal) -> Proposal:
    """Return a fresh proposal as the open one that it brings up to date, with whatever a person did to that."""
    old = earlier.change
    change = replace(
        proposal.change,
        id=old.id,
        run=old.run,
        project=old.project,
        proposed_at=old.proposed_at,
        deepen=old.deepen,
        comment=old.comment,
    )
    if earlier.edited:
        change = replace(change, text=old.text, title=old.title)
    return replace(earlier, change=change, score=proposal.score)


def _belong_together(first: Wish, second: Wish) -> bool:
    if first.scope != second.scope or (first.scope and first.stores != second.stores):
        return False
    return says_the_same(first.proposal.change.text, second.proposal.change.text)


def _can_go(memory: Memory) -> bool:
    """Return whether a project's copy may be archived. A line of an instruction file stays, for the teammates."""
    return memory.kind == "note" and not (memory.resists("archive") or memory.read_only or memory.cited)
