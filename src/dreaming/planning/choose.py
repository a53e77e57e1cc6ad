"""What one lesson calls for: adding it, replacing a memory, escalating one, or nothing."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.planning.known import Known, gist
from dreaming.records.changes import Change, Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import support

_STILL_REPEATED = 2  # Sessions since a rule was written.
_REFUSED = ("rejected", "undone")


class Setting(Struct, frozen=True):
    known: Known
    destination: str
    instructions: str
    written_at: Callable[[Memory], str]
    exists: Callable[[str], bool]  # Whether a path is in the project today.


def _place(memory: Memory) -> str:
    name = os.path.basename(memory.file)
    return name if memory.kind == "note" else f"{name}:{memory.line}"


def _escalation(add: Change, memory: Memory, since: str, setting: Setting) -> Change | None:
    evidence = tuple(item for item in add.evidence if item.at > since or not since)
    count = support(evidence)
    if count < _STILL_REPEATED:
        return None
    dated = f"since {since[:10]}" if since else "all the same"
    reason = f"Already in {_place(memory)}, and it came up in {count} sessions {dated}."
    change = replace(add, op="escalate", evidence=evidence, sessions=count, reason=reason)
    if memory.kind != "note":
        text = " ".join(memory.text.split())
        return replace(change, store=memory.store, targets=(memory.id,), text=text, title=memory.title, report=True)
    if moved := gist(memory):
        return replace(change, store=setting.instructions, text=moved, retires=memory)
    # The note says more than this, so it stays where it is.
    return replace(change, store=setting.instructions) if add.text else None


def _ours(earlier: Sequence[Change], known: Known) -> tuple[Memory | None, str]:
    """The memory that an earlier change wrote for this lesson, however it has been reworded since."""
    for change in sorted(earlier, key=lambda each: each.decided_at, reverse=True):
        if change.status == "applied" and not change.report and (memory := known.find(change.store, change.targets[0])):
            return memory, change.decided_at
    return None, ""


def choose(lesson: Lesson, earlier: Sequence[Change], setting: Setting) -> Change | None:
    """`earlier` are the changes that were ever proposed for this lesson. The result has no id or new target yet."""
    if lesson.missing and setting.exists(lesson.missing):
        return None
    evidence = lesson.evidence
    add = Change(
        "", "add", "pending", setting.destination, (), lesson.text, lesson.because, support(evidence), evidence
    )
    add = replace(add, title=lesson.title, type=lesson.type)
    decided = [change for change in earlier if change.status in (*_REFUSED, "applied")]

    memory, since = _ours(earlier, setting.known)
    if memory := memory or setting.known.stating(lesson):
        change = _escalation(add, memory, since or setting.written_at(memory), setting)
        repeated = change and any(each.op == "escalate" and each.report == change.report for each in decided)
        return None if repeated else change
    if not lesson.do or any(change.status in _REFUSED for change in decided):
        return None

    rival = setting.known.contradicting(lesson)
    if rival is None:
        return None if decided else add  # It was applied once, so someone has since removed it on purpose.
    if setting.written_at(rival) > evidence[-1].at and not _same_day(rival, lesson):
        return None
    if gist(rival):
        return replace(add, op="supersede", retires=rival, reason=f"{add.reason} It replaces {_place(rival)}.")
    return (
        None if decided else replace(add, reason=f"{add.reason} It disagrees with {_place(rival)}: correct that too.")
    )


def _same_day(memory: Memory, lesson: Lesson) -> bool:
    return memory.written == lesson.evidence[-1].at[:10]
