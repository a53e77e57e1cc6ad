"""Which project each transcript belongs to."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents.claude_folders import folder_name
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.pipeline.env import Env
from dreaming.records.events import Origin, Project
from dreaming.transcripts import projects, registry
from dreaming.transcripts.discovery import TranscriptFile, unreadable

NOWHERE = Project("", "")
_FOLDERS_UP = 4  # How far above a file its neighbours are looked for.


def is_up_to_date(head: TranscriptHead | None, file: TranscriptFile) -> bool:
    """Return whether the ledger has read the file as it is now."""
    return head is not None and head.cursor.size == file.size and head.cursor.modified == file.modified


def attribute(
    env: Env, files: dict[str, TranscriptFile], stored: dict[str, TranscriptHead]
) -> dict[str, TranscriptHead]:
    """Return a head with a project for every file, present or deleted. Only the first lines of a file are read."""
    _warn_of_bad_aliases(env)
    heads = _read_origins(env, files, stored)
    _resolve_hashed_folders(heads, env.project, env.folder_aliases)
    _place_by_folder(env, heads, stored)
    _place_the_rest(heads, files, env.project)
    return heads


def _warn_of_bad_aliases(env: Env) -> None:
    for old_folder in env.folder_aliases:
        new_folder = projects.follow_aliases(old_folder, env.folder_aliases)
        if not os.path.isdir(new_folder):
            env.diagnostics.warn(
                f"[folders] in {env.user_file} gives the sessions of {old_folder} to {new_folder}, "
                "which is not a folder. No project gets them. Correct that line."
            )


def _read_origins(
    env: Env, files: dict[str, TranscriptFile], stored: dict[str, TranscriptHead]
) -> dict[str, TranscriptHead]:
    """Return the stored heads, with the origin of each new or changed file read from its start."""
    heads = dict(stored)
    for path, file in files.items():
        if is_up_to_date(stored.get(path), file):
            continue
        try:
            origin = registry.peek(path)
        except OSError as error:
            env.diagnostics.warn(unreadable(path, error))
            continue
        if path in stored:
            heads[path] = replace(stored[path], origin=origin)
        else:
            heads[path] = TranscriptHead(origin, NOWHERE)
    return heads


def _resolve_hashed_folders(
    heads: dict[str, TranscriptHead], current: Project | None, old_folders: Iterable[str]
) -> None:
    """Fill in the folder of each file that gives only its hash. That takes a folder that is known by other means."""
    hashed = {path: head for path, head in heads.items() if head.origin.digest and not head.origin.cwd}
    if not hashed:
        return
    known_folders = {current.root} if current else set()
    known_folders.update(old_folders)
    for head in heads.values():
        known_folders.update((head.origin.cwd, head.project.root))
    folder_by_hash = {hashlib.sha256(os.fsencode(folder)).hexdigest(): folder for folder in known_folders}
    for path, head in hashed.items():
        origin = replace(head.origin, cwd=folder_by_hash.get(head.origin.digest, ""))
        heads[path] = replace(head, origin=origin)


def _place_by_folder(env: Env, heads: dict[str, TranscriptHead], stored: dict[str, TranscriptHead]) -> None:
    """Set the project of each file that says which folder its session ran in."""
    current = env.project
    remembered = {head.origin.cwd: head.project for head in stored.values() if head.project.key != head.origin.cwd}

    @cache
    def project_of(origin: Origin) -> Project:
        folder = projects.follow_aliases(origin.cwd, env.folder_aliases)
        project = projects.identify(folder, env.home)
        # A deleted worktree or clone is still the project that it was.
        if folder == origin.cwd and not os.path.isdir(folder):
            if current and project.key != current.key and projects.was_worktree_of(current, origin):
                return current
            project = remembered.get(origin.cwd, project)
        if current and (project.key == current.key or project.root == current.root):
            return current
        return project

    for path, head in heads.items():
        if head.origin.cwd:
            project = project_of(head.origin)
            if project != head.project:
                heads[path] = replace(head, project=project)


def _place_the_rest(
    heads: dict[str, TranscriptHead], files: dict[str, TranscriptFile], current: Project | None
) -> None:
    """Guess the project of each file that names no folder."""
    unplaced = {path: head for path, head in heads.items() if not head.origin.cwd}
    if not unplaced:
        return
    project_by_folder = {os.path.dirname(path): head.project for path, head in heads.items() if head.origin.cwd}
    hashes = {head.origin.digest for head in heads.values() if head.origin.digest}
    for path, head in unplaced.items():
        is_named_by_the_user = path in files and files[path].named
        may_be_of_another_project = head.origin.digest and len(hashes) > 1
        if current and is_named_by_the_user and not may_be_of_another_project:
            project = current
        else:
            project = _project_of_neighbours(path, current, project_by_folder)
        heads[path] = replace(head, project=project)


def _project_of_neighbours(path: str, current: Project | None, project_by_folder: dict[str, Project]) -> Project:
    """Return the project of the files near this one, or the one that a folder above it is named after."""
    for folder in Path(path).parents[:_FOLDERS_UP]:
        if str(folder) in project_by_folder:
            return project_by_folder[str(folder)]
        if current and folder.name == folder_name(current.root):
            return current
    return NOWHERE
