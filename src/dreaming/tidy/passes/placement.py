"""The pass that finds a `misplaced` memory: one that is loaded where it is of no use, or not where it is needed.

A model says where a memory belongs, in its review. Without one, only a file's place counts: a fact whose situation
names a file that only one lower level has goes down.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.records.actions import Mend, Move, Repair
from dreaming.records.curation import Judgement
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.note_text import split_summary
from dreaming.tidy import named_files
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue
from dreaming.tidy.diagnoses import as_judged, diagnose
from dreaming.tidy.levels import Hierarchy, Levels, Obstacle, hierarchies, level_name, link_broken_by_move
from dreaming.tidy.passes.review import state_of
from dreaming.tidy.relations import are_linked, qualifiers

_MIN_PROJECTS_FOR_TOP = 2  # That must have seen a tree fact before it rises to the top level.
_STATED_BY_A_PERSON = ("feedback", "user")  # Facts of these types need no second project.


class _Destination(Struct, frozen=True):
    """The level that a memory belongs at."""

    folder: Path
    reason: str  # A whole sentence.
    judgement: Judgement | None = None


def placement(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each memory, or set of linked facts, that belongs at another level."""
    all_hierarchies = hierarchies(context)
    if not all_hierarchies:
        raise NothingToDoError("Memory has only one level, or its levels could not all be read.")
    for hierarchy in all_hierarchies:
        yield from _misplaced_in(context, hierarchy)


def _misplaced_in(context: TidyContext, hierarchy: Hierarchy) -> Iterator[Diagnosis]:
    misplaced = {}
    for memory in hierarchy.memories:
        if memory in context.relied_on:
            continue
        destination = _destination_of(context, hierarchy.levels, memory)
        if destination and destination.folder in hierarchy.levels and destination.folder != context.folder(memory):
            misplaced[memory] = destination

    reported: set[Memory] = set()
    for memory, destination in misplaced.items():
        if memory in reported:
            continue
        group = _moving_together(memory, misplaced)
        reported.update(group)
        diagnosis = _diagnose_move(context, hierarchy.levels, group, destination)
        yield as_judged(diagnosis, destination.judgement) if destination.judgement else diagnosis


def _destination_of(context: TidyContext, levels: Levels, memory: Memory) -> _Destination | None:
    """Return where a memory belongs, or None if it is to stay. A model that names no level has said that it stays."""
    judgement = context.reviews.get(memory)
    if judgement is None:
        return _level_of_its_file(context, levels, memory)
    move = judgement.edit("move")
    if move is None or judgement.state != state_of(memory):
        return None
    return _Destination(Path(move.level), move.reason, judgement)


def _level_of_its_file(context: TidyContext, levels: Levels, memory: Memory) -> _Destination | None:
    """Return the lower level for a fact such as "When editing till.py, ...", if no other level has such a file."""
    if not memory.is_tree_fact:
        return None  # A person's own file is often a map of all that is under it.
    situation, _ = split_summary(memory.summary)
    names = [name for name in named_files.names_in(situation) if not cue("any_project").search(name)]
    owners: list[Path] = []
    for name in names:
        owners += named_files.levels_with(context, levels, name)
    if not owners:
        return None
    folder = Path(os.path.commonpath(owners))
    if not folder.is_relative_to(memory.scope):
        return None
    return _Destination(folder, f"`{names[0]}` is there, and nowhere else.")


def _moving_together(memory: Memory, misplaced: Mapping[Memory, _Destination]) -> list[Memory]:
    """Return a memory, and all that are bound for the same level and tied to it by links, which a move would break."""
    target = misplaced[memory].folder
    candidates = [candidate for candidate in misplaced if misplaced[candidate].folder == target]
    group = [memory]
    for member in group:  # It grows as it is walked.
        for candidate in candidates:
            if candidate not in group and are_linked(member, candidate):
                group.append(candidate)
    return group


def _diagnose_move(
    context: TidyContext, levels: Levels, group: Sequence[Memory], destination: _Destination
) -> Diagnosis:
    first, *companions = group
    target = destination.folder
    source = context.folder(first)
    direction = "down" if source is None or target.is_relative_to(source) else "up"
    message = f"It belongs further {direction}, at {level_name(target)}. {destination.reason}"
    if companions:
        message += f" {', '.join(memory.id for memory in companions)} would go with it."

    for fact in group:
        if _awaits_second_project(context, levels, fact, target):
            message += " It stays, because only one project has seen it, and the top takes two."
            return _diagnose_sighting(context, fact, message)

    outcome = _move_facts(context, group, target) if first.is_tree_fact else _move_rule(first, levels, target)
    if isinstance(outcome, Obstacle):
        message += f" It stays, because {outcome.reason}."
        return diagnose(context, "misplaced", group, message, about=target.name)
    return diagnose(context, "misplaced", group, message, about=target.name, action=outcome)


def _move_rule(rule: Memory, levels: Levels, target: Path) -> Move | Obstacle:
    names_a_path = "/" in rule.text and cue("file_name").search(rule.text)
    if rule.pinned or qualifiers(rule) or names_a_path:
        return Obstacle("its heading or its paths tie it to its file")
    return Move(targets=(rule,), store=levels[target].store)


def _move_facts(context: TidyContext, facts: Sequence[Memory], target: Path) -> Move | Obstacle:
    broken_link = link_broken_by_move(context, facts, target)
    if broken_link:
        return broken_link
    return Move(targets=tuple(facts), scope=str(target), needs_a_person=True)


def _awaits_second_project(context: TidyContext, levels: Levels, fact: Memory, target: Path) -> bool:
    """Return whether a fact would rise to the top level on the word of one project's agent alone."""
    is_top = not any(parent in levels for parent in target.parents)
    if not fact.is_tree_fact or not is_top or target not in Path(fact.scope).parents:
        return False
    if context.store_settings(fact).eager or fact.type in _STATED_BY_A_PERSON:
        return False
    return len(fact.projects) < _MIN_PROJECTS_FOR_TOP


def _diagnose_sighting(context: TidyContext, fact: Memory, message: str) -> Diagnosis:
    """Return the diagnosis of a fact that must wait. Its fix records that the fact's own project has seen it."""
    if fact.is_sighted:
        return diagnose(context, "misplaced", [fact], message, about="sighting")
    repair = Repair("sight", fact.store, fact.id, scope=fact.scope)
    message += f" This records that {level_name(fact.scope)} has seen {fact.id}."
    return diagnose(context, "misplaced", [fact], message, about="sighting", action=Mend(repair=repair))
