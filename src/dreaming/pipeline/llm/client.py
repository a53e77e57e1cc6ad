"""The one way to a model: within the caps, logged, retried when the answer is invalid, and recorded if asked."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import calls
from dreaming.models import failures, parallel, spending
from dreaming.models.backends import replay
from dreaming.models.registry import OpenedModel, open_model
from dreaming.pipeline.env import Env
from dreaming.records.answers import Answer
from dreaming.records.calls import Charge, Failure, Reply, Request, Stage
from dreaming.reflection.llm import answers, prompting
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count

RETRY_ROOM = 120  # Tokens that naming a fault adds to a request.
_TRIES = 3
_IN_A_ROW = 3  # Failed requests, after which the rest would only waste money.


class _Call(Struct, frozen=True):
    """A request that the caps allow. It is in the log already: a process that is killed has spent it all the same."""

    request: Request
    reserved: Charge
    position: int


class ModelClient:
    def __init__(self, env: Env, run: str) -> None:
        self._env, self._run = env, run
        self.settings = settings = env.settings_for(env.project)
        second = settings.reduce_model or settings.model
        names: dict[Stage, str] = {"map": settings.model, "reduce": second, "judge": second, "tidy": second}
        if second == "local":
            names = {"map": settings.model, "judge": settings.model}
        names |= {"watch": settings.model, "grade": names["judge"]}
        self.offers = {
            step: open_model(name, step, settings.models, env.environ, env.home) for step, name in names.items()
        }
        self.charges: list[Charge] = []
        self.failures: list[Failure] = []
        self._stopped: set[str] = set()  # Models.
        self._failed = 0

    def ask(self, request: Request, memory: ProjectMemory) -> Answer | None:
        """None if it failed, and then `failures` says why."""
        return next(self.ask_all([request], memory))

    def ask_all(self, requests: Sequence[Request], memory: ProjectMemory) -> Iterator[Answer | None]:
        """The same for the requests of one step, a few at a time. The answers come in the order of the requests."""
        waiting = list(requests)
        while waiting:
            offer = self.offers[waiting[0].step]
            wave = self._reserve(waiting[: offer.profile.parallel], offer, memory)
            if not wave:
                waiting.pop(0)
                yield None
                continue
            del waiting[: len(wave)]
            replies = parallel.ask_together(offer.model, [call.request for call in wave])
            results = [self._settle(call, reply, offer) for call, reply in zip(wave, replies, strict=True)]
            for call, result in zip(wave, results, strict=True):
                yield self._retried(call.request, result, offer, memory)

    def _retried(
        self, request: Request, result: Answer | Reply, offer: OpenedModel, memory: ProjectMemory
    ) -> Answer | None:
        for number in range(1, _TRIES):
            if isinstance(result, Answer) or result.fault != "invalid":
                break
            fault = prompting.words("retry", number=number, fault=result.text)
            again = self._reserve([replace(request, prompt=f"{request.prompt}\n\n{fault}")], offer, memory)
            if not again:
                return None
            result = self._settle(again[0], offer.model.ask(again[0].request), offer)
        if isinstance(result, Answer):
            self._failed = 0
            return result
        self._failed += 1
        if result.fault not in failures.PER_REQUEST_FAULTS or self._failed >= _IN_A_ROW:
            self._stopped.add(offer.name)
        is_own = offer.name not in self._stopped and self._env.project is None
        failure = failures.failure(result, offer, self._env.environ)
        self.failures.append(replace(failure, project=memory.project.root if is_own else ""))
        return None

    def _reserve(self, requests: Sequence[Request], offer: OpenedModel, memory: ProjectMemory) -> list[_Call]:
        """As many as the caps allow together, each at the most that it can cost. Only none at all is a failure."""
        env = self._env
        wave: list[_Call] = []
        for request in requests:
            if offer.name in self._stopped:
                break
            tokens = offer.tokens(request)
            most = offer.profile.max_output
            price = offer.price(tokens, most)
            wanted = Charge(
                self._run,
                memory.project.root,
                env.now,
                offer.name,
                request.step,
                tokens,
                most,
                price,
                True,
                "interrupted",
            )
            refusal = self._refusal(wanted, memory)
            if refusal and not wave:
                self.failures.append(refusal)
                if refusal.cap:
                    self._stopped.update(each.name for each in self.offers.values())
            if refusal:
                break
            if not self.charges and not wave:
                rooms: dict[str, int] = {step: each.room for step, each in self.offers.items()}
                self._record(partial(replay.prepare, rooms=rooms))
            wave.append(_Call(request, wanted, calls.add(env.db, wanted)))
        return wave

    def _refusal(self, wanted: Charge, memory: ProjectMemory) -> Failure | None:
        env = self._env
        earlier = calls.since(env.db, spending.month_before(env.now))
        reached = spending.over_cap(wanted, earlier, env.caps or self.settings.caps)
        if reached:
            cap, why = reached
            return Failure("cap", f"{why} in {env.user_file}.", cap=cap)
        why = self._over_allowance(wanted, memory)
        return Failure("cap", why) if why else None

    def _settle(self, call: _Call, given: Reply, offer: OpenedModel) -> Answer | Reply:
        """Logs what the call cost. Returns its answer, or the reply with a fault."""
        env = self._env
        result = _read(given, call.request)
        fault = result.fault if isinstance(result, Reply) else None
        charge = spending.final_charge(call.reserved, replace(given, fault=fault), offer)
        calls.settle(env.db, call.position, charge)
        self.charges.append(charge)
        if given.fault in (None, *failures.PER_REQUEST_FAULTS):
            self._record(lambda folder: replay.record(folder, call.request, given))
        if env.options.notify:
            used = count(charge.input_tokens + charge.output_tokens, "token")
            env.options.notify(f"Call {len(self.charges)} ({call.request.step}): {charge.outcome}, {used}.")
        return result

    def _over_allowance(self, wanted: Charge, memory: ProjectMemory) -> str:
        """A store's own settings can only lower the caps, and only for its project."""
        today = [each for each in calls.since(self._env.db, wanted.at[:10]) if each.project == memory.project.root]
        found = (each.store_settings for each in memory.contents)
        return next(filter(None, (spending.over_allowance(wanted, today, each) for each in found)), "")

    def _record(self, write: Callable[[Path], None]) -> None:
        if not (folder := self._env.options.record):
            return
        try:
            write(Path(folder))
        except (OSError, ValueError) as error:
            problem = f"Could not record in {folder}: {getattr(error, 'strerror', error)}."
            if not self.charges:
                raise DreamingError(f"{problem} Nothing was sent. Give --record another folder.") from error
            self._env.diagnostics.warn(f"{problem} The recording is not whole.")


def _read(reply: Reply, request: Request) -> Answer | Reply:
    if reply.fault:
        return replace(reply, text="it does not follow the schema") if reply.fault == "invalid" else reply
    try:
        return answers.read(reply.text, prompting.KEYS[request.step][:1])
    except ValueError as error:
        return replace(reply, text=str(error), fault="invalid")
