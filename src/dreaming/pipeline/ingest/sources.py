"""Where a command looks for transcripts, and the files that it finds there."""

import os
from pathlib import Path

from dreaming.agents import claude_folders
from dreaming.files import expand
from dreaming.ledger import transcripts
from dreaming.pipeline.env import Env
from dreaming.transcripts.discovery import TranscriptFile, TranscriptSource, agents_folders, discover
from dreaming.transcripts.readers import etienne


def sources(env: Env) -> list[TranscriptSource]:
    """Return the places that the user named, or else every place where an agent keeps transcripts."""
    named = env.options.transcripts or env.settings.transcripts
    if named:
        return [TranscriptSource(Path(os.path.realpath(expand(str(name), env.home))), named=True) for name in named]
    own = claude_folders.config_folder(env.home, env.environ) / "projects"
    found = [TranscriptSource(Path(os.path.realpath(own)), named=False), *agents_folders(env.home, env.environ)]
    chats = (Path(os.path.realpath(root)) / etienne.FOLDER for root in _roots(env))
    return found + [TranscriptSource(folder, named=False) for folder in dict.fromkeys(chats) if folder.is_dir()]


def list_files(env: Env) -> dict[str, TranscriptFile]:
    """Return every transcript on disk, by its path."""
    files = {}
    for source in sources(env):
        for file in discover(source, env.diagnostics.warnings):
            files[file.path] = file
    return files


def _roots(env: Env) -> list[str]:
    """Return the folders of the projects that may keep chats of their own."""
    if env.project:
        named = (name.removeprefix("skills:") for name in env.options.stores if name.startswith("skills:"))
        return [env.project.root, *named]
    return sorted({project.root for project in transcripts.projects(env.db)} - {""})
