"""The map step: everything that no model has read yet, in parts, to lessons."""

from collections.abc import Collection, Sequence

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
from dreaming.records.signals import MESSAGES, Signal
from dreaming.reflection.llm import parts, prompting
from dreaming.reflection.llm.parts import RequestPart

_AROUND = 10  # Older messages that go with a change that is to be looked into.
_LEAST_ROOM = 500


class MapPlan(Struct, frozen=True):
    parts: tuple[RequestPart, ...] = ()
    requests: tuple[Request, ...] = ()
    failures: tuple[str, ...] = ()  # The ids of those that were due, whether or not there was room for them.

    @property
    def is_one_view(self) -> bool:
        """Whether one request shows all that is new and all of memory, which leaves a second step nothing to add."""
        return len(self.parts) == 1 and self.parts[0].has_all_memory


def _to_deepen(state: ReflectionState) -> set[str]:
    """The ids of the signals behind each change that a person asked about, and of the messages near it."""
    asked = [proposal.change for proposal in state.proposals if proposal.change.to_deepen]
    texts = [f"{change.text} {change.comment}" for change in asked] + [item.text for item in state.to_deepen]
    if not texts:
        return set()
    marks = {item.mark for change in asked for item in change.evidence}
    own = [signal for signal in state.mined if any(item.mark in marks for item in signal.evidence)]
    messages = [signal for signal in state.mined if signal.kind in MESSAGES]
    return {signal.id for signal in own + parts.related(messages, texts, _AROUND)}


def _unread(state: ReflectionState) -> set[str]:
    """The ids of the messages that no model has read, and of the other signals that have grown since one did."""
    marks = lessons.marks(state.env.db, state.project)
    unread = _to_deepen(state)
    for signal in state.signals.values():
        quotes, was_sent = marks.get(signal.id, (0, False))
        if not was_sent if signal.kind in MESSAGES else quotes < len(signal.evidence):
            unread.add(signal.id)
    return unread


def _failures(signals: Sequence[Signal]) -> list[Signal]:
    """Those that may teach something: wrong guesses, then errors with a known cause or another way that worked."""
    guesses = [signal for signal in signals if signal.kind == "wrong-guess"]
    guessed = {item.mark for signal in guesses for item in signal.evidence}
    recurring = []
    for signal in signals:
        is_explained = signal.cause or signal.worked not in ("", SAME_CALL)
        is_new = signal.evidence[-1].mark not in guessed
        if signal.kind == "friction" and signal.sessions > 1 and is_explained and is_new:
            recurring.append(signal)
    recurring.sort(key=lambda signal: -signal.sessions)
    struggles = [signal for signal in signals if signal.kind == "struggle_arc" and signal.cause]
    return guesses + recurring + struggles


def history(state: ReflectionState, unread: Collection[str]) -> parts.ReadingList:
    due = [signal for signal in state.signals.values() if signal.id in unread]
    messages = messages_to_show(due)
    shown = {item for message in messages for item in message.evidence}
    rest = [signal for signal in state.signals.values() if signal.id not in unread and signal.evidence[0] not in shown]
    episodes = [signal for signal in due if signal.kind == "episode"]
    return parts.ReadingList(
        messages,
        messages_to_show(rest),
        _failures(due),
        episodes,
        state.loaded,
        state.elsewhere,
        state.name_of,
        state.lessons_so_far(),
    )


def agenda(state: ReflectionState, offer: OpenedModel) -> MapPlan:
    room = offer.room - RETRY_ROOM - count_tokens(prompting.request("map", offer.name))
    if room < _LEAST_ROOM:
        raise DreamingError(f"The context of {offer.name} leaves no room for evidence. Raise it, or lower max_output.")
    due = history(state, _unread(state))
    found = parts.split(due, min(room, state.settings.budget))
    requests = tuple(prompting.request("map", offer.name, part.text) for part in found)
    return MapPlan(tuple(found), requests, tuple(failure.id for failure in due.failures))


def _take(answer: Answer, state: ReflectionState, author: str, *, is_final: bool) -> None:
    keys = state.take_lessons(dict(enumerate(answer.lessons, 1)), author)
    state.take_edits(answer.edits, keys, author)
    if is_final:
        state.conclude(keys[number] for number, lesson in enumerate(answer.lessons, 1) if lesson.known is not None)


def _mark_read(state: ReflectionState, ids: Sequence[str]) -> None:
    """With the copies of each message."""
    read = [state.signals[name] for name in ids]
    copies = {item for signal in read if signal.kind in MESSAGES for item in signal.evidence[1:]}
    read += [signal for signal in state.mined if signal.kind in MESSAGES and signal.evidence[0] in copies]
    lessons.mark(state.env.db, state.project, read)


def _clear_requests_to_deepen(state: ReflectionState) -> None:
    """From the ledger as it is now: a person may have decided on a change while the model was thinking."""
    db = state.env.db
    asked = {proposal.change.id for proposal in state.proposals if proposal.change.to_deepen}
    findings.mark(db, state.project, "judged", (item.id for item in state.to_deepen))
    for proposal in changes.proposals(db, state.project):
        if proposal.change.id in asked and proposal.change.to_deepen:
            changes.save(db, [replace(proposal, change=replace(proposal.change, deepen=False, comment=""))])


def carry_out(planned: MapPlan, state: ReflectionState, client: ModelClient) -> int:
    """Each part is kept once it is answered. Returns how many were not."""
    unanswered = 0
    is_final = planned.is_one_view and not state.settings.reduce_model
    answers = client.ask_all(planned.requests, state.memory)
    for part, request, answer in zip(planned.parts, planned.requests, answers, strict=True):
        if answer is None:
            unanswered += 1
            continue
        _take(answer, state, request.model, is_final=is_final)
        with transaction(state.env.db):
            state.save()
            _mark_read(state, part.signals)
    if planned.parts and not unanswered:
        with transaction(state.env.db):
            _mark_read(state, planned.failures)
            _clear_requests_to_deepen(state)
    return unanswered
