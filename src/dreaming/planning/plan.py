"""Bringing a project's open changes into line with its lessons."""

import math
from collections.abc import Collection, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.planning.choose import PlanContext, choose
from dreaming.planning.drafting import drafted, mirrored, named
from dreaming.planning.known import refused_in_these_words, same_lesson
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson, Skipped, set_aside, split_situation
from dreaming.records.signals import last_said, short_id, support
from dreaming.records.trail import DiscardCode, LastingCode
from dreaming.text.compare import conflicts
from dreaming.text.sentences import capitalized

NO_ROOM = "it comes once you have decided on the open changes"

_WEIGHTS = {"verify": 0.1, "fix-index": 0.5, "summarize": 0.9}  # These rank below whatever changes a word.


class RunInfo(Struct, frozen=True):
    project: Project
    run: str
    now: str
    room: int  # How many lessons may be new.
    tidied: bool = False  # The lessons include every fix that memory needs.
    unattended: bool = False
    whole: bool = False  # The lessons include all that local rules find in the whole history.


class Plan(Struct, frozen=True):
    proposals: tuple[Proposal, ...]  # Open or just discarded, best first.
    held_back: int
    warnings: tuple[str, ...]
    unchosen: dict[str, Skipped]  # By key, the lessons that call for no change.


def takes_room(change: Change) -> bool:
    """Whether it counts towards the cap on lessons. A fix does not."""
    return (change.adds and not change.finding) or change.op == "escalate"


def _kind(change: Change) -> tuple[str, bool]:
    return change.op, change.report


def _discarded(proposal: Proposal, code: DiscardCode, why: str, now: str) -> Proposal:
    change = replace(proposal.change, status="discarded", code=code, comment=why, decided_at=now, diff="")
    return replace(proposal, change=change)


def _was_closed(change: Change, earlier: Sequence[Proposal], occasion: RunInfo) -> bool:
    """On all of this evidence. What the policy discarded is still worth showing to a person."""
    codes = ("backlog_closed", *get_args(LastingCode) * occasion.unattended)

    def grounds(one: Change) -> set[str]:
        return {item.mark if item.session else item.quote for item in one.evidence}

    closed = (each.change for each in earlier if each.change.code in codes and _kind(each.change) == _kind(change))
    return any(grounds(change) <= grounds(each) and change.confidence <= each.confidence for each in closed)


def _fresh(change: Change, lesson: Lesson, earlier: Sequence[Proposal], occasion: RunInfo) -> Proposal:
    retired = " ".join(memory.id for memory in change.touched)
    name = short_id(occasion.project.key, lesson.key, change.op, str(change.report), retired, lesson.evidence[-1].mark)
    while any(each.change.id == name[:8] for each in earlier):
        name = short_id(name)  # The same fault has come back.
    change = replace(change, id=name[:8], run=occasion.run, project=occasion.project.root, proposed_at=occasion.now)
    score = lesson.score * _WEIGHTS.get(change.op, 1)
    if change.op == "escalate":  # It stands only on what was said after the rule was written.
        score *= math.log(1 + change.sessions, 1 + support(lesson.evidence))
    return Proposal(change, occasion.project.key, lesson.key, round(score, 3))


def _dwelling(was: Change, change: Change) -> Change:
    """What is written is what stood open to a veto. If that no longer fits, the dwell starts again."""

    def outline(one: Change) -> tuple[object, ...]:
        memories = [(each.store, each.id, each.text) for each in one.rests_on]
        return one.store, one.scope, one.repair, one.adds or (one.text, one.summary), memories

    if outline(was) != outline(change):
        return change
    fixed = ("status", "due_at", "batch", "proposed_at", "text", "title", "summary", "author", "trigger", "sources")
    change = replace(change, **{name: getattr(was, name) for name in fixed})
    return replace(change, reason=was.reason, confidence=was.confidence) if was.author else change


def _refreshed(old: Proposal, new: Proposal) -> Proposal:
    was = old.change
    change = replace(new.change, id=was.id, run=was.run, proposed_at=was.proposed_at)
    change = replace(change, deepen=was.deepen, comment=was.comment)
    if not change.sessions and [each.quote for each in was.evidence] == [each.quote for each in change.evidence]:
        change = replace(change, evidence=was.evidence)  # A quote from a file is dated by when it was first read.
    if old.edited:
        change = replace(change, text=was.text, title=was.title, summary=was.summary)
    if was.status == "dwelling":
        change = _dwelling(was, replace(change, proposed_at=new.change.proposed_at))
    return replace(new, change=change, edited=old.edited)


def _left_over(proposal: Proposal, lessons: Sequence[Lesson], setting: PlanContext, occasion: RunInfo) -> Proposal:
    """An open change that this run did not choose again. A narrower run is no reason to drop it."""
    change, now = proposal.change, occasion.now
    lessons = [each for each in lessons if not (each.finding and change.author)]
    for lesson in lessons:
        if lesson.withdrawn and not change.finding and same_lesson(proposal, lesson):
            return _discarded(proposal, "reversed", f"{capitalized(lesson.withdrawn)}.", now)
    is_stale = not all(map(setting.known.still_has, change.rests_on))
    was_weighed = occasion.tidied if change.finding else any(same_lesson(proposal, lesson) for lesson in lessons)
    if was_weighed and not (is_stale and change.author):
        return _discarded(proposal, "overtaken", "Memory or the project has changed, and it is no longer needed.", now)
    _, wish = split_situation(change.text)
    for lesson in lessons if (change.adds and change.sessions) or change.op == "escalate" else ():
        if lesson.evidence[-1].at > last_said(change.evidence) and conflicts(wish, lesson.do):
            return _discarded(proposal, "reversed", f"A later wish goes against it: {lesson.text}", now)
    if is_stale:
        return _discarded(proposal, "target_gone", "The memory that it was about has changed, or is gone.", now)
    if occasion.whole and change.sessions and change.adds and not (change.author or change.finding or proposal.edited):
        # Local rules, perhaps an earlier version's, proposed it and no longer would. A person may still want it.
        return replace(proposal, change=replace(change, status="pending", due_at="", batch="", by_hand=True))
    return proposal


def _one_for_each_memory(new: Sequence[Proposal], chosen: Sequence[Proposal]) -> list[Proposal]:
    """Two lessons may point at one note, and the second would undo the first."""
    altered: set[tuple[str, str]] = set()
    retired: set[tuple[str, str]] = set()
    staying: set[tuple[str, str]] = set()  # Several changes may rely on one memory, but then none may alter it.
    listed: set[tuple[str, str]] = set()  # Its line in the index is being put right, so it may not go.
    free = set()
    for proposal in [*(each for each in chosen if each.change.is_open), *new]:
        change = proposal.change
        alters, retires = ({(each.store, each.id) for each in group} for group in (change.touched, change.retires))
        needs = {(change.keeps.store, change.keeps.id)} if change.keeps else set()
        lists = (
            {(change.store, change.repair.name)} if change.repair else {(each.store, each.id) for each in change.sums}
        )
        if not (alters & (altered | staying) or needs & altered or retires & listed or lists & retired):
            for held, more in ((altered, alters), (retired, retires), (staying, needs), (listed, lists)):
                held |= more
            free.add(change.id)
    return [each for each in new if each.change.id in free]


def _earlier(
    lesson: Lesson, past: Sequence[Proposal], cites: Sequence[set[str]], keys: Collection[str]
) -> list[Proposal]:
    """A model may draw two lessons from the same words. Neither then takes the other's change."""
    own = [each for each in past if each.key == lesson.key]
    if lesson.finding:
        return own
    marks = {item.mark for item in lesson.evidence}
    found = [
        each
        for each, cited in zip(past, cites, strict=True)
        if each.key == lesson.key
        or (cited & marks and same_lesson(each, lesson))
        or refused_in_these_words(each, lesson)
    ]
    if not lesson.author:
        return found
    others = [each for each in found if each.key != lesson.key]
    return own + [each for each in others if each.key not in keys or (not own and each.change.status in REFUSED)]


def plan(lessons: Sequence[Lesson], past: Sequence[Proposal], setting: PlanContext, occasion: RunInfo) -> Plan:
    waiting = {each.change.id: each for each in past if each.change.is_open}
    # Local rules leave alone what a model has put better.
    worded = [each for each in waiting.values() if each.change.author]
    lessons = [
        each for each in lessons if each.author or each.finding or not any(same_lesson(other, each) for other in worded)
    ]
    keys, cites = {lesson.key for lesson in lessons}, [{item.mark for item in each.change.evidence} for each in past]
    by_key = {lesson.key: lesson for lesson in lessons}
    chosen: list[Proposal] = []
    new: list[Proposal] = []
    unchosen = {}
    for lesson in lessons:
        earlier = _earlier(lesson, past, cites, keys)
        change = choose(lesson, [each.change for each in earlier], setting)
        if isinstance(change, str):
            unchosen[lesson.key] = set_aside(lesson, "waiting" if lesson.withdrawn else "known", change)
        elif old := next(
            (each for each in earlier if each.change.id in waiting and _kind(each.change) == _kind(change)), None
        ):
            chosen.append(_refreshed(waiting.pop(old.change.id), _fresh(change, lesson, earlier, occasion)))
        elif _was_closed(change, earlier, occasion):
            unchosen[lesson.key] = set_aside(lesson, "waiting", "it was discarded, and has no new evidence")
        else:
            new.append(_fresh(change, lesson, earlier, occasion))
    chosen += [_left_over(proposal, lessons, setting, occasion) for proposal in waiting.values()]
    free = _one_for_each_memory(sorted(new, key=lambda each: -each.score), chosen)
    for each in (each for each in new if each not in free):
        unchosen[each.key] = set_aside(by_key[each.key], "waiting", "another open change is about the same memory")
    held_back = [proposal for proposal in free if takes_room(proposal.change)][occasion.room :]
    for each in held_back:
        unchosen[each.key] = set_aside(by_key[each.key], "waiting", NO_ROOM)
    chosen += [each for each in free if each not in held_back]

    proposals, taken, problems = [], list[str](), {}
    for proposal in sorted(chosen, key=lambda each: (-each.score, each.key)):
        if proposal.change.is_open:
            proposal, problem = drafted(
                replace(proposal, change=named(mirrored(proposal.change, setting.mirrors), taken)), Draft()
            )
            taken += proposal.change.targets
            problems[problem] = f"Cannot be applied yet: {problem}"
        proposals.append(proposal)
    warnings = tuple(text for key, text in problems.items() if key)
    return Plan(tuple(proposals), len(held_back), warnings, unchosen)
