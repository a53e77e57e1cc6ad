"""The packages of a repository: which folders are packages, and the memory that each has for itself."""

import os
from pathlib import Path, PurePosixPath

from msgspec import Struct

from dreaming.agents.claude import CLAUDE
from dreaming.files import Draft, real
from dreaming.records.memories import Memory
from dreaming.stores.audience import Audience
from dreaming.stores.destination import root_file_names
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.inventory import FOREIGN_FOLDERS
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import INSTRUCTIONS

# The files that declare a package. A Makefile or a requirements.txt does not: many a docs/ folder has those.
_MANIFESTS = frozenset(
    {
        "Cargo.toml",
        "Gemfile",
        "Package.swift",
        "build.gradle",
        "build.gradle.kts",
        "build.sbt",
        "build.zig",
        "composer.json",
        "deno.json",
        "deps.edn",
        "go.mod",
        "mix.exs",
        "package.json",
        "pom.xml",
        "pubspec.yaml",
        "pyproject.toml",
        "setup.py",
    }
)
_MANIFEST_ENDINGS = (".cabal", ".csproj", ".fsproj", ".gemspec")


class PackageMemory(Struct, frozen=True, kw_only=True):
    """What a session that starts in one package has, beyond what a session at the project's root has."""

    memories: tuple[Memory, ...]
    audience: Audience
    # The store, and the scope in it, that only this package's sessions load. The store is "" if there is none.
    store: str
    scope: str


def package_around(root: Path, folder: str) -> str:
    """Return the innermost package that holds a folder, or "" if there is none. Both are given from the root."""
    package = ""
    parts = PurePosixPath(folder).parts
    for depth, name in enumerate(parts, 1):
        if name.startswith((".", "/")) or name in FOREIGN_FOLDERS:
            break
        path = root.joinpath(*parts[:depth])
        if not os.path.isdir(path):
            # A deleted apps/legacy, beside a package apps/web, was a package too. Its rules must not outlive it.
            if depth > 1 and any(_is_package(path.parent / other) for other in _names_in(path.parent)):
                package = "/".join(parts[:depth])
            break
        if _is_package(path):
            package = "/".join(parts[:depth])
    return package


def load_package(project_memory: ProjectMemory, package: str) -> PackageMemory:
    """Return the memory of a package and of the folders between the package and the project's root."""
    root = project_memory.location.root
    folder = root / package
    folders = [path for path in (folder, *folder.parents) if root in path.parents]
    draft = Draft()
    files = InstructionFiles(project_memory.location, draft)
    audience = Audience(files, project_memory.audience.in_use, folders)

    memories: list[Memory] = []
    for file in _files_below_the_root(project_memory, audience):
        memories += INSTRUCTIONS.open(file).load(draft).memories
    for memory in project_memory.memories:
        if memory.is_tree_fact and Path(memory.scope) in folders:
            memories.append(memory)

    store, scope = _own_place(project_memory, folder, files, audience)
    return PackageMemory(memories=tuple(memories), audience=audience, store=store, scope=scope)


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:  # It is a file, or it cannot be listed. Nothing then shows that it is a package.
        return []


def _is_package(folder: Path) -> bool:
    """Return whether a folder has a manifest or an instruction file of its own."""
    for name in _names_in(folder):
        if name in _MANIFESTS or name.endswith(_MANIFEST_ENDINGS):
            return True
    return any(os.path.isfile(folder / name) for name in root_file_names())


def _files_below_the_root(project_memory: ProjectMemory, audience: Audience) -> list[Path]:
    """Return the instruction files that some agent loads in the package, and does not load at the root."""
    known_files = {real(store.main_path) for store in project_memory.stores}
    files = {}
    for agent, agent_files in audience.files.items():
        at_the_root = project_memory.audience.files[agent].loaded
        for real_path, file in agent_files.loaded.items():
            if real_path not in at_the_root and real_path not in known_files:
                files[real_path] = file
    return list(files.values())


def _own_place(
    project_memory: ProjectMemory, folder: Path, files: InstructionFiles, audience: Audience
) -> tuple[str, str]:
    """Return the package's level of a tree, or else its instruction file if every agent in use loads that."""
    destination = project_memory.destination
    if any(Path(level.folder) == folder for level in project_memory.contents[0].levels):
        return destination.name, str(folder)
    if project_memory.named or destination.format.has_levels:
        return "", ""  # The user has chosen where lessons go.

    agents = audience.in_use or (CLAUDE.name,)
    for file in files.find(folder, root_file_names()):
        if leads_out(file, folder):
            continue  # A link to another folder's file would take the lesson there too.
        last_line = files.text(file).count("\n") + 1
        if all(audience.files[agent].loads_line(file, last_line) for agent in agents):
            return INSTRUCTIONS.open(file).name, ""
    return "", ""
