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
from dreaming.pipeline.llm import other_spending
from dreaming.records.answers import Answer
from dreaming.records.calls import Charge, Failure, Reply, Request, Stage
from dreaming.reflection.llm import answers, prompting
from dreaming.reflection.llm.answers import Form
from dreaming.settings import Settings
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count

RETRY_ROOM = 120  # Tokens that naming a fault adds to a request.
_TRIES = 3
_MOST_FAILURES_IN_A_ROW = 3  # After these, further requests would only waste money.
_STEPS_OF_FIRST_MODEL: tuple[Stage, ...] = ("map", "checks", "confirm", "routines", "slim")
_STEPS_OF_SECOND_MODEL: tuple[Stage, ...] = ("reduce", "judge", "tidy", "grade", "curate")


class _Call(Struct, frozen=True):
    """A request that the caps allow. It is in the log already: a process that is killed has spent it all the same."""

    request: Request
    reserved: Charge
    position: int  # In the log of calls.


class ModelClient:
    """Asks the models of one run, and keeps what each call cost and why any failed."""

    def __init__(self, env: Env, run_id: str) -> None:
        self._env = env
        self._run_id = run_id
        self.settings = env.settings_for(env.project)
        self.models: dict[Stage, OpenedModel] = {}
        for step, name in _model_names(self.settings).items():
            self.models[step] = open_model(name, step, self.settings.models, env.environ, env.home)
        self.charges: list[Charge] = []
        self.failures: list[Failure] = []
        self._stopped_models: set[str] = set()
        self._failures_in_a_row = 0

    def ask(self, request: Request, memory: ProjectMemory) -> Answer | None:
        """Return the model's answer. If there is none, `failures` says why."""
        return next(self.ask_all([request], memory))

    def ask_all(self, requests: Sequence[Request], memory: ProjectMemory) -> Iterator[Answer | None]:
        """Yield an answer or None for each request of one step, in order."""
        return self.ask_for(Answer, requests, memory)

    def ask_for(self, form: type[Form], requests: Sequence[Request], memory: ProjectMemory) -> Iterator[Form | None]:
        """Yield a record of the type `form`, or None, for each request of one step. A few are sent at a time."""
        waiting = list(requests)
        while waiting:
            model = self.models[waiting[0].step]
            wave = self._reserve(waiting[: model.profile.parallel], model, memory)
            if not wave:
                waiting.pop(0)
                yield None
                continue
            del waiting[: len(wave)]
            replies = parallel.ask_together(model.model, [call.request for call in wave])
            results = [self._settle(form, call, reply, model) for call, reply in zip(wave, replies, strict=True)]
            for call, result in zip(wave, results, strict=True):
                yield self._retry_if_invalid(form, call.request, result, model, memory)

    def _retry_if_invalid(
        self, form: type[Form], request: Request, result: Form | Reply, model: OpenedModel, memory: ProjectMemory
    ) -> Form | None:
        for attempt in range(1, _TRIES):
            if not isinstance(result, Reply) or result.fault != "invalid":
                break
            complaint = prompting.prompt_text("retry", number=attempt, fault=result.text)
            retry = replace(request, prompt=f"{request.prompt}\n\n{complaint}")
            wave = self._reserve([retry], model, memory)
            if not wave:
                return None
            result = self._settle(form, wave[0], model.model.ask(retry), model)
        if not isinstance(result, Reply):
            self._failures_in_a_row = 0
            return result
        self._note_failure(result, model, memory)
        return None

    def _note_failure(self, reply: Reply, model: OpenedModel, memory: ProjectMemory) -> None:
        """Keep the reason, and stop using a model that would only fail again."""
        self._failures_in_a_row += 1
        if reply.fault not in failures.PER_REQUEST_FAULTS or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            self._stopped_models.add(model.name)
        is_one_projects = model.name not in self._stopped_models and self._env.project is None
        failure = failures.failure(reply, model, self._env.environ)
        self.failures.append(replace(failure, project=memory.project.root if is_one_projects else ""))

    def _reserve(self, requests: Sequence[Request], model: OpenedModel, memory: ProjectMemory) -> list[_Call]:
        """Log and return as many calls as the caps allow together. Only none at all is a failure."""
        if model.name in self._stopped_models:
            return []
        wave: list[_Call] = []
        for request in requests:
            charge = self._highest_charge(request, model, memory)
            refusal = self._refusal(charge, memory)
            if refusal and wave:
                break
            if refusal:
                self.failures.append(refusal)
                if refusal.cap:
                    self._stopped_models.update(opened.name for opened in self.models.values())
                break
            if not self.charges and not wave:
                rooms: dict[str, int] = {step: opened.room for step, opened in self.models.items()}
                self._record(partial(replay.prepare, rooms=rooms))
            wave.append(_Call(request, charge, position=calls.add(self._env.db, charge)))
        return wave

    def _highest_charge(self, request: Request, model: OpenedModel, memory: ProjectMemory) -> Charge:
        """Return the most that a request can cost, as it stands in the log until the reply comes."""
        input_tokens = model.tokens(request)
        output_tokens = model.profile.max_output
        return Charge(
            run=self._run_id,
            project=memory.project.root,
            at=self._env.now,
            model=model.name,
            step=request.step,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            usd=model.price(input_tokens, output_tokens),
            assumed=True,
            outcome="interrupted",
        )

    def _refusal(self, charge: Charge, memory: ProjectMemory) -> Failure | None:
        """Return why the user's caps, or a store's own allowance, forbid this charge. None if they allow it."""
        env = self._env
        this_month = calls.since(env.db, spending.month_before(env.now))
        this_month += other_spending.charges_since(memory, spending.month_before(env.now))
        shared_cap = other_spending.over_shared_cap(charge, this_month, memory)
        if shared_cap:
            return Failure("cap", shared_cap)
        reached = spending.over_cap(charge, this_month, env.caps or self.settings.caps)
        if reached:
            cap, reason = reached
            return Failure("cap", f"{reason} in {env.user_file}.", cap=cap)

        # A store's own settings can only lower the caps, and only for its project.
        today = [call for call in calls.since(env.db, charge.at[:10]) if call.project == memory.project.root]
        for contents in memory.contents:
            reason = spending.over_allowance(charge, today, contents.store_settings)
            if reason:
                return Failure("cap", reason)
        return None

    def _settle(self, form: type[Form], call: _Call, reply: Reply, model: OpenedModel) -> Form | Reply:
        """Log what the call cost. Return its answer, or else the reply with its fault."""
        env = self._env
        result = _read_answer(form, reply, call.request)
        fault = result.fault if isinstance(result, Reply) else None
        charge = spending.final_charge(call.reserved, replace(reply, fault=fault), model)
        calls.settle(env.db, call.position, charge)
        self.charges.append(charge)
        if reply.fault in (None, *failures.PER_REQUEST_FAULTS):
            self._record(lambda folder: replay.record(folder, call.request, reply))
        if env.options.notify:
            tokens = count(charge.input_tokens + charge.output_tokens, "token")
            env.options.notify(f"Call {len(self.charges)} ({call.request.step}): {charge.outcome}, {tokens}.")
        return result

    def _record(self, write: Callable[[Path], None]) -> None:
        """Call `write` with the folder of --record, if one was given."""
        folder = self._env.options.record
        if not folder:
            return
        try:
            write(Path(folder))
        except (OSError, ValueError) as error:
            problem = f"Could not record in {folder}: {getattr(error, 'strerror', error)}."
            if not self.charges:
                raise DreamingError(f"{problem} Nothing was sent. Give --record another folder.") from error
            self._env.diagnostics.warn(f"{problem} The recording is not whole.")


def _model_names(settings: Settings) -> dict[Stage, str]:
    """Return the model for each step. With `--reduce-model local`, there is no reduce step and no tidy step."""
    first = settings.model
    second = settings.reduce_model or first
    names: dict[Stage, str] = dict.fromkeys(_STEPS_OF_FIRST_MODEL, first)
    if second == "local":
        names["judge"] = first
        names["grade"] = first
    else:
        names.update(dict.fromkeys(_STEPS_OF_SECOND_MODEL, second))
    return names


def _read_answer(form: type[Form], reply: Reply, request: Request) -> Form | Reply:
    """Return the answer in a reply, or else the reply with its fault and a text that names it."""
    if reply.fault == "invalid":
        return replace(reply, text="it does not follow the schema")
    if reply.fault:
        return reply
    required_key = next(iter(request.schema["properties"]))
    try:
        return answers.read(reply.text, [required_key], form)
    except ValueError as error:
        return replace(reply, text=str(error), fault="invalid")
