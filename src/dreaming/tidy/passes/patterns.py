"""The pass that finds a `pattern`: entries with one tag or cause that no note sums up, or all with one importance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dreaming.records.actions import Summarize
from dreaming.records.curation import Question, wording_of
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.stores.inventory import LoadedStore
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import as_judged, diagnose, new_finding
from dreaming.tidy.relations import refers_to

_MIN_ENTRIES = 3  # That make a pattern, and that a note must link to if it is to count as their summary.
_MAX_ENTRIES_SHOWN = 10

# Importance tells nothing if this many entries have one, and this share of them have the same.
_MIN_RATED_ENTRIES = 5
_MIN_SHARE_RATED_ALIKE = 0.9


class _Topic(NamedTuple):
    """What some entries have in common."""

    field: Literal["tag", "cause"]
    value: str

    @property
    def label(self) -> str:
        return f'the {self.field} "{self.value}"'


def patterns(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield, for each store, the topics that want a summary, and a diagnosis if its importance tells nothing."""
    if not any(memory.tags or memory.cause or memory.importance for memory in context.memories):
        raise NothingToDoError("No entry has a tag, a cause or an importance.")
    for store in context.stores:
        settings = store.contents.store_settings
        if settings.framed or settings.sums_up:  # Elsewhere a tag is only there to search by.
            entries = [memory for memory in store.contents.memories if memory not in context.altered]
            yield from _topics_without_summary(context, entries)
        diagnosis = _diagnose_uniform_importance(context, store)
        if diagnosis:
            yield diagnosis


def _topics_without_summary(context: TidyContext, entries: list[Memory]) -> Iterator[Diagnosis]:
    possible_summaries = [entry for entry in entries if len(entry.links) >= _MIN_ENTRIES]
    reported_groups = set()
    for topic, members in _entries_by_topic(entries).items():
        uncovered = _not_summed_up(members, possible_summaries)
        ids = tuple(entry.id for entry in uncovered)
        if len(uncovered) < _MIN_ENTRIES or ids in reported_groups:
            continue
        reported_groups.add(ids)
        names = ", ".join(ids[:_MAX_ENTRIES_SHOWN])
        message = f"{len(uncovered)} entries have {topic.label}, and no note sums them up: {names}."
        yield _diagnose_topic(context, topic, uncovered, message)


def _diagnose_topic(context: TidyContext, topic: _Topic, entries: Sequence[Memory], message: str) -> Diagnosis:
    """Return the diagnosis of a topic. It has a fix only once a model has said what the cause and the remedy are."""
    shown = entries[:_MAX_ENTRIES_SHOWN]
    unsettled = diagnose(context, "pattern", shown, message, about=topic.label)
    if not context.is_curated(context.store_of(entries[0])):
        return replace(unsettled, judgement=True)

    question = Question(
        id=short_id("pattern", topic.label, *map(wording_of, shown)),
        kind="pattern",
        store=entries[0].store,
        memories=tuple(shown),
        notes=(f"They have {topic.label}",),
    )
    judgement = context.ask(question)
    edit = judgement.edit("summarize") if judgement else None
    if judgement is None or edit is None:
        return unsettled
    action = Summarize(targets=tuple(entries), text=edit.text, summary=f"{topic.value} patterns")
    return as_judged(diagnose(context, "pattern", shown, message, about=topic.label, action=action), judgement)


def _entries_by_topic(entries: list[Memory]) -> dict[_Topic, list[Memory]]:
    entries_by_topic = defaultdict(list)
    for entry in entries:
        for tag in entry.tags:
            entries_by_topic[_Topic("tag", tag)].append(entry)
        if entry.cause:
            entries_by_topic[_Topic("cause", entry.cause)].append(entry)
    return entries_by_topic


def _not_summed_up(members: list[Memory], possible_summaries: list[Memory]) -> list[Memory]:
    """Return the members that are neither a summary of their topic, nor linked from one."""
    covered: set[Memory] = set()
    for note in possible_summaries:
        cited = [member for member in members if refers_to(note, member)]
        if len(cited) >= _MIN_ENTRIES:
            covered.update([note, *cited])
    return [member for member in members if member not in covered]


def _diagnose_uniform_importance(context: TidyContext, store: LoadedStore) -> Diagnosis | None:
    ratings = [memory.importance for memory in store.contents.memories if memory.importance]
    if len(ratings) < _MIN_RATED_ENTRIES:
        return None
    importance, times = Counter(ratings).most_common(1)[0]
    if times < _MIN_SHARE_RATED_ALIKE * len(ratings):
        return None
    message = f"{times} of {len(ratings)} entries have the importance {importance}, so it tells none from another."
    finding = new_finding(
        context, "pattern", message, store=store.name, path=store.main_path, id_parts=[str(importance)]
    )
    return Diagnosis(finding)
