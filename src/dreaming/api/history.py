"""What was done, and where a memory came from."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from dreaming.files import Draft, decode, read_bytes, real
from dreaming.ledger import calls, changes
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.records.calls import Charge
from dreaming.records.changes import Change, Entry, Explanation
from dreaming.records.contents import IndexLine
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.settings import Options
from dreaming.stores.editing.lines import split
from dreaming.stores.registry import open_store
from dreaming.text.terms import terms

# "CLAUDE.md", or "CLAUDE.md:12".
_FILE_AND_LINE = re.compile(r"(.+?)(?::(\d{1,9}))?")
_LINE_START = 20  # The characters of a line by which its memory is recognised.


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
    """Return the changes and memories that match a change's id, a FILE or FILE:LINE, or some words."""
    with open_env(options, writing=False) as env:
        with_that_id = [change for change in changes.all_changes(env.db, None) if change.answers_to(query)]
        if with_that_id:
            return Explanation(tuple(with_that_id), (), tuple(env.diagnostics.warnings))

        past = changes.all_changes(env.db, env.project)
        memories, index = _memories_and_index(env, past)
        matches = _memories_at(query, memories, index)
        is_words = matches is None
        if matches is None:
            matches = [memory for memory in memories if _says(f"{memory.summary} {memory.text}", query)]

        sources = []
        for change in past:
            if any(_wrote(change, memory) for memory in matches) or (is_words and _says(change.text, query)):
                sources.append(change)
        if not sources and not matches:
            sources = _changes_quoting(query, past)
        unexplained = []
        for memory in matches:
            if not any(_wrote(change, memory) for change in sources):
                unexplained.append(memory)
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


def _memories_and_index(env: Env, past: Sequence[Change]) -> tuple[list[Memory], list[IndexLine]]:
    """Return those of the project's stores, and of any other store that one of its changes was for."""
    contents_by_store = dict(load(env, env.project).by_name) if env.project else {}
    for change in past:
        if change.store not in contents_by_store:
            contents_by_store[change.store] = open_store(change.store).load(Draft())
    memories: list[Memory] = []
    index: list[IndexLine] = []
    for contents in contents_by_store.values():
        memories += contents.memories
        index += contents.index or ()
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


def _wrote(change: Change, memory: Memory) -> bool:
    if change.status == "discarded" or change.repair or change.is_of_whole_files:
        return False
    return change.store == memory.store and change.memory_id == memory.id


def _memories_at(query: str, memories: Sequence[Memory], index: Sequence[IndexLine]) -> list[Memory] | None:
    """Return the memories at FILE or FILE:LINE, or None if the query names no memory file."""
    match = _FILE_AND_LINE.fullmatch(query)
    if match is None or "\0" in query:
        return None
    paths = {memory.file for memory in memories} | {entry.path for entry in index}
    file = _find_file(match[1], paths)
    if file is None:
        return None
    in_file = [memory for memory in memories if real(Path(memory.file)) == file]
    line = int(match[2] or 0)
    if not line:
        return in_file
    if any(memory.kind == "note" for memory in in_file):
        return [note for note in in_file if len(in_file) == 1 or note.line <= line <= note.end]
    for entry in index:
        if entry.line == line and real(Path(entry.path)) == file:
            return [memory for memory in memories if memory.id == entry.target]
    return _rule_at(Path(file), line, in_file)


def _find_file(name: str, paths: Collection[str]) -> str | None:
    """Return the real path of the file that has this path, or else of the first that has this name."""
    files = sorted({real(Path(path)) for path in paths if os.path.isfile(path)})
    if real(Path(name)) in files:
        return real(Path(name))
    for file in files:
        if os.path.basename(file) == name:
            return file
    return None


def _rule_at(file: Path, line: int, rules: Sequence[Memory]) -> list[Memory]:
    """Return the rule that this line is part of, if there is one."""
    lines = split(decode(read_bytes(file) or b""))
    if line > len(lines):
        return []
    start = lines[line - 1].strip(" \n-*")[:_LINE_START]
    for rule in reversed(rules):
        if start and rule.line <= line and start in rule.text:
            return [rule]
    return []
