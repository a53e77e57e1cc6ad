"""The curate step: the tidy passes' open questions, put to a model or to an agent, once each.

The answers are only kept here. The passes make fixes of them when memory is next tidied, which is in this same run.
"""

from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline.llm import judgements
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.llm.curation_sheets import Layout, Sheet
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.pipeline.tidy import TidyResult
from dreaming.records.answers import CurationAnswer
from dreaming.records.calls import Request
from dreaming.records.curation import wording_of
from dreaming.records.memories import Memory
from dreaming.reflection.llm import prompting
from dreaming.reflection.validate import curation_checks
from dreaming.text.display import count

# In tokens. It does not depend on --budget, so that `propose` lays out the same sheets as `mine` did.
_ROOM_FOR_AN_AGENT = 16_000


class Curating:
    """One project's sheets of questions, and what becomes of their answers."""

    def __init__(self, state: ReflectionState, findings: TidyResult, model: OpenedModel | None) -> None:
        """Lay out the sheets for a model, or with None for an agent."""
        self._state = state
        self._model = model
        self._layout = Layout(findings.to_show, findings.issues)
        room = _ROOM_FOR_AN_AGENT
        if model:
            room = model.room - RETRY_ROOM - count_tokens(prompting.request("curate", model.name))
            room = min(room, state.settings.budget)
        self.sheets, too_long = self._layout.sheets(findings.questions, room)
        if too_long:
            state.env.diagnostics.warn(
                f"One request cannot hold the whole text behind {count(too_long, 'question')} about memory, "
                "and a model is never shown a part. Shorten the longest notes, or raise --budget."
            )

    def request(self, sheet: Sheet) -> Request:
        """Return the request that puts a sheet to the model."""
        assert self._model
        return prompting.request("curate", self._model.name, self._text(sheet))

    def page(self, sheet: Sheet) -> str:
        """Return a sheet as an agent is to read it, with its instructions."""
        how_to_answer = prompting.prompt_text("curate_agent", sheet=sheet.id)
        instructions = f"{prompting.instructions('curate')}\n\n{how_to_answer}"
        return prompting.brief_for_an_agent(instructions, prompting.step_schema("curate")) + self._text(sheet)

    def carry_out(self, client: ModelClient) -> set[Memory]:
        """Ask the model about each sheet. Return the memories that its answers would change."""
        spoken_for: set[Memory] = set()
        for sheet in self.sheets:  # One at a time, since a later sheet shows the descriptors from an earlier one.
            request = self.request(sheet)
            answer = next(client.ask_for(CurationAnswer, [request], self._state.memory))
            if answer is not None:
                spoken_for.update(self.take(sheet, answer, request.model))
        return spoken_for

    def take(self, sheet: Sheet, answer: CurationAnswer, author: str) -> list[Memory]:
        """Check and keep the answer to a sheet. Return the reviewed memories that it has an edit for."""
        state = self._state
        shown = self._layout.shown(sheet)
        judged, refused = curation_checks.judge(answer.edits, shown, author)
        state.skipped += refused
        judgements.save(
            state.env, state.project, sheet.store, judged, curation_checks.clean_rationale(answer.rationale)
        )

        wordings: set[str] = set()
        edited: list[Memory] = []
        for question in sheet.questions:
            for edit in judged[question.id].edits:
                wordings.update(edit.others)
                if question.kind == "review":
                    edited += question.memories
        return edited + [memory for memory in shown.memory_by_name.values() if wording_of(memory) in wordings]

    def _text(self, sheet: Sheet) -> str:
        return self._layout.text(sheet, judgements.read(self._state.env, self._state.project))
