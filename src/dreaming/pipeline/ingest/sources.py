"""Where a command looks for transcripts, and the files that it finds there."""

import os
from pathlib import Path

from dreaming.files import expand
from dreaming.ledger import transcripts
from dreaming.pipeline.env import Env
from dreaming.transcripts.discovery import TranscriptFile, TranscriptSource, discover, usual_sources


def sources(env: Env) -> list[TranscriptSource]:
    """Return the places that the user named, or else every place where an agent keeps transcripts."""
    named = env.options.transcripts or env.settings.transcripts
    if named:
        return [TranscriptSource(Path(os.path.realpath(expand(str(name), env.home)))) for name in named]
    return usual_sources(env.home, env.environ, _project_folders(env))


def list_files(env: Env) -> dict[str, TranscriptFile]:
    """Return every transcript on disk, by its path."""
    files = {}
    for source in sources(env):
        for file in discover(source, env.diagnostics.warnings):
            files[file.path] = file
    return files


def _project_folders(env: Env) -> list[Path]:
    """Return the folders in which an agent may keep transcripts inside a project."""
    if env.project is None:
        roots = {project.root for project in transcripts.projects(env.db) if project.root}
        return [Path(root) for root in sorted(roots)]
    folders = [Path(env.project.root)]
    for name in env.options.stores:
        from dreaming.stores.registry import open_store  # Searching sessions needs no store otherwise.

        store = open_store(name, Path(), env.home)
        if store.format.is_a_project:
            folders.append(store.path)
    return folders
