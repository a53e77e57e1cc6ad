"""`already-covered`, between agents: instruction files that were once copies, and are no longer."""

import os
from collections.abc import Iterator
from itertools import combinations

from dreaming.agents.registry import AGENTS
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.compare import conflicts
from dreaming.text.display import count
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import shorten
from dreaming.tidy import pairs
from dreaming.tidy.context import NothingToDoError, TidyContext

_COPIES = 0.4  # The share of the smaller file's rules that the other has too.


def _rules(holding: LoadedStore) -> dict[tuple[str, ...], Memory]:
    """Less our own lessons, and lines that name the agent, which are bound to differ."""
    names = (*AGENTS, "agents.md")
    rules = (each for each in holding.contents.memories if each.kind == "rule")
    return {
        normalized_tokens(each.text): each for each in rules if not any(name in each.text.lower() for name in names)
    }


def _compared(survey: TidyContext, first: LoadedStore, second: LoadedStore) -> Iterator[Diagnosis]:
    one, other = _rules(first), _rules(second)
    own, others = (
        [rule for key, rule in mine.items() if key not in theirs] for mine, theirs in ((one, other), (other, one))
    )
    differing = [*own, *others]
    near = ((differing[at], differing[to]) for _, at, to in pairs.scored([each.text for each in differing], None))
    clash = next(
        ((left, right) for left, right in near if left.file != right.file and conflicts(left.text, right.text)), None
    )
    if clash or (differing and 0 < _COPIES * min(len(one), len(other)) <= len(one) - len(own)):
        names = [os.path.basename(each.loaded) for each in (first, second)]
        rule = clash[0] if clash else differing[0]
        counts = f"{count(len(own), 'rule')} only in the first, and {len(others)} only in the second"
        message = f"{names[0]} and {names[1]} have drifted apart: {counts}."
        message += f' {survey.label(clash[1])} says "{shorten(clash[1].text, 100)}"' if clash else " This is one."
        yield Diagnosis(
            survey.found(
                "already-covered", rule.store, rule.file, rule.line, message, *(each.text for each in differing)
            )
        )


def agents_drift(survey: TidyContext) -> Iterator[Diagnosis]:
    files = [
        each
        for each in survey.holdings
        if each.own and each.format.is_instruction_file and each.agents and each.contents.memories
    ]
    apart = [
        (one, other)
        for one, other in combinations(files, 2)
        if one.folder == other.folder and not one.agents & other.agents
    ]
    if not apart:
        raise NothingToDoError("No two agents have instruction files of their own.")
    for first, second in apart:
        yield from _compared(survey, first, second)
