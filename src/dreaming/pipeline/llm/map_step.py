"""The map step: everything that no model has read yet, in parts, to lessons."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import changes, findings, lessons
from dreaming.ledger.database import transaction
from dreaming.mining.citable import messages_to_show
from dreaming.mining.signals.friction import SAME_CALL
from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.records.answers import Answer
from dreaming.records.calls import Request
from dreaming.records.changes import Change
from dreaming.records.signals import MESSAGES, Evidence, Signal
from dreaming.reflection.llm import parts, prompting
from dreaming.reflection.llm.parts import RequestPart

_RELATED_MESSAGES = 10  # Older messages that go with a change that is to be looked into.
_LEAST_ROOM = 500  # Tokens.


class MapPlan(Struct, frozen=True):
    """What the map step will send: one request for each part."""

    parts: tuple[RequestPart, ...] = ()
    requests: tuple[Request, ...] = ()
    failures: tuple[str, ...] = ()  # The ids of the failed calls that were due, whether or not there was room.

    @property
    def is_one_view(self) -> bool:
        """Whether one request shows all that is new and all of memory, which leaves a second step nothing to add."""
        return len(self.parts) == 1 and self.parts[0].has_all_memory


def make_plan(state: ReflectionState, model: OpenedModel) -> MapPlan:
    """Return the requests for all that no model has read yet."""
    room = model.room - RETRY_ROOM - count_tokens(prompting.request("map", model.name))
    if room < _LEAST_ROOM:
        raise DreamingError(f"The context of {model.name} leaves no room for evidence. Raise it, or lower max_output.")
    to_read = reading_list(state, _unread_ids(state))
    request_parts = parts.split(to_read, min(room, state.settings.budget))
    return MapPlan(
        parts=tuple(request_parts),
        requests=tuple(prompting.request("map", model.name, part.text) for part in request_parts),
        failures=tuple(failure.id for failure in to_read.failures),
    )


def carry_out(plan: MapPlan, state: ReflectionState, client: ModelClient) -> int:
    """Send the requests, and save each part's lessons once it is answered. Return how many parts got no answer."""
    unanswered = 0
    is_final = plan.is_one_view and not state.settings.reduce_model
    answers = client.ask_all(plan.requests, state.memory)
    for part, request, answer in zip(plan.parts, plan.requests, answers, strict=True):
        if answer is None:
            unanswered += 1
            continue
        _take(answer, state, request.model, is_final=is_final)
        with transaction(state.env.db):
            state.save()
            _mark_read(state, part.signals)
    if plan.parts and not unanswered:
        with transaction(state.env.db):
            _mark_read(state, plan.failures)
            _clear_requests_to_deepen(state)
    return unanswered


def reading_list(state: ReflectionState, unread_ids: Collection[str]) -> parts.ReadingList:
    """Return what a model is to read: the signals with these ids, and what it needs beside them."""
    unread = [signal for signal in state.signals.values() if signal.id in unread_ids]
    messages = messages_to_show(unread)
    shown = _evidence_of(messages)
    older = []
    for signal in state.signals.values():
        if signal.id not in unread_ids and signal.evidence[0] not in shown:
            older.append(signal)
    return parts.ReadingList(
        messages=messages,
        older=messages_to_show(older),
        failures=_instructive_failures(unread, state.mined),
        episodes=[signal for signal in unread if signal.kind == "episode"],
        memories=state.loaded,
        elsewhere=state.elsewhere,
        names=state.name_of,
        earlier=state.lessons_so_far(),
    )


def _evidence_of(holders: Iterable[Signal | Change]) -> set[Evidence]:
    evidence: set[Evidence] = set()
    for holder in holders:
        evidence.update(holder.evidence)
    return evidence


def _unread_ids(state: ReflectionState) -> set[str]:
    """Return the ids of the messages that no model has read, and of the other signals that have grown since one did."""
    marks = lessons.sent_signals(state.env.db, state.project)
    unread = _ids_to_deepen(state)
    for signal in state.signals.values():
        quotes_read, was_sent = marks.get(signal.id, (0, False))
        if signal.kind in MESSAGES:
            is_unread = not was_sent
        else:
            is_unread = quotes_read < len(signal.evidence)
        if is_unread:
            unread.add(signal.id)
    return unread


def _ids_to_deepen(state: ReflectionState) -> set[str]:
    """Return the ids of the signals behind each change that a person asked about, and of the messages near it."""
    asked = [proposal.change for proposal in state.proposals if proposal.change.to_deepen]
    texts = [f"{change.text} {change.comment}" for change in asked]
    texts += [feedback.text for feedback in state.to_deepen]
    if not texts:
        return set()
    marks = {item.mark for item in _evidence_of(asked)}
    messages = [signal for signal in state.mined if signal.kind in MESSAGES]
    ids = {signal.id for signal in parts.related(messages, texts, _RELATED_MESSAGES)}
    for signal in state.mined:
        if any(item.mark in marks for item in signal.evidence):
            ids.add(signal.id)
    return ids


def _instructive_failures(signals: Sequence[Signal], everything: Sequence[Signal]) -> list[Signal]:
    """Return the wrong guesses, then the errors that have a known cause or another way that worked.

    An error that is also a wrong guess is left out, even if an earlier run has read that guess.
    """
    guesses = [signal for signal in signals if signal.kind == "wrong-guess"]
    every_guess = [signal for signal in everything if signal.kind == "wrong-guess"]
    guess_marks = {item.mark for item in _evidence_of(every_guess)}
    recurring = []
    for signal in signals:
        is_explained = signal.cause or signal.worked not in ("", SAME_CALL)
        is_new = signal.evidence[-1].mark not in guess_marks
        if signal.kind == "friction" and signal.sessions > 1 and is_explained and is_new:
            recurring.append(signal)
    recurring.sort(key=lambda signal: -signal.sessions)
    struggles = [signal for signal in signals if signal.kind == "struggle_arc" and signal.cause]
    return guesses + recurring + struggles


def _take(answer: Answer, state: ReflectionState, author: str, *, is_final: bool) -> None:
    lessons_by_number = dict(enumerate(answer.lessons, 1))
    keys = state.take_lessons(lessons_by_number, author)
    state.take_edits(answer.edits, keys, author)
    if is_final:
        state.conclude(keys[number] for number, lesson in lessons_by_number.items() if lesson.known is not None)


def _mark_read(state: ReflectionState, ids: Sequence[str]) -> None:
    """Mark these signals as read, and every other session's copy of the same message."""
    read = [state.signals[signal_id] for signal_id in ids]
    copies: set[Evidence] = set()
    for signal in read:
        if signal.kind in MESSAGES:
            copies.update(signal.evidence[1:])
    read += [signal for signal in state.mined if signal.kind in MESSAGES and signal.evidence[0] in copies]
    lessons.mark_sent(state.env.db, state.project, read)


def _clear_requests_to_deepen(state: ReflectionState) -> None:
    db = state.env.db
    asked = {proposal.change.id for proposal in state.proposals if proposal.change.to_deepen}
    findings.mark(db, state.project, "judged", [feedback.id for feedback in state.to_deepen])
    # Read again: a person may have decided on a change while the model was thinking.
    for proposal in changes.proposals(db, state.project):
        if proposal.change.id in asked and proposal.change.to_deepen:
            changes.save(db, [replace(proposal, change=replace(proposal.change, deepen=False, comment=""))])
