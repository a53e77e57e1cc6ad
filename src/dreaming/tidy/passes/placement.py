"""The pass that finds a `misplaced` memory: one that is loaded where it is of no use, or not where it is needed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import Move
from dreaming.records.contents import StoreContents
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.text.compare import identical
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue
from dreaming.tidy.diagnoses import diagnose, with_fix_evidence
from dreaming.tidy.levels import Hierarchy, Levels, Obstacle, hierarchies, level_name, link_broken_by_move
from dreaming.tidy.pairs import claims, opening_key, opens_with_an_order
from dreaming.tidy.reach import Reach, reach
from dreaming.tidy.relations import are_linked, qualifiers

_MIN_PROJECTS_FOR_TOP = 2  # That must have seen a tree fact before it rises to the top level.

# Before all projects get a learning. That is the rule of ccgm, which the `learnings` format comes from.
_MIN_SESSIONS_TO_PROMOTE = 3
_MIN_PROJECTS_TO_PROMOTE = 2


def placement(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield the memories that belong at another level, and then those that all projects should have."""
    all_hierarchies = hierarchies(context)
    if not all_hierarchies and not _knows_other_projects(context):
        raise NothingToDoError("Memory has only one level, or its levels could not all be read.")
    for hierarchy in all_hierarchies:
        yield from _misplaced_in(context, hierarchy)
    for store in context.stores:
        if store.contents.global_scope:
            yield from _promotions(context, store.contents)


def _knows_other_projects(context: TidyContext) -> bool:
    for store in context.stores:
        if store.contents.elsewhere or (store.contents.global_scope and context.rare_lessons):
            return True
    return False


# Between levels


def _misplaced_in(context: TidyContext, hierarchy: Hierarchy) -> Iterator[Diagnosis]:
    misplaced = {}
    for memory in hierarchy.memories:
        if memory in context.relied_on:
            continue
        destination = reach(context, hierarchy.levels, memory)
        if destination and destination.folder != context.folder(memory):
            misplaced[memory] = destination

    reported: set[Memory] = set()
    for memory, destination in misplaced.items():
        if memory not in reported:
            group = _moving_together(memory, misplaced)
            reported.update(group)
            yield _diagnose_move(context, hierarchy.levels, group, destination)


def _moving_together(memory: Memory, misplaced: Mapping[Memory, Reach]) -> list[Memory]:
    """Return a memory, and all that are bound for the same level and tied to it by links, which a move would break."""
    target = misplaced[memory].folder
    candidates = [candidate for candidate in misplaced if misplaced[candidate].folder == target]
    group = [memory]
    for member in group:  # It grows as it is walked.
        for candidate in candidates:
            if candidate not in group and are_linked(member, candidate):
                group.append(candidate)
    return group


def _diagnose_move(context: TidyContext, levels: Levels, group: Sequence[Memory], destination: Reach) -> Diagnosis:
    first, *companions = group
    target = destination.folder
    source = context.folder(first)
    direction = "down" if source is None or target.is_relative_to(source) else "up"
    message = f"It belongs further {direction}, at {level_name(target)}. {destination.reason}."
    if companions:
        message += f" {', '.join(memory.id for memory in companions)} would go with it."

    if first.kind == "rule" and not _is_one_order(first):
        # Words such as "across all services" in a description do not say where the description belongs.
        return replace(diagnose(context, "misplaced", group, message, about=target.name), low_confidence=True)
    if first.is_tree_fact:
        outcome = _move_facts(context, levels, group, target)
    else:
        outcome = _move_rule(first, levels, target)
    if isinstance(outcome, Obstacle):
        message += f" It stays, because {outcome.reason}."
        return diagnose(context, "misplaced", group, message, about=target.name)
    return diagnose(context, "misplaced", group, message, about=target.name, action=outcome)


def _is_one_order(rule: Memory) -> bool:
    return len(claims(rule)) == 1 and opens_with_an_order(rule)


def _move_rule(rule: Memory, levels: Levels, target: Path) -> Move | Obstacle:
    names_a_path = "/" in rule.text and cue("file_name").search(rule.text)
    if rule.pinned or qualifiers(rule) or names_a_path:
        return Obstacle("its heading or its paths tie it to its file")
    return Move(targets=(rule,), store=levels[target].store)


def _move_facts(context: TidyContext, levels: Levels, facts: Sequence[Memory], target: Path) -> Move | Obstacle:
    is_top = not any(parent in levels for parent in target.parents)
    for fact in facts:
        rises_to_top = is_top and target in Path(fact.scope).parents
        if rises_to_top and _awaits_second_project(context, fact):
            return Obstacle("only one project has seen it, and the top takes two")
    broken_link = link_broken_by_move(context, facts, target)
    if broken_link:
        return broken_link
    return Move(targets=tuple(facts), scope=str(target), needs_a_person=True)


def _awaits_second_project(context: TidyContext, fact: Memory) -> bool:
    if not fact.is_tree_fact or context.store_settings(fact).eager:
        return False
    return len(fact.projects) < _MIN_PROJECTS_FOR_TOP


# From one project to all


def _promotions(context: TidyContext, contents: StoreContents) -> Iterator[Diagnosis]:
    """Yield a move to the store's global scope for each memory that other projects have learned too."""
    others_by_opening = defaultdict(list)
    for lesson in (*contents.elsewhere, *context.rare_lessons):
        if not lesson.contested:
            others_by_opening[opening_key(lesson.text)].append(lesson)

    for memory in contents.memories:
        if memory.scope == contents.global_scope or memory.contested or not context.is_editable(memory):
            continue
        twins = []
        for lesson in others_by_opening.get(opening_key(memory.text), []):
            if identical(lesson.text, memory.text):
                twins.append(lesson)
        if not twins:
            continue
        promotion = _diagnose_promotion(context, memory, twins, contents.global_scope)
        if promotion:
            yield promotion


def _diagnose_promotion(
    context: TidyContext, memory: Memory, twins: Sequence[Memory], global_scope: str
) -> Diagnosis | None:
    """Return the promotion, or None if too few sessions and projects are behind it."""
    sources_by_session = {}
    for source in (memory, *twins):
        for session in source.sessions:
            if session in context.session_ids:  # Only those whose transcripts we have seen count.
                sources_by_session[session] = source
    session_count = len(sources_by_session)
    project_count = len({source.scope for source in sources_by_session.values()})
    if session_count < _MIN_SESSIONS_TO_PROMOTE or project_count < _MIN_PROJECTS_TO_PROMOTE:
        return None

    seen = f"{session_count} sessions of {project_count} projects"
    message = f"It has been learned in {seen}, so it belongs in {global_scope}."
    diagnosis = diagnose(context, "misplaced", [memory], message, action=Move(targets=(memory,), scope=global_scope))
    evidence = []
    for session, source in sources_by_session.items():
        evidence.append(Evidence(session, message=None, at=source.created, quote=memory.text, context=source.scope))
    return with_fix_evidence(diagnosis, evidence)
