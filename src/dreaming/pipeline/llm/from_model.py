"""Reflection by a model, for one project: the estimate, then the map and reduce steps, curating and judging."""

import math

from msgspec.structs import replace

from dreaming.models import spending
from dreaming.models.registry import ASSUMED_PRICES, OpenedModel
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm import judge_findings, map_step, reduce_step, strategies, web_sources
from dreaming.pipeline.llm.client import ModelClient
from dreaming.pipeline.llm.curate import Curating
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.pipeline.llm.write_checks import CheckWriting
from dreaming.pipeline.mine import Mined
from dreaming.pipeline.read import ProjectSessions
from dreaming.pipeline.tidy import TidyResult
from dreaming.records.calls import Request
from dreaming.records.lessons import ReflectionResult
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count

# To estimate the reduce step before the map step has answered.
_EXPECTED_LESSONS = 20
_TOKENS_PER_LESSON = 250  # With the memories near it.
_NOTE = "The new lessons will follow. If not all memories fit, those nearest to the lessons are sent."


class ModelReflection:
    """The requests for one project, with their estimate. Nothing is sent until `carry_out`."""

    def __init__(
        self,
        env: Env,
        client: ModelClient,
        history: ProjectSessions,
        memory: ProjectMemory,
        evidence: Mined,
        findings: TidyResult,
    ) -> None:
        self._env = env
        self._client = client
        self._state = ReflectionState(env, memory, evidence, findings.issues)
        self._map_plan = map_step.make_plan(self._state, client.models["map"])
        curator = client.models.get("curate")
        self._strategy_plan = strategies.plan(self._state, curator)
        self._curating = Curating(self._state, findings if curator else TidyResult(), curator)
        self._finding_batches = judge_findings.make_batches(self._state, client.models.get("tidy"), findings.reviewed)

        self.requests: list[Request] = []
        self._expected_calls: list[tuple[OpenedModel, int]] = []  # Each with its input tokens.
        for request in self._map_plan.requests:
            self._expect(request)
        self._expect_reduce_step()
        for _, request in self._strategy_plan:
            self._expect(request)
        for sheet in self._curating.sheets:
            self._expect(self._curating.request(sheet))
        for batch in self._finding_batches:
            self._expect(batch.request)
        self._checks = CheckWriting(env, client, history, memory)
        self.requests += self._checks.requests
        self.estimate = spending.estimate(self._expected_calls) + self._checks.estimate
        if self.estimate.calls:
            self._warn_of_assumed_prices()

    def carry_out(self) -> ReflectionResult:
        """Ask the model, and return the project's lessons. Other commands may write meanwhile."""
        state = self._state
        parts = len(self._map_plan.parts)
        if self._env.options.notify and self.estimate.calls:
            self._env.options.notify(str(self.estimate))
        with self._env.lock.released():
            unanswered = map_step.carry_out(self._map_plan, state, self._client)
            withheld = reduce_step.carry_out(state, self._client, seen_together=parts == 1)
            strategies.carry_out(self._strategy_plan, state, self._client)
            spoken_for = self._curating.carry_out(self._client)
            judge_findings.carry_out(self._finding_batches, state, self._client, spoken_for)
            web_sources.judge(state, self._client)
            if not unanswered:
                self._checks.carry_out_within_a_run()
        if withheld:
            self._env.diagnostics.warn(
                f"The model has yet to compare {count(len(withheld), 'lesson')} with memory. The next run does that."
            )
        if unanswered:
            self._env.diagnostics.warn(
                f"{count(unanswered, 'part')} of the evidence (of {parts}) got no answer. The next run tries again."
            )
        return replace(state.result(withheld), estimate=self.estimate)

    def _expect(self, request: Request) -> None:
        model = self._client.models[request.step]
        self.requests.append(request)
        self._expected_calls.append((model, model.tokens(request)))

    def _expect_reduce_step(self) -> None:
        model = self._client.models.get("reduce")
        waiting = reduce_step.undecided(self._state)
        parts = len(self._map_plan.parts)
        if self._map_plan.is_one_view and not self._state.settings.reduce_model:
            parts = 0  # The map step's answer will be final.
        if not model or not (parts or waiting):
            return
        reducer = reduce_step.Reducer(self._state, model)
        if reducer.has_nothing and parts <= 1 and len(waiting) <= 1:
            return
        if not parts:  # No lesson will be added, so the requests are known exactly.
            for _, request in reducer.batches(waiting):
                self._expect(request)
            return
        request = reducer.request([], [])
        self.requests.append(replace(request, note=_NOTE))
        lesson_tokens = _TOKENS_PER_LESSON * (_EXPECTED_LESSONS + len(waiting))
        tokens_per_call = min(model.room + model.overhead, model.tokens(request) + lesson_tokens)
        for _ in range(math.ceil(lesson_tokens / reducer.room)):
            self._expected_calls.append((model, tokens_per_call))

    def _warn_of_assumed_prices(self) -> None:
        input_price, output_price = ASSUMED_PRICES
        for model in self._client.models.values():
            if model.assumed:
                self._env.diagnostics.warn(
                    f"The price of {model.name} is not known, so it counts as ${input_price:g} and ${output_price:g} "
                    "for a million input and output tokens. Set input_price and output_price (0 if it is free) "
                    f'under [models."{model.name}"] in {self._env.user_file}.'
                )
