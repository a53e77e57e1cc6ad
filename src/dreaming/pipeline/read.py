"""The read stage: each project's sessions, from the ledger, once it has caught up with the files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.ledger import transcripts
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.measure.observations import Observations
from dreaming.mining.sessions import SessionFile, assemble
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest import unreadable
from dreaming.pipeline.ingest.attribution import NOWHERE
from dreaming.pipeline.ingest.catch_up import catch_up
from dreaming.pipeline.ingest.sources import list_files
from dreaming.records.events import Project, Session, Trace
from dreaming.transcripts import projects
from dreaming.transcripts.discovery import TranscriptFile


class ProjectSessions(Struct, frozen=True):
    """One project's history."""

    project: Project
    sessions: list[Session]
    marks: list[tuple[str, str]]  # The files that no dream has used yet, with how far they have been read.
    observations: Observations  # What the sessions show of each rule. It is worked out when asked for.
    agents: Mapping[str, str]  # By the id of each session, the agent that it was with.
    unloaded: int = 0  # Further sessions, that were not loaded because what they show is on record.

    @property
    def size(self) -> int:
        return len(self.sessions) + self.unloaded


class TranscriptSet(Struct, frozen=True):
    """One project's files, whose traces stay in the ledger until they are asked for."""

    project: Project
    heads: dict[str, TranscriptHead]
    part: Callable[[str], SessionFile]
    on_disk: Mapping[str, TranscriptFile]  # The files of every project, as they were listed before reading.
    warnings: Sequence[str]  # From listing and reading those.

    @property
    def marks(self) -> list[tuple[str, str]]:
        return [(path, head.cursor.digest) for path, head in self.heads.items() if head.dreamed != head.cursor.digest]

    def parts(self) -> list[SessionFile]:
        return [self.part(path) for path in sorted(self.heads)]


def read(env: Env, transcripts: TranscriptSet) -> ProjectSessions:
    """Return one project's sessions, from the traces in the ledger."""
    sessions = assemble(transcripts.parts(), env.since)
    return ProjectSessions(
        project=transcripts.project,
        sessions=sessions,
        marks=transcripts.marks,
        observations=Observations(lambda: sessions),
        agents={session.id: session.agent for session in sessions},
    )


def _memory_only(env: Env, found: Sequence[Project]) -> Iterator[Project]:
    """The projects that have a vault and no transcripts left. All that names such a project is the vault's folder."""
    named = env.options.transcripts or env.settings.transcripts
    keys, known = {each.key for each in found}, {claude_folders.folder_name(each.root) for each in found}
    for vault in [] if named else sorted(CLAUDE.folder(env.home, env.environ).glob("projects/*/memory")):
        if vault.parent.name in known or not any(vault.glob("*.md")):
            continue
        if not (root := claude_folders.locate(vault.parent.name)):
            env.diagnostics.warn(f"{vault} was left out: its project is gone. To tidy it, pass --store vault:{vault}.")
        elif (project := projects.identify(root, env.home)).key not in keys:
            keys.add(project.key)
            yield project


def transcript_sets(
    env: Env, files: dict[str, TranscriptFile], *, needed: bool = True, meanwhile: Callable[[], object] = tuple
) -> list[TranscriptSet]:
    """`meanwhile` is called after each file, while other processes are still reading."""
    heads, traces = catch_up(env, files, meanwhile)
    own = {path: head for path, head in heads.items() if env.project in (None, head.project)}
    env.diagnostics.warn_all(
        unreadable.about_reading(own, [path for path in own if path in files], env.diagnostics.drift)
    )
    warnings = tuple(env.diagnostics.warnings)
    checkouts = cache(lambda cwd, project: projects.checkouts_for(cwd or project.root, project, env.home))

    def shelf(found: dict[str, TranscriptHead]) -> TranscriptSet:
        def part(path: str) -> SessionFile:
            trace = traces.get(path) or transcripts.unpack(transcripts.packed(env.db, path)[1])
            return trace, checkouts(found[path].origin.cwd, project)

        # Of several clones, the one used last that is still there. The newest file comes first.
        clones = dict.fromkeys(each.project for each in found.values())
        project = next((clone for clone in clones if os.path.isdir(clone.root)), next(iter(clones)))
        return TranscriptSet(project, found, part, files, warnings)

    by_key: defaultdict[str, dict[str, TranscriptHead]] = defaultdict(dict)
    for path, head in sorted(own.items(), key=lambda item: -item[1].cursor.modified):
        if head.project != NOWHERE and not head.outline.is_ours:
            by_key[head.project.key][path] = head
    found = list(map(shelf, by_key.values()))
    lasts = (head.outline.last for each in found for head in each.heads.values())
    if needed and not any(last is not None and last >= env.since for last in lasts):
        env.diagnostics.warn(unreadable.nothing_found(env, heads))
    bare = [env.project] * (not found) if env.project else _memory_only(env, [each.project for each in found])
    return [*found, *(TranscriptSet(each, {}, lambda _: (Trace(), ()), files, warnings) for each in bare)]


def gather(env: Env, *, needed: bool = True, meanwhile: Callable[[], object] = tuple) -> list[ProjectSessions]:
    """Catch up with the files, and return the sessions of every project that the command is about."""
    sets = transcript_sets(env, list_files(env), needed=needed, meanwhile=meanwhile)
    return [read(env, transcript_set) for transcript_set in sets]
