"""The pass that finds a `misplaced` memory that several projects have learned, and that all of them should have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dreaming.records.actions import Move
from dreaming.records.contents import StoreContents
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.text.compare import identical
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose, with_fix_evidence
from dreaming.tidy.pairs import opening_key


def promotion(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a move to its store's global scope for each memory that other projects have learned too."""
    shared_stores = []
    for store in context.stores:
        if store.contents.global_scope and (store.contents.elsewhere or context.rare_lessons):
            shared_stores.append(store)
    if not shared_stores:
        raise NothingToDoError("No store has the memories of other projects.")
    for store in shared_stores:
        yield from _promotions(context, store.contents)


def _promotions(context: TidyContext, contents: StoreContents) -> Iterator[Diagnosis]:
    others_by_opening = defaultdict(list)
    for lesson in (*contents.elsewhere, *context.rare_lessons):
        if not lesson.contested:
            others_by_opening[opening_key(lesson.text)].append(lesson)

    for memory in contents.memories:
        if memory.scope == contents.global_scope or memory.contested or not context.is_editable(memory):
            continue
        twins = []
        for lesson in others_by_opening.get(opening_key(memory.text), []):
            if identical(lesson.text, memory.text):
                twins.append(lesson)
        if not twins:
            continue
        diagnosis = _diagnose_promotion(context, memory, twins, contents)
        if diagnosis:
            yield diagnosis


def _diagnose_promotion(
    context: TidyContext, memory: Memory, twins: Sequence[Memory], contents: StoreContents
) -> Diagnosis | None:
    """Return the promotion, or None if too few sessions, projects or writers are behind it."""
    sources_by_session = {}
    for source in (memory, *twins):
        for session in source.sessions:
            if session in context.session_ids:  # Only those whose transcripts we have seen count.
                sources_by_session[session] = source
    session_count = len(sources_by_session)
    project_count = len({source.scope for source in sources_by_session.values()})
    writer_count = len({source.writer for source in sources_by_session.values() if source.writer}) or 1
    needed = contents.store_settings.promotion
    if session_count < needed.sessions or project_count < needed.projects or writer_count < needed.writers:
        return None

    global_scope = contents.global_scope
    seen = f"{session_count} sessions of {project_count} projects"
    message = f"It has been learned in {seen}, so it belongs in {global_scope}."
    if contents.unseen_scope:
        message += (
            " It stays, because no project reads that until cross_project_search is set in the store's config.json."
        )
        return diagnose(context, "misplaced", [memory], message)
    diagnosis = diagnose(context, "misplaced", [memory], message, action=Move(targets=(memory,), scope=global_scope))
    evidence = []
    for session, source in sources_by_session.items():
        evidence.append(Evidence(session, message=None, at=source.created, quote=memory.text, context=source.scope))
    return with_fix_evidence(diagnosis, evidence)
