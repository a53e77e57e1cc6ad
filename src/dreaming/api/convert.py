"""Copying memories from one store to another, as changes to review."""

from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import real
from dreaming.pipeline.conversion import Conversion
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.records.changes import Run
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import FORMATS, open_store
from dreaming.stores.store import Store


def convert(source: str, target: str, options: Options | None = None) -> Run:
    """Propose a copy of every memory of `source` in `target`. Each is FORMAT:PATH, or a format that the project has."""
    with open_env(options, writing=True) as env:
        if env.project is None:
            raise DreamingError("convert works on one project. Nothing was done. Leave out --all-projects.")
        memory = load(env, env.project)
        source_store = _open(source, env, memory)
        target_store = _open(target, env, memory)
        if real(source_store.main_path) == real(target_store.main_path):
            raise DreamingError(f"{source_store.name} is both the source and the target. Nothing was done.")
        if not source_store.path.exists():
            raise DreamingError(f"{source_store.path} does not exist. Nothing was done. Check the source's path.")
        if source_store.format.is_instruction_file and not target_store.format.is_instruction_file:
            env.diagnostics.warn(
                f"convert copies {source_store.path.name} rule by rule, and leaves it as long as it is. "
                'To move whole sections out of it, use "dreaming slim".'
            )
        return Conversion(env, env.new_id("run"), memory, source_store, target_store).propose()


def _open(name: str, env: Env, memory: ProjectMemory) -> Store:
    """Return the store with this name. A format alone means the project's store of that format."""
    if name not in FORMATS:
        return open_store(name, Path(), env.home)
    candidates = []
    for store in memory.stores:
        is_file_outside = store.format.is_instruction_file and not store.path.is_relative_to(memory.location.root)
        if store.format.name == name and not is_file_outside:
            candidates.append(store)
    if len(candidates) == 1:
        return candidates[0]
    usual_place = FORMATS[name].usual_place(memory.location)
    if candidates or usual_place is None:
        raise DreamingError(f'"{name}" does not say which store. Nothing was done. Write {name}:PATH.')
    return open_store(f"{name}:{usual_place}")
