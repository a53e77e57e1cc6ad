"""Bringing a project's open changes into line with its lessons."""

import math
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.language.clauses import parse
from dreaming.language.stance import conflict
from dreaming.planning.choose import Setting, choose
from dreaming.planning.drafting import drafted, named
from dreaming.planning.known import same_lesson
from dreaming.records.changes import Change, Lesson, Proposal, split_situation
from dreaming.records.events import Project
from dreaming.records.signals import short_id, support


class Occasion(Struct, frozen=True):
    project: Project
    run: str
    now: str
    room: int  # How many changes may be new.


class Plan(Struct, frozen=True):
    proposals: tuple[Proposal, ...]  # Open or just discarded, best first.
    held_back: int
    warnings: tuple[str, ...]


def _kind(change: Change) -> tuple[str, bool]:
    return change.op, change.report


def _discarded(proposal: Proposal, why: str, now: str) -> Proposal:
    return replace(proposal, change=replace(proposal.change, status="discarded", comment=why, decided_at=now, diff=""))


def _fresh(change: Change, lesson: Lesson, occasion: Occasion) -> Proposal:
    retired = change.retires.id if change.retires else ""
    name = short_id(occasion.project.key, lesson.key, change.op, str(change.report), retired, lesson.evidence[-1].mark)
    change = replace(change, id=name[:8], run=occasion.run, project=occasion.project.root, proposed_at=occasion.now)
    # An escalation stands only on what was said after the rule was written.
    score = lesson.score * math.log(1 + change.sessions, 1 + support(lesson.evidence))
    return Proposal(change, occasion.project.key, lesson.key, round(score, 3))


def _refreshed(old: Proposal, new: Proposal) -> Proposal:
    was = old.change
    change = replace(new.change, id=was.id, run=was.run, proposed_at=was.proposed_at)
    if old.edited:
        change = replace(change, text=was.text, title=was.title)
    return replace(new, change=change, edited=old.edited)


def _left_over(proposal: Proposal, lessons: Sequence[Lesson], setting: Setting, now: str) -> Proposal:
    """An open change that this run did not choose again. A narrower run is no reason to drop it."""
    change = proposal.change
    if any(same_lesson(proposal, lesson) for lesson in lessons):
        return _discarded(proposal, "Memory or the project has changed, and it is no longer needed.", now)
    wish = parse(split_situation(change.text)[1])
    for lesson in lessons:
        if lesson.evidence[-1].at > change.evidence[-1].at and conflict(wish, parse(lesson.do)):
            return _discarded(proposal, f"A later wish goes against it: {lesson.text}", now)
    if change.retires and not setting.known.find(change.retires.store, change.retires.id):
        return _discarded(proposal, "The memory that it was about is gone.", now)
    return proposal


def _one_for_each_memory(new: Sequence[Proposal], chosen: Sequence[Proposal]) -> list[Proposal]:
    """Two lessons may point at one note, which can be retired only once."""
    retired = {each.change.retires for each in chosen}
    kept = []
    for proposal in new:
        if proposal.change.retires is None or proposal.change.retires not in retired:
            retired.add(proposal.change.retires)
            kept.append(proposal)
    return kept


def plan(lessons: Sequence[Lesson], past: Sequence[Proposal], setting: Setting, occasion: Occasion) -> Plan:
    waiting = {each.change.id: each for each in past if each.change.status == "pending"}
    chosen: list[Proposal] = []
    new: list[Proposal] = []
    for lesson in lessons:
        earlier = [each for each in past if same_lesson(each, lesson)]
        if change := choose(lesson, [each.change for each in earlier], setting):
            proposal = _fresh(change, lesson, occasion)
            old = next(
                (each for each in earlier if each.change.id in waiting and _kind(each.change) == _kind(change)), None
            )
            if old:
                chosen.append(_refreshed(waiting.pop(old.change.id), proposal))
            else:
                new.append(proposal)
    new = _one_for_each_memory(sorted(new, key=lambda each: -each.score), chosen)
    chosen += new[: occasion.room]
    chosen += [_left_over(proposal, lessons, setting, occasion.now) for proposal in waiting.values()]

    proposals, taken, problems = [], list[str](), {}
    for proposal in sorted(chosen, key=lambda each: (-each.score, each.key)):
        if proposal.change.status == "pending":
            proposal, problem = drafted(replace(proposal, change=named(proposal.change, taken)), Draft())
            taken += proposal.change.targets
            problems[problem] = f"Cannot be applied yet: {problem}"
        proposals.append(proposal)
    return Plan(tuple(proposals), len(new[occasion.room :]), tuple(text for key, text in problems.items() if key))
