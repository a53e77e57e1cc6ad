"""`pattern`: entries with one tag or cause that no note sums up, and importance scores that say nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dreaming.records.findings import Issue
from dreaming.records.memories import Memory
from dreaming.tidy.pairs import refers_to
from dreaming.tidy.survey import NothingToDoError, Survey

_PATTERN = 3
_SCORED, _ALIKE = 5, 0.9
_SHOWN = 10


def _groups(survey: Survey, memories: list[Memory]) -> Iterator[Issue]:
    groups: defaultdict[str, list[Memory]] = defaultdict(list)
    for memory in memories:
        for label in [
            *(f'the tag "{tag}"' for tag in memory.tags),
            *[f'the cause "{memory.cause}"'] * bool(memory.cause),
        ]:
            groups[label].append(memory)
    summaries = [each for each in memories if each.text.count("[[") >= _PATTERN]
    seen = set()
    for label, members in groups.items():
        covered = [note for note in summaries if sum(refers_to(note, each) for each in members) >= _PATTERN]
        left = [each for each in members if not any(note == each or refers_to(note, each) for note in covered)]
        if len(left) >= _PATTERN and (key := tuple(each.id for each in left)) not in seen:
            seen.add(key)
            message = f"{len(left)} entries have {label}, and no note sums them up: {', '.join(key[:_SHOWN])}."
            yield survey.issue("pattern", left[:_SHOWN], message, about=label, judgement=True)


def _scores(survey: Survey, memories: list[Memory]) -> Iterator[Issue]:
    scored = [each for each in memories if each.importance]
    for value, number in Counter(each.importance for each in scored).most_common(1):
        if len(scored) >= _SCORED and number >= _ALIKE * len(scored):
            message = f"{number} of {len(scored)} entries have the importance {value}, so it tells none from another."
            yield Issue(
                survey.found("pattern", scored[0].store, survey.holding[scored[0].store].loaded, 1, message, str(value))
            )


def patterns(survey: Survey) -> Iterator[Issue]:
    if not any(each.tags or each.cause or each.importance for each in survey.memories):
        raise NothingToDoError("No entry has a tag, a cause or an importance.")
    for _, contents in survey.contents():
        yield from _groups(survey, list(contents.memories))
        yield from _scores(survey, list(contents.memories))
