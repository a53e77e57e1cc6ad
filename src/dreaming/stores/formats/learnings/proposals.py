"""ccgm's own proposals, as lessons. Their quotes were not taken by our code, so only a person can apply them."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from dreaming.records.actions import Action, Archive, Contest, Supersede, Verify
from dreaming.records.events import instant
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory, MemoryType
from dreaming.records.signals import Evidence, short_id
from dreaming.records.triggers import Trigger
from dreaming.stores.editing.escaping import squeeze
from dreaming.text.display import sanitize
from dreaming.text.redaction import excerpt
from dreaming.text.sentences import title_of

_ADD = "learning_add"
_SUPERSEDE = "learning_supersede"
_WORDLESS_ACTIONS: dict[str, type[Verify | Contest | Archive]] = {
    "learning_verify": Verify,
    "learning_contradict": Contest,
    "learning_deprecate": Archive,
}
_OUR_TYPES: dict[str | None, MemoryType] = {"preference": "feedback", "pattern": "reference"}

_SCORE = 1.2  # Below what a person has said twice.
_MAX_QUOTE = 400  # Characters.


class _Excerpt(Struct):
    excerpt: str = ""


class ProposalRow(Struct):
    """A line of `proposals/DATE.jsonl`."""

    id: str
    kind: str
    project: str
    status: str = "pending"
    target_id: str | None = None
    content: str | None = None
    type: str | None = None
    confidence: float | None = None
    justification: str | None = None
    generated_at: str = ""
    evidence: list[_Excerpt] = []
    trigger: object = None


def pending(rows: Sequence[ProposalRow], memories: Sequence[Memory]) -> list[Lesson]:
    """Return a lesson for each proposal that is still pending, unless the entry that it acts on is gone."""
    memory_by_id = {memory.id: memory for memory in memories}
    lessons = []
    for row in rows:
        if row.status != "pending":
            continue
        text = _clean(row.content) if row.kind in (_ADD, _SUPERSEDE) else ""
        if row.kind == _ADD and text:
            lessons.append(_to_lesson(row, text, action=None))
        elif row.target_id in memory_by_id:
            action = _action_on(memory_by_id[row.target_id], row, text)
            if action:
                lessons.append(_to_lesson(row, text, action))
    return lessons


def rejected(rows: Sequence[ProposalRow], store_name: str) -> list[Memory]:
    """Return a memory for each new text that a person has rejected, so that it is not proposed again."""
    memories = []
    for row in rows:
        if row.status == "rejected" and row.kind in (_ADD, _SUPERSEDE) and row.content:
            memories.append(Memory(id=_clean(row.id), store=store_name, text=_clean(row.content), kind="note"))
    return memories


def _action_on(target: Memory, row: ProposalRow, text: str) -> Action | None:
    if row.kind == _SUPERSEDE and text:
        return Supersede(targets=(target,), needs_a_person=True)
    if row.kind not in _WORDLESS_ACTIONS:
        return None
    reason = ""
    if row.kind == "learning_contradict":  # Only a doubt's reason is the text of its change.
        reason = _clean(row.justification) or "ccgm found evidence against it."
    return _WORDLESS_ACTIONS[row.kind](targets=(target,), reason=reason, needs_a_person=True)


def _to_lesson(row: ProposalRow, text: str, action: Action | None) -> Lesson:
    at = instant(row.generated_at)
    quotes = [_clean(item.excerpt) for item in row.evidence if item.excerpt]
    evidence = []
    for quote in quotes or [text or row.kind]:
        evidence.append(Evidence("", None, at, excerpt(quote, _MAX_QUOTE), context="ccgm's proposal"))
    return Lesson(
        key=f"ccgm-{short_id(row.id)}",
        title=title_of(text) if text else "",
        when="",
        do=text,
        because=f"ccgm proposed it. {_clean(row.justification)}".strip(),
        evidence=tuple(evidence),
        score=_SCORE,
        type=_OUR_TYPES.get(row.type, "project"),
        confidence=min(10, max(0, row.confidence or 0)),
        trigger=_trigger_of(row),
        action=action,
    )


def _trigger_of(row: ProposalRow) -> Trigger | None:
    """Return a proposal's trigger, or None if it has none that ccgm itself would accept."""
    try:
        trigger: Trigger | None = msgspec.convert(row.trigger, Trigger | None)
    except msgspec.ValidationError:
        return None
    if trigger is None or trigger.fault():
        return None
    return Trigger(trigger.kind, tuple(map(_clean, trigger.values)))


def _clean(text: str | None) -> str:
    return squeeze(sanitize(text or ""))
