"""Reflection by a model: the estimate, then map and reduce for each project."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.ledger import calls
from dreaming.models import spending
from dreaming.models.registry import ASSUMED, OpenedModel
from dreaming.pipeline.ingest.sessions import ProjectSessions
from dreaming.pipeline.llm import judge_findings, map_step, reduce_step, web_sources
from dreaming.pipeline.llm.client import ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.pipeline.workspace import Workspace
from dreaming.records.calls import Request
from dreaming.records.lessons import ReflectionResult
from dreaming.text.display import count

_LESSONS = 20  # Expected of a project, to estimate the reduce step.
_LESSON = 250  # Tokens that one takes there, with the memories near it.
_NOTE = "The new lessons will follow. If not all memories fit, those nearest to the lessons are sent."


class ModelReflection:
    """Nothing is sent until `carry_out`."""

    def __init__(self, space: Workspace, client: ModelClient, materials: Sequence[ProjectSessions]) -> None:
        self._space, self._client = space, client
        # A cap may end the run early, so whoever has waited longest goes first.
        last = {
            each.project: position for position, each in enumerate(calls.since(space.db, "")) if each.outcome == "ok"
        }
        self._work: list[tuple[ReflectionState, map_step.MapPlan]] = []
        self._findings = {}
        for each in sorted(materials, key=lambda each: (last.get(each.project.root, -1), each.project.root)):
            with space.apart(each.project):
                desk = ReflectionState(space, each)
                agenda = map_step.agenda(desk, client.offers["map"])
                self._findings[desk] = list(judge_findings.agenda(desk, client.offers.get("tidy")))
                self._work.append((desk, agenda))
        self.inspections = {desk.project.root: desk.inspection for desk, _ in self._work}
        self.requests: list[Request] = []
        expected: list[tuple[OpenedModel, int]] = []
        for desk, agenda in self._work:
            self.requests += agenda.requests
            expected += ((client.offers["map"], client.offers["map"].tokens(request)) for request in agenda.requests)
            expected += self._expect_reduce(desk, agenda)
            for request, _ in self._findings[desk]:
                self.requests.append(request)
                expected.append((client.offers["tidy"], client.offers["tidy"].tokens(request)))
        self.estimate = spending.estimate(expected)

    def _expect_reduce(self, desk: ReflectionState, agenda: map_step.MapPlan) -> list[tuple[OpenedModel, int]]:
        offer, waiting = self._client.offers.get("reduce"), reduce_step.unruled(desk)
        parts = len(agenda.parts)
        if agenda.is_one_view and not desk.settings.reduce_model:
            parts = 0
        if not offer or not (parts or waiting):
            return []
        reducer = reduce_step.Reducer(desk, offer)
        if reducer.has_nothing and parts <= 1 and len(waiting) <= 1:
            return []
        if not parts:
            exact = [request for _, request in reducer.batches(waiting)]
            self.requests += exact
            return [(offer, offer.tokens(request)) for request in exact]
        request = reducer.request([], [])
        self.requests.append(replace(request, note=_NOTE))
        more = _LESSON * (_LESSONS + len(waiting))
        return [(offer, min(offer.room + offer.overhead, offer.tokens(request) + more))] * -(-more // reducer.room)

    def inspect_again(self) -> None:
        """Where memory has changed while the model was thinking."""
        for desk, _ in self._work:
            with self._space.apart(desk.project):
                if self._space.context(desk.project).memories != desk.as_loaded:
                    self.inspections[desk.project.root] = desk.inspect()

    def announce(self) -> None:
        for name in {
            offer.name: None for offer in self._client.offers.values() if offer.assumed and self.estimate.calls
        }:
            self._space.warnings.append(
                f"The price of {name} is not known, so it counts as ${ASSUMED[0]:g} and ${ASSUMED[1]:g} for a million "
                f'input and output tokens. Set input_price and output_price (0 if it is free) under [models."{name}"] '
                f"in {self._space.user_file}."
            )
        if self._space.options.notify and self.estimate.calls and not self._space.dry_run:
            self._space.options.notify(str(self.estimate))

    def carry_out(self) -> dict[str, ReflectionResult]:
        """By the root of each project."""
        drawn, unanswered, total = {}, 0, sum(len(agenda.parts) for _, agenda in self._work)
        for desk, agenda in self._work:
            with self._space.apart(desk.project):
                unanswered += map_step.carry_out(agenda, desk, self._client)
                withheld = reduce_step.carry_out(desk, self._client, seen_together=len(agenda.parts) == 1)
                judge_findings.carry_out(self._findings[desk], desk, self._client)
                web_sources.judge(desk, self._client)
                drawn[desk.project.root] = desk.drawn(withheld)
                if withheld:
                    self._space.warnings.append(
                        f"The reduce step has yet to see {count(len(withheld), 'lesson')}. The next run does that."
                    )
        if unanswered:
            self._space.warnings.append(
                f"{count(unanswered, 'part')} of the evidence (of {total}) got no answer. The next run tries again."
            )
        return drawn
