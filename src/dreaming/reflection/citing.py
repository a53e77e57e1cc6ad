"""From the signals that a model cites to the quotes that a lesson rests on, and a trigger that fires on them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from dreaming.language.clauses import clauses
from dreaming.language.literals import exact_parts
from dreaming.language.similarity import telling
from dreaming.records.signals import Evidence, Signal, together
from dreaming.records.triggers import Trigger

_OF_AN_EPISODE = 3
_PHRASES = 3


def _shared(text: str, wanted: frozenset[str]) -> int:
    return len(telling(text) & wanted)


def _narrowed(item: Evidence, wanted: frozenset[str]) -> Evidence:
    """One message can hold several lessons, and they are told apart by their clauses."""
    found = clauses(item.quote) if item.typed and not item.clause else ()
    best = max(found, key=lambda clause: _shared(clause.text, wanted), default=None)
    return replace(item, clause=best.text) if best and _shared(best.text, wanted) else item


def _bearing(signal: Signal, wanted: frozenset[str]) -> Sequence[Evidence]:
    """An episode, or a cluster of failures, holds much that is about something else."""
    if signal.kind not in ("episode", "friction"):
        return signal.evidence
    ranked = sorted(signal.evidence, key=lambda item: -_shared(f"{item.quote} {item.context}", wanted))
    best = _shared(f"{ranked[0].quote} {ranked[0].context}", wanted)
    near = [item for item in ranked[1:] if 2 * _shared(f"{item.quote} {item.context}", wanted) >= max(1, best)]
    if signal.kind == "episode":
        said = [item for item in ranked if item.typed and _shared(item.quote, wanted)]
        return [ranked[0], *near][:_OF_AN_EPISODE] + said[:1]
    return list({item.session: item for item in reversed([ranked[0], *near])}.values())


def evidence_for(text: str, signals: Sequence[Signal]) -> tuple[Evidence, ...]:
    wanted = telling(text)
    return together(_narrowed(item, wanted) for signal in signals for item in _bearing(signal, wanted))


def fires_on(trigger: Trigger, evidence: Sequence[Evidence]) -> int:
    return sum(trigger.fires(item.quote) or trigger.fires(item.context) for item in evidence)


def _phrases(text: str, evidence: Sequence[Evidence]) -> list[str]:
    """From each quote, the two adjacent words that say most of the lesson."""
    wanted, found = telling(text), []
    for item in evidence:
        words = (item.clause or item.quote)[:300].split()
        pairs = [re.sub(r"^\W+|\W+$", "", " ".join(pair))[:100] for pair in pairwise(words)] or [" ".join(words)[:100]]
        found.append(max(pairs, key=lambda pair: (_shared(pair, wanted), len(pair) > 2)).lower())
    return sorted({phrase for phrase in found if len(phrase) > 2}, key=lambda phrase: (-found.count(phrase), phrase))


def _candidates(text: str, evidence: Sequence[Evidence]) -> Iterator[Trigger]:
    for part in exact_parts(text):
        if part.sort in ("command", "path"):
            yield Trigger("command_prefix" if part.sort == "command" else "path_glob", part.text)
    yield Trigger("phrase_set", tuple(_phrases(text, evidence)[:_PHRASES]))


def trigger_for(text: str, evidence: Sequence[Evidence]) -> Trigger | None:
    """Whichever fires on most of the evidence: a command or path of the lesson's, or else the person's phrases."""
    usable = [trigger for trigger in _candidates(text, evidence) if not trigger.fault() and fires_on(trigger, evidence)]
    return max(usable, key=lambda trigger: fires_on(trigger, evidence), default=None)
