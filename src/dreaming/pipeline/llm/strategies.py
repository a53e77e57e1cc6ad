"""Drawing strategies from whole conversations, for a store whose own system does so. It is a part of `curate`."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger import findings
from dreaming.ledger.database import transaction
from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.llm.curation_sheets import nearest_first
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.records.calls import Request
from dreaming.records.signals import Signal, short_id
from dreaming.reflection.llm import prompting
from dreaming.text.display import literal
from dreaming.text.redaction import shorten

# As shares of a request's room. The conversations have the rest.
_SHARE_FOR_CARDS = 0.25
_SHARE_FOR_LESSONS = 0.08
_TOKENS_FOR_HEADINGS = 100

_Stretch = Sequence[Signal]  # The steps of a conversation, or as many of them as fit one request.


class Reading(Struct, frozen=True):
    """The prompt of one request."""

    text: str
    stretch_ids: tuple[str, ...]


def plan(state: ReflectionState, model: OpenedModel | None) -> list[tuple[Reading, Request]]:
    """Return the requests for the conversations that no model has read. One that has grown is read again."""
    if model is None or not state.conversations:
        return []
    room = model.room - RETRY_ROOM - count_tokens(prompting.strategies_request(model.name))
    read_ids = findings.findings(state.env.db, state.project, "judged")
    planned = []
    for reading in readings(state, min(room, state.settings.budget), read_ids):
        planned.append((reading, prompting.strategies_request(model.name, reading.text)))
    return planned


def carry_out(planned: Sequence[tuple[Reading, Request]], state: ReflectionState, client: ModelClient) -> None:
    """Send the requests. Keep the strategies and the edits that pass the checks, and mark what has been read."""
    for reading, request in planned:
        answer = client.ask(request, state.memory)
        if answer is None:
            continue
        # A strategy is a fact about what worked, and no wish of the person's.
        numbered = {number: replace(lesson, type="project") for number, lesson in enumerate(answer.lessons, 1)}
        keys = state.take_lessons(numbered, request.model)
        state.take_edits(answer.edits, keys, request.model)
        state.conclude(keys.values())
        with transaction(state.env.db):
            state.save()
            findings.mark(state.env.db, state.project, "judged", reading.stretch_ids)


def readings(state: ReflectionState, room: int, read_ids: set[str]) -> list[Reading]:
    """Return prompts of at most `room` tokens that together hold every stretch whose id is not in `read_ids`."""
    room_for_steps = int(room * (1 - _SHARE_FOR_CARDS - _SHARE_FOR_LESSONS)) - _TOKENS_FOR_HEADINGS
    groups: list[list[_Stretch]] = []
    room_left = 0
    for conversation in state.conversations:
        for stretch in _stretches(conversation, room_for_steps):
            if _id_of(stretch) in read_ids:
                continue
            tokens = prompting.line_tokens(_stretch_entry(stretch))
            if tokens > room_left:
                groups.append([])
                room_left = room_for_steps
            groups[-1].append(stretch)
            room_left -= tokens
    return [_reading(state, group, room) for group in groups]


def _stretches(conversation: _Stretch, room: int) -> list[list[Signal]]:
    """Return a conversation whole, or else in stretches that each fit the room."""
    stretches: list[list[Signal]] = []
    room_left = 0
    for whole_step in conversation:
        item = whole_step.evidence[0]
        step = replace(whole_step, evidence=(replace(item, quote=shorten(item.quote, max(1, room // 2))),))
        tokens = prompting.line_tokens(prompting.step_entry(step))
        if tokens > room_left:
            stretches.append([])
            room_left = room - _TOKENS_FOR_HEADINGS
        stretches[-1].append(step)
        room_left -= tokens
    return stretches


def _id_of(stretch: _Stretch) -> str:
    return short_id("strategies", *(step.id for step in stretch))


def _stretch_entry(stretch: _Stretch) -> str:
    first = stretch[0].evidence[0]
    heading = f"### {prompting.day_label(first.at)} s{prompting.session_label(first)}"
    if first.domain:
        heading += f" {literal(first.domain)}"
    return "\n".join([heading, *map(prompting.step_entry, stretch)])


def _reading(state: ReflectionState, stretches: Sequence[_Stretch], room: int) -> Reading:
    entries = [_stretch_entry(stretch) for stretch in stretches]
    card_entries = []
    for card in nearest_first(state.memory.contents[0].memories, entries):
        card_entries.append(prompting.memory_entry(card, state.name_of(card), whole=True))
    lesson_entries = [prompting.feedback_entry(item) for item in state.lessons_so_far()]
    sections = [
        prompting.section("Cards", _first_that_fit(card_entries, _SHARE_FOR_CARDS * room)),
        prompting.section("Lessons so far", _first_that_fit(lesson_entries, _SHARE_FOR_LESSONS * room)),
        prompting.section("Conversations", entries),
    ]
    return Reading("".join(sections), tuple(map(_id_of, stretches)))


def _first_that_fit(entries: Sequence[str], room: float) -> list[str]:
    kept = []
    for entry in entries:
        room -= prompting.line_tokens(entry)
        if room < 0:
            break
        kept.append(entry)
    return kept
