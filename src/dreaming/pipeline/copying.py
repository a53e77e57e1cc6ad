"""Turning a memory of one store into a change that writes it in another."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from dreaming.planning import decay
from dreaming.records.changes import Change
from dreaming.records.contents import StoreContents
from dreaming.records.memories import Memory
from dreaming.records.note_text import split_summary
from dreaming.records.signals import Evidence
from dreaming.stores.editing import entries
from dreaming.stores.store import Feature, Location, Store
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import MARK, excerpt, shorten
from dreaming.tidy.pairs import claims

# For each thing that a store may be unable to hold, whether a memory has it.
_HAS: dict[Feature, Callable[[Memory], object]] = {
    "title": lambda memory: memory.kind == "note" and memory.title,
    "paragraphs": lambda memory: "\n\n" in memory.text,
    "links": lambda memory: memory.links,
    "pin": lambda memory: memory.pinned,
    "importance": lambda memory: memory.importance,
    "confidence": lambda memory: memory.confidence,
    "tags": lambda memory: memory.tags,
    "dates": lambda memory: memory.written,
    "type": lambda memory: memory.type,
}
_STANDS_IN_FOR: dict[Feature, Feature] = {"importance": "confidence", "confidence": "importance"}
# From a note's "**Why:**" or "**How to apply:**" to its end.
_REASONS = re.compile(r"(?s)\*\*(?:Why|How to apply):.*")


def obstacle(memory: Memory, contents: StoreContents, location: Location) -> str:
    """Return why a memory must not be copied, or nothing if it may be."""
    if MARK in memory.text + memory.summary + memory.title:
        return "it holds a secret or an address, which we never write"
    if _is_of_another_project(memory, contents, location.root):
        return "it belongs to another project of the tree"
    if not decay.is_shown(memory, contents.store_settings.decay, location.now):
        return "its own store no longer shows it, or does not yet"
    if memory.successor or memory.verdict == "bad":
        return "it has been superseded, or marked bad"
    if not claims(memory):
        return "it has no text"
    return ""


def copy(memory: Memory, source: Store, target: Store, location: Location) -> Change:
    """Return the change that writes the memory in the target. It has no id and no name yet."""
    first_claim = claims(memory)[0]
    summary = memory.summary if "summary" in source.features else ""
    title = memory.title
    if memory.kind != "note" or not title:
        _, after_trigger = split_summary(first_claim)
        title = shorten(after_trigger or first_claim, 70).rstrip(".")
    reason = f"Copied from {memory.place}."
    lost = losses(memory, source, target, location)
    if lost:
        reason += f" The target cannot hold its {', '.join(lost)}."
    # In a store with no links, a name is only a hash, and not worth keeping.
    original = replace(memory, name=memory.link) if "links" in source.features else memory
    quote = Evidence(session="", message=None, at=location.now, quote=excerpt(memory.text, 400), context=memory.place)
    return Change(
        id="",
        op="add",
        status="pending",
        store=target.name,
        targets=(),
        text=_text_for(target, memory, summary),
        reason=reason,
        sessions=0,
        evidence=(quote,),
        title=title,
        type=entries.memory_type(memory),
        summary=summary or shorten(first_claim, 300),
        copies=original,
        scope=target.scope(location),
        by_hand=True,
    )


def losses(memory: Memory, source: Store, target: Store, location: Location) -> list[str]:
    """Return what the memory has that the target has no place for."""
    lost: list[str] = []
    for feature, has in _HAS.items():
        can_hold = feature in target.features or _STANDS_IN_FOR.get(feature) in target.features
        if has(memory) and not can_hold:
            lost.append(feature)
    if memory.scope not in ("", "general", source.scope(location)):
        lost.append("scope")
    return lost


def main_words(text: str) -> tuple[str, ...]:
    """Return the words by which a copy is recognised. A store may add reasons of its own, so those are left out."""
    return normalized_tokens(_REASONS.sub("", text))


def _is_of_another_project(memory: Memory, contents: StoreContents, root: Path) -> bool:
    """Return whether the memory is at a level of the project's tree that is neither above the project nor inside it."""
    if not memory.is_tree_fact or not any(root.is_relative_to(level.folder) for level in contents.levels):
        return False
    return not root.is_relative_to(memory.scope) and root not in Path(memory.scope).parents


def _text_for(target: Store, memory: Memory, summary: str) -> str:
    """Return the copy's text. What the target has no field for is written into it."""
    text = memory.text
    text_says_it = set(normalized_tokens(summary)) <= set(normalized_tokens(text))
    has_its_own_place = "summary" in target.features and text
    if not text_says_it and not has_its_own_place:
        text = f"{summary}\n\n{text}".strip()
    if memory.contested and "Contested" not in text:
        text += "\n\n**Contested:** its earlier store had it in dispute."
    return text
