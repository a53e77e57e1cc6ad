"""The sessions of each project: from the ledger, once it has caught up with the files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from dreaming.intake import complaints
from dreaming.intake.attribution import NOWHERE, attribute, unchanged
from dreaming.intake.reading import Job, read_all
from dreaming.ledger import transcripts
from dreaming.ledger.database import transaction
from dreaming.ledger.transcripts import Head
from dreaming.mining.evidence import look_ahead
from dreaming.mining.sessions import Part, assemble, is_own_call
from dreaming.records.events import Project, Session, Trace
from dreaming.transcripts import agents, projects
from dreaming.transcripts.claude_code import folders
from dreaming.transcripts.discovery import Found, discover
from dreaming.workspace import Workspace


class Material(Struct, frozen=True):
    project: Project
    sessions: list[Session]
    marks: list[tuple[str, str]]  # The files that no dream has used yet, with how far they have been read.
    parts: list[Part] = []  # What the sessions were put together from.


def _catch_up(
    space: Workspace,
    files: dict[str, Found],
    heads: dict[str, Head],
    stored: dict[str, Head],
    meanwhile: Callable[[], object],
) -> dict[str, Trace]:
    """Read what is new in the files that this command is about, and return all their traces."""
    wanted = [path for path, head in heads.items() if space.project in (None, head.project)]
    changed = {path for path, head in heads.items() if head != stored.get(path)}
    packed, jobs, traces = {}, [], {}
    for path in changed.union(wanted):
        cursor, packed[path] = transcripts.packed(space.db, path)
        heads[path] = replace(heads[path], cursor=cursor)
    for path in filter(files.__contains__, wanted):
        cursor = heads[path].cursor
        if not unchanged(heads[path], files[path]) or cursor.revision != agents.revision(path):
            listed = files[path].size, files[path].modified
            jobs.append(Job(path, max(0, files[path].size - cursor.offset), cursor, packed[path], listed))
    for result in read_all(jobs, space.options.workers, space.options.progress):
        if isinstance(result, str):
            space.warnings.append(result)
            continue
        heads[result.path], packed[result.path] = replace(heads[result.path], cursor=result.cursor), result.trace
        traces[result.path] = transcripts.unpack(result.trace)
        changed.add(result.path)
        look_ahead(traces[result.path])
        meanwhile()
    with transaction(space.db):
        for path in changed:
            transcripts.save(space.db, path, heads[path], packed[path])
    return {path: traces.get(path) or transcripts.unpack(packed[path]) for path in wanted}


def _memory_only(space: Workspace, materials: list[Material]) -> Iterator[Project]:
    """The projects that have a vault and no transcripts left. All that names such a project is the vault's folder."""
    named = space.options.transcripts or space.settings(None).transcripts
    keys = {each.project.key for each in materials}
    known = {folders.folder_name(each.project.root) for each in materials}
    for vault in [] if named else sorted(folders.config_folder(space.home, space.environ).glob("projects/*/memory")):
        if vault.parent.name in known or not any(vault.glob("*.md")):
            continue
        if not (root := folders.locate(vault.parent.name)):
            space.warnings.append(f"{vault} was left out: its project is gone. To tidy it, pass --store vault:{vault}.")
        elif (project := projects.identify(root, space.home)).key not in keys:
            keys.add(project.key)
            yield project


def gather(space: Workspace, *, needed: bool = True, meanwhile: Callable[[], object] = tuple) -> list[Material]:
    """`meanwhile` is called after each file, while other processes are still reading."""
    sources = space.sources()
    files = {found.path: found for source in sources for found in discover(source, space.warnings)}
    everything = transcripts.heads(space.db)
    stored = {path: head for path, head in everything.items() if any(source.holds(path) for source in sources)}
    heads = attribute(space, files, stored)
    traces = _catch_up(space, files, heads, stored, meanwhile)
    space.warnings.extend(
        complaints.about_reading(traces, heads, [path for path in traces if path in files], space.drift)
    )

    @cache
    def checkouts(cwd: str, project: Project) -> tuple[str, ...]:
        return projects.folders(cwd or project.root, project, space.home)

    by_key = defaultdict(list)
    for path in sorted(traces, key=lambda path: heads[path].cursor.modified, reverse=True):
        if heads[path].project != NOWHERE and not is_own_call(traces[path]):
            by_key[heads[path].project.key].append(path)
    materials = []
    for paths in by_key.values():
        # Of several clones, the one used last that is still there.
        clones = [heads[path].project for path in paths]
        project = next((clone for clone in clones if os.path.isdir(clone.root)), clones[0])
        parts = [(traces[path], checkouts(heads[path].origin.cwd, project)) for path in sorted(paths)]
        marks = [
            (path, heads[path].cursor.digest) for path in paths if heads[path].dreamed != heads[path].cursor.digest
        ]
        materials.append(Material(project, assemble(parts, space.since), marks, parts))
    materials += [] if space.project else [Material(each, [], []) for each in _memory_only(space, materials)]
    if needed and not any(material.sessions for material in materials):
        space.warnings.append(complaints.nothing_found(space, heads))
    return materials or ([Material(space.project, [], [])] if space.project else [])
