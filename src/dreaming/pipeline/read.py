"""The read stage: each project's sessions, from the ledger, once it has caught up with the files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.ledger import transcripts
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.measure.observations import Observations
from dreaming.mining.evidence import with_relative_paths
from dreaming.mining.sessions import SessionFile, assemble
from dreaming.pipeline import moves
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest import unreadable
from dreaming.pipeline.ingest.attribution import NOWHERE
from dreaming.pipeline.ingest.catch_up import catch_up
from dreaming.pipeline.ingest.sources import list_files
from dreaming.records.events import Project, Session
from dreaming.stores.packages import package_around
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
        """The number of sessions, loaded or not."""
        return len(self.sessions) + self.unloaded


class TranscriptSet(Struct, frozen=True):
    """One project's files, whose traces stay in the ledger until they are asked for."""

    project: Project
    heads: dict[str, TranscriptHead]
    load_file: Callable[[str], SessionFile]  # Takes one of the paths in `heads`.
    on_disk: Mapping[str, TranscriptFile]  # The files of every project, as they were listed before reading.
    warnings: Sequence[str]  # From listing and reading those.

    @property
    def marks(self) -> list[tuple[str, str]]:
        """The files that no dream has used yet, with how far they have been read."""
        return [(path, head.cursor.digest) for path, head in self.heads.items() if head.is_new]

    def parts(self) -> list[SessionFile]:
        """Return the trace of each file, with the folders of its checkout."""
        return [self.load_file(path) for path in sorted(self.heads)]


def read(env: Env, transcripts: TranscriptSet) -> ProjectSessions:
    """Return one project's sessions, from the traces in the ledger."""
    sessions = _with_packages(assemble(transcripts.parts(), env.since), transcripts)
    return ProjectSessions(
        project=transcripts.project,
        sessions=sessions,
        marks=transcripts.marks,
        observations=Observations(lambda: sessions),
        agents={session.id: session.agent for session in sessions},
    )


def gather(env: Env, *, needed: bool = True, meanwhile: Callable[[], object] | None = None) -> list[ProjectSessions]:
    """Catch up with the files, and return the sessions of every project that the command is about."""
    sets = transcript_sets(env, list_files(env), needed=needed, meanwhile=meanwhile)
    return [read(env, transcript_set) for transcript_set in sets]


def transcript_sets(
    env: Env, files: dict[str, TranscriptFile], *, needed: bool = True, meanwhile: Callable[[], object] | None = None
) -> list[TranscriptSet]:
    """Catch up with the files, and return those of each project that the command is about.

    If transcripts are `needed`, finding none is a warning. `meanwhile` is called after each file, while other
    processes are still reading.
    """
    all_heads, just_read = catch_up(env, files, meanwhile)
    heads = {path: head for path, head in all_heads.items() if env.project in (None, head.project)}
    unreadable.report(heads, files, env.diagnostics)
    warnings = tuple(env.diagnostics.warnings)

    @cache
    def checkouts(cwd: str, project: Project) -> tuple[str, ...]:
        old_folder = projects.alias_around(cwd, env.folder_aliases)
        if old_folder and env.folder_aliases[old_folder] == project.root:
            return (cwd[: len(old_folder.rstrip("/\\"))], project.root)  # As the transcript spells the old folder.
        return projects.checkouts_for(cwd or project.root, project, env.home)

    def load_file(project: Project, path: str) -> SessionFile:
        trace = just_read.get(path)
        if trace is None:
            trace = transcripts.trace_of(env.db, path)
        return trace, checkouts(heads[path].origin.cwd, project)

    heads_by_project = _group_by_project(heads)
    if needed and not any(_has_events_since(group, env.since) for group in heads_by_project.values()):
        env.diagnostics.warn(unreadable.nothing_found(env, all_heads))
    if env.project is None:
        for project in _projects_with_only_a_vault(env, list(heads_by_project)):
            heads_by_project[project] = {}
    elif not heads_by_project:
        heads_by_project[env.project] = {}

    sets = []
    for project, group in heads_by_project.items():
        sets.append(TranscriptSet(project, group, partial(load_file, project), on_disk=files, warnings=warnings))
    return sets


def _with_packages(sessions: Sequence[Session], transcripts: TranscriptSet) -> list[Session]:
    """Return the sessions, each with the package of the repository that it was started in."""
    folder_by_session: dict[str, str] = {}
    # A subagent's file may name another folder. The conversation's own file has the shortest path.
    for path in sorted(transcripts.heads, key=len):
        head = transcripts.heads[path]
        folder_by_session.setdefault(head.outline.session, head.origin.cwd)

    package_of = cache(partial(package_around, Path(transcripts.project.root)))
    placed = []
    for session in sessions:
        folder = with_relative_paths(folder_by_session.get(session.id, ""), session)
        placed.append(replace(session, package=package_of(folder)))
    return placed


def _group_by_project(heads: Mapping[str, TranscriptHead]) -> dict[Project, dict[str, TranscriptHead]]:
    """Return the files of each project, newest first. The clones of one repository are one project."""
    by_key: defaultdict[str, dict[str, TranscriptHead]] = defaultdict(dict)
    for path, head in sorted(heads.items(), key=lambda item: -item[1].cursor.modified):
        if head.project != NOWHERE and not head.outline.is_ours:
            by_key[head.project.key][path] = head
    return {_latest_clone(group): group for group in by_key.values()}


def _latest_clone(newest_first: Mapping[str, TranscriptHead]) -> Project:
    """Return the clone that was used last, of those that are still there if any is."""
    clones = list(dict.fromkeys(head.project for head in newest_first.values()))
    for clone in clones:
        if os.path.isdir(clone.root):
            return clone
    return clones[0]


def _has_events_since(heads: Mapping[str, TranscriptHead], since: str) -> bool:
    return any(head.outline.last is not None and head.outline.last >= since for head in heads.values())


def _projects_with_only_a_vault(env: Env, known: Sequence[Project]) -> Iterator[Project]:
    """Yield the projects that have a vault and no transcripts left. Only the vault's folder names such a project."""
    if env.options.transcripts or env.settings.transcripts:
        return
    known_keys = {project.key for project in known}
    known_folders = {claude_folders.folder_name(project.root) for project in known}
    for vault in sorted(CLAUDE.folder(env.home, env.environ).glob("projects/*/memory")):
        if vault.parent.name in known_folders or not any(vault.glob("*.md")):
            continue
        root = claude_folders.locate(vault.parent.name)
        if not root and any(vault in moves.old_vaults(env, project.root) for project in known):
            continue
        if not root:
            env.diagnostics.warn(f"{vault} was left out: its project is gone. To tidy it, pass --store vault:{vault}.")
            continue
        project = projects.identify(root, env.home)
        if project.key not in known_keys:
            known_keys.add(project.key)
            yield project
