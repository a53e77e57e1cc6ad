"""The pass that finds what is to be archived, each memory by the rules of its own store.

An entry is `expired` if it has been superseded, or is old and unimportant. In a store that prunes by content, a fact
also goes if it is only about files that git saw removed (`dead-path`). Any other cause is for a model, in `review.py`.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.actions import Action, Archive, GiveWay
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.memories import Memory
from dreaming.records.note_text import split_summary
from dreaming.records.times import days_between
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue, has_any_cue
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.levels import level_name
from dreaming.tidy.liveness import was_written_before

_DAYS_KEPT_BY_IMPORTANCE = {1: 30, 2: 90, 3: 90}  # If nothing refers to the entry.

# What comes before the name of a file that is to be avoided: "never edit `", "instead of "
_WARNING = lazy_pattern(r"(?i)(?:\b(?:no|not|never|avoid|instead of)|n't)\b(?: \S+){0,2} \W?$")


class _Fault(Struct, frozen=True):
    """What one rule holds against a memory."""

    kind: FindingKind
    message: str
    action: Action | None = None
    is_unsure: bool = False


def pruning(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each memory that has had its day, by the first rule that says so."""
    memories = []
    for contents in context.fully_read():
        for memory in contents.memories:
            has_rules = contents.store_settings.prunes or memory.importance or memory.successor
            if has_rules and not memory.read_only:
                memories.append(memory)
    if not memories:
        raise NothingToDoError("No store that could be read whole has rules for removing old entries.")

    for memory in memories:
        for rule in _RULES:
            fault = rule(context, memory)
            if fault:
                yield _diagnose_fault(context, memory, fault)
                break


def _diagnose_fault(context: TidyContext, memory: Memory, fault: _Fault) -> Diagnosis:
    if fault.is_unsure:
        return replace(diagnose(context, fault.kind, [memory], fault.message, judgement=True), low_confidence=True)
    return diagnose_retirement(context, fault.kind, memory, fault.message, fault.action)


def diagnose_retirement(
    context: TidyContext, kind: FindingKind, memory: Memory, message: str, action: Action | None
) -> Diagnosis:
    """Return the diagnosis of a memory that should go, with the action as its fix unless something holds it."""
    if memory.pinned:
        return diagnose(context, kind, [memory], f"{message} It stays, because it is pinned.")
    if memory.is_tree_fact and memory.cited:
        return diagnose(context, kind, [memory], f"{message} It stays, because other facts cite it.")
    return diagnose(context, kind, [memory], message, action=action)


# Superseded, or old


def _superseded(context: TidyContext, memory: Memory) -> _Fault | None:
    if not memory.successor:
        return None
    entries = context.store_of(memory).contents.memories
    successor = _successor_among(memory, [entry for entry in entries if entry != memory])
    if successor is None:
        return _Fault("dead-link", f'It says that "{memory.successor}" has superseded it, and no entry has that name.')

    message = f"It has been superseded by {successor.id}."
    latest = _end_of_chain([memory, successor], entries)
    if latest is None:
        return _Fault("expired", message)
    return _Fault("expired", message, GiveWay(targets=(memory,), keeps=latest, because="newer"))


def _successor_among(memory: Memory, entries: Sequence[Memory]) -> Memory | None:
    if not memory.successor:
        return None
    for entry in entries:
        if entry.answers_to(memory.successor):
            return entry
    return None


def _end_of_chain(start: Sequence[Memory], entries: Sequence[Memory]) -> Memory | None:
    """Return the last of a chain of entries that each supersede the one before, or None if it leads back."""
    chain = list(start)
    while True:
        successor = _successor_among(chain[-1], entries)
        if successor is None:
            return chain[-1]
        if successor in chain:
            return None
        chain.append(successor)


def _aged(context: TidyContext, memory: Memory) -> _Fault | None:
    if not memory.created or memory.importance not in _DAYS_KEPT_BY_IMPORTANCE:
        return None
    age = int(days_between(memory.created, context.now))
    if age <= _DAYS_KEPT_BY_IMPORTANCE[memory.importance] or memory.cited or memory.pinned:
        return None
    for entry in context.store_of(memory).contents.memories:
        if any(map(memory.answers_to, entry.links)):
            return None
    message = f"Its importance is {memory.importance}, it is {age} days old, and nothing refers to it."
    return _Fault("expired", message, Archive(targets=(memory,)))


# About files that are gone


def _about_missing_files(context: TidyContext, memory: Memory) -> _Fault | None:
    """Return a fault if a memory's summary sends the agent to files, and none of them is there."""
    if not context.store_settings(memory).prunes:
        return None
    names = _files_relied_on(memory.summary)
    if not names or any(_may_exist(context, memory, name) for name in names):
        return None

    name = names[0]
    past = context.past_at(Path(memory.scope))
    fates = [past.fate(path) for path in past.former_paths(name)]
    if any(fate.how != "removed" for fate in fates):
        return None
    if fates:
        message = f"It is about `{name}`, which was removed {fates[0].ended.when}."
        # A fact that was written later may be about the removal itself.
        is_proved = was_written_before(past, memory, memory.line, fates[0])
        return _Fault("dead-path", message, Archive(targets=(memory,), needs_a_person=not is_proved))
    # Git never saw the file, so it may be one on another machine, or one that is yet to be made.
    return _Fault("dead-path", f"It names `{name}`, which is not in {level_name(memory.scope)}.", is_unsure=True)


def _files_relied_on(summary: str) -> list[str]:
    """Return the files that a summary names, or none at all if any of them may not be meant to be here."""
    mentions = list(cue("file_name").finditer(summary))
    if not mentions or has_any_cue(summary, "removed", "example"):
        return []
    names = []
    for mention in mentions:
        before = summary[: mention.start()]
        _, before_without_trigger = split_summary(before)
        if _WARNING.search(before) or cue("made").search(before_without_trigger):
            return []
        name = mention[0].removeprefix("./")
        if ".." in name or has_any_cue(name, "any_project", "generated", "placeholder"):
            return []
        names.append(name)
    return names


def _may_exist(context: TidyContext, memory: Memory, name: str) -> bool:
    """Return whether a file is at the memory's level, above or below it, or at a level that it names, or is ignored."""
    here = Path(memory.scope)
    folders = [Path(level.folder) for level in context.store_of(memory).contents.levels]
    for folder in folders:
        if here.is_relative_to(folder) and os.path.lexists(folder / name):
            return True
    for folder in folders:
        is_related = folder.is_relative_to(here) or folder.name in f"{memory.summary} {memory.text}"
        if is_related and context.repository_at(folder).ending_in(name):
            return True
    repository = context.repository_at(here)
    return bool(repository.twin(name)) or repository.ignores(name)


_RULES: tuple[Callable[[TidyContext, Memory], _Fault | None], ...] = (
    _superseded,
    _aged,
    _about_missing_files,
)
