"""How two memories stand to each other, apart from what they say: who loads them, where, and what links them."""

from dreaming.records.contents import StoreContents
from dreaming.records.memories import Memory
from dreaming.tidy.context import TidyContext
from dreaming.tidy.cues import cue


def are_loaded_together(context: TidyContext, first: Memory, second: Memory) -> bool:
    """Return whether one agent has both memories before it at once, and at least one is this project's own."""
    first_store = context.store_of(first)
    second_store = context.store_of(second)
    if not first_store.own and not second_store.own:
        return False
    if first_store.contents.is_unseen(first) != second_store.contents.is_unseen(second):
        return False
    if first_store is not second_store and first_store.agents.isdisjoint(second_store.agents):
        return False
    if first_store is not second_store and (first_store.is_conditional or second_store.is_conditional):
        return False  # Each may be right for its own part of the work, and neither can stand in for the other.
    first_folder = context.folder(first)
    second_folder = context.folder(second)
    if first_folder is None or second_folder is None:
        return True
    return first_folder.is_relative_to(second_folder) or second_folder.is_relative_to(first_folder)


def is_loaded_from_above(context: TidyContext, upper: Memory, lower: Memory) -> bool:
    """Return whether `upper` is always loaded, and from further up than `lower`."""
    if context.store_of(upper).is_conditional:
        return False
    upper_folder = context.folder(upper)
    lower_folder = context.folder(lower)
    if lower_folder is None or upper_folder == lower_folder:
        return False
    if upper_folder is None:
        return True
    is_always_loaded = upper.kind != "note" or upper.is_tree_fact
    return is_always_loaded and lower_folder.is_relative_to(upper_folder)


def are_mirrored(context: TidyContext, first: Memory, second: Memory) -> bool:
    """Return whether one is in a vault, and the other in a store that is kept beside the vault on purpose."""
    first_contents = context.store_of(first).contents
    second_contents = context.store_of(second).contents
    return _mirrors(first_contents, second_contents) or _mirrors(second_contents, first_contents)


def _mirrors(mirror: StoreContents, vault: StoreContents) -> bool:
    return mirror.store_settings.mirrors_vault and vault.index is not None


def qualifiers(memory: Memory) -> frozenset[str]:
    """Return what may confine a rule to a part of the work: the label above it, or a heading such as "Frontend"."""
    names = set()
    if memory.kind == "rule":
        names.update(cue("setting").findall(memory.title.lower()))
    if memory.lead:
        names.add(memory.lead)
    return frozenset(names)


def refers_to(source: Memory, target: Memory) -> bool:
    """Return whether `source` links to `target`. Only a note can be linked to."""
    return target.kind == "note" and any(map(target.answers_to, source.links))


def are_linked(first: Memory, second: Memory) -> bool:
    """Return whether either memory links to the other."""
    return refers_to(first, second) or refers_to(second, first)
