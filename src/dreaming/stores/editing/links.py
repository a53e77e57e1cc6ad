"""Keeping the [[links]] between notes right when notes are merged."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.whole_files import read_existing
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

# A link up to the end of its name, which is group 1: the "[[fact:paper" of "[[fact:paper|it]]".
_LINK_START = lazy_pattern(r"\[\[(?:[\w-]+:(?=\S))?([^\]|#\n]+)")


def redirect(path: Path, merged: Sequence[Memory], kept: Memory, draft: Draft) -> None:
    """Make a file's links to the merged notes lead to the note that is kept."""
    if str(path) == kept.file:
        return

    def redirected(link: re.Match[str]) -> str:
        name = link[1]
        if any(note.answers_to(name) for note in merged) and not kept.answers_to(name):
            return f"[[{kept.link}"
        return link[0]

    text = decode(draft.read(path) or b"")
    if _LINK_START.sub(redirected, text) == text:
        return
    file = Lines(path, draft)
    file.lines = [_LINK_START.sub(redirected, line) for line in file.lines]
    file.save()


def rebase(change: Change, note: Memory, draft: Draft) -> Change:
    """Return the change with the links in its text redirected as the note's have been since.

    Raises DreamingError if anything else in the note has changed.
    """
    new_names = check_and_list_redirects(note, draft)

    def redirected(link: re.Match[str]) -> str:
        if link[1] in new_names:
            return f"[[{new_names[link[1]]}"
        return link[0]

    return replace(change, text=_LINK_START.sub(redirected, change.text))


def check_and_list_redirects(note: Memory, draft: Draft) -> dict[str, str]:
    """Return the new name of each link that a merge has redirected since the note was read.

    Raises DreamingError if anything else in the note has changed.
    """
    _, body = split_frontmatter(decode(read_existing(Path(note.file), draft)))
    text_now = redact(body.strip())
    if _LINK_START.sub("[[", note.text) != _LINK_START.sub("[[", text_now):
        raise DreamingError(f"{note.file} is no longer as it was when this was proposed.")
    names = zip(_LINK_START.findall(note.text), _LINK_START.findall(text_now), strict=True)
    return {old: new for old, new in names if old != new}
