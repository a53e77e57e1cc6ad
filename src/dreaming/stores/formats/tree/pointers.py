"""The block in a level's CLAUDE.local.md: its descriptor, and a pointer to each fact that applies there."""

import re
from collections.abc import Sequence

from msgspec import Struct

from dreaming.stores.editing import markdown
from dreaming.stores.editing.lines import Lines, split

# bitranox's engine finds the block by these lines.
BEGIN = "<!-- BITRANOX-MEMORY-INDEX:BEGIN managed by bitranox self-improve; do not hand-edit. -->"
END = "<!-- BITRANOX-MEMORY-INDEX:END -->"
SCOPE, SCOPE_END = "<!-- bitranox:self-learning -->", "<!-- /bitranox:self-learning -->"
_TITLE, _PINNED, _OTHERS = "# Memory index", "## Iron rules", "## Memory index"
_HOW = "(Each line's detail is in .claude-memory/facts/<slug>.md, under the topmost folder that has .claude-memory/.)"

_FENCE = re.compile(r"<!-- BITRANOX-(?:MEMORY|UUID)-INDEX:(BEGIN|END)\b")
_POINTER = re.compile(r"\s*[-*]\s*\[([^\]]*)\]\((mem|uuid):([^)]*)\)\s*(?:[-—\u2013]\s*)?(.*?)(<!--.*)?$")
_SLUG = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[a-z0-9](?:[a-z0-9._-]{0,200}[a-z0-9])?")


class Pointer(Struct, frozen=True):
    line: int  # From 0.
    slug: str
    title: str
    hook: str
    pinned: bool
    body: str  # Its file, under facts/. Empty if the link is no valid name.


class PointerBlock(Struct, frozen=True):
    fences: tuple[range, ...]  # With their markers.
    scope: range | None  # The descriptor's lines, which are outside any fence in an older level.
    pointers: tuple[Pointer, ...]
    descriptor: str
    drift: str  # How it departs from the grammar, if it does.

    @property
    def managed(self) -> set[int]:
        return {at for span in (*self.fences, self.scope or ()) for at in span}


def _pointer(at: int, line: str) -> Pointer | None:
    if (match := _POINTER.match(line.rstrip())) is None:
        return None
    title, scheme, slug, hook, tokens = (each or "" for each in match.groups())
    body = f"{slug[:2]}/{slug}.md" if scheme == "uuid" else f"{slug}.md"
    named = re.search(r"bx:slug=([^\s>]+)", tokens) if scheme == "uuid" else None
    is_valid = bool(_SLUG.fullmatch(slug)) and (scheme == "mem" or "." not in slug)
    return Pointer(at, named[1] if named else slug, title.strip(), hook.strip(), "bx:pin" in tokens, body * is_valid)


def parse(text: str) -> PointerBlock:
    lines, fences, start = [line.strip() for line in split(text)], [], None
    for at, line in enumerate(lines):
        if (mark := _FENCE.match(line)) and mark[1] == "BEGIN":
            start = at if start is None else start
        elif mark and start is not None:
            fences.append(range(start, at + 1))
            start = None
    fences += [range(start, len(lines))] if start is not None else []
    scope = None
    if SCOPE in lines and SCOPE_END in lines[lines.index(SCOPE) :]:
        scope = range(lines.index(SCOPE) + 1, lines.index(SCOPE_END, lines.index(SCOPE)))
    drifts = {
        "It has several pointer blocks.": len(fences) > 1,
        "Its pointer block is never closed.": start is not None,
        "Its pointer block has an older form.": any(lines[span[0]] != BEGIN for span in fences),
        "Its pointer block has no place for a descriptor.": fences and (scope is None or scope.start not in fences[0]),
    }
    return PointerBlock(
        tuple(fences),
        scope,
        tuple(found for span in fences for at in span if (found := _pointer(at, lines[at]))),
        "\n".join(lines[at] for at in scope or ()).strip(),
        next((drift for drift, found in drifts.items() if found), ""),
    )


def hook(text: str) -> str:
    return markdown.inert(" ".join(text.split()))


def line_for(slug: str, title: str, said: str, *, pinned: bool) -> str:
    title = hook(title).replace("[", "(").replace("]", ")")
    return f"- [{title}](mem:{slug}) - {hook(said)}{' <!-- bx:pin -->' * pinned}"


def _whole(descriptor: Sequence[str], rest: Sequence[str]) -> list[str]:
    """`rest` is whatever else blocks held, of which only their grammar is written afresh."""
    found = [(line, _pointer(0, line)) for line in dict.fromkeys(rest)]
    grammar = ("", SCOPE, SCOPE_END, _TITLE, _PINNED, _OTHERS)
    prose = [
        line for line, each in found if not each and line.strip() not in grammar and not _FENCE.match(line.strip())
    ]
    pinned, others = ([line for line, each in found if each and each.pinned == wanted] for wanted in (True, False))
    head = [BEGIN, SCOPE, *(descriptor or [""]), SCOPE_END, "", _TITLE, *(prose or [_HOW]), ""]
    return [*head, *([_PINNED, *pinned, ""] if pinned else []), _OTHERS, *others, END]


def take_scope(file: Lines) -> list[str]:
    """Remove the descriptor with its markers, and return it."""
    if (scope := parse(file.text).scope) is None:
        return []
    descriptor = [file.lines[at].rstrip("\r\n") for at in scope]
    file.replace(scope.start - 1, scope.stop + 1)
    return descriptor if "".join(descriptor).strip() else []


def heal(file: Lines, descriptor: Sequence[str] = ()) -> None:
    """One block in today's form. `descriptor` comes after any that the file has."""
    if (block := parse(file.text)).fences and not block.drift and not descriptor:
        return
    own = take_scope(file)
    descriptor = [*own, *(line for line in descriptor if line not in own)]
    if not (fences := parse(file.text).fences):
        file.append(*_whole(descriptor, ()))
        return
    if not _FENCE.match(file.lines[fences[-1][-1]].strip()):  # What follows the last pointer is the user's.
        own_lines = [at for at in fences[-1] if _pointer(at, file.lines[at]) or file.lines[at].strip() == _OTHERS]
        fences = (*fences[:-1], range(fences[-1].start, max(own_lines, default=fences[-1].start) + 1))
    rest = [file.lines[at].rstrip("\r\n") for span in fences for at in span]
    for span in reversed(fences):
        file.replace(span.start, span.stop, *(_whole(descriptor, rest) if span is fences[0] else ()))


def describe(file: Lines, descriptor: str) -> None:
    heal(file)
    scope = parse(file.text).scope
    assert scope is not None
    file.replace(scope.start, scope.stop, *markdown.inert(descriptor).split("\n"))


def insert(file: Lines, line: str) -> None:
    """After the last pointer of its kind."""
    if not parse(file.text).fences:
        heal(file)
    block, new = parse(file.text), _pointer(0, line)
    assert new
    headings = {file.lines[at].strip(): at for at in reversed(block.fences[0])}
    end, heading = headings.get(END, block.fences[0].stop), _PINNED if new.pinned else _OTHERS
    if alike := [each.line for each in block.pointers if each.pinned == new.pinned]:
        file.insert(alike[-1] + 1, line)
    elif heading in headings:
        file.insert(headings[heading] + 1, line)
    elif new.pinned and _OTHERS in headings:
        file.insert(headings[_OTHERS], heading, line, "")
    else:
        file.insert(end, heading, line)


def remove(file: Lines, pointer: Pointer) -> str:
    """Returns its line. The heading over the pinned ones goes with the last of them."""
    line, at = file.lines[pointer.line].rstrip("\r\n"), pointer.line
    around = [each.strip() for each in (*file.lines[at - 1 : at], *file.lines[at + 1 : at + 3])]
    file.replace(*((at - 1, at + 2) if around == [_PINNED, "", _OTHERS] else (at, at + 1)))
    return line


def reword(file: Lines, pointer: Pointer, said: str) -> None:
    """The link and the tokens stay as they are."""
    match = _POINTER.match(line := file.lines[pointer.line].rstrip())
    assert match
    file.replace(pointer.line, pointer.line + 1, f"{line[: match.end(3) + 1]} - {hook(said)} {match[5] or ''}".rstrip())
