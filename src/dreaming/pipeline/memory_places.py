"""Finding the memories at a place that a person names, as FILE or FILE:LINE."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import real
from dreaming.records.contents import IndexLine
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.stores.packages import load_package
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import listing

# "CLAUDE.md", or "CLAUDE.md:12".
_FILE_AND_LINE = re.compile(r"([^\0]+?)(?::(\d{1,9}))?")


def memories_at(
    name: str, memories: Sequence[Memory], index: Sequence[IndexLine], project: Project | None
) -> list[Memory] | None:
    """Return the memories at FILE or FILE:LINE, or None if that names no file of memory."""
    match = _FILE_AND_LINE.fullmatch(name)
    if match is None:
        return None
    paths = {memory.file for memory in memories} | {entry.path for entry in index}
    file = _find_file(match[1], paths, project)
    if file is None:
        return None
    its_paths = {path for path in paths if real(Path(path)) == file}
    in_file = [memory for memory in memories if memory.file in its_paths]
    if match[2] is None:
        return in_file

    line = int(match[2])
    if len(in_file) == 1 and in_file[0].kind == "note" and not in_file[0].end:
        return in_file  # The note is the whole file.
    for entry in index:
        if entry.line == line and entry.path in its_paths:
            return [memory for memory in memories if memory.id == entry.target]
    return [memory for memory in in_file if memory.line <= line <= max(memory.line, memory.end)]


def memories_beside(name: str, project_memory: ProjectMemory) -> list[Memory]:
    """Return the memories of the folder that FILE or FILE:LINE is in, which sessions at the root do not load."""
    match = _FILE_AND_LINE.fullmatch(name)
    file = _on_disk(match[1], project_memory.project) if match else None
    root = project_memory.location.root
    if file is None or root not in Path(file).parent.parents:
        return []
    return list(load_package(project_memory, Path(file).parent.relative_to(root).as_posix()).memories)


def _on_disk(name: str, project: Project | None) -> str | None:
    """Return the real path of the file that has this path, from here or else from the project's root."""
    path = os.path.expanduser(name)
    for folder in ("", project.root if project else ""):
        if os.path.isfile(os.path.join(folder, path)):
            return real(Path(folder, path))
    return None


def _find_file(name: str, paths: Collection[str], project: Project | None) -> str | None:
    """Return the real path of the file of memory that has this path, or else of the only one that has this name."""
    files = sorted({real(Path(path)) for path in paths if os.path.isfile(path)})
    on_disk = _on_disk(name, project)
    if on_disk in files:
        return on_disk
    if project and real(Path(project.root, name)) in files:  # As when it is named from a worktree.
        return real(Path(project.root, name))
    if on_disk:
        return None  # Another file of the same name is not what was meant.
    named = [file for file in files if os.path.basename(file) == name]
    if len(named) > 1:
        raise DreamingError(f"Several files are called {name}: {listing(named)}. Nothing was done. Give the path.")
    return named[0] if named else None
