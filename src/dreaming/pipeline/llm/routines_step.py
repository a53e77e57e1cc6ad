"""The routines step: a model reads the messages that it has not read yet, for jobs that keep being asked for."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.ledger.database import transaction
from dreaming.mining.citable import citable_by_id, messages_to_show
from dreaming.models import spending
from dreaming.models.registry import count_tokens
from dreaming.pipeline import routines
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.routines import ModelRoutines
from dreaming.records.calls import Request
from dreaming.records.routines import MIN_SESSIONS, Routines
from dreaming.records.signals import MESSAGES, Evidence, Signal, support
from dreaming.reflection.llm import prompting
from dreaming.routines import from_model
from dreaming.routines.from_model import RoutinesAnswer
from dreaming.routines.local import has_steps
from dreaming.routines.use import with_commands
from dreaming.stores.project import ProjectMemory
from dreaming.stores.skill_files import existing_skills

_SHORT_HISTORY = 12_000  # Tokens. The first time, so few messages are all sent, however little alike they are.
_ROOM_FOR_NEW_ROUTINES = 0.1  # The share of a request that is kept free for those that earlier parts give.
_NOTE = "The routines that the earlier parts give will be listed too."


class RoutinesStep:
    """The requests for one project, with their estimate. Nothing is sent until `carry_out`."""

    def __init__(
        self, env: Env, client: ModelClient, memory: ProjectMemory, signals: Sequence[Signal], local: Routines
    ) -> None:
        self._env = env
        self._client = client
        self._memory = memory
        self._model = client.models["routines"]
        self._saved = routines.load_saved(env, memory.project)
        self._skills = existing_skills(memory.location, [])  # Tidying warns of any that cannot be read.
        self._starts = local.starts

        messages = [signal for signal in signals if signal.kind in MESSAGES]
        typed = with_commands(routines.typed_messages(messages), local.starts)
        as_typed = [replace(signal, evidence=(item,)) for signal, item in zip(messages, typed, strict=True)]
        self._messages = citable_by_id(as_typed)
        self._shown_whole = {routine.evidence[-1].mark for routine in local.found}
        self._parts = self._split(self._to_read())

        self.requests = [self._request(part) for part in self._parts]
        self.requests[1:] = [replace(request, note=_NOTE) for request in self.requests[1:]]
        self.estimate = spending.estimate([(self._model, self._model.tokens(request)) for request in self.requests])

    def carry_out(self) -> None:
        """Ask the model, part by part, and keep its routines in the ledger. Other commands may write meanwhile."""
        env = self._env
        if self._parts and env.options.notify:
            env.options.notify(f"Looking for routines. {self.estimate}")
        for part in self._parts:
            with env.lock.released():
                answer = next(self._client.ask_for(RoutinesAnswer, [self._request(part)], self._memory))
            if answer is None:
                return  # The client has noted why, and the next run tries again.
            found, refused = from_model.take(answer, self._saved.routines, self._messages, self._model.name)
            for note in refused:
                env.diagnostics.warn(f'Refused the routine "{note.title}": {note.reason}.')
            read = set(self._saved.read)
            is_last_part = part is self._parts[-1]  # The messages that were passed over are then done with too.
            done = list(self._messages.values()) if is_last_part else part
            for message in done:
                read.update(item.mark for item in message.evidence)
            self._saved = ModelRoutines(tuple(found), frozenset(read))
            with transaction(env.db):
                routines.save(env, self._memory.project, self._saved)

    def _to_read(self) -> list[Signal]:
        """Return the messages that are worth sending. There are none until a routine could have come up."""
        everything = messages_to_show(list(self._messages.values()))
        with_steps = [message for message in everything if has_steps(message.evidence[0].quote)]
        typings: list[Evidence] = []
        for message in with_steps:
            typings += message.evidence
        if support(typings) < MIN_SESSIONS or all(map(self._is_read, with_steps)):
            return []

        size = sum(prompting.line_tokens(self._entry(message)) for message in everything)
        if size <= _SHORT_HISTORY and not self._saved.read:
            return everything
        unread = [message for message in everything if not self._is_read(message)]
        return from_model.with_their_like(unread, everything)

    def _is_read(self, message: Signal) -> bool:
        return all(item.mark in self._saved.read for item in message.evidence)

    def _split(self, messages: Sequence[Signal]) -> list[list[Signal]]:
        """Return the messages in stretches of time that each fit into one request."""
        room = self._model.room - RETRY_ROOM - count_tokens(self._request([]))
        room = int(min(room, self._memory.settings.budget) * (1 - _ROOM_FOR_NEW_ROUTINES))
        stretches: list[list[Signal]] = []
        used = 0
        for message in messages:
            size = prompting.line_tokens(self._entry(message))
            if size > room:
                continue  # The model's context is too small for it.
            if not stretches or used + size > room:
                stretches.append([])
                used = 0
            stretches[-1].append(message)
            used += size
        return stretches

    def _entry(self, message: Signal) -> str:
        return from_model.message_entry(message, whole=any(item.mark in self._shown_whole for item in message.evidence))

    def _request(self, messages: Sequence[Signal]) -> Request:
        entries = [self._entry(message) for message in messages]
        return from_model.request_for(self._model.name, entries, self._saved.routines, self._skills, self._starts)
