"""Making one memory of several that say the same, with nothing lost."""

from collections.abc import Sequence
from itertools import product

from msgspec.structs import replace

from dreaming.records.actions import Action, GiveWay, Merge
from dreaming.records.memories import Memory
from dreaming.records.note_text import LABEL
from dreaming.records.tree_facts import common_level
from dreaming.reflection.validate.rewrites import completed
from dreaming.stores.registry import format_of
from dreaming.text.compare import conflicts, identical
from dreaming.text.literals import facts, lacks
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import MARK
from dreaming.text.sentences import markdown_sentences
from dreaming.tidy.context import TidyContext
from dreaming.tidy.levels import Obstacle, link_broken_by_merge
from dreaming.tidy.pairs import claims

_KINDS_BY_PRECEDENCE = ("rule", "lesson", "note")
_AFTER_EVERY_DATE = "~"

# A code block in ```, or a paragraph
_BLOCK = lazy_pattern(r"(?ms)^```.*?^```|[^\n]+(?:\n(?!```)[^\n]+)*")
# A heading: "## Setup"
_HEADING = lazy_pattern(r"#+ .*")
# The start of a list item, a row of a table or a code block: "- ", "1.", "|", "```"
_STRUCTURED_LINE = lazy_pattern(r"(?m)^[ \t]*(?:[-*+|]|\d+\.|```)")


def survivor(memories: Sequence[Memory]) -> Memory:
    """Return the one to keep: one that may not go, or else one that is always loaded, or else the oldest.

    In a store where trust fades, the freshest comes before the oldest.
    """
    return min(memories, key=_precedence)


def _precedence(memory: Memory) -> tuple[bool, int, bool, int, str, int, str]:
    freshness = 0
    if memory.confidence and memory.written:
        freshness = int(memory.written.replace("-", "") or 0)
    return (
        not memory.resists("merge"),
        _KINDS_BY_PRECEDENCE.index(memory.kind),
        not memory.is_tree_fact,
        -freshness,
        memory.created or memory.written or _AFTER_EVERY_DATE,
        memory.line,
        memory.id,
    )


def absorb(kept: Memory, copies: Sequence[Memory], *, linked: Sequence[Memory]) -> Action | None:
    """Return the action that leaves only `kept`, or None if that cannot be done for certain.

    `linked` are the memories that some note links to.
    """
    # Of a tree fact only the summary is always loaded, so only that can stand in for a line of a file.
    replaces_lines = kept.is_tree_fact and any(copy.kind != "note" for copy in copies)
    if kept.kind == "note" and not (kept.pinned or kept.read_only or replaces_lines):
        return merge_into(kept, copies)

    # A line, or a pinned note, stays word for word, so the copies must have nothing to add.
    if not _can_merge(kept, copies):
        return None
    kept_claims = claims(replace(kept, text="")) if replaces_lines else claims(kept)
    for copy in copies:
        is_long_note = copy.kind == "note" and not (copy.gist or copy.is_tree_fact)
        if is_long_note or copy in linked or _new_sentences(" ".join(claims(copy)), kept_claims):
            return None
    return GiveWay(targets=tuple(copies), keeps=kept, because="same")


def merge_into(kept: Memory, copies: Sequence[Memory]) -> Merge | None:
    """Return the merge that gives a note every sentence of its copies, or None if they may not be merged."""
    if not _can_merge(kept, copies):
        return None
    text = kept.text
    for copy in copies:
        text = _add_new_sentences(text, copy.text)
        if _summary_says_more(copy, kept_summary=kept.summary, kept_text=text):
            text = _add_new_sentences(text, copy.summary)
    return Merge(targets=(kept, *copies), text=completed(text, [kept, *copies]))


def merge_notes(context: TidyContext, kept: Memory, copies: Sequence[Memory]) -> Merge | Obstacle:
    """Return the merge of some notes of one store, for a person to confirm. Tree facts meet at their common level."""
    broken_link = link_broken_by_merge(context, kept, copies, common_level([kept, *copies]))
    if broken_link:
        return broken_link
    merge = merge_into(kept, copies)
    if kept.pinned or merge is None:
        return Obstacle("one is pinned or important, holds something redacted, or goes against another")
    return replace(merge, needs_a_person=True)


def _can_merge(kept: Memory, copies: Sequence[Memory]) -> bool:
    for copy in copies:
        if copy.resists("merge") or copy.anchors or copy.read_only:
            return False
    # What was redacted may differ between them, and could not be written back, least of all into a tracked store.
    for memory in (kept, *copies):
        if MARK in memory.text + memory.summary:
            return False
    for copy in copies:
        for kept_claim, copy_claim in product(set(claims(kept)), set(claims(copy))):
            if conflicts(kept_claim, copy_claim):
                return False
    return True


def _summary_says_more(copy: Memory, *, kept_summary: str, kept_text: str) -> bool:
    if format_of(copy.store).derives_summaries:
        return False
    if copy.is_tree_fact:
        return not identical(copy.summary, kept_summary)
    return bool(lacks(f"{kept_summary} {kept_text}", facts(copy.summary)))


def _add_new_sentences(text: str, source: str) -> str:
    """Return the text with each sentence that only `source` has, where it stood there: in the body, Why or How."""
    original_blocks = _BLOCK.findall(text)
    blocks = list(original_blocks)
    for source_block in _BLOCK.findall(source):
        if _HEADING.fullmatch(source_block):
            continue
        label_match = LABEL.match(source_block)
        label = label_match[0] if label_match else ""
        body = source_block.removeprefix(label)
        new_sentences = _new_sentences(body, _sentences_of(blocks))
        if not new_sentences:
            continue
        # A list, a table or code reads only as a whole.
        addition = body if _STRUCTURED_LINE.search(body) else " ".join(new_sentences)
        if label:
            _add_under_label(blocks, label, addition)
        else:
            _add_to_body(blocks, addition)
    if blocks == original_blocks:
        return text
    return "\n\n".join(blocks)


def _sentences_of(blocks: list[str]) -> list[str]:
    sentences = []
    for block in blocks:
        sentences += markdown_sentences(LABEL.sub("", block))
    return sentences


def _new_sentences(text: str, known_sentences: Sequence[str]) -> list[str]:
    new_sentences = []
    for sentence in markdown_sentences(text):
        if not any(sentence == known or identical(sentence, known) for known in known_sentences):
            new_sentences.append(sentence)
    return new_sentences


def _add_to_body(blocks: list[str], addition: str) -> None:
    """Insert a block before the first one that has a label, or else at the end."""
    for position, block in enumerate(blocks):
        if LABEL.match(block):
            blocks.insert(position, addition)
            return
    blocks.append(addition)


def _add_under_label(blocks: list[str], label: str, addition: str) -> None:
    """Extend the block that has this label, or else start one."""
    for position, block in enumerate(blocks):
        if block.startswith(label.strip()):
            blocks[position] += f" {addition}"
            return
    blocks.append(label + addition)
