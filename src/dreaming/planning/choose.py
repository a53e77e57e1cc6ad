"""What one lesson calls for: adding it, revising or escalating a memory, or nothing."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.planning.known import KnownMemories
from dreaming.planning.revisions import revision
from dreaming.records.actions import Action, Add, Escalate, Known, Revision, Supersede, Verify
from dreaming.records.changes import REFUSED, Change
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import last_said, support
from dreaming.stores.registry import format_of
from dreaming.text.redaction import shorten

_SESSIONS_TO_ESCALATE = 2  # In which a rule had to be said again after it was written.
_MAX_QUOTED_RULE = 300  # Characters.


class PlanContext(Struct, frozen=True):
    """What planning needs to know about a project and its memory."""

    known: KnownMemories
    destination: str  # The store that takes new lessons.
    instructions: str  # The instruction file that takes escalated ones.
    written_at: Callable[[Memory], str]
    exists: Callable[[str], bool]  # Whether a path is in the project today.
    has_command: Callable[[str], bool | None]  # Whether the project has a task, or None if that is unknown.
    scope: str  # The part of the destination that takes new lessons.
    retired: KnownMemories  # What has been taken out of use.
    # Whether a memory has faded, or is a subagent's. Then nobody has been ignoring it.
    unseen: Callable[[Memory], bool]
    root: str  # Of the project.
    # Whether a memory was loaded in any session that the lesson quotes.
    was_loaded: Callable[[Memory, Lesson], bool]
    mirrors: tuple[str, ...] = ()  # The instruction files that are all to get the same lessons.
    judged: frozenset[Memory] = frozenset()  # A verdict already says what is to become of these.
    # Whether git took an applied change's lesson out of the checkout, as a reset or a stash does.
    was_swept_away: Callable[[Change], bool] = lambda change: False
    # Whether git can take back an edit to this file, as it can until the edit is committed.
    is_under_git: Callable[[str], bool] = lambda file: False
    is_uncommitted: Callable[[Memory], bool] = lambda memory: False  # Whether git can still take back this line.


class NoChange(Struct, frozen=True):
    """The outcome for a lesson that calls for no change."""

    reason: str  # It completes "There is no change, because …".


_WAS_REFUSED = NoChange("it was rejected or undone before")


def choose(lesson: Lesson, earlier: Sequence[Change], context: PlanContext) -> Change | NoChange:
    """Return the change that a lesson calls for, or why there is none.

    `earlier` are the changes that were proposed for this lesson before. The change that is returned
    has no id yet, and nor has the memory that it would write.
    """
    if lesson.missing and context.exists(lesson.missing):
        return NoChange(f"{lesson.missing} exists by now")
    if lesson.replacement and not _replacement_exists(lesson, context):
        return NoChange(f"{lesson.replacement} is gone too")
    if lesson.withdrawn:
        return NoChange(lesson.withdrawn)
    change = _Chooser(lesson, earlier, context).choose()
    if isinstance(change, NoChange):
        return change
    return _without_risk_to_notes(change, context)


def _without_risk_to_notes(change: Change, context: PlanContext) -> Change | NoChange:
    """Keep a note for as long as its only copy is a line that `git reset` or `git stash` would take away."""
    notes = [memory for memory in change.retires if memory.kind == "note"]
    if not notes or any(context.is_under_git(note.file) for note in notes):
        return change  # Git would bring such a note back along with taking the line.
    if change.keeps and change.keeps.kind == "lesson" and context.is_uncommitted(change.keeps):
        return NoChange(f"its copy at {change.keeps.place} is not committed yet")
    if change.op == "escalate" and change.adds and context.is_under_git(change.store.partition(":")[2]):
        reason = f"{change.reason} The note stays until the new line is committed."
        return replace(change, retires=(), promotes=notes[0], reason=reason)
    return change


class _Chooser:
    """Chooses the change for one lesson that still holds."""

    def __init__(self, lesson: Lesson, earlier: Sequence[Change], context: PlanContext) -> None:
        self._lesson = lesson
        self._context = context
        # A lesson that git swept away, and that has been said again since, is proposed as if for the first time.
        self._swept_away = [change for change in earlier if _is_wanted_back(change, earlier, lesson, context)]
        self._earlier = [change for change in earlier if change not in self._swept_away]
        self._decided = [change for change in self._earlier if change.status in (*REFUSED, "applied")]
        self._was_refused = any(change.status in REFUSED for change in earlier)
        self._addition = _as_addition(lesson, context)  # Every other change is made from this one.

    def choose(self) -> Change | NoChange:
        action = self._valid_action()
        # A lesson that verifies a memory may also show that the memory is being ignored.
        verifies_by_a_lesson = isinstance(action, Verify) and self._lesson.do
        if action and not isinstance(action, (Add, Known)) and not verifies_by_a_lesson:
            return self._for_action(action)
        if self._lesson.action and not self._lesson.do:
            return NoChange("the memory that it was about has changed")

        ours = _memory_we_wrote(self._earlier, self._context.known)
        memory = ours.memory if ours else self._memory_stating_it(action)
        if memory is None:
            if isinstance(action, Known):
                return NoChange(action.reason or "the model found it known already")
            return self._for_new_lesson()
        if memory.kind == "rule" and not self._context.was_loaded(memory, self._lesson):
            return self._for_unloaded_rule(memory)
        if ours and ours.applied_at:
            return self._for_known_lesson(memory, ours.applied_at)
        return self._for_known_lesson(memory, self._in_force_since(memory))

    def _valid_action(self) -> Action | None:
        """Return the lesson's action, unless the memories that it rests on have changed since it was chosen."""
        action = self._lesson.action
        if action and all(map(self._context.known.still_has, action.rests_on)):
            return action
        return None

    def _memory_stating_it(self, action: Action | None) -> Memory | None:
        """Return the memory that says it already: the one that a model named, or else one with its words."""
        if action and action.targets:
            target = action.targets[0]
            return self._context.known.find(target.store, target.id)
        return self._context.known.stating(self._lesson)

    def _in_force_since(self, memory: Memory) -> str:
        """Return the time after which a repeat of the lesson counts against a memory that we did not write."""
        times = [self._context.written_at(memory)]
        for change in self._earlier:
            # What was said while the lesson still had to be added does not show that it is ignored.
            if change.op == "add" and change.status != "applied":
                times.append(last_said(change.evidence))
        return max(times)

    def _is_newer_than_lesson(self, memory: Memory) -> bool:
        said_at = self._lesson.evidence[-1].at
        return self._context.written_at(memory) > said_at and memory.written != said_at[:10]

    # A lesson that comes with an action

    def _for_action(self, action: Escalate | Revision) -> Change | NoChange:
        if any(_rules_out(change, action) for change in self._decided):
            return _WAS_REFUSED
        if any(_has_done(change, action) for change in self._decided):
            return NoChange("it was applied before")
        if isinstance(action, Escalate):
            return self._to_higher_level(action)
        if isinstance(action, Supersede):
            for memory in action.targets:
                if self._is_newer_than_lesson(memory):
                    return NoChange(f"{memory.place} is later than its evidence")
        return revision(self._addition, action)

    def _to_higher_level(self, action: Escalate) -> Change:
        memory = action.targets[0]
        change = replace(
            self._addition,
            op="escalate",
            text=action.text,
            scope="",
            rung=action.level,
            trigger=action.trigger,
        )
        if action.level == "instruction":
            retires = (memory,) if _line_can_replace(memory) else ()
            return replace(change, store=self._context.instructions, retires=retires)
        return replace(
            change,
            store=memory.store,
            keeps=memory,
            guard=action.level == "guard",
            blocks=action.blocks,
            checks=action.checks,
            by_hand=action.needs_a_person,
        )

    # A lesson that memory has already

    def _for_unloaded_rule(self, memory: Memory) -> Change | NoChange:
        """Copy a rule out of a file that sessions do not load, if the person keeps having to say it."""
        if self._was_refused:
            return _WAS_REFUSED
        place = f"{os.path.relpath(memory.file, self._context.root)}:{memory.line}"
        if self._addition.sessions < _SESSIONS_TO_ESCALATE or self._decided:
            return NoChange(f"{place} says it already")
        reason = (
            f"{self._addition.reason} It is in {place}, but sessions do not load that file, "
            "so this puts it where they will see it."
        )
        return replace(self._addition, op="escalate", reason=reason)

    def _for_known_lesson(self, memory: Memory, since: str) -> Change | NoChange:
        """Escalate a rule that still has to be said, since it is being ignored. Only verify a fact."""
        lesson = self._lesson
        already_said = NoChange(f"{memory.place} says it already")
        if memory in self._context.judged:
            return already_said
        if self._context.unseen(memory):
            later_evidence = [item for item in lesson.evidence if item.at > since]
            if support(later_evidence) == 0:
                return already_said
            return self._for_action(Verify(targets=(memory,), reason="It has come up again."))

        escalation = self._escalation(memory, since) if _can_be_ignored(lesson) else None
        if escalation:
            for change in self._decided:
                if change.op == "escalate" and change.report == escalation.report:
                    return already_said
            return escalation
        if isinstance(lesson.action, Verify):
            return self._for_action(replace(lesson.action, targets=(memory,)))
        return already_said

    def _escalation(self, memory: Memory, since: str) -> Change | None:
        """Return the change for a memory that has kept coming up since that time, or None."""
        evidence = self._addition.evidence
        if since:
            evidence = tuple(item for item in evidence if item.at > since)
        sessions = support(evidence)
        if sessions < _SESSIONS_TO_ESCALATE:
            return None

        period = f"since {since[:10]}" if since else "all the same"
        change = replace(
            self._addition,
            op="escalate",
            evidence=evidence,
            sessions=sessions,
            reason=f"Already in {memory.place}, and it came up in {sessions} sessions {period}.",
            scope="",
            by_hand=not since,  # With no date, it may have been written after these were said.
        )
        is_always_loaded = memory.kind != "note" or memory.is_tree_fact
        if is_always_loaded:
            return _as_report(change, memory)
        change = replace(change, store=self._context.instructions)
        if _line_can_replace(memory):
            return replace(change, text=memory.gist, retires=(memory,))
        if change.text:
            return change  # The note says more than this, so it stays where it is.
        return None

    # A lesson that memory lacks

    def _for_new_lesson(self) -> Change | NoChange:
        lesson = self._lesson
        addition = self._addition
        if not lesson.do or self._was_refused:
            return _WAS_REFUSED

        retired = self._context.retired.stating(lesson)
        if retired:
            was_said_since = retired.written and lesson.evidence[-1].at[:10] > retired.written
            if not was_said_since:
                return NoChange(f"{retired.place} said it, and was taken out of use")

        rival = self._context.known.contradicting(lesson)
        if rival and self._is_newer_than_lesson(rival):
            return NoChange(f"{rival.place} is later, and says otherwise")
        if rival and _can_be_superseded(rival, addition.scope):
            reason = f"{addition.reason} It replaces {rival.place}."
            return replace(addition, op="supersede", retires=(rival,), reason=reason)
        if self._decided and not self._was_only_moved_and_swept_away():
            return NoChange("it was applied once, and has been removed since")
        if rival:
            reason = f"{addition.reason} It disagrees with {rival.place}: correct that too."
            return replace(addition, reason=reason)
        return addition

    def _was_only_moved_and_swept_away(self) -> bool:
        """Return whether each lesson that is still on record as written is a note that we archived ourselves."""
        archived: set[tuple[str, str]] = set()
        for change in self._swept_away:
            archived.update((memory.store, memory.id) for memory in change.retires)
        written = [change for change in self._decided if change.adds]
        return bool(self._swept_away) and all((change.store, change.memory_id) in archived for change in written)


class _WrittenMemory(Struct, frozen=True):
    """A memory that one of our changes wrote."""

    memory: Memory
    applied_at: str


def _is_wanted_back(change: Change, earlier: Sequence[Change], lesson: Lesson, context: PlanContext) -> bool:
    """Return whether git swept an applied change away, and the lesson has been said since it was last applied."""
    if change.status != "applied" or not lesson.evidence:
        return False
    last_applied = max(last_said(other.evidence) for other in earlier if other.status == "applied")
    return last_said(lesson.evidence) > last_applied and context.was_swept_away(change)


def _memory_we_wrote(earlier: Sequence[Change], known: KnownMemories) -> _WrittenMemory | None:
    """Return what the latest of these changes wrote, however it has been reworded since."""
    for change in sorted(earlier, key=lambda change: change.decided_at, reverse=True):
        if change.status != "applied" or change.report or change.op in ("verify", "contest", "archive"):
            continue
        memory = known.find(change.store, change.memory_id)
        if memory:
            return _WrittenMemory(memory, change.decided_at)
    return None


def _replacement_exists(lesson: Lesson, context: PlanContext) -> bool:
    """Return whether the path or command that worked in place of a wrong guess may still be there."""
    if lesson.missing:
        return context.exists(lesson.replacement)
    return context.has_command(lesson.replacement) is not False


def _as_addition(lesson: Lesson, context: PlanContext) -> Change:
    """Return the change that would write the lesson as a new memory."""
    scope = context.scope
    if lesson.scope and format_of(context.destination).has_levels:
        scope = lesson.scope
    sessions = support(lesson.evidence)
    return Change(
        id="",
        op="add",
        status="pending",
        store=context.destination,
        targets=(),
        text=lesson.text,
        reason=lesson.because,
        sessions=sessions,
        evidence=lesson.quotes,
        title=lesson.title,
        type=lesson.type,
        finding=lesson.finding,
        by_hand=not sessions and not lesson.action,
        author=lesson.author,
        confidence=lesson.confidence,
        trigger=lesson.trigger,
        sources=lesson.sources,
        scope=scope,
        kind="lesson" if lesson.do else "fix",
    )


def _as_report(escalation: Change, memory: Memory) -> Change:
    """Return the escalation as a report on a memory that every session loads already."""
    report = replace(escalation, store=memory.store, targets=(memory.id,), report=True)
    wording = memory.summary if memory.is_tree_fact else " ".join(memory.text.split())
    if escalation.author:  # A model may have matched it to other words, so both are shown.
        reason = f'{escalation.reason} It says: "{shorten(wording, _MAX_QUOTED_RULE)}"'
        return replace(report, reason=reason)
    return replace(report, text=wording, title=memory.title)


def _rules_out(decided: Change, action: Action) -> bool:
    """Return whether an earlier refusal holds against an action.

    To refuse a verify or an escalation says nothing against the lesson, so it rules out only the same again.
    """
    if decided.status not in REFUSED:
        return False
    return decided.op == action.op or decided.op not in ("verify", "escalate")


def _has_done(decided: Change, action: Action) -> bool:
    """Return whether a change has carried out an action that would otherwise be proposed on every run."""
    leaves_its_targets = decided.report or decided.op in ("verify", "summarize", "contest")
    return decided.op == action.op and leaves_its_targets


def _can_be_ignored(lesson: Lesson) -> bool:
    """Return whether a lesson is a wish or a wrong guess, and not just a fact that a model has seen again."""
    return not lesson.author or lesson.confirmed or any(item.typed for item in lesson.evidence)


def _line_can_replace(memory: Memory) -> bool:
    """Return whether a memory may be archived in favour of one line in the instruction file."""
    return bool(memory.gist) and not memory.resists("archive") and not memory.read_only


def _can_be_superseded(memory: Memory, scope: str) -> bool:
    """Return whether a new lesson in this scope can take a memory's place with nothing else lost."""
    if memory.pinned or memory.read_only:
        return False
    if memory.gist:
        return True
    return memory.is_tree_fact and not memory.cited and memory.scope == scope
