"""Having a model write a check for each rule, once, and confirm a few of the breaches that the check finds."""

from collections.abc import Iterator, Sequence

from dreaming.errors import BusyError, DreamingError
from dreaming.ledger.database import transaction
from dreaming.models import spending
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm import check_answers
from dreaming.pipeline.llm.check_requests import CheckRequest, CheckRequests
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.read import ProjectSessions
from dreaming.records.checks import CheckAnswer
from dreaming.stores.project import ProjectMemory


class CheckWriting:
    """The requests for one project's checks, with their estimate. Nothing is sent until `carry_out`."""

    def __init__(self, env: Env, client: ModelClient, history: ProjectSessions, memory: ProjectMemory) -> None:
        self._env = env
        self._client = client
        self._memory = memory
        self._layout = CheckRequests(env, memory, history.observations)
        writer = client.models["checks"]
        self._for_new_memories = self._layout.for_new_memories(
            writer.name, room=writer.room - RETRY_ROOM, max_output=writer.profile.max_output
        )

        self.requests = [entry.request for entry in (*self._for_new_memories, *self._for_confirmation())]
        expected_calls = [(writer, writer.tokens(request)) for request in self.requests]
        # The breaches of new checks are not known yet. Their request is taken to be as large as the first.
        expected_calls += [(writer, writer.tokens(entry.request)) for entry in self._for_new_memories]
        self.estimate = spending.estimate(expected_calls)

    def carry_out(self) -> None:
        """Ask for the checks, and then for their confirmation. Each answer is saved as it comes."""
        author = self._client.models["checks"].name
        for entry, answer in self._answers(self._for_new_memories):
            with transaction(self._env.db):
                check_answers.keep_rules(self._env, self._memory, answer, author, asked=entry.ids)

        for _ in range(check_answers.MAX_REVISIONS + 1):  # A corrected check finds other breaches.
            answers = list(self._answers(self._for_confirmation()))
            if not answers:
                return
            for entry, answer in answers:
                with transaction(self._env.db):
                    check_answers.keep_confirmations(self._env, self._memory, answer, asked=entry.ids)

    def carry_out_within_a_run(self) -> None:
        """Do as `carry_out` does. The run's lessons stand without checks, so only a cap is a failure of the run."""
        failures = self._client.failures
        earlier_count = len(failures)
        self.carry_out()
        for failure in failures[earlier_count:]:
            if failure.code != "cap":
                failures.remove(failure)
                self._env.diagnostics.warn(f"Some rules have no check yet. The next run tries again. {failure.message}")

    def _for_confirmation(self) -> list[CheckRequest]:
        model = self._client.models["confirm"]
        return self._layout.for_confirmation(
            model.name, room=model.room - RETRY_ROOM, max_output=model.profile.max_output
        )

    def _answers(self, entries: Sequence[CheckRequest]) -> Iterator[tuple[CheckRequest, CheckAnswer]]:
        answers = self._client.ask_for(CheckAnswer, [entry.request for entry in entries], self._memory)
        for entry, answer in zip(entries, answers, strict=True):
            if answer is not None:
                yield entry, answer


def derive(env: Env, histories: Sequence[ProjectSessions], memories: Sequence[ProjectMemory]) -> None:
    """Write the checks that these projects lack, for `measure --derive`."""
    if env.settings.model == "local":
        raise DreamingError("--derive needs a model. Nothing was done. Choose one with --model.")
    client = ModelClient(env, env.new_id("run"))
    history_by_project = {history.project: history for history in histories}
    for memory in memories:
        writing = CheckWriting(env, client, history_by_project[memory.project], memory)
        if writing.estimate.calls and env.options.notify:
            env.options.notify(str(writing.estimate))
        writing.carry_out()
    if client.failures:
        message = f"{client.failures[0].message} What was answered is kept."
        if all(failure.code == "cap" for failure in client.failures):
            raise BusyError(message)
        raise DreamingError(message)
