"""Which project each transcript belongs to."""

import hashlib
import os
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


def unchanged(head: TranscriptHead | None, file: TranscriptFile) -> bool:
    return head is not None and (head.cursor.size, head.cursor.modified) == (file.size, file.modified)


def _beside(path: str, project: Project | None, placed: dict[str, Project]) -> Project:
    """For a file that names no folder: the project of its neighbours, or the one that its folder is named after."""
    for folder in Path(path).parents[:4]:
        if str(folder) in placed:
            return placed[str(folder)]
        if project and folder.name == folder_name(project.root):
            return project
    return NOWHERE


def _peeked(env: Env, files: dict[str, TranscriptFile], stored: dict[str, TranscriptHead]) -> dict[str, TranscriptHead]:
    heads = dict(stored)
    for path, file in files.items():
        if not unchanged(stored.get(path), file):
            try:
                origin = registry.peek(path)
            except OSError as error:
                env.diagnostics.warn(unreadable(path, error))
                continue
            heads[path] = replace(stored[path], origin=origin) if path in stored else TranscriptHead(origin, NOWHERE)
    return heads


def _unhashed(heads: dict[str, TranscriptHead], here: Project | None) -> dict[str, TranscriptHead]:
    """A hash can only be matched with a folder that is known by other means."""
    hashed = {path: head for path, head in heads.items() if head.origin.digest and not head.origin.cwd}
    known = {folder for head in heads.values() for folder in (head.origin.cwd, head.project.root)} if hashed else set()
    folders = {hashlib.sha256(os.fsencode(each)).hexdigest(): each for each in known | {here.root if here else ""}}
    return heads | {
        path: replace(head, origin=replace(head.origin, cwd=folders.get(head.origin.digest, "")))
        for path, head in hashed.items()
    }


def attribute(
    env: Env, files: dict[str, TranscriptFile], stored: dict[str, TranscriptHead]
) -> dict[str, TranscriptHead]:
    """A head for every file, present or deleted. Of another project's files, only the first lines are read."""
    here = env.project
    remembered = {head.origin.cwd: head.project for head in stored.values() if head.project.key != head.origin.cwd}

    @cache
    def owner(origin: Origin) -> Project:
        found = projects.identify(origin.cwd, env.home)
        if not os.path.isdir(origin.cwd):  # A deleted worktree or clone is still the project that it was.
            if here and found.key != here.key and projects.was_worktree_of(here, origin):
                return here
            found = remembered.get(origin.cwd, found)
        return here if here and (found.key == here.key or found.root == here.root) else found

    heads = _unhashed(_peeked(env, files, stored), here)
    is_mixed = len({head.origin.digest for head in heads.values()} - {""}) > 1
    for path, head in heads.items():
        if head.origin.cwd and head.project != (project := owner(head.origin)):
            heads[path] = replace(head, project=project)
    is_whole = all(head.origin.cwd for head in heads.values())
    placed = {os.path.dirname(path): head.project for path, head in heads.items() if head.origin.cwd and not is_whole}
    for path, head in heads.items():
        if not head.origin.cwd:
            named = path in files and files[path].named and not (head.origin.digest and is_mixed)
            heads[path] = replace(head, project=here if named and here else _beside(path, here, placed))
    return heads
