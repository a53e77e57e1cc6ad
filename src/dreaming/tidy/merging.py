"""One memory from several that say the same, with nothing lost."""

import re
from collections.abc import Sequence
from itertools import product

from msgspec.structs import replace

from dreaming.records.actions import (
    Action,
    GiveWay,
    Merge,
)
from dreaming.records.memories import LABEL, Memory
from dreaming.reflection.validate.rewrites import completed
from dreaming.stores.registry import format_of
from dreaming.text.compare import conflicts, identical
from dreaming.text.literals import facts, lacks
from dreaming.text.redaction import MARK
from dreaming.text.sentences import markdown_sentences
from dreaming.tidy.pairs import claims

_BLOCK = re.compile(r"(?ms)^```.*?^```|[^\n]+(?:\n(?!```)[^\n]+)*")


def _new(text: str, said: Sequence[str]) -> list[str]:
    return [each for each in markdown_sentences(text) if not any(each == old or identical(each, old) for old in said)]


def _joined(kept: str, other: str) -> str:
    """Each sentence that `kept` lacks goes where it stood in `other`: in the body, the Why or the How."""
    blocks = _BLOCK.findall(kept)
    for block in _BLOCK.findall(other):
        label = LABEL.match(block)
        body = block[label.end() :] if label else block
        new = _new(body, [each for old in blocks for each in markdown_sentences(LABEL.sub("", old))])
        if not new or re.fullmatch(r"#+ .*", block):
            continue
        text = body if re.search(r"(?m)^[ \t]*(?:[-*+|]|\d+\.|```)", body) else " ".join(new)
        labelled = [at for at, old in enumerate(blocks) if LABEL.match(old)]
        if not label:
            blocks.insert(next(iter(labelled), len(blocks)), text)
        elif (place := next((at for at in labelled if blocks[at].startswith(label[0].strip())), None)) is None:
            blocks.append(label[0] + text)
        else:
            blocks[place] += f" {text}"
    return kept if blocks == _BLOCK.findall(kept) else "\n\n".join(blocks)


def survivor(memories: Sequence[Memory]) -> Memory:
    """What may not go, then what is always loaded, and then the older. Where trust fades, the fresher."""
    ranks = {"rule": 0, "lesson": 1, "note": 2}
    return min(
        memories,
        key=lambda each: (
            not each.resists("merge"),
            ranks[each.kind],
            not each.hooked,
            -int(each.written.replace("-", "") or 0) if each.confidence else 0,
            each.created or each.written or "~",
            each.line,
            each.id,
        ),
    )


def _is_mergeable(kept: Memory, others: Sequence[Memory]) -> bool:
    # What was redacted may differ between them, and could not be written back, least of all into a tracked store.
    return not (
        any(each.resists("merge") or each.anchors or each.read_only for each in others)
        or any(MARK in each.text + each.summary for each in (kept, *others))
        or any(conflicts(one, other) for each in others for one, other in product(set(claims(kept)), set(claims(each))))
    )


def joined(kept: Memory, others: Sequence[Memory]) -> Merge | None:
    """The note that stays, with every sentence of the others."""
    if not _is_mergeable(kept, others):
        return None
    text = kept.text
    for each in others:
        text = _joined(text, each.text)
        is_new = (
            not identical(each.summary, kept.summary)
            if each.hooked
            else lacks(f"{kept.summary} {text}", facts(each.summary))
        )
        text = _joined(text, each.summary) if is_new and not format_of(each.store).derives_summaries else text
    return Merge(targets=(kept, *others), text=completed(text, [kept, *others]))


def absorb(kept: Memory, others: Sequence[Memory], linked: Sequence[Memory]) -> Action | None:
    """None if it cannot be done for certain. `linked` are the memories that some note links to."""
    # Only a hook is always loaded, so only that can stand in for a line.
    for_lines = kept.hooked and any(each.kind != "note" for each in others)
    if kept.kind == "note" and not (kept.pinned or kept.read_only or for_lines):
        return joined(kept, others)
    # A line, or a pinned note, stays word for word, so the others must have nothing to add.
    said = claims(replace(kept, text="") if for_lines else kept)
    adds = any(
        _new(" ".join(claims(each)), said) or (each.kind == "note" and not (each.gist or each.hooked))
        for each in others
    )
    is_sure = _is_mergeable(kept, others) and not adds and not any(each in linked for each in others)
    return GiveWay(targets=tuple(others), keeps=kept, because="same") if is_sure else None
