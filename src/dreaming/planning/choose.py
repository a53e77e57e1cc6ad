"""What one lesson calls for: adding it, revising or escalating a memory, or nothing."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.planning.known import KnownMemories
from dreaming.planning.revisions import revision
from dreaming.records.actions import (
    Action,
    Add,
    Escalate,
    Known,
    Revision,
    Supersede,
    Verify,
)
from dreaming.records.changes import REFUSED, Change
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import last_said, support
from dreaming.stores.registry import format_of
from dreaming.text.redaction import shorten

_STILL_REPEATED = 2  # Sessions since a rule was written.
_WAS_REFUSED = "it was rejected or undone before"


class PlanContext(Struct, frozen=True):
    known: KnownMemories
    destination: str
    instructions: str
    written_at: Callable[[Memory], str]
    exists: Callable[[str], bool]  # Whether a path is in the project today.
    has_command: Callable[[str], bool | None]  # Whether it has a task, or None if it cannot tell.
    scope: str  # In the destination.
    retired: KnownMemories  # What has been taken out of use.
    unseen: Callable[[Memory], bool]  # Whether it has faded, or is a subagent's: then nobody has been ignoring it.
    root: str
    was_loaded: Callable[[Memory, Lesson], bool]  # Whether it was loaded in any session that the lesson quotes.
    mirrors: tuple[str, ...] = ()
    judged: frozenset[Memory] = frozenset()  # A verdict already says what is to become of these.


def _addition(lesson: Lesson, setting: PlanContext) -> Change:
    add = Change(
        "",
        "add",
        "pending",
        setting.destination,
        (),
        lesson.text,
        lesson.because,
        support(lesson.evidence),
        lesson.quotes,
    )
    add = replace(add, title=lesson.title, type=lesson.type, author=lesson.author, confidence=lesson.confidence)
    is_level = lesson.scope and format_of(setting.destination).has_levels
    add = replace(
        add, scope=lesson.scope if is_level else setting.scope, by_hand=not add.sessions and not lesson.action
    )
    return replace(add, trigger=lesson.trigger, sources=lesson.sources, finding=lesson.finding)


def _escalation(add: Change, memory: Memory, since: str, setting: PlanContext) -> Change | None:
    evidence = tuple(item for item in add.evidence if item.at > since or not since)
    count = support(evidence)
    if count < _STILL_REPEATED:
        return None
    dated = f"since {since[:10]}" if since else "all the same"
    reason = f"Already in {memory.place}, and it came up in {count} sessions {dated}."
    change = replace(add, op="escalate", evidence=evidence, sessions=count, reason=reason, scope="")
    change = replace(change, by_hand=not since)  # For all that we know, it was written after these were said.
    if memory.kind != "note" or memory.hooked:
        text = memory.summary if memory.hooked else " ".join(memory.text.split())
        title = add.title if add.author else memory.title
        if add.author:  # A model may have matched it to other words, so both are shown.
            change = replace(change, reason=f'{reason} It says: "{shorten(text, 300)}"')
            text = add.text
        return replace(change, store=memory.store, targets=(memory.id,), text=text, title=title, report=True)
    if memory.gist and not (memory.resists("archive") or memory.read_only):
        return replace(change, store=setting.instructions, text=memory.gist, retires=(memory,))
    # The note says more than this, so it stays where it is.
    return replace(change, store=setting.instructions) if add.text else None


def _into_view(add: Change, memory: Memory, decided: Sequence[Change], setting: PlanContext) -> Change | str:
    """A rule is in a file that sessions do not load, and the person keeps having to say it."""
    if any(change.status in REFUSED for change in decided):
        return _WAS_REFUSED
    place = f"{os.path.relpath(memory.file, setting.root)}:{memory.line}"
    if add.sessions < _STILL_REPEATED or decided:
        return f"{place} says it already"
    reason = (
        f"{add.reason} It is in {place}, but sessions do not load that file, so this puts it where they will see it."
    )
    return replace(add, op="escalate", reason=reason)


def _climb(add: Change, action: Escalate, setting: PlanContext) -> Change:
    memory = action.targets[0]
    change = replace(add, op="escalate", text=action.text, scope="", rung=action.level, trigger=action.trigger)
    if action.level == "instruction":
        can_go = memory.gist and not (memory.resists("archive") or memory.read_only)
        return replace(change, store=setting.instructions, retires=(memory,) if can_go else ())
    is_guard = action.level == "guard"
    return replace(
        change, store=memory.store, keeps=memory, guard=is_guard, blocks=action.blocks, by_hand=action.needs_a_person
    )


def _ours(earlier: Sequence[Change], known: KnownMemories) -> tuple[Memory | None, str]:
    """The memory that an earlier change wrote for this lesson, however it has been reworded since."""
    for change in sorted(earlier, key=lambda each: each.decided_at, reverse=True):
        wrote = change.status == "applied" and not change.report and change.op not in ("verify", "contest", "archive")
        if wrote and (memory := known.find(change.store, change.targets[0])):
            return memory, change.decided_at
    return None, ""


def _is_newer(memory: Memory, lesson: Lesson, setting: PlanContext) -> bool:
    last = lesson.evidence[-1].at
    return setting.written_at(memory) > last and memory.written != last[:10]


def _as_ruled(
    add: Change, lesson: Lesson, action: Escalate | Revision, decided: Sequence[Change], setting: PlanContext
) -> Change | str:
    if any(
        each.status in REFUSED and (each.op == action.op or each.op not in ("verify", "escalate")) for each in decided
    ):
        return _WAS_REFUSED
    if any(each.op == action.op and (each.report or each.op in ("verify", "summarize", "contest")) for each in decided):
        return "it was applied before"
    if isinstance(action, Escalate):
        return _climb(add, action, setting)
    newer = [each for each in action.targets if isinstance(action, Supersede) and _is_newer(each, lesson, setting)]
    return f"{newer[0].place} is later than its evidence" if newer else revision(add, action)


def _as_known(
    add: Change, lesson: Lesson, memory: Memory, since: str, decided: Sequence[Change], setting: PlanContext
) -> Change | str:
    """A rule that still has to be said is being ignored. A fact that is seen again is only confirmed."""
    if memory in setting.judged:
        return f"{memory.place} says it already"
    if setting.unseen(memory):
        is_news = support(item for item in lesson.evidence if item.at > since)
        verify = Verify(targets=(memory,), reason="It has come up again.")
        return _as_ruled(add, lesson, verify, decided, setting) if is_news else f"{memory.place} says it already"
    ignored = not lesson.author or lesson.confirmed or any(item.typed for item in lesson.evidence)
    change = _escalation(add, memory, since, setting) if ignored else None
    if change and not any(each.op == "escalate" and each.report == change.report for each in decided):
        return change
    if isinstance(lesson.action, Verify) and not change:
        return _as_ruled(add, lesson, replace(lesson.action, targets=(memory,)), decided, setting)
    return f"{memory.place} says it already"


def _as_new(add: Change, lesson: Lesson, decided: Sequence[Change], setting: PlanContext) -> Change | str:
    if not lesson.do or any(change.status in REFUSED for change in decided):
        return _WAS_REFUSED
    removed = "it was applied once, and has been removed since"
    if (gone := setting.retired.stating(lesson)) and not (gone.written and lesson.evidence[-1].at[:10] > gone.written):
        return f"{gone.place} said it, and was taken out of use"
    rival = setting.known.contradicting(lesson)
    if rival is None:
        return removed if decided else add
    if _is_newer(rival, lesson, setting):
        return f"{rival.place} is later, and says otherwise"
    if (rival.gist or (rival.hooked and not rival.cited and rival.scope == add.scope)) and not (
        rival.pinned or rival.read_only
    ):
        return replace(add, op="supersede", retires=(rival,), reason=f"{add.reason} It replaces {rival.place}.")
    return (
        removed if decided else replace(add, reason=f"{add.reason} It disagrees with {rival.place}: correct that too.")
    )


def _has_replacement(lesson: Lesson, setting: PlanContext) -> bool:
    if lesson.missing:
        return setting.exists(lesson.replacement)
    return setting.has_command(lesson.replacement) is not False


def _stating(lesson: Lesson, action: Action | None, setting: PlanContext) -> Memory | None:
    """The memory that says it already: the one that a model named, or else one with its words."""
    if action and action.targets:
        return setting.known.find(action.targets[0].store, action.targets[0].id)
    return setting.known.stating(lesson)


def choose(lesson: Lesson, earlier: Sequence[Change], setting: PlanContext) -> Change | str:
    """A change with no id or new target yet, or why there is none. `earlier` were proposed for this lesson before."""
    if lesson.missing and setting.exists(lesson.missing):
        return f"{lesson.missing} exists by now"
    if lesson.replacement and not _has_replacement(lesson, setting):
        return f"{lesson.replacement} is gone too"
    if lesson.withdrawn:
        return lesson.withdrawn
    add = _addition(lesson, setting)
    decided = [change for change in earlier if change.status in (*REFUSED, "applied")]
    # A ruling holds while its targets are as the model saw them.
    action = lesson.action if lesson.action and all(map(setting.known.still_has, lesson.action.rests_on)) else None
    if action and not isinstance(action, (Add, Known)) and not (isinstance(action, Verify) and lesson.do):
        return _as_ruled(add, lesson, action, decided, setting)
    if lesson.action and not lesson.do:
        return "the memory that it was about has changed"

    memory, since = _ours(earlier, setting.known)
    memory = memory or _stating(lesson, action, setting)
    if memory and memory.kind == "rule" and not setting.was_loaded(memory, lesson):
        return _into_view(add, memory, decided, setting)
    if memory:
        # What was said while it still had to be added does not show that it is ignored.
        missed = (last_said(each.evidence) for each in earlier if each.op == "add" and each.status != "applied")
        since = since or max([setting.written_at(memory), *missed])
        return _as_known(add, lesson, memory, since, decided, setting)
    if isinstance(action, Known):
        return action.reason or "the model found it known already"
    return _as_new(add, lesson, decided, setting)
