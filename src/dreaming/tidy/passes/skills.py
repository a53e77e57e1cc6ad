"""The pass that finds a `skill-gap`: a skill that is doubled or retired.

It only ever gives advice. A routine that has no skill is no finding: `routines/` proposes the skill.
"""

from collections.abc import Iterator

from dreaming.records.findings import Diagnosis
from dreaming.text.compare import differs
from dreaming.text.similarity import content_terms
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue
from dreaming.tidy.diagnoses import new_finding
from dreaming.tidy.pairs import nearest_pairs

_MIN_DESCRIPTION_TERMS = 3
_MIN_LIKENESS = 0.7  # The share of terms that the descriptions of two skills have in common.
_SKILL_OPENING_LENGTH = 600  # Characters that are searched for a notice that a skill is retired.


def skill_gaps(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield the skills that are doubled, and then those that are retired."""
    if not context.skills:
        raise NothingToDoError("There are no skills.")
    yield from _doubled_skills(context)
    yield from _retired_skills(context)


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
