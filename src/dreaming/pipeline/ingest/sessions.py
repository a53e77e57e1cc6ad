"""The sessions of each project: from the ledger, once it has caught up with the files."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.ledger import transcripts
from dreaming.ledger.database import transaction
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.mining.sessions import SessionFile, assemble, outline
from dreaming.pipeline.ingest import deleted_folders, unreadable
from dreaming.pipeline.ingest.attribution import NOWHERE, attribute, unchanged
from dreaming.pipeline.workspace import Workspace
from dreaming.records.events import Project, Session, Trace
from dreaming.transcripts import projects, registry
from dreaming.transcripts.discovery import TranscriptFile

_BATCH = 200  # Files.


class ProjectSessions(Struct, frozen=True):
    project: Project
    sessions: list[Session]
    marks: list[tuple[str, str]]  # The files that no dream has used yet, with how far they have been read.
    earlier: int = 0  # Further sessions, that were not loaded because what they show is on record.

    @property
    def size(self) -> int:
        return len(self.sessions) + self.earlier


class TranscriptSet(Struct, frozen=True):
    """One project's files, whose traces stay in the ledger until they are asked for."""

    project: Project
    heads: dict[str, TranscriptHead]
    part: Callable[[str], SessionFile]

    @property
    def marks(self) -> list[tuple[str, str]]:
        return [(path, head.cursor.digest) for path, head in self.heads.items() if head.dreamed != head.cursor.digest]

    def parts(self) -> list[SessionFile]:
        return [self.part(path) for path in sorted(self.heads)]

    def whole(self, since: str) -> ProjectSessions:
        return ProjectSessions(self.project, assemble(self.parts(), since), self.marks)


def _read(
    space: Workspace,
    paths: Sequence[str],
    files: dict[str, TranscriptFile],
    heads: dict[str, TranscriptHead],
    meanwhile: Callable[[], object],
) -> dict[str, Trace]:
    """Each is saved as it comes, so that an interrupted first read is not lost, and no more is held than its trace."""
    from dreaming.mining.evidence import look_ahead
    from dreaming.pipeline.ingest.read_files import ReadJob, read_all

    jobs, traces, done = [], {}, []
    for path in paths:
        (cursor, packed), file = transcripts.packed(space.db, path), files[path]
        jobs.append(ReadJob(path, max(0, file.size - cursor.offset), cursor, packed, (file.size, file.modified)))
    try:
        for result in read_all(jobs, space.options):
            if isinstance(result, str):
                space.warnings.append(result)
                continue
            traces[result.path] = trace = transcripts.unpack(result.trace)
            head = heads[result.path]
            opened = deleted_folders.opened_files(trace, head.origin.cwd) if deleted_folders.is_stray(head) else ()
            heads[result.path] = replace(head, cursor=result.cursor, outline=outline(trace), opened=opened)
            done.append((result.path, heads[result.path], result.trace))
            look_ahead(trace)
            meanwhile()
            if len(done) >= _BATCH:
                transcripts.save(space.db, done)
                done.clear()
    finally:
        transcripts.save(space.db, done)
    return traces


def _catch_up(
    space: Workspace, files: dict[str, TranscriptFile], meanwhile: Callable[[], object]
) -> tuple[dict[str, TranscriptHead], dict[str, Trace]]:
    """Read what is new in the files that this command is about. Returns every head, and the traces that were read."""
    tops = tuple(os.path.join(each.path, "") for each in space.sources())
    stored = {path: head for path, head in transcripts.heads(space.db).items() if f"{path}{os.sep}".startswith(tops)}
    heads, revision = attribute(space, files, stored), cache(registry.revision)
    if moved := [(path, head) for path, head in heads.items() if path in stored and head != stored[path]]:
        with transaction(space.db):
            transcripts.place(space.db, moved)
    due = [
        path
        for path, head in heads.items()
        if path in files and (space.project in (None, head.project) or deleted_folders.is_stray(head))
        if not unchanged(head, files[path]) or head.cursor.revision != revision(head.outline.agent)
    ]
    traces = _read(space, due, files, heads, meanwhile) if due else {}
    transcripts.save(
        space.db, [(path, heads[path], None) for path in heads.keys() - stored.keys() - traces.keys()], replacing=False
    )
    if traces:
        _adopt_strays(space, heads, traces)
    return heads, traces


def _adopt_strays(space: Workspace, heads: dict[str, TranscriptHead], just_read: Collection[str]) -> None:
    """Give each project the sessions of its deleted worktrees, in `heads` and in the ledger."""
    if not any(map(deleted_folders.is_stray, heads.values())):
        return
    known = {space.project} if space.project else {head.project for head in heads.values()}
    for project in sorted(known, key=lambda project: project.root):
        if not os.path.isdir(project.root):
            continue
        for found in deleted_folders.strays_of(project, heads):
            if found.is_certain:
                for path in found.paths:
                    heads[path] = replace(heads[path], project=project)
                with transaction(space.db):
                    transcripts.place(space.db, [(path, heads[path]) for path in found.paths])
            elif any(path in just_read for path in found.paths):
                space.warnings.append(unreadable.strays_left_out(found.folder, len(found.paths), project))


def _memory_only(space: Workspace, found: Sequence[Project]) -> Iterator[Project]:
    """The projects that have a vault and no transcripts left. All that names such a project is the vault's folder."""
    named = space.options.transcripts or space.settings(None).transcripts
    keys, known = {each.key for each in found}, {claude_folders.folder_name(each.root) for each in found}
    for vault in (
        [] if named else sorted(claude_folders.config_folder(space.home, space.environ).glob("projects/*/memory"))
    ):
        if vault.parent.name in known or not any(vault.glob("*.md")):
            continue
        if not (root := claude_folders.locate(vault.parent.name)):
            space.warnings.append(f"{vault} was left out: its project is gone. To tidy it, pass --store vault:{vault}.")
        elif (project := projects.identify(root, space.home)).key not in keys:
            keys.add(project.key)
            yield project


def transcript_sets(
    space: Workspace, *, needed: bool = True, meanwhile: Callable[[], object] = tuple
) -> list[TranscriptSet]:
    """`meanwhile` is called after each file, while other processes are still reading."""
    files = space.files()
    heads, traces = _catch_up(space, files, meanwhile)
    own = {path: head for path, head in heads.items() if space.project in (None, head.project)}
    space.warnings.extend(unreadable.about_reading(own, [path for path in own if path in files], space.drift))
    checkouts = cache(lambda cwd, project: projects.folders(cwd or project.root, project, space.home))

    def shelf(found: dict[str, TranscriptHead]) -> TranscriptSet:
        def part(path: str) -> SessionFile:
            trace = traces.get(path) or transcripts.unpack(transcripts.packed(space.db, path)[1])
            return trace, checkouts(found[path].origin.cwd, project)

        # Of several clones, the one used last that is still there. The newest file comes first.
        clones = dict.fromkeys(each.project for each in found.values())
        project = next((clone for clone in clones if os.path.isdir(clone.root)), next(iter(clones)))
        return TranscriptSet(project, found, part)

    by_key: defaultdict[str, dict[str, TranscriptHead]] = defaultdict(dict)
    for path, head in sorted(own.items(), key=lambda item: -item[1].cursor.modified):
        if head.project != NOWHERE and not head.outline.is_ours:
            by_key[head.project.key][path] = head
    found = list(map(shelf, by_key.values()))
    lasts = (head.outline.last for each in found for head in each.heads.values())
    if needed and not any(last is not None and last >= space.since for last in lasts):
        space.warnings.append(unreadable.nothing_found(space, heads))
    bare = [space.project] * (not found) if space.project else _memory_only(space, [each.project for each in found])
    return [*found, *(TranscriptSet(each, {}, lambda _: (Trace(), ())) for each in bare)]


def gather(space: Workspace, *, needed: bool = True, meanwhile: Callable[[], object] = tuple) -> list[ProjectSessions]:
    return [each.whole(space.since) for each in transcript_sets(space, needed=needed, meanwhile=meanwhile)]
