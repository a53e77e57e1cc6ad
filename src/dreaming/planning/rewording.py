"""Giving a change the words that a person typed."""

from msgspec.structs import replace

from dreaming.records.changes import Change
from dreaming.stores.editing.escaping import inert, squeeze
from dreaming.stores.editing.line_matching import is_list_item


def reworded(change: Change, text: str) -> Change:
    """Return the change with this text. A text of several lines, such as a list, keeps them."""
    if change.skill:
        return replace(change, text=text)
    text = tidied(text)
    has_lines = "\n" in text
    memory = change.revises

    if memory is None and not has_lines:
        line = squeeze(text)
        return replace(change, text=line, title=line.rstrip("."), summary="", is_verbatim=False)
    if memory is None:
        title = _items_of(text)[0].rstrip(".:")
        return replace(change, text=inert(text), title=title, summary=as_one_line(text), is_verbatim=True)

    if memory.kind != "note":
        # A code block or a table is shown in a form of ours, and only the store can turn that back.
        is_plain = not memory.anchors and "\n`" not in memory.text
        if has_lines and is_plain and change.op != "contest":
            return replace(change, text=inert(text), is_verbatim=True)
        return replace(change, text=text, is_verbatim=False)
    # The text is the note's whole body.
    if not change.summary:
        return replace(change, text=text)
    first_paragraph, _, _ = text.partition("\n\n")
    return replace(change, text=text, summary=as_one_line(first_paragraph))


def tidied(text: str) -> str:
    """Return a typed text with plain line ends, and a space for any control character but a tab."""
    lines = []
    for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n"):
        lines.append("".join(" " if _is_control(character) else character for character in line))
    return "\n".join(lines).strip()


def as_one_line(text: str) -> str:
    """Return a text for a line of an index: "Steps:\\n- tag\\n- push" gives "Steps: tag; push"."""
    first, *others = _items_of(text)
    line = first
    for item in others:
        separator = " " if line.endswith((":", ".", ",", ";", "!", "?")) else "; "
        line += separator + item
    return line


def _items_of(text: str) -> list[str]:
    """Return each paragraph and list item of a text as one line, without its bullet."""
    items = [""]
    for line in text.split("\n"):
        if is_list_item(line):
            items.append(" ".join(line.split()[1:]))
        elif line.strip():
            items[-1] = squeeze(f"{items[-1]} {line}")
        else:
            items.append("")
    return [item for item in items if item] or [""]


def _is_control(character: str) -> bool:
    return character != "\t" and (character < " " or "\x7f" <= character <= "\x9f")
