"""The slim step: a model says what can leave each instruction file. It is asked once for each state of a file."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.ledger import mining_cache
from dreaming.ledger.database import transaction
from dreaming.models import spending
from dreaming.models.registry import count_tokens
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.records.calls import Request
from dreaming.records.changes import Run
from dreaming.records.lessons import Skipped
from dreaming.records.signals import short_id
from dreaming.reflection.llm import prompting
from dreaming.repository.checkout import Repository
from dreaming.slimming import from_model
from dreaming.slimming.from_model import SectionAnswer, SlimAnswer
from dreaming.slimming.sources import Source
from dreaming.slimming.suggestions import Suggestion
from dreaming.stores.project import ProjectMemory

_MIN_FILE = 300  # Tokens. A smaller file is not worth a call.
_USUAL_GOAL = 0.4  # The share of a file that should stay, if no size is asked for.


class SlimStep:
    """The requests for one project's files, with their estimate. Nothing is sent until `carry_out`."""

    def __init__(
        self,
        env: Env,
        run_id: str,
        memory: ProjectMemory,
        repository: Repository,
        sources: Sequence[Source],
        to_tokens: int | None,
    ) -> None:
        self._env = env
        self._memory = memory
        self._repository = repository
        self._sources = [source for source in sources if source.tokens >= _MIN_FILE]
        self._client = ModelClient(env, run_id)
        self._model = self._client.models["slim"]
        self._to_tokens = to_tokens

        room = self._model.room - RETRY_ROOM - count_tokens(prompting.request("slim", self._model.name))
        total = sum(source.tokens for source in sources)
        share = _USUAL_GOAL if to_tokens is None else to_tokens / max(1, total)
        self._requests_by_name: dict[str, list[Request]] = {}
        self.requests: list[Request] = []  # Those that have no answer on record.
        for source in self._sources:
            requests = from_model.requests_for(source, repository, self._model.name, room, int(share * source.tokens))
            self._requests_by_name[source.name] = requests
            self.requests += [request for number, request in enumerate(requests) if not self._saved(source, number)]
        self._estimate = spending.estimate([(self._model, self._model.tokens(request)) for request in self.requests])

    def carry_out(self) -> tuple[dict[str, list[Suggestion]], list[Skipped]]:
        """Return the checked suggestions for each file that got an answer, by its name, and notes on the others."""
        if self._env.options.notify and self.requests:
            self._env.options.notify(str(self._estimate))
        suggestions_by_name = {}
        notes = []
        for source in self._sources:
            answers = self._answers_on(source)
            if answers is not None:
                suggestions, refused = from_model.check(answers, source, self._repository, self._model.name)
                suggestions_by_name[source.name] = suggestions
                notes += refused
        return suggestions_by_name, notes

    def report_on(self, run: Run) -> Run:
        """Return the run with this step's estimate, calls and failures."""
        return replace(
            run,
            model=self._model.name,
            estimate=self._estimate,
            calls=tuple(self._client.charges),
            failures=tuple(dict.fromkeys(self._client.failures)),
        )

    def _answers_on(self, source: Source) -> list[SectionAnswer] | None:
        """Return what the model says of a file's sections, or None if a part of the file got no answer."""
        requests = self._requests_by_name[source.name]
        if not requests:
            return None
        answers: list[SectionAnswer] = []
        for number, request in enumerate(requests):
            answer = self._saved(source, number)
            if answer is None:
                with self._env.lock.released():
                    answer = next(self._client.ask_for(SlimAnswer, [request], self._memory))
                if answer is None:
                    return None
                with transaction(self._env.db):
                    mining_cache.write(self._env.db, *self._address(source, number), from_model.redacted(answer))
            answers += answer.changes
        return answers

    def _saved(self, source: Source, number: int) -> SlimAnswer | None:
        return mining_cache.read(self._env.db, *self._address(source, number), SlimAnswer)

    def _address(self, source: Source, number: int) -> tuple[str, str, str]:
        """Return the project, the page and the stamp under which the answer on one part of a file is kept."""
        parts = len(self._requests_by_name[source.name])
        stamp = short_id(
            source.text, self._model.name, str(self._to_tokens), str(parts), prompting.instructions("slim")
        )
        return self._memory.project.key, f"slim:{source.name}:{number}", stamp
