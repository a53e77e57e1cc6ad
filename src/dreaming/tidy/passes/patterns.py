"""`pattern`: entries with one tag or cause that no note sums up, and importance scores that say nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from dreaming.records.actions import (
    Action,
    Summarize,
)
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.text.redaction import MARK, shorten
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.pairs import claims, refers_to

_PATTERN = 3
_SCORED, _ALIKE = 5, 0.9
_SHOWN = 10


def _summary(label: str, topic: str, members: Sequence[Memory]) -> Action | None:
    """From the entries' own first sentences. It takes a model to say what they have in common."""
    if any(MARK in each.text for each in members):
        return None
    points = (f"- {each.link}: {shorten(' '.join(claims(each)[:1]), 300)}" for each in members)
    text = "\n".join([f"{len(members)} entries have {label}, so it is a pattern. Each in brief:", "", *points])
    return Summarize(targets=tuple(members), text=text, summary=f"{topic} patterns")


def _groups(survey: TidyContext, memories: list[Memory]) -> Iterator[Diagnosis]:
    groups: defaultdict[tuple[str, str], list[Memory]] = defaultdict(list)
    for memory in memories:
        for tag in memory.tags:
            groups["tag", tag].append(memory)
        if memory.cause:
            groups["cause", memory.cause].append(memory)
    summaries = [each for each in memories if len(each.links) >= _PATTERN]
    seen = set()
    for (field, topic), members in groups.items():
        label = f'the {field} "{topic}"'
        covered = [note for note in summaries if sum(refers_to(note, each) for each in members) >= _PATTERN]
        left = [each for each in members if not any(note == each or refers_to(note, each) for note in covered)]
        if len(left) >= _PATTERN and (key := tuple(each.id for each in left)) not in seen:
            seen.add(key)
            message = f"{len(left)} entries have {label}, and no note sums them up: {', '.join(key[:_SHOWN])}."
            action = _summary(label, topic, left) if survey.store_settings(left[0]).sums_up else None
            yield survey.issue("pattern", left[:_SHOWN], message, about=label, action=action, judgement=True)


def _scores(survey: TidyContext, memories: list[Memory]) -> Iterator[Diagnosis]:
    scored = [each for each in memories if each.importance]
    for value, number in Counter(each.importance for each in scored).most_common(1):
        if len(scored) >= _SCORED and number >= _ALIKE * len(scored):
            message = f"{number} of {len(scored)} entries have the importance {value}, so it tells none from another."
            yield Diagnosis(
                survey.found("pattern", scored[0].store, survey.holding[scored[0].store].loaded, 1, message, str(value))
            )


def patterns(survey: TidyContext) -> Iterator[Diagnosis]:
    if not any(each.tags or each.cause or each.importance for each in survey.memories):
        raise NothingToDoError("No entry has a tag, a cause or an importance.")
    for _, contents in survey.contents():
        if (
            contents.store_settings.framed or contents.store_settings.sums_up
        ):  # Elsewhere a tag is only there to search by.
            yield from _groups(survey, [each for each in contents.memories if each not in survey.altered])
        yield from _scores(survey, list(contents.memories))
