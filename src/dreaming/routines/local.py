"""Routines with no model: prompts of several steps that are retyped nearly word for word, in the person's words."""

from collections.abc import Collection, Sequence
from statistics import median

from msgspec.structs import replace

from dreaming.records.routines import ARGUMENTS, Routine
from dreaming.records.signals import Evidence, support, together
from dreaming.routines.retyped import Phrases, phrases_in, retyped_groups
from dreaming.routines.template import Template, template_of
from dreaming.stores.editing.names import slugify
from dreaming.text.clauses import Clause, clauses, is_standing
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import MARK, shorten
from dreaming.text.terms import overlap, words
from dreaming.text.vocabulary import vocabulary

_MIN_STEPS = 3
_LONG_PROMPT = 100  # Characters.
_MANY_SESSIONS = 5
_VARIANT_OVERLAP = 0.6  # Of the phrases of one routine, that another has if the two are variants.
_SAME_OVERLAP = 0.4  # Of the phrases of both.
_MAX_WORDS_OF_A_NAME = 4
_DESCRIPTION_LENGTH = 160
_WITH_A_TASK = 1.5  # Typings that are so many times as long as their fixed text have the day's task beside it.
_VERBS_OF_A_PREFERENCE = frozenset({"use", "prefer", "keep", "be"})  # They say how to work, and not what to do next.

_PATH_OR_ADDRESS = lazy_pattern(r"(?<!\S)(?=\S*[/@])\S+")
# A prompt that sends the agent to a skill's own file only starts that skill, and often comes from a script.
_SKILL_FILE = lazy_pattern(r"skills/([\w.-]+)/SKILL\.md")


def retyped_routines(messages: Sequence[Evidence]) -> list[Routine]:
    """Return the routines in what a person typed, those of the most sessions first."""
    routines: list[Routine] = []
    known_phrases: list[Phrases] = []
    for group in retyped_groups(messages):
        if not any(map(_steps_in, {message.quote for message in group})):
            continue  # This spares most groups the work of a template.
        template = template_of([message.quote for message in group])
        phrases = phrases_in(template.fixed_words)
        name = _name_for(template.fixed_words, taken=())
        variants = []
        for index, other in enumerate(known_phrases):
            if _is_variant(phrases, other, has_its_name=routines[index].name.startswith(name)):
                variants.append(index)
        if variants:
            nearest = max(variants, key=lambda index: overlap(phrases, known_phrases[index]))
            routines[nearest] = replace(routines[nearest], evidence=together(routines[nearest].evidence, group))
        elif _is_a_routine(template.fixed_words, support(group)):
            routines.append(_as_routine(template, group, [routine.name for routine in routines]))
            known_phrases.append(phrases)
    return routines


def has_steps(text: str) -> bool:
    """Return whether a message asks for more than one thing to be done."""
    return len(_steps_in(text)) > 1


def _is_a_routine(text: str, sessions: int) -> bool:
    """Return whether a prompt has several steps. A long one may have fewer, with orders on how to go about them."""
    steps = len(_steps_in(text))
    if steps >= _MIN_STEPS:
        return True
    if len(text) < _LONG_PROMPT or any(map(is_standing, clauses(text))):
        return False
    orders = [clause for clause in clauses(text) if clause.mood == "order"]
    return steps > 1 or (steps == 1 and len(orders) > 1 and sessions >= _MANY_SESSIONS)


def _steps_in(text: str) -> list[Clause]:
    """Return the orders to do something now. A standing rule or a prohibition is no step."""
    steps = []
    for clause in clauses(text):
        if clause.mood != "order" or is_standing(clause) or not clause.wanted:
            continue
        if clause.core.lower().partition(" ")[0] not in _VERBS_OF_A_PREFERENCE:
            steps.append(clause)
    return steps


def _is_variant(first: Phrases, second: Phrases, *, has_its_name: bool) -> bool:
    """Return whether two prompts are for one job. A short prompt that is one step of a long prompt is not."""
    share_of_the_shorter = len(first & second) / max(1, min(len(first), len(second)))
    if has_its_name:
        return share_of_the_shorter >= _SAME_OVERLAP
    return share_of_the_shorter >= _VARIANT_OVERLAP and overlap(first, second) >= _SAME_OVERLAP


def _as_routine(template: Template, group: Sequence[Evidence], taken_names: Collection[str]) -> Routine:
    text = template.text
    hints = [f"[{_kind_of(example)}]" for example in template.examples]
    if not hints and median(len(message.quote) for message in group) > _WITH_A_TASK * len(text):
        text = f"{ARGUMENTS}\n\n{text}"
        hints = ["[the task]"]
    # Code cannot sum a prompt up, so the description is its opening.
    opening = shorten(" ".join(template.text.replace(ARGUMENTS, "…").split()).lstrip("-* "), _DESCRIPTION_LENGTH)
    is_whole = not any(_is_cut_short(message.quote) for message in group)
    skill_file = _SKILL_FILE.search(template.fixed_words)
    return Routine(
        name=_name_for(template.fixed_words, taken_names),
        description=opening,
        text=text if is_whole else "",
        evidence=tuple(group),
        argument_hint=" ".join(hints),
        known=skill_file[1] if skill_file else "",
    )


def _kind_of(example: str) -> str:
    """Return a word for what to give as an argument."""
    if MARK in example:
        return "secret"
    if "/" in example:
        return "address" if "://" in example else "path"
    if example.isdigit():
        return "number"
    return f"such as {example}"


def _is_cut_short(quote: str) -> bool:
    """Return whether the ledger has kept only the start and the end of a long message."""
    return "…\n…" in quote


def _name_for(text: str, taken: Collection[str]) -> str:
    """Return a name from the first verb and the word that it acts on, as in "bump-version". More tell two apart."""
    telling = [word for word in words(_PATH_OR_ADDRESS.sub(" ", text)) if word.isascii() and word.isalpha()]
    telling = [word for word in dict.fromkeys(telling) if word not in vocabulary().stop | vocabulary().light]
    verbs = [index for index, word in enumerate(telling) if word in vocabulary().verbs]
    if verbs:
        telling = telling[verbs[0] :]
    name = slugify(" ".join(telling), 2) or "routine"
    if name in taken:
        return slugify(" ".join(telling), _MAX_WORDS_OF_A_NAME) or name
    return name
