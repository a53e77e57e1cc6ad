"""The findings that code cannot settle, put to a model once each, with their texts in full."""

from collections.abc import Callable, Iterator, Sequence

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

Batch = tuple[Request, list[Diagnosis]]


def _entry(issue: Diagnosis, name: Callable[[Memory], str]) -> str:
    texts = (prompting.memory_entry(each, name(each), whole=True) for each in issue.memories)
    return "\n".join([f"### {issue.finding.kind}: {literal(redact(issue.finding.message))}", *texts, ""])


def _request(entries: Sequence[str], offer: OpenedModel) -> Request:
    return prompting.request("tidy", offer.name, prompting.section("Findings", entries))


def agenda(state: ReflectionState, offer: OpenedModel | None) -> Iterator[Batch]:
    if offer is None:
        return
    judged = findings.findings(state.env.db, state.project, "judged")
    spoken_for = {memory for each in state.diagnoses if each.fix for memory in each.memories}
    due = [
        each
        for each in state.diagnoses
        if each.judgement
        and each.finding.id not in judged
        and not all(memory.pinned for memory in each.memories)
        and spoken_for.isdisjoint(each.memories)
    ]
    room = offer.room - RETRY_ROOM - count_tokens(_request(["-"], offer))
    limit = min(room, offer.profile.max_output * 3 // 4)  # A rewrite is as long as what it rewrites.
    batch: list[Diagnosis] = []
    entries: list[str] = []
    too_long = 0
    for issue in due:
        entry = _entry(issue, state.name_of)
        if cautious(entry) > limit:
            too_long += 1
            continue
        if cautious("\n".join([*entries, entry])) > limit:
            yield _request(entries, offer), batch
            batch, entries = [], []
        batch.append(issue)
        entries.append(entry)
    if batch:
        yield _request(entries, offer), batch
    if too_long:
        state.env.diagnostics.warn(
            f"{offer.name} cannot hold the whole text of {count(too_long, 'finding')}, and is never shown a part."
        )


def carry_out(batches: Sequence[Batch], state: ReflectionState, client: ModelClient) -> None:
    for request, issues in batches:
        if (answer := client.ask(request, state.memory)) is not None:
            shown = list(dict.fromkeys(memory for each in issues for memory in each.memories))
            state.take_edits(
                [edit for edit in answer.edits if edit.op not in ("known", "verify", "add", "drop")],
                {},
                request.model,
                shown,
            )
            with transaction(state.env.db):
                state.save()
                findings.mark(state.env.db, state.project, "judged", (each.finding.id for each in issues))
