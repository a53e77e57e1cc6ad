"""A store whose always-loaded file has a limit in words: keeping within it, and starting it when it is empty."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.records.actions import (
    Move,
    Repair,
)
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.redaction import MARK
from dreaming.tidy.context import NothingToDoError, TidyContext

_LOAD_BEARING, _MOST = 8, 8


def _distilled(survey: TidyContext, holding: LoadedStore, room: int) -> list[str]:
    found = []
    for memory in sorted(holding.contents.memories, key=lambda each: -each.importance):
        is_fit = memory.gist and not (memory.contested or memory.successor) and MARK not in memory.gist
        if memory.importance >= _LOAD_BEARING and is_fit and survey.is_free(memory) and len(memory.gist.split()) < room:
            room -= len(memory.gist.split()) + 1
            found.append(memory.gist)
    return found[:_MOST]


def _over(survey: TidyContext, holding: LoadedStore, bullets: Sequence[Memory], excess: int) -> Diagnosis:
    """The last bullets go down into the logs, if that is enough."""
    message = f"It has {excess} more words than the {holding.contents.store_settings.words} that fit its 200 tokens."
    going: list[Memory] = []
    for bullet in (
        each for each in reversed(bullets[1:]) if not (each.pinned or each.anchors) and survey.is_free(each)
    ):
        going.insert(0, bullet)
        if (excess := excess - len(bullet.text.split()) - 1) <= 0:
            moved = f"{message} The last {len(going)} can go into the logs."
            return survey.issue("over-budget", going, moved, action=Move(targets=tuple(going)))
    return Diagnosis(survey.found("over-budget", holding.store, holding.loaded, 1, message, message))


def essentials(survey: TidyContext) -> Iterator[Diagnosis]:
    if not (
        holdings := [
            each
            for each in survey.holdings
            if each.contents.store_settings.words and each.loaded not in each.contents.unread
        ]
    ):
        raise NothingToDoError("No store has such a file.")
    for holding in holdings:
        text, most = holding.contents.texts.get(holding.loaded, ""), holding.contents.store_settings.words
        bullets = [each for each in holding.contents.memories if each.file == holding.loaded]
        if (words := len(text.split())) > most:
            yield _over(survey, holding, bullets, words - most)
        elif not bullets and (facts := _distilled(survey, holding, most - words)):
            message = "It lists no fact, so the agent starts without its most important entries."
            finding = survey.found("index-drift", holding.store, holding.loaded, 1, message, *facts)
            yield replace(
                survey.repaired(finding, Repair("list", holding.store, text="\n".join(facts)), facts[0]),
                low_confidence=True,
            )
