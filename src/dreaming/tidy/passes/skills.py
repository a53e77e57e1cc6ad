"""The pass that finds a `skill-gap`: a routine that people keep typing, or a skill that is doubled or retired.

It only ever gives advice.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dreaming.records.findings import Diagnosis
from dreaming.records.signals import Evidence, support
from dreaming.stores.inventory import Skill
from dreaming.text.clauses import clauses
from dreaming.text.compare import differs
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import shorten
from dreaming.text.similarity import content_terms
from dreaming.text.terms import overlap, words
from dreaming.text.vocabulary import vocabulary
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue
from dreaming.tidy.diagnoses import new_finding
from dreaming.tidy.pairs import nearest_pairs

_MIN_STEPS = 3
_MIN_SESSIONS = 3
_MIN_DESCRIPTION_TERMS = 3
_MIN_LIKENESS = 0.7  # The share of terms that two wordings of a routine, or two skills, have in common.
_MIN_COVERED = 0.6  # The share of a routine's terms that a skill for it has.
_OPENING_WORDS = 3  # A step has its verb among these.

# In characters.
_SKILL_BODY_LENGTH = 2000  # That is searched for a routine's terms.
_SKILL_OPENING_LENGTH = 600  # That is searched for a notice that it is retired.
_QUOTE_LENGTH = 200

# Between the steps of "bump the version, tag it and publish"
_STEP_END = lazy_pattern(r" and | then |\n|\. |,")


def skill_gaps(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield the routines that no skill covers, and then the skills that are doubled or retired."""
    if not context.signals and not context.skills:
        raise NothingToDoError("There are no transcripts and no skills.")
    yield from _routines_without_skill(context)
    yield from _doubled_skills(context)
    yield from _retired_skills(context)


def _routines_without_skill(context: TidyContext) -> Iterator[Diagnosis]:
    for terms, messages in _group_by_terms(_typed_routines(context)).items():
        sessions = support(messages)
        if sessions < _MIN_SESSIONS or any(_covers(skill, terms) for skill in context.skills):
            continue
        shortest = min(messages, key=lambda message: len(message.quote))
        wording = shorten(" ".join(shortest.quote.split()), _QUOTE_LENGTH)
        finding = new_finding(
            context,
            "skill-gap",
            f'This routine was typed in {sessions} sessions, and could be a skill: "{wording}"',
            store="",
            path=str(context.root / ".claude/skills"),
            id_parts=[messages[0].mark],
        )
        yield Diagnosis(replace(finding, evidence=tuple(messages)))


def _typed_routines(context: TidyContext) -> list[Evidence]:
    """Return the messages in which a person asked for several steps, oldest first."""
    messages = []
    for signal in context.signals:
        if signal.kind not in ("turn", "redirection"):
            continue
        message = signal.evidence[0]
        if clauses(message.quote) and _is_routine(message.quote):
            messages.append(message)
    return sorted(messages, key=lambda message: message.at)


def _is_routine(text: str) -> bool:
    parts = _STEP_END.split(text)
    if len(parts) < _MIN_STEPS:
        return False
    steps = 0
    for part in parts:
        if _opens_with_verb(part):
            steps += 1
            if steps == _MIN_STEPS:
                return True
    return False


def _opens_with_verb(text: str) -> bool:
    # Only the start is taken apart, with room for words that `words` drops or joins.
    start = " ".join(text.split()[: 2 * _OPENING_WORDS])
    return not vocabulary().verbs.isdisjoint(words(start)[:_OPENING_WORDS])


def _group_by_terms(messages: list[Evidence]) -> dict[frozenset[str], list[Evidence]]:
    """Return the wordings of each routine, under the terms of the first."""
    groups: dict[frozenset[str], list[Evidence]] = {}
    for message in messages:
        terms = content_terms(message.quote)
        group_terms = _first_alike(terms, groups) or terms
        groups.setdefault(group_terms, []).append(message)
    return groups


def _first_alike(terms: frozenset[str], term_sets: Iterable[frozenset[str]]) -> frozenset[str] | None:
    for term_set in term_sets:
        if overlap(term_set, terms) >= _MIN_LIKENESS:
            return term_set
    return None


def _covers(skill: Skill, routine_terms: frozenset[str]) -> bool:
    """Return whether a skill has most of a routine's terms, and more than one in its name and description."""
    heading = f"{skill.name} {skill.description}"
    shared = routine_terms & content_terms(f"{heading} {skill.text[:_SKILL_BODY_LENGTH]}")
    if len(shared) < _MIN_COVERED * len(routine_terms):
        return False
    return len(routine_terms & content_terms(heading)) > 1


def _doubled_skills(context: TidyContext) -> Iterator[Diagnosis]:
    skills = []
    for skill in context.skills:
        if len(content_terms(skill.description)) >= _MIN_DESCRIPTION_TERMS:
            skills.append(skill)
    for pair in nearest_pairs([skill.description for skill in skills]):
        first = skills[pair.first]
        second = skills[pair.second]
        if pair.score < _MIN_LIKENESS or differs(first.description, second.description, by_negation=False):
            continue
        message = f'The skills "{second.name}" and "{first.name}" are described nearly alike.'
        id_parts = [first.description, second.description]
        finding = new_finding(context, "skill-gap", message, store="", path=second.path, id_parts=id_parts)
        # An agent picks a skill by its description. A person picks a command by its name.
        yield Diagnosis(finding, low_confidence=first.is_command and second.is_command)


def _retired_skills(context: TidyContext) -> Iterator[Diagnosis]:
    for skill in context.skills:
        notice = cue("retired").search(skill.text[:_SKILL_OPENING_LENGTH])
        if not notice:
            continue
        finding = new_finding(
            context,
            "skill-gap",
            f'The skill "{skill.name}" says "{notice[0].strip()}", and is still offered to the agent.',
            store="",
            path=skill.path,
            line=skill.text.count("\n", 0, notice.end()) + 1,
            id_parts=[skill.text],
        )
        yield Diagnosis(finding)
