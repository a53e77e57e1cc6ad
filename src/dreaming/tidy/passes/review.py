"""The passes that have a model review each note of a store, and that turn what it said into fixes.

`review` raises the questions, and yields what archives or merges. `placement.py` then yields the moves, and
`revisions` whatever edits a note that stays where it is.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import Archive, Contest, Mend, Repair, Update
from dreaming.records.answers import CurationOp
from dreaming.records.curation import JudgedEdit, Judgement, Question, wording_of
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.note_text import split_summary
from dreaming.records.signals import short_id
from dreaming.records.times import days_between
from dreaming.reflection.validate.curation_checks import name_of_level
from dreaming.tidy import merging, named_files
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import as_judged, diagnose
from dreaming.tidy.levels import Levels, Obstacle, hierarchies, is_named_in, levels_in_line, top_of
from dreaming.tidy.passes.pruning import diagnose_retirement

_DAYS_BETWEEN_RESCORINGS = 90  # An importance depends on how its entry has aged, so that is asked again.
_MAX_FILES_NOTED = 5


def review(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield the memories that a model would archive, and then those that it would merge."""
    candidates = _candidates(context)
    if not candidates:
        raise NothingToDoError("No store has its notes reviewed.")
    for memory, levels in candidates.items():
        _ask_about(context, memory, levels)

    for memory, edit, judgement in _edits(context, "archive"):
        action = None if memory.resists("archive") else Archive(targets=(memory,))
        yield as_judged(diagnose_retirement(context, "expired", memory, edit.reason, action), judgement)

    memory_by_wording = {(memory.store, wording_of(memory)): memory for memory in candidates}
    for memory, edit, judgement in _edits(context, "merge"):
        diagnosis = _diagnose_merge(context, memory, edit, memory_by_wording)
        if diagnosis:
            yield as_judged(diagnosis, judgement)


def revisions(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield, for each reviewed memory that no other fix alters, the first of a model's edits that is still due."""
    if not context.reviews:
        raise NothingToDoError("No store has its notes reviewed.")
    revised = set()
    for op, diagnose_edit in _REVISIONS.items():
        for memory, edit, judgement in _edits(context, op):
            if memory in revised or memory.pinned:
                continue
            diagnosis = diagnose_edit(context, memory, edit, judgement)
            if diagnosis:
                revised.add(memory)
                yield as_judged(diagnosis, judgement)


def state_of(memory: Memory) -> str:
    """Return what a move or a new score would change. Once anyone has changed that, such an edit has lapsed."""
    return f"{memory.scope} {memory.importance}"


# Asking


def _candidates(context: TidyContext) -> dict[Memory, Levels]:
    """Return the memories to review, each with the levels of its hierarchy, if it is in one."""
    candidates: dict[Memory, Levels] = {}
    for store in context.stores:
        if not context.is_curated(store):
            continue
        levels = {Path(level.folder): level for level in store.contents.levels}
        for memory in store.contents.memories:
            if memory.kind == "note" and context.is_editable(memory):
                candidates[memory] = levels
    for hierarchy in hierarchies(context):
        for memory in hierarchy.memories:
            if memory.kind == "rule" and _opens_with_a_lower_level(memory, hierarchy.levels):
                candidates[memory] = hierarchy.levels
    return candidates


def _opens_with_a_lower_level(rule: Memory, levels: Levels) -> bool:
    """Return whether a hand-written rule's situation names a folder below it: "When editing the till, ..."."""
    situation, _ = split_summary(" ".join(rule.text.split()))
    here = Path(rule.file).parent
    return bool(situation) and any(here in folder.parents and is_named_in(situation, folder) for folder in levels)


def _ask_about(context: TidyContext, memory: Memory, levels: Levels) -> None:
    """Put a memory's review, or None if it has had none, into `context.reviews`.

    A nap sees fewer levels than a whole dream, so its answer stands only until a whole dream has given one.
    """
    here = context.folder(memory) or context.root
    dream_id = _question_id(context, memory, levels)
    nap_id = short_id(dream_id, "nap")
    judgement = context.judgements.get(dream_id)
    context.reviews[memory] = judgement or context.judgements.get(nap_id)
    if judgement:
        return

    question_id = dream_id
    in_line = levels_in_line(levels, here)
    if context.is_nap and memory.is_tree_fact:
        if not context.root.is_relative_to(here):
            return
        question_id = nap_id
        in_line = [level for level in in_line if context.root.is_relative_to(level.folder)]
    question = Question(
        id=question_id,
        kind="review",
        store=memory.store,
        state=state_of(memory),
        memories=(memory,),
        levels=tuple(in_line),
        top=top_of(levels) if levels else "",
        notes=tuple(_where_its_files_are(context, memory, levels)),
    )
    context.ask(question)


def _question_id(context: TidyContext, memory: Memory, levels: Levels) -> str:
    """Return an id that holds until the memory's words change, the tree gains or loses a level, or a score is old."""
    parts = [context.store_of(memory).format.name, wording_of(memory), *map(str, levels)]
    if memory.importance and memory.created:
        parts.append(str(days_between(memory.created, context.now) // _DAYS_BETWEEN_RESCORINGS))
    return short_id("review", *parts)


def _where_its_files_are(context: TidyContext, memory: Memory, levels: Levels) -> list[str]:
    if not memory.is_tree_fact:
        return []
    top = top_of(levels)
    notes = []
    for name in named_files.names_in(f"{memory.summary} {memory.text}")[:_MAX_FILES_NOTED]:
        owners = [name_of_level(str(folder), top) for folder in named_files.levels_with(context, levels, name)]
        if owners:
            notes.append(f"{name} is a file of {', '.join(owners)}")
    return notes


# From an answer to a fix


def _edits(context: TidyContext, op: CurationOp) -> Iterator[tuple[Memory, JudgedEdit, Judgement]]:
    """Yield each edit with this op, unless by the time that its turn comes another fix alters its memory."""
    for memory, judgement in context.reviews.items():
        if judgement is None or not context.is_editable(memory) or memory in context.relied_on:
            continue
        edit = judgement.edit(op)
        if edit:
            yield memory, edit, judgement


def _diagnose_merge(
    context: TidyContext, memory: Memory, edit: JudgedEdit, memory_by_wording: Mapping[tuple[str, str], Memory]
) -> Diagnosis | None:
    """Return the diagnosis of a memory and its copies, or None if a copy has changed or has another fix."""
    group = [memory]
    for wording in edit.others:
        copy = memory_by_wording.get((memory.store, wording))
        if copy is None or not context.is_editable(copy) or copy in context.relied_on:
            return None
        group.append(copy)

    kept = merging.survivor(group)
    message = f"{' and '.join(member.id for member in group)} say the same. {edit.reason}"
    outcome = merging.merge_notes(context, kept, [member for member in group if member != kept])
    if isinstance(outcome, Obstacle):
        return diagnose(context, "duplicate", group, f"{message} They stay, because {outcome.reason}.", about="review")
    merge = replace(outcome, text=edit.text or outcome.text, summary=edit.summary)
    return diagnose(context, "duplicate", group, message, about="review", action=merge)


def _diagnose_rewording(context: TidyContext, memory: Memory, edit: JudgedEdit, judgement: Judgement) -> Diagnosis:
    update = Update(targets=(memory,), text=edit.text or memory.text, summary=edit.summary)
    return diagnose(context, "voice", [memory], edit.reason, about="review", action=update)


def _diagnose_doubt(context: TidyContext, memory: Memory, edit: JudgedEdit, judgement: Judgement) -> Diagnosis | None:
    if memory.in_dispute:
        return None
    contest = Contest(targets=(memory,), reason=edit.reason)
    return diagnose(context, "stale-status", [memory], edit.reason, about="doubt", action=contest)


def _diagnose_score(context: TidyContext, memory: Memory, edit: JudgedEdit, judgement: Judgement) -> Diagnosis | None:
    if judgement.state != state_of(memory):
        return None
    repair = Repair("rescore", memory.store, memory.id, importance=edit.importance)
    message = f"Its importance should be {edit.importance}. {edit.reason}"
    return diagnose(context, "pattern", [memory], message, about="score", action=Mend(targets=(memory,), repair=repair))


def _diagnose_check(context: TidyContext, memory: Memory, edit: JudgedEdit, judgement: Judgement) -> Diagnosis | None:
    if memory.vouched:
        return None
    repair = Repair("vouch", memory.store, memory.id, text=edit.reason, scope=memory.scope)
    message = f"What {memory.id} says of its status needs no further check. {edit.reason}"
    return diagnose(context, "stale-status", [memory], message, about="check", action=Mend(repair=repair))


# A memory has one change at a time, and the first of these goes first.
_REVISIONS: dict[CurationOp, Callable[[TidyContext, Memory, JudgedEdit, Judgement], Diagnosis | None]] = {
    "update": _diagnose_rewording,
    "contest": _diagnose_doubt,
    "rescore": _diagnose_score,
    "verify": _diagnose_check,
}
