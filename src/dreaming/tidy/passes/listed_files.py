"""The pass that finds a `dead-path` among the files that a store lists as a memory's subject, outside its text."""

import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from dreaming.records.actions import Mend, Repair
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.text.redaction import MARK
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose


def listed_files(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each listed file that the project lacks. A global memory's files may be any project's."""
    memories = []
    for memory in context.memories:
        if memory.files and context.folder(memory) is not None and memory not in context.altered:
            memories.append(memory)
    if not memories:
        raise NothingToDoError("No memory lists its files.")
    for memory in memories:
        for name in memory.files:
            if _is_missing(context, name):
                yield _diagnose_file(context, memory, name)


def _is_missing(context: TidyContext, name: str) -> bool:
    path = PurePosixPath(name)
    if not name or MARK in name or "\0" in name or path.is_absolute() or ".." in path.parts:
        return False  # It is not the project's to have.
    return not os.path.lexists(context.root / path) and not context.repository.ignores(str(path))


def _diagnose_file(context: TidyContext, memory: Memory, name: str) -> Diagnosis:
    """Return the diagnosis, with the file's new name as its fix if git shows a rename."""
    path = str(PurePosixPath(name))
    past = context.past_at(context.root)
    if not past.has_gone(path):
        message = f"It lists `{name}` among its files, and the project has no such file."
        return diagnose(context, "dead-path", [memory], message, about=name, judgement=True)

    fate = past.fate(path)
    if fate.how != "renamed" or not fate.successor:
        message = f"It lists `{name}` among its files, which was {fate.how} {fate.ended.when}."
        return diagnose(context, "dead-path", [memory], message, about=name, judgement=True)

    message = f"It lists `{name}` among its files, which became `{fate.successor}` {fate.ended.when}."
    action = None
    if context.is_editable(memory) and MARK not in memory.text:
        repair = Repair("swap", memory.store, memory.id, swaps=((name, fate.successor),))
        action = Mend(targets=(memory,), repair=repair)
    return diagnose(context, "dead-path", [memory], message, about=name, action=action, judgement=True)
