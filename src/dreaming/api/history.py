"""What was done, and where a memory came from."""

from collections.abc import Sequence

from dreaming.files import Draft
from dreaming.ledger import calls, changes
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.memory_places import memories_at, memories_beside
from dreaming.pipeline.provenance import Provenance
from dreaming.records.calls import Charge
from dreaming.records.changes import Change, Entry, Explanation
from dreaming.records.contents import IndexLine
from dreaming.records.conversations import SHORTEST_SESSION_ID
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.settings import Options
from dreaming.stores.registry import open_store
from dreaming.text.terms import terms


def log(options: Options | None = None) -> tuple[Entry, ...]:
    """Return the runs and decisions, newest first, each with its changes as they stand today."""
    with open_env(options, writing=False) as env:
        change_by_id = {change.id: change for change in changes.all_changes(env.db, None)}
        charges = calls.since(env.db, env.since)
        logged = changes.rooted_entries(env.db, env.project)
        _add_interrupted_runs(logged, charges, env.project)
        entries = []
        for root, line in logged:
            if line.at < env.since:
                continue
            entry = Entry(
                id=line.id,
                act=line.act,
                at=line.at,
                changes=tuple(change_by_id[change_id] for change_id in line.changes),
                files=line.files,
                calls=tuple(charge for charge in charges if charge.run == line.id and charge.project == root),
            )
            entries.append(entry)
        return tuple(entries)


def why(query: str, options: Options | None = None) -> Explanation:
    """Return the changes and memories that match a change's or a session's id, a FILE or FILE:LINE, or some words."""
    with open_env(options, writing=False) as env:
        with_that_id = [change for change in changes.all_changes(env.db, None) if change.answers_to(query)]
        if with_that_id:
            return Explanation(tuple(with_that_id), (), tuple(env.diagnostics.warnings))

        past = changes.all_changes(env.db, env.project)
        from_session = _from_session(query, past)
        if from_session:
            return Explanation(tuple(from_session), (), tuple(env.diagnostics.warnings))

        memories, index = _memories_and_index(env, past, query)
        matches = memories_at(query, memories, index, env.project)
        is_words = matches is None
        if matches is None:
            matches = [memory for memory in memories if _says(f"{memory.summary} {memory.text}", query)]

        provenance = Provenance(env.db, past)
        writers: set[str] = set()
        unexplained = []
        for memory in matches:
            its_writers = provenance.changes_to(memory)
            writers.update(change.id for change in its_writers)
            if not its_writers:
                unexplained.append(memory)
        sources = []
        for change in past:
            is_about_a_match = change.id in writers or any(_is_about(change, memory) for memory in matches)
            if is_about_a_match or (is_words and _says(change.text, query)):
                sources.append(change)
        if not sources and not matches:
            sources = _changes_quoting(query, past)
        return Explanation(tuple(sources), tuple(unexplained), tuple(env.diagnostics.warnings))


def _add_interrupted_runs(
    logged: list[tuple[str, changes.LoggedEntry]], charges: Sequence[Charge], project: Project | None
) -> None:
    """Insert a line for each run that was interrupted. It logged nothing, but its calls were paid for."""
    known = {(entry.id, root) for root, entry in logged}
    for charge in charges:
        if (charge.run, charge.project) in known or (project and charge.project != project.root):
            continue
        known.add((charge.run, charge.project))
        position = 0
        while position < len(logged) and logged[position][1].at > charge.at:
            position += 1
        logged.insert(position, (charge.project, changes.LoggedEntry(charge.run, "run", charge.at, changes=())))


def _memories_and_index(env: Env, past: Sequence[Change], query: str) -> tuple[list[Memory], list[IndexLine]]:
    """Return those of the project's stores, and of any other store that one of its changes was for."""
    project_memory = load(env, env.project) if env.project else None
    contents_by_store = dict(project_memory.by_name) if project_memory else {}
    for change in past:
        if change.store not in contents_by_store:
            contents_by_store[change.store] = open_store(change.store).load(Draft())
    memories: list[Memory] = []
    index: list[IndexLine] = []
    for contents in contents_by_store.values():
        memories += contents.memories
        index += contents.index or ()
    if project_memory:
        memories += [
            memory for memory in memories_beside(query, project_memory) if memory.store not in contents_by_store
        ]
    return memories, index


def _changes_quoting(query: str, past: Sequence[Change]) -> list[Change]:
    quoting = []
    for change in past:
        if any(_says(item.quote, query) for item in change.evidence):
            quoting.append(change)
    return quoting


def _says(text: str, query: str) -> bool:
    """Return whether the text has the query as it is, or all of its terms."""
    if not query.strip():
        return False
    if query.lower() in text.lower():
        return True
    wanted = set(terms(query))
    return bool(wanted) and wanted <= set(terms(text))


def _is_about(change: Change, memory: Memory) -> bool:
    """Return whether a change that has not altered a memory bears on it: it is proposed, a report, or a guard."""
    if change.status == "discarded" or change.is_of_whole_files:
        return False
    if change.status == "applied" and change.edits_files:
        return False
    if change.repair:
        return change.is_open and change.revises is not None and change.revises.id == memory.id
    return change.store == memory.store and change.memory_id == memory.id


def _from_session(query: str, past: Sequence[Change]) -> list[Change]:
    """Return the changes that quote the session whose id starts so, or that one message of it."""
    session, _, message = query.strip().removeprefix("session ").partition(":")
    if len(session) < SHORTEST_SESSION_ID:
        return []
    quoting = []
    for change in past:
        for item in change.evidence:
            if item.session.startswith(session) and (item.message or item.at).startswith(message):
                quoting.append(change)
                break
    return quoting
