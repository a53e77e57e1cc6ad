"""The findings that code cannot settle, put to a model once each, with their texts in full."""

from collections.abc import Callable, Iterator, Sequence

from dreaming.consulting.asker import RETRY_ROOM, Asker
from dreaming.consulting.desk import Desk
from dreaming.language.display import count, literal
from dreaming.language.redaction import redact
from dreaming.language.tokens import cautious
from dreaming.ledger import audits
from dreaming.ledger.database import transaction
from dreaming.models.catalogue import Offer, size
from dreaming.records.calls import Request
from dreaming.records.findings import Issue
from dreaming.records.memories import Memory
from dreaming.reflection import prompting

Batch = tuple[Request, list[Issue]]


def _entry(issue: Issue, name: Callable[[Memory], str]) -> str:
    texts = (prompting.memory_entry(each, name(each), whole=True) for each in issue.memories)
    return "\n".join([f"### {issue.finding.kind}: {literal(redact(issue.finding.message))}", *texts, ""])


def _request(entries: Sequence[str], offer: Offer) -> Request:
    return prompting.request("tidy", offer.name, prompting.section("Findings", entries))


def agenda(desk: Desk, offer: Offer | None) -> Iterator[Batch]:
    if offer is None:
        return
    judged = audits.findings(desk.space.db, desk.project, "judged")
    spoken_for = {memory for each in desk.inspection.issues if each.fix for memory in each.memories}
    due = [
        each
        for each in desk.inspection.issues
        if each.judgement
        and each.finding.id not in judged
        and not all(memory.pinned for memory in each.memories)
        and spoken_for.isdisjoint(each.memories)
    ]
    room = offer.room - RETRY_ROOM - size(_request(["-"], offer))
    limit = min(room, offer.profile.max_output * 3 // 4)  # A rewrite is as long as what it rewrites.
    batch: list[Issue] = []
    entries: list[str] = []
    too_long = 0
    for issue in due:
        entry = _entry(issue, desk.name_of)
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
        desk.space.warnings.append(
            f"{offer.name} cannot hold the whole text of {count(too_long, 'finding')}, and is never shown a part."
        )


def carry_out(batches: Sequence[Batch], desk: Desk, asker: Asker) -> None:
    for request, issues in batches:
        if (answer := asker.ask(request, desk.project)) is not None:
            shown = list(dict.fromkeys(memory for each in issues for memory in each.memories))
            desk.take_edits(
                [edit for edit in answer.edits if edit.op not in ("known", "verify", "add", "drop")],
                {},
                request.model,
                shown,
            )
            with transaction(desk.space.db):
                desk.save()
                audits.mark(desk.space.db, desk.project, "judged", (each.finding.id for each in issues))
