"""From the signals that a model cites to the quotes that a lesson rests on, and a trigger that fires on them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec.structs import replace

from dreaming.records.guesses import Guessed, guessed_in
from dreaming.records.signals import Evidence, Signal, together
from dreaming.records.triggers import Trigger
from dreaming.text.clauses import clauses
from dreaming.text.literals import exact_parts
from dreaming.text.sentences import sentences
from dreaming.text.similarity import content_terms
from dreaming.text.terms import specific

_OF_AN_EPISODE = 3
_PHRASES = 3
_SENTENCE = 200  # Characters. A part this long needs twice the words in common.


def _shared(text: str, wanted: frozenset[str]) -> int:
    return len(content_terms(text) & wanted)


def narrowed(item: Evidence, text: str) -> Evidence:
    """With the clause that is nearest to a lesson's text. One message can hold several lessons."""
    wanted = content_terms(text)
    if not item.typed or item.clause:
        return item
    # Whole sentences come second, for words of the person's that look pasted.
    parts = [*(clause.text for clause in clauses(item.quote)), *sentences(item.quote)]
    rare = specific(wanted)

    def nearness(part: str) -> float:
        return (_shared(part, wanted) + 2 * _shared(part, rare)) / (1 + len(part) / _SENTENCE)

    best = max(parts, key=nearness, default="")
    return replace(item, clause=best) if _shared(best, wanted) else item


def _bearing(signal: Signal, wanted: frozenset[str]) -> Sequence[Evidence]:
    """An episode holds much that is about something else."""
    if signal.kind != "episode":
        return signal.evidence
    ranked = sorted(signal.evidence, key=lambda item: -_shared(f"{item.quote} {item.context}", wanted))
    best = _shared(f"{ranked[0].quote} {ranked[0].context}", wanted)
    near = [item for item in ranked[1:] if 2 * _shared(f"{item.quote} {item.context}", wanted) >= max(1, best)]
    said = [item for item in ranked if item.typed and _shared(item.quote, wanted)]
    return [ranked[0], *near][:_OF_AN_EPISODE] + said[:1]


def evidence_for(text: str, signals: Sequence[Signal]) -> tuple[Evidence, ...]:
    wanted = content_terms(text)
    return together(narrowed(item, text) for signal in signals for item in _bearing(signal, wanted))


def fires_on(trigger: Trigger, evidence: Sequence[Evidence]) -> int:
    return sum(trigger.fires(item.quote) or trigger.fires(item.context) for item in evidence)


def _phrases(text: str, evidence: Sequence[Evidence]) -> list[str]:
    """From each quote, the word or two that say most of the lesson. Only the most telling are kept."""
    wanted, found = content_terms(text), []
    for item in evidence:
        words = (item.clause or item.quote)[:300].lower().split()
        runs = (re.sub(r"^\W+|\W+$", "", each)[:100] for each in (*words, *map(" ".join, pairwise(words))))
        found += sorted((run for run in runs if len(run) > 2), key=lambda run: -_shared(run, wanted))[:1]
    ranked = sorted(set(found), key=lambda phrase: (-_shared(phrase, wanted), -found.count(phrase), phrase))
    return [phrase for phrase in ranked if _shared(phrase, wanted) == _shared(ranked[0], wanted)]


def trigger_of_guess(guessed: Guessed) -> Trigger:
    """It fires on the mistake, and not on the right thing."""
    sort, name = guessed.kind, guessed.name
    if sort in ("path", "command"):
        return Trigger("path_glob" if sort == "path" else "command_prefix", name)
    parts = name.rsplit(" ", 1) if sort == "flag" else name.split("{id}")
    return Trigger(
        "regex", (" .*" if sort == "flag" else "[^/ ]+").join(re.sub(r"([^\w /-])", r"\\\1", part) for part in parts)
    )


def trigger_for(text: str, evidence: Sequence[Evidence], guesses: Sequence[Signal]) -> Trigger | None:
    """A wrong guess's own. Else whichever fires most: a command or path of the lesson's, or the person's phrases."""
    kinds: dict[str, Literal["command_prefix", "path_glob"]] = {"command": "command_prefix", "path": "path_glob"}
    named = [Trigger(kinds[part.sort], part.text) for part in exact_parts(text) if part.sort in kinds]
    for group in (
        [trigger_of_guess(guessed) for each in guesses if (guessed := guessed_in(each.subject))],
        [*named, Trigger("phrase_set", tuple(_phrases(text, evidence)[:_PHRASES]))],
    ):
        if usable := [trigger for trigger in group if not trigger.fault() and fires_on(trigger, evidence)]:
            return max(usable, key=lambda trigger: fires_on(trigger, evidence))
    return None
