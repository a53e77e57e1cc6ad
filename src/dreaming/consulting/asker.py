"""The one way to a model: within the caps, logged, retried when the answer is invalid, and recorded if asked."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.language.display import count
from dreaming.ledger import calls
from dreaming.models import failures, replay, spending
from dreaming.models.catalogue import Offer, open_model
from dreaming.records.answers import Answer
from dreaming.records.calls import Charge, Failure, Reply, Request, Stage
from dreaming.records.events import Project
from dreaming.reflection import answers, prompting
from dreaming.workspace import Workspace

RETRY_ROOM = 120  # Tokens that naming a fault adds to a request.
_TRIES = 3
_IN_A_ROW = 3  # Failed requests, after which the rest would only waste money.


class Asker:
    def __init__(self, space: Workspace, run: str) -> None:
        self._space, self._run = space, run
        self.settings = settings = space.settings(space.project)
        second = settings.reduce_model or settings.model
        names: dict[Stage, str] = {"map": settings.model, "reduce": second, "judge": second, "tidy": second}
        if second == "local":
            names = {"map": settings.model, "judge": settings.model}
        names |= {"watch": settings.model, "grade": names["judge"]}
        self.offers = {
            step: open_model(name, step, settings.models, space.environ, space.home) for step, name in names.items()
        }
        self.charges: list[Charge] = []
        self.failures: list[Failure] = []
        self._stopped: set[str] = set()  # Models.
        self._failed = 0

    def ask(self, request: Request, project: Project) -> Answer | None:
        """None if it failed, and then `failures` says why."""
        offer, attempt = self.offers[request.step], request
        for number in range(1, _TRIES + 1):
            if offer.name in self._stopped or (reply := self._call(attempt, offer, project)) is None:
                return None
            if isinstance(reply, Answer):
                self._failed = 0
                return reply
            if reply.fault != "invalid":
                break
            attempt = replace(
                request, prompt=f"{request.prompt}\n\n{prompting.words('retry', number=number, fault=reply.text)}"
            )
        assert isinstance(reply, Reply)
        self._failed += 1
        if reply.fault not in failures.PASSING or self._failed >= _IN_A_ROW:
            self._stopped.add(offer.name)
        is_own = offer.name not in self._stopped and self._space.project is None
        failure = failures.failure(reply, offer, self._space.environ)
        self.failures.append(replace(failure, project=project.root * is_own))
        return None

    def _call(self, request: Request, offer: Offer, project: Project) -> Answer | Reply | None:
        """The answer, a reply with a fault, or None if a cap forbids the call."""
        space, tokens, most = self._space, offer.tokens(request), offer.profile.max_output
        wanted = Charge(
            self._run,
            project.root,
            space.now,
            offer.name,
            request.step,
            tokens,
            most,
            offer.price(tokens, most),
            True,
            "interrupted",
        )
        if reached := spending.over_cap(
            wanted, calls.since(space.db, spending.month_before(space.now)), space.caps or self.settings.caps
        ):
            self._stopped.update(each.name for each in self.offers.values())
            self.failures.append(Failure("cap", f"{reached[1]} in {space.user_file}.", cap=reached[0]))
            return None
        if why := self._over_allowance(wanted, project):
            self.failures.append(Failure("cap", why))
            return None
        if not self.charges:
            rooms: dict[str, int] = {step: each.room for step, each in self.offers.items()}
            self._record(lambda folder: replay.prepare(folder, rooms))
        position = calls.add(space.db, wanted)  # Logged first: a process that is killed has spent it all the same.
        given = offer.model.ask(request)
        reply = _read(given, request)
        fault = reply.fault if isinstance(reply, Reply) else None
        charge = spending.settled(wanted, replace(given, fault=fault), offer)
        calls.settle(space.db, position, charge)
        self.charges.append(charge)
        if given.fault in (None, *failures.PASSING):
            self._record(lambda folder: replay.record(folder, request, given))
        if space.options.notify:
            used = count(charge.input_tokens + charge.output_tokens, "token")
            space.options.notify(f"Call {len(self.charges)} ({request.step}): {charge.outcome}, {used}.")
        return reply

    def _over_allowance(self, wanted: Charge, project: Project) -> str:
        """A store's own settings can only lower the caps, and only for its project."""
        today = [each for each in calls.since(self._space.db, wanted.at[:10]) if each.project == project.root]
        found = (each.customs for each in self._space.context(project).contents)
        return next(filter(None, (spending.over_allowance(wanted, today, each) for each in found)), "")

    def _record(self, write: Callable[[Path], None]) -> None:
        if not (folder := self._space.options.record):
            return
        try:
            write(Path(folder))
        except (OSError, ValueError) as error:
            problem = f"Could not record in {folder}: {getattr(error, 'strerror', error)}."
            if not self.charges:
                raise DreamingError(f"{problem} Nothing was sent. Give --record another folder.") from error
            self._space.warnings.append(f"{problem} The recording is not whole.")


def _read(reply: Reply, request: Request) -> Answer | Reply:
    if reply.fault:
        return replace(reply, text="it does not follow the schema") if reply.fault == "invalid" else reply
    try:
        return answers.read(reply.text, [prompting.KEYS[request.step]])
    except ValueError as error:
        return replace(reply, text=str(error), fault="invalid")
