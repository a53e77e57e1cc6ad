"""New text for a memory may neither lose what it said nor bring what the evidence does not."""

import re
from collections.abc import Sequence

from dreaming.records.actions import (
    Action,
    Contest,
    Merge,
    Rewrite,
    Supersede,
    Update,
)
from dreaming.records.lessons import Lesson
from dreaming.records.memories import LABEL, Memory
from dreaming.records.signals import Signal
from dreaming.reflection.validate import authority
from dreaming.reflection.validate.grounding import ungrounded
from dreaming.text.literals import exact_parts, facts, lacks
from dreaming.text.redaction import MARK, excerpt
from dreaming.text.similarity import content_terms

_MAY_LOSE = 0.05  # Of a memory's facts: ccgm's figure.
_MUST_KEEP = 1 / 3  # Of its other words. A note in plain prose has no such facts.
_MORE = 2000  # Characters that a rewrite may add.


def completed(text: str, targets: Sequence[Memory]) -> str:
    """With the links, and the Why and How to apply, that the rewrite left out."""
    labelled = [
        part for part in targets[0].text.split("\n\n") if (label := LABEL.match(part)) and label[0].strip() not in text
    ]
    text = "\n\n".join([text, *labelled])
    links = dict.fromkeys(link for each in targets for link in re.findall(r"\[\[[^\]\n]+\]\]", each.text))
    missing = " ".join(link for link in links if link not in text)
    return f"{text}\n\n{missing}" if missing else text


def _loss(text: str, memory: Memory, overturned: str, dead: str) -> str:
    if MARK in memory.text:
        return f"{memory.place} holds something redacted, which a rewrite would lose"
    had = facts(memory.text)
    gone = [part.text for part in exact_parts(dead) if part.sort in ("path", "command")]
    lost = [fact for fact in lacks(f"{overturned} {dead}", lacks(text, had)) if not any(name in fact for name in gone)]
    if len(lost) > _MAY_LOSE * len(had):
        return f"it would lose facts of {memory.place}: {excerpt(', '.join(lost), 200)}"
    words = content_terms(memory.text)
    return f"it would lose most of what {memory.place} says" * (
        len(words & content_terms(text)) < _MUST_KEEP * len(words)
    )


def loses(action: Action, lesson: Lesson, findings: Sequence[str]) -> str:
    """What a cited quote or a finding about the memory speaks of is what is being corrected, so that may go."""
    overturned = " ".join(f"{item.quote} {item.context}" for item in lesson.evidence if item.session)
    if not isinstance(action, (Update, Merge, Supersede)):
        return ""
    for memory in action.targets:
        is_replaced_whole = isinstance(action, Supersede) and (memory.kind == "rule" or memory.gist)
        if not is_replaced_whole:
            loss = _loss(action.text or lesson.text, memory, overturned, " ".join(findings))
            if loss:
                return loss
    return ""


def _only_renames(sentence: str, allowed: Sequence[str]) -> bool:
    """Whether it is one of the old sentences with another path in it."""

    def without_paths(text: str) -> str:
        for part in exact_parts(text):
            text = text.replace(part.text, "") if part.sort == "path" else text
        return text

    return without_paths(sentence) in map(without_paths, allowed)


def _only_narrows(sentence: str, allowed: Sequence[str]) -> bool:
    """Whether it is an old order with an exception. That asks for nothing new, and its author will have to agree."""
    order, *exception = re.split(r",? (?:except|unless) ", sentence, maxsplit=1)
    return bool(exception) and order in (old.rstrip(".") for old in allowed)


def invents(action: Action, lesson: Lesson, cited: Sequence[Signal], findings: Sequence[str]) -> str:
    """The same checks as a lesson's, on whatever is neither in the targets nor in the lesson."""
    text, summary = (action.text, action.summary) if isinstance(action, Rewrite) else ("", "")
    reason = action.reason if isinstance(action, (Contest, Supersede)) else ""  # Only theirs goes into memory.
    written = "\n".join([text, summary, reason])
    old = [f"{each.id} {each.title}\n{each.summary}\n{each.text}" for each in action.targets]
    if len(written) > sum(map(len, old)) + _MORE:
        return f"it adds over {_MORE} characters"
    signals = [*cited, Signal("", "turn", tuple(item for item in lesson.evidence if item.session), 0)]
    if problem := ungrounded(written, signals, [*old, *findings, lesson.text]):
        return problem
    allowed = [part for text in (*old, lesson.text) for part in authority.phrases(text)]
    for sentence in filter(authority.is_order, authority.phrases(written)):
        is_old = authority.echoes(sentence, allowed) or _only_renames(sentence, allowed)
        is_narrowed = all(memory.kind == "rule" for memory in action.targets) and _only_narrows(sentence, allowed)
        if not (is_old or is_narrowed) and (problem := authority.unbacked(sentence, sentence, signals)):
            return f'{problem}: "{excerpt(sentence, 80)}"'
    return ""
