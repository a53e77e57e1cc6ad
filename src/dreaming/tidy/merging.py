"""One memory from several that say the same, with nothing lost."""

import re
from collections.abc import Sequence

from dreaming.language.likeness import opposed, same
from dreaming.language.literals import facts, lacks
from dreaming.language.redaction import MARK
from dreaming.records.lessons import Ruling
from dreaming.records.memories import Memory
from dreaming.reflection.rewrites import completed
from dreaming.tidy.pairs import claims, sentences

_LABEL = re.compile(r"\*\*(?:Why|How to apply):\*\*\s*")
_BLOCK = re.compile(r"(?ms)^```.*?^```|[^\n]+(?:\n(?!```)[^\n]+)*")


def _new(text: str, said: Sequence[str]) -> list[str]:
    return [each for each in sentences(text) if not any(each == old or same(each, old) for old in said)]


def _joined(kept: str, other: str) -> str:
    """Each sentence that `kept` lacks goes where it stood in `other`: in the body, the Why or the How."""
    blocks = _BLOCK.findall(kept)
    for block in _BLOCK.findall(other):
        label = _LABEL.match(block)
        body = block[label.end() :] if label else block
        new = _new(body, [each for old in blocks for each in sentences(_LABEL.sub("", old))])
        if not new or re.fullmatch(r"#+ .*", block):
            continue
        text = body if re.search(r"(?m)^\s*(?:[-*+|]|\d+\.|```)", body) else " ".join(new)
        labelled = [at for at, old in enumerate(blocks) if _LABEL.match(old)]
        if not label:
            blocks.insert(next(iter(labelled), len(blocks)), text)
        elif (place := next((at for at in labelled if blocks[at].startswith(label[0].strip())), None)) is None:
            blocks.append(label[0] + text)
        else:
            blocks[place] += f" {text}"
    return kept if blocks == _BLOCK.findall(kept) else "\n\n".join(blocks)


def survivor(memories: Sequence[Memory]) -> Memory:
    """What may not go, then what is always loaded, and then the older."""
    ranks = {"rule": 0, "lesson": 1, "note": 2}
    return min(
        memories,
        key=lambda each: (
            not each.resists("merge"),
            ranks[each.kind],
            each.created or each.written or "~",
            each.line,
            each.id,
        ),
    )


def absorb(kept: Memory, others: Sequence[Memory], linked: Sequence[Memory]) -> Ruling | None:
    """None if it cannot be done for certain. `linked` are the memories that some note links to."""
    if any(each.resists("merge") or each.anchors for each in others):
        return None
    # What was redacted may differ between them, and could not be written back.
    if any(MARK in each.text + each.summary for each in (kept, *others)):
        return None
    if any(opposed(one, other) for each in others for one in claims(kept) for other in claims(each)):
        return None
    if kept.kind == "note" and not kept.pinned:
        text = kept.text
        for each in others:
            text = _joined(text, each.text)
            text = _joined(text, each.summary) if lacks(f"{kept.summary} {text}", facts(each.summary)) else text
        return Ruling("merge", (kept, *others), text=completed(text, [kept, *others]))
    # A line, or a pinned note, stays word for word, so the others must have nothing to add.
    adds = any(_new(" ".join(claims(each)), claims(kept)) or (each.kind == "note" and not each.gist) for each in others)
    return None if adds or any(each in linked for each in others) else Ruling("merge", tuple(others), keeps=kept)
