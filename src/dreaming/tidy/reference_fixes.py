"""The fix for a memory's dead references: the new names, or else the removal of a line that is about nothing else."""

from collections.abc import Sequence
from typing import NamedTuple

from dreaming.records.actions import Action, Archive, Mend, Repair
from dreaming.records.memories import Memory
from dreaming.repository.checkout import Repository
from dreaming.stores.editing.rules import whole_names
from dreaming.text.patterns import lazy_pattern
from dreaming.text.sentences import sentences
from dreaming.tidy.context import TidyContext
from dreaming.tidy.hedges import is_hedged, is_illustration
from dreaming.tidy.liveness import DeadReference, names_new_place
from dreaming.tidy.references import Reference

# What stands before and after the name in "- **`src/api`**: the routes"
_ITEM_START = lazy_pattern(r"\s*[-*+] +(?:\*\*)?")
_ITEM_DESCRIPTION = lazy_pattern(r"(?:\*\*)?(?:\s*[:—\u2013-][^`;]*)?\s*")


class ReferenceFix(NamedTuple):
    """An action, with the dead references that it does away with."""

    action: Action
    settles: list[DeadReference]


def choose(
    context: TidyContext, memory: Memory, all_dead: Sequence[DeadReference], repository: Repository
) -> ReferenceFix | None:
    """Return the one fix that is proved for a memory, or None. `all_dead` has each place where a name is dead."""
    if memory.pinned or memory.read_only:
        return None
    if memory.kind != "note":  # An edit of a rule does not reach the heading or the frontmatter above it.
        all_dead = [dead for dead in all_dead if dead.reference.line.number >= memory.line]
    swaps = _proved_swaps(context, memory, all_dead)
    if swaps:
        repair = Repair("swap", memory.store, memory.id, swaps=tuple(swaps.items()))
        # People write the notes that are committed with a project, as they do its rules.
        is_written_by_people = memory.kind == "note" and context.is_shared(memory)
        action = Mend(targets=(memory,), repair=repair, needs_a_person=is_written_by_people)
        return ReferenceFix(action, [dead for dead in all_dead if dead.reference.text in swaps])
    if len(all_dead) != 1 or not _is_about_nothing_else(memory, all_dead[0], repository):
        return None
    if _is_named_on_another_line(context, memory, all_dead[0].reference):
        return None  # The file still depends on it, and this line may be what explains it.
    return ReferenceFix(Archive(targets=(memory,)), list(all_dead))


def _is_named_on_another_line(context: TidyContext, memory: Memory, reference: Reference) -> bool:
    name = whole_names([reference.text])
    return any(line != reference.line and name.search(line.text) for line in context.lines_of_file(memory.file))


def _proved_swaps(context: TidyContext, memory: Memory, all_dead: Sequence[DeadReference]) -> dict[str, str]:
    """Return the new name of each dead one that can be replaced all through the memory."""
    swaps: dict[str, str] = {}
    for dead in all_dead:
        old_name = dead.reference.text
        if not dead.successor or dead.successor in swaps.values():
            continue
        if any(names_new_place(line.text, old_name, dead.successor) for line in context.lines(memory)):
            continue
        if _is_proved_everywhere(context, memory, dead, all_dead):
            swaps[old_name] = dead.successor
    return swaps


def _is_proved_everywhere(
    context: TidyContext, memory: Memory, dead: DeadReference, all_dead: Sequence[DeadReference]
) -> bool:
    """Return whether each place that a swap would edit has been found to need just this new name."""
    proved_places = 0
    for other in all_dead:
        if other.reference.text == dead.reference.text and other.successor == dead.successor:
            written = other.reference.line.text[other.reference.start : other.reference.end]
            proved_places += len(whole_names([other.reference.text]).findall(written))
    old_name = whole_names([dead.reference.text])
    all_places = sum(len(old_name.findall(line.text)) for line in context.lines(memory))
    return 0 < all_places <= proved_places


def _is_about_nothing_else(memory: Memory, dead: DeadReference, repository: Repository) -> bool:
    """Return whether a memory is a list item that only describes something which is gone without a trace."""
    is_lone_line = memory.kind != "note" and memory.end == memory.line and not memory.anchors
    if dead.doubt or dead.may_be_newer or not is_lone_line:
        return False
    if not _is_subject_of_item(dead.reference) or is_hedged(dead.reference, memory):
        return False
    if is_illustration(dead.reference, memory):
        return False
    if dead.fate is None:
        return bool(dead.failed_calls)
    if "/" in dead.fate.path and "/" not in dead.reference.text.strip("/"):
        return False  # A name with no folder may describe a convention, which outlives any one file.
    is_removed_for_good = dead.fate.how == "removed" and bool(dead.fate.ended.hash)
    # What has the same name may be the same thing, rewritten. The line then needs a new path.
    return is_removed_for_good and not repository.has_namesake(dead.fate.path)


def _is_subject_of_item(reference: Reference) -> bool:
    """Return whether the reference opens a list item, and the rest is one phrase that describes it."""
    before = reference.line.text[: reference.start]
    after = reference.line.text[reference.end :]
    if reference.form not in ("path", "link") or len(sentences(after)) > 1:
        return False
    return bool(_ITEM_START.fullmatch(before) and _ITEM_DESCRIPTION.fullmatch(after))
