"""Bringing a project's open changes into line with its lessons."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.planning.choose import NoChange, PlanContext
from dreaming.planning.claims import Claims
from dreaming.planning.drafting import is_still_drafted, with_diff, with_mirrors, with_targets
from dreaming.planning.past import PastProposals, is_for_lesson
from dreaming.planning.scoping import Packages, choose_in_scope
from dreaming.records.changes import Change, Proposal
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson, Skipped, set_aside, split_situation
from dreaming.records.packages import contains, package_of
from dreaming.records.signals import last_said, short_id, support
from dreaming.records.times import is_ahead
from dreaming.records.trail import DiscardCode, LastingCode
from dreaming.text.compare import conflicts
from dreaming.text.sentences import capitalized

_ID_LENGTH = 8
# What a lesson's score is multiplied by. These rank below whatever changes a word.
_WEIGHT_BY_OP = {"verify": 0.1, "fix-index": 0.5, "summarize": 0.9}


class RunInfo(Struct, frozen=True):
    """The run that is planning, and how much it has looked at."""

    project: Project
    run: str  # Its id.
    now: str
    room: int  # How many lessons may be new.
    tidied: bool = False  # The lessons include every fix that memory needs.
    unattended: bool = False
    whole: bool = False  # The lessons include all that local rules find in the whole history.
    explained: frozenset[str] = frozenset()  # The keys of the lessons for which a lack of a change needs a reason.


class Plan(Struct, frozen=True):
    """What a run proposes for one project."""

    proposals: tuple[Proposal, ...]  # Open or just discarded, best first.
    held_back: int  # How many lessons there was no room for.
    warnings: tuple[str, ...]
    unchosen: dict[str, Skipped]  # By key, those of the `explained` lessons that call for no change.


def takes_room(change: Change) -> bool:
    """Return whether a change counts towards the cap on lessons. A fix does not."""
    return (change.adds and not change.finding) or change.op == "escalate"


def plan(
    lessons: Sequence[Lesson], past: Sequence[Proposal], context: PlanContext, packages: Packages, run: RunInfo
) -> Plan:
    """Return the changes that the lessons call for, with what becomes of those that were open.

    `past` is every proposal that the project has had.
    """
    planner = _Planner(lessons, past, context, packages, run)
    planner.choose_changes()
    planner.review_unchosen_open_changes()
    planner.drop_clashing_changes()
    held_back = planner.hold_back_beyond_cap()
    existing = [_proposed_no_later_than(run.now, proposal) for proposal in planner.existing]
    proposals, warnings = _draft_best_first(existing + planner.new, past, context.mirrors)
    return Plan(
        proposals=tuple(proposals),
        held_back=held_back,
        warnings=tuple(warnings),
        unchosen=planner.unchosen,
    )


class _Planner:
    """A plan in the making. `plan` takes it through its steps."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        past: Sequence[Proposal],
        context: PlanContext,
        packages: Packages,
        run: RunInfo,
    ) -> None:
        self._context = context
        self._packages = packages
        self._run = run
        # By id, the open proposals that no lesson of this run has called for yet.
        self._unmatched = {proposal.change.id: proposal for proposal in past if proposal.change.is_open}
        self._lessons = _drop_those_a_model_worded(lessons, self._unmatched.values())
        self._lesson_by_key = {lesson.key: lesson for lesson in self._lessons}
        self._past = PastProposals(past, self._lesson_by_key.keys())

        self.existing: list[Proposal] = []  # Those that were open before this run, as they now stand.
        self.new: list[Proposal] = []
        self.unchosen: dict[str, Skipped] = {}

    def choose_changes(self) -> None:
        """For each lesson, refresh its open proposal, make a new one, or note why there is none."""
        for lesson in self._lessons:
            earlier = self._past.for_lesson(lesson)
            earlier_changes = [proposal.change for proposal in earlier]
            change = choose_in_scope(lesson, earlier_changes, self._context, self._packages)
            if isinstance(change, NoChange):
                self._skip(lesson, change.reason, status="waiting" if lesson.withdrawn else "known")
                continue

            open_proposal = self._take_open_proposal(change, earlier_changes)
            if open_proposal:
                proposal = _new_proposal(change, lesson, earlier_changes, self._run)
                self.existing.append(_refresh(open_proposal, proposal))
            elif _was_discarded_on_this_evidence(change, earlier_changes, self._run):
                self._skip(lesson, "it was discarded, and has no new evidence")
            else:
                self.new.append(_new_proposal(change, lesson, earlier_changes, self._run))

    def review_unchosen_open_changes(self) -> None:
        """Keep or discard each open proposal that no lesson has called for."""
        for proposal in self._unmatched.values():
            self.existing.append(_keep_or_discard(proposal, self._lessons, self._context, self._run))

    def drop_clashing_changes(self) -> None:
        """Drop each new proposal that needs the same memory as an older or a better one. Put the best first."""
        still_open = [proposal for proposal in self.existing if proposal.change.is_open]
        best_first = sorted(self.new, key=lambda proposal: -proposal.score)
        claims = Claims()
        granted_ids = set()
        for proposal in still_open + sorted(best_first, key=_turn_to_claim):
            if claims.claim(proposal.change):
                granted_ids.add(proposal.change.id)

        for proposal in self.new:
            if proposal.change.id not in granted_ids:
                self._skip(self._lesson_by_key[proposal.key], "another open change is about the same memory")
        self.new = [proposal for proposal in best_first if proposal.change.id in granted_ids]

    def hold_back_beyond_cap(self) -> int:
        """Drop the weakest new lessons until the rest fit the run's room. Return how many were dropped."""
        capped = [proposal for proposal in self.new if takes_room(proposal.change)]
        held_back = capped[self._run.room :]
        for proposal in held_back:
            self._skip(self._lesson_by_key[proposal.key], "it comes once you have decided on the open changes")
        held_back_ids = {proposal.change.id for proposal in held_back}
        self.new = [proposal for proposal in self.new if proposal.change.id not in held_back_ids]
        return len(held_back)

    def _take_open_proposal(self, change: Change, earlier: Sequence[Change]) -> Proposal | None:
        """Return the lesson's open proposal for this kind of change, which no other lesson can then take."""
        for earlier_change in earlier:
            if earlier_change.id in self._unmatched and _is_same_kind(earlier_change, change):
                return self._unmatched.pop(earlier_change.id)
        return None

    def _skip(self, lesson: Lesson, reason: str, status: Literal["waiting", "known"] = "waiting") -> None:
        if lesson.key in self._run.explained:
            self.unchosen[lesson.key] = set_aside(lesson, status, reason)


def _turn_to_claim(proposal: Proposal) -> int:
    """Return the order in which changes to one memory should be made.

    A memory that is about to be merged or replaced is not worth rewording, and a rule should be right before it is
    enforced.
    """
    if proposal.change.guard:
        return 2
    if proposal.change.op == "update":
        return 1
    return 0


def _drop_those_a_model_worded(lessons: Sequence[Lesson], open_proposals: Iterable[Proposal]) -> list[Lesson]:
    """Return the lessons, less those of the local rules that a model has put better in an open change."""
    worded_by_a_model = [proposal for proposal in open_proposals if proposal.change.author]
    kept = []
    for lesson in lessons:
        is_local = not lesson.author and not lesson.finding
        if is_local and any(is_for_lesson(proposal, lesson) for proposal in worded_by_a_model):
            continue
        kept.append(lesson)
    return kept


def _proposed_no_later_than(now: str, proposal: Proposal) -> Proposal:
    """Return the proposal, dated now if a clock that was ahead dated it. A change from the future is never overdue."""
    if not is_ahead(proposal.change.proposed_at, now):
        return proposal
    return replace(proposal, change=replace(proposal.change, proposed_at=now))


def _is_same_kind(first: Change, second: Change) -> bool:
    return first.op == second.op and first.report == second.report


def _draft_best_first(
    proposals: Sequence[Proposal], past: Sequence[Proposal], mirrors: Sequence[str]
) -> tuple[list[Proposal], list[str]]:
    """Return the proposals, best first, the open ones with their targets and diffs. Return any warnings too."""
    ranked = []
    warnings = []
    taken_ids: list[str] = []
    past_by_id = {proposal.change.id: proposal for proposal in past}
    for proposal in sorted(proposals, key=lambda proposal: (-proposal.score, proposal.key)):
        if not proposal.change.is_open:
            ranked.append(proposal)
            continue
        change = with_targets(with_mirrors(proposal.change, mirrors), taken_ids)
        taken_ids += change.targets
        earlier = past_by_id.get(change.id)
        if earlier and is_still_drafted(earlier, change):
            ranked.append(replace(proposal, change=earlier.change, seen=earlier.seen))
            continue
        drafted, problem = with_diff(replace(proposal, change=change), Draft())
        ranked.append(drafted)
        if problem:
            warnings.append(f"Cannot be applied yet: {problem}")
    return ranked, list(dict.fromkeys(warnings))


# New proposals


def _new_proposal(change: Change, lesson: Lesson, earlier: Sequence[Change], run: RunInfo) -> Proposal:
    score = lesson.score * _WEIGHT_BY_OP.get(change.op, 1)
    if change.op == "escalate":  # It stands only on what was said after the rule was written.
        score *= math.log(1 + change.sessions, 1 + support(lesson.evidence))
    change = replace(
        change,
        id=_new_id(change, lesson, earlier, run.project),
        run=run.run,
        project=run.project.root,
        proposed_at=run.now,
    )
    return Proposal(change=change, project_key=run.project.key, key=lesson.key, score=round(score, 3))


def _new_id(change: Change, lesson: Lesson, earlier: Sequence[Change], project: Project) -> str:
    """Return an id that depends only on what the change is, and that no earlier change for the lesson has."""
    touched_ids = " ".join(memory.id for memory in change.touched)
    last_mark = lesson.evidence[-1].mark
    digest = short_id(project.key, lesson.key, change.op, str(change.report), touched_ids, last_mark)
    used_ids = {earlier_change.id for earlier_change in earlier}
    while digest[:_ID_LENGTH] in used_ids:
        digest = short_id(digest)  # The same fault has come back.
    return digest[:_ID_LENGTH]


def _was_discarded_on_this_evidence(change: Change, earlier: Sequence[Change], run: RunInfo) -> bool:
    """Return whether a change like this was discarded, with all of its evidence and no less confidence."""
    final_codes = ["backlog_closed"]
    if run.unattended:  # What the policy discarded is still worth showing to a person.
        final_codes += get_args(LastingCode)
    for discarded in earlier:
        if discarded.code not in final_codes or not _is_same_kind(discarded, change):
            continue
        if _grounds(change) <= _grounds(discarded) and change.confidence <= discarded.confidence:
            return True
    return False


def _grounds(change: Change) -> set[str]:
    """Return what tells each piece of evidence apart: a message's mark, or the words quoted from a file."""
    grounds = set()
    for item in change.evidence:
        if item.session:
            grounds.add(item.mark)
        else:
            grounds.add(item.quote)
    return grounds


# Open proposals that a lesson calls for again


def _refresh(old: Proposal, new: Proposal) -> Proposal:
    """Return the new proposal with the old one's identity, and with whatever a person did to the old one."""
    previous = old.change
    change = replace(
        new.change,
        id=previous.id,
        run=previous.run,
        deepen=previous.deepen,
        comment=previous.comment,
    )
    if not change.sessions and _quoted_texts(previous) == _quoted_texts(change):
        # A quote from a file is dated by when it was first read.
        change = replace(change, evidence=previous.evidence)
    if old.edited:
        change = replace(change, text=previous.text, title=previous.title, summary=previous.summary)
        change = replace(change, is_verbatim=previous.is_verbatim)

    if previous.status != "dwelling":
        change = replace(change, proposed_at=previous.proposed_at)
    elif _has_same_effect(previous, change):
        change = _continue_dwell(previous, change)
    # Otherwise what stood open to a veto no longer fits, and the change is pending again as of now.
    return replace(new, change=change, edited=old.edited, reopened=old.reopened)


def _quoted_texts(change: Change) -> list[str]:
    return [item.quote for item in change.evidence]


def _has_same_effect(old: Change, new: Change) -> bool:
    """Return whether two changes do the same to the same memories. A new memory may be in other words."""
    if old.store != new.store or old.scope != new.scope or old.repair != new.repair:
        return False
    if _memories_rested_on(old) != _memories_rested_on(new):
        return False
    if old.adds or new.adds:
        return old.adds and new.adds
    return old.text == new.text and old.summary == new.summary


def _memories_rested_on(change: Change) -> list[tuple[str, str, str]]:
    return [(memory.store, memory.id, memory.text) for memory in change.rests_on]


def _continue_dwell(dwelling: Change, change: Change) -> Change:
    """Return the change with the dwell and the words of the old one: what is written is what stood open to a veto."""
    change = replace(
        change,
        status=dwelling.status,
        due_at=dwelling.due_at,
        batch=dwelling.batch,
        proposed_at=dwelling.proposed_at,
        text=dwelling.text,
        title=dwelling.title,
        summary=dwelling.summary,
        author=dwelling.author,
        trigger=dwelling.trigger,
        sources=dwelling.sources,
    )
    if dwelling.author:
        return replace(change, reason=dwelling.reason, confidence=dwelling.confidence)
    return change


# Open proposals that no lesson calls for


def _keep_or_discard(proposal: Proposal, lessons: Sequence[Lesson], context: PlanContext, run: RunInfo) -> Proposal:
    """Return the proposal as it now stands. That a run looked at less is no reason to discard it."""
    change = proposal.change
    if proposal.reopened and all(map(context.known.still_has, change.rests_on)):
        return proposal  # A run has discarded it once, and a person wanted it all the same.
    if change.author:
        lessons = [lesson for lesson in lessons if not lesson.finding]

    withdrawn = _withdrawn_lesson(proposal, lessons)
    if withdrawn:
        return discard(proposal, "reversed", f"{capitalized(withdrawn.withdrawn)}.", run.now)

    is_stale = not all(map(context.known.still_has, change.rests_on))
    # If a model's edit is stale, that is why it was not chosen, and it is discarded as such below.
    if _was_considered(proposal, lessons, run) and not (is_stale and change.author):
        reason = "Memory or the project has changed, and it is no longer needed."
        return discard(proposal, "overtaken", reason, run.now)

    rival = _later_wish_against(change, lessons)
    if rival:
        return discard(proposal, "reversed", f"A later wish goes against it: {rival.text}", run.now)
    if is_stale:
        reason = "The memory that it was about has changed, or is gone."
        return discard(proposal, "target_gone", reason, run.now)

    is_local_lesson = change.sessions and change.adds and not change.author and not change.finding
    if run.whole and is_local_lesson and not proposal.edited:
        # Local rules, perhaps an earlier version's, proposed it and no longer would. A person may still want it.
        return replace(proposal, change=replace(change, status="pending", due_at="", batch="", by_hand=True))
    return proposal


def _withdrawn_lesson(proposal: Proposal, lessons: Sequence[Lesson]) -> Lesson | None:
    """Return the proposal's lesson, if the person has taken it back."""
    if proposal.change.finding:
        return None
    for lesson in lessons:
        if lesson.withdrawn and is_for_lesson(proposal, lesson):
            return lesson
    return None


def _was_considered(proposal: Proposal, lessons: Sequence[Lesson], run: RunInfo) -> bool:
    """Return whether this run would have chosen the proposal again, were it still called for."""
    if proposal.change.finding:
        return run.tidied
    return any(is_for_lesson(proposal, lesson) for lesson in lessons)


def _later_wish_against(change: Change, lessons: Sequence[Lesson]) -> Lesson | None:
    """Return a lesson that was said after the change's own, and that conflicts with it."""
    writes_a_wish = (change.adds and change.sessions) or change.op == "escalate"
    if not writes_a_wish:
        return None
    _, wish = split_situation(change.text)
    said_at = last_said(change.evidence)
    for lesson in lessons:
        reaches_as_far = contains(package_of(lesson.evidence), package_of(change.evidence))
        if lesson.evidence[-1].at > said_at and reaches_as_far and conflicts(wish, lesson.do):
            return lesson
    return None


def discard(proposal: Proposal, code: DiscardCode, reason: str, now: str) -> Proposal:
    """Return the proposal as discarded, with the reason for a person to read."""
    change = replace(proposal.change, status="discarded", code=code, comment=reason, decided_at=now, diff="")
    return replace(proposal, change=change)
