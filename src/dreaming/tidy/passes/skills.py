"""`skill-gap`: a routine that people keep typing, and skills that are doubled or retired. Only ever advice."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from dreaming.records.findings import Diagnosis
from dreaming.records.signals import Evidence, support
from dreaming.text.compare import differs
from dreaming.text.prose import own_words
from dreaming.text.redaction import shorten
from dreaming.text.similarity import content_terms
from dreaming.text.terms import overlap, words
from dreaming.text.vocabulary import vocabulary
from dreaming.tidy import pairs
from dreaming.tidy.context import NothingToDoError, TidyContext, cue

_STEPS = 3
_SESSIONS = 3
_SAME = 0.7  # The share of terms that two tellings of a routine, or two skills, have in common.
_COVERED = 0.6


def _is_routine(text: str) -> bool:
    steps = re.split(r" and | then |\n|\. |,", text)
    starts = (not vocabulary().verbs.isdisjoint(words(" ".join(step.split()[:6]))[:3]) for step in steps)
    return len(steps) >= _STEPS and len(list(islice(filter(None, starts), _STEPS))) == _STEPS


def _routines(survey: TidyContext) -> Iterator[Diagnosis]:
    typed = (signal.evidence[0] for signal in survey.signals if signal.kind in ("turn", "redirection"))
    groups: dict[frozenset[str], list[Evidence]] = {}
    for item in sorted(
        (item for item in typed if _is_routine(item.quote) and own_words(item.quote)), key=lambda item: item.at
    ):
        terms = content_terms(item.quote)
        groups.setdefault(next((first for first in groups if overlap(first, terms) >= _SAME), terms), []).append(item)
    for terms, said in groups.items():
        shipped = any(
            len(terms & content_terms(f"{each.name} {each.description} {each.text[:2000]}")) >= _COVERED * len(terms)
            and len(terms & content_terms(f"{each.name} {each.description}")) > 1
            for each in survey.skills
        )
        if support(said) >= _SESSIONS and not shipped:
            wording = shorten(" ".join(min((item.quote for item in said), key=len).split()), 200)
            message = f'This routine was typed in {support(said)} sessions, and could be a skill: "{wording}"'
            finding = survey.found("skill-gap", "", str(survey.root / ".claude/skills"), 1, message, said[0].mark)
            yield Diagnosis(replace(finding, evidence=tuple(said)))


def _existing(survey: TidyContext) -> Iterator[Diagnosis]:
    skills = [each for each in survey.skills if len(content_terms(each.description)) >= _STEPS]
    for score, one, other in pairs.scored([each.description for each in skills], None):
        first, second = skills[one], skills[other]
        if score >= _SAME and not differs(first.description, second.description, by_negation=False):
            message = f'The skills "{second.name}" and "{first.name}" are described nearly alike.'
            yield Diagnosis(
                survey.found("skill-gap", "", second.path, 1, message, first.description, second.description)
            )
    for skill in survey.skills:
        if found := cue("retired").search(skill.text[:600]):
            message = f'The skill "{skill.name}" says "{found[0].strip()}", and is still offered to the agent.'
            yield Diagnosis(
                survey.found(
                    "skill-gap", "", skill.path, skill.text.count("\n", 0, found.end()) + 1, message, skill.text
                )
            )


def skill_gaps(survey: TidyContext) -> Iterator[Diagnosis]:
    if not survey.signals and not survey.skills:
        raise NothingToDoError("There are no transcripts and no skills.")
    yield from _routines(survey)
    yield from _existing(survey)
