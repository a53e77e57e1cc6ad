"""What a model is asked about routines, and the checks on its answer."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.calls import Request
from dreaming.records.lessons import Skipped
from dreaming.records.routines import MIN_SESSIONS, Routine, SkillStart
from dreaming.records.signals import Signal, support, together
from dreaming.reflection.llm import prompting
from dreaming.stores.editing import verbatim
from dreaming.stores.editing.escaping import squeeze
from dreaming.stores.editing.names import slugify
from dreaming.stores.inventory import Skill
from dreaming.text.display import count, literal, sanitize
from dreaming.text.redaction import MARK, both_ends, excerpt, shorten
from dreaming.text.similarity import Index

_MIN_SIMILARITY = 0.25
_MAX_LIKE = 6  # Messages that are sent for one unread message, that message among them.
_MAX_MESSAGE = 400  # Characters that are shown of a message.
_MAX_RETYPED = 2000  # And of one typing of a prompt that is retyped word for word.
_MAX_SKILLS = 80
_MAX_SKILL_DESCRIPTION = 120
_MAX_DESCRIPTION = 300
_MAX_TEXT = 6000
_MAX_HINT = 100
_WORDS_OF_A_NAME = 5


class RoutineAnswer(Struct, frozen=True):
    """A routine as a model gives it. `prompts/routines.md` explains the fields."""

    name: str
    messages: tuple[str, ...]
    description: str = ""
    text: str = ""
    argument_hint: str = ""
    known: str = ""


class RoutinesAnswer(Struct, frozen=True):
    """A model's answer on some messages."""

    routines: tuple[RoutineAnswer, ...] = ()


def with_their_like(unread: Sequence[Signal], everything: Sequence[Signal]) -> list[Signal]:
    """Return each unread message that shares rare words with those of two more sessions, and the nearest of those.

    This only nominates, to keep the request small. The order is that of `everything`.
    """
    index = Index([message.evidence[0].quote[:_MAX_MESSAGE] for message in everything])
    chosen_ids: set[str] = set()
    for message in unread:
        matches = index.near(message.evidence[0].quote[:_MAX_MESSAGE], _MIN_SIMILARITY)
        like = [everything[position] for _, position in matches[:_MAX_LIKE]]
        if support(together(message.evidence, *[other.evidence for other in like])) >= MIN_SESSIONS:
            chosen_ids.update(other.id for other in (message, *like))
    return [message for message in everything if message.id in chosen_ids]


def message_entry(message: Signal, *, whole: bool) -> str:
    """Return a message's line in a request: its id, its session, its day and its words."""
    said = message.evidence[0]
    words = literal(both_ends(said.quote, _MAX_RETYPED if whole else _MAX_MESSAGE))
    entry = f"- {message.id} s{prompting.session_label(said)} {prompting.day_label(said.at)} {words}"
    if message.sessions > 1:
        entry += f" (typed in {count(message.sessions, 'session')})"
    return entry


def request_for(
    model: str, entries: Sequence[str], so_far: Sequence[Routine], skills: Sequence[Skill], starts: Sequence[SkillStart]
) -> Request:
    """Return the request that shows these entries of messages, with the skills and the routines that there are.

    A skill that was started may be a plugin's, or on another machine, so that only its name is known.
    """
    descriptions = {skill.name: excerpt(skill.description, _MAX_SKILL_DESCRIPTION) for skill in skills[:_MAX_SKILLS]}
    times_started = dict(Counter(start.name for start in starts).most_common(_MAX_SKILLS))
    skill_lines = []
    for name in dict.fromkeys([*descriptions, *times_started]):
        line = f"- {literal(name)}, started {count(times_started.get(name, 0), 'time')}"
        if descriptions.get(name):
            line += f": {literal(descriptions[name])}"
        skill_lines.append(line)
    routine_lines = [f"- {routine.name}: {literal(routine.description)}" for routine in so_far]
    return prompting.request(
        "routines",
        model,
        prompting.section("Skills and commands that exist", skill_lines),
        prompting.section("Routines so far", routine_lines),
        prompting.section("Messages", entries),
    )


def take(
    answer: RoutinesAnswer, so_far: Sequence[Routine], messages: Mapping[str, Signal], author: str
) -> tuple[list[Routine], list[Skipped]]:
    """Return the routines so far with this answer worked in, and a note on each routine that was refused.

    A routine of too few sessions is kept, since a later answer may cite more.
    """
    routines = list(so_far)
    refused = []
    for given in answer.routines:
        cited = [messages[message_id].evidence for message_id in given.messages if message_id in messages]
        routine = Routine(
            name=slugify(given.name, _WORDS_OF_A_NAME) or "routine",
            description=shorten(squeeze(sanitize(given.description)), _MAX_DESCRIPTION),
            text=sanitize(given.text),
            evidence=together(*cited),
            argument_hint=shorten(squeeze(sanitize(given.argument_hint)), _MAX_HINT),
            author=author,
            known=squeeze(sanitize(given.known)).lstrip("/$"),
        )
        earlier = _earlier_version(routine, routines)
        if earlier:
            evidence = together(earlier.evidence, routine.evidence)
            routine = replace(routine if routine.text else earlier, name=earlier.name, evidence=evidence)

        fault = _fault_in(routine)
        if fault:
            refused.append(Skipped(routine.name, "refused", fault, sessions=support(routine.evidence)))
        elif earlier:
            routines[routines.index(earlier)] = routine
        else:
            routines.append(routine)
    return routines, refused


def _earlier_version(routine: Routine, routines: Sequence[Routine]) -> Routine | None:
    for earlier in routines:
        if earlier.name == routine.name:
            return earlier
    return None


def _fault_in(routine: Routine) -> str:
    """Return why a model's routine cannot be proposed, or ""."""
    if not routine.evidence:
        return "it cites no message that a person typed"
    if not routine.known and not (routine.text and routine.description):
        return "it has no text or no description"
    if len(routine.text) > _MAX_TEXT:
        return "its text is too long"
    wording = f"{routine.description}\n{routine.text}"
    if MARK in wording or "[neutralized]" in wording:
        return "its text has a secret, or poses as a prompt"

    typed = squeeze(" ".join(message.quote for message in routine.evidence)).lower()
    for name in verbatim.names_in(wording):
        for word in name.lower().split():
            is_placeholder = "$arguments" in word or "<" in word or ">" in word
            if not is_placeholder and word.strip("/@.,") not in typed:
                return f"its text has {literal(name)}, which the person never typed"
    return ""
