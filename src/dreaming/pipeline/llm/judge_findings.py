"""The findings that code cannot settle, put to a model once each, with their texts in full."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from dreaming.ledger import findings
from dreaming.ledger.database import transaction
from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.records.calls import Request
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.reflection.llm import prompting
from dreaming.text.display import count, literal
from dreaming.text.redaction import redact
from dreaming.text.tokens import cautious

_OPS_FOR_LESSONS = ("known", "verify", "add", "drop")  # They mean nothing in an answer about findings.
_KINDS_THAT_A_REVIEW_SETTLES = ("duplicate", "already-covered", "stale-status", "voice")


class Batch(Struct, frozen=True):
    """One request, and the findings that it asks about."""

    request: Request
    diagnoses: list[Diagnosis]


def make_batches(state: ReflectionState, model: OpenedModel | None, reviewed: Collection[Memory]) -> list[Batch]:
    """Return the requests for every finding that waits for a judgement. With no model for this step, there are none.

    `reviewed` are the memories that the curate step reads whole.
    """
    if model is None:
        return []
    room = model.room - RETRY_ROOM - count_tokens(_request(["-"], model))
    limit = min(room, model.profile.max_output * 3 // 4)  # A rewrite is as long as what it rewrites.
    batches = []
    diagnoses: list[Diagnosis] = []
    entries: list[str] = []
    too_long = 0
    for diagnosis in _waiting(state, reviewed):
        entry = _entry(diagnosis, state)
        if cautious(entry) > limit:
            too_long += 1
            continue
        if cautious("\n".join([*entries, entry])) > limit:
            batches.append(Batch(_request(entries, model), diagnoses))
            diagnoses = []
            entries = []
        diagnoses.append(diagnosis)
        entries.append(entry)
    if diagnoses:
        batches.append(Batch(_request(entries, model), diagnoses))
    if too_long:
        state.env.diagnostics.warn(
            f"{model.name} cannot hold the whole text of {count(too_long, 'finding')}, and is never shown a part."
        )
    return batches


def carry_out(
    batches: Sequence[Batch], state: ReflectionState, client: ModelClient, spoken_for: Collection[Memory]
) -> None:
    """Ask about each batch. Keep the edits that pass the checks, and mark the findings as judged.

    `spoken_for` are the memories that the curate step has just given an edit, which comes first.
    """
    for batch in batches:
        answer = client.ask(batch.request, state.memory)
        if answer is None:
            continue
        shown: list[Memory] = []
        for diagnosis in batch.diagnoses:
            shown += diagnosis.memories
        taken_names = {state.name_of(memory) for memory in shown if memory in spoken_for}
        edits = [
            edit for edit in answer.edits if edit.op not in _OPS_FOR_LESSONS and taken_names.isdisjoint(edit.targets)
        ]
        state.take_edits(edits, {}, batch.request.model, list(dict.fromkeys(shown)))
        finding_ids = [diagnosis.finding.id for diagnosis in batch.diagnoses]
        with transaction(state.env.db):
            state.save()
            findings.mark(state.env.db, state.project, "judged", finding_ids)


def _waiting(state: ReflectionState, reviewed: Collection[Memory]) -> list[Diagnosis]:
    """Return the findings that need a judgement and have had none, less those whose memories have a fix already."""
    judged = findings.findings(state.env.db, state.project, "judged")
    being_fixed: set[Memory] = set()
    for diagnosis in state.diagnoses:
        if diagnosis.fix:
            being_fixed.update(diagnosis.memories)
    waiting = []
    for diagnosis in state.diagnoses:
        if not diagnosis.judgement or diagnosis.finding.id in judged:
            continue
        is_all_reviewed = all(memory in reviewed for memory in diagnosis.memories)
        if is_all_reviewed and diagnosis.finding.kind in _KINDS_THAT_A_REVIEW_SETTLES:
            continue
        is_all_pinned = all(memory.pinned for memory in diagnosis.memories)
        if not is_all_pinned and being_fixed.isdisjoint(diagnosis.memories):
            waiting.append(diagnosis)
    return waiting


def _entry(diagnosis: Diagnosis, state: ReflectionState) -> str:
    lines = [f"### {diagnosis.finding.kind}: {literal(redact(diagnosis.finding.message))}"]
    for memory in diagnosis.memories:
        lines.append(prompting.memory_entry(memory, state.name_of(memory), whole=True))
    return "\n".join(lines) + "\n"


def _request(entries: Sequence[str], model: OpenedModel) -> Request:
    return prompting.request("tidy", model.name, prompting.section("Findings", entries))
