"""Keeping the links and imports of Markdown right when some of its lines move to another file."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from urllib.parse import quote

from dreaming.stores.editing import markdown
from dreaming.text.patterns import lazy_pattern

# A code span, which is matched only to be passed over, or else one of four ways to name a file. The name is the
# only group that takes part.
_REFERENCE = lazy_pattern(
    r"`[^`]*`"
    r"|\]\(<?([^\s()<>]+)"  # [guide](docs/guide.md#setup)
    r"|^ {0,3}\[[^\]^]+\]:[ \t]+<?([^\s<>]+)"  # [guide]: docs/guide.md
    r"|\b(?:src|href)=\"([^\"]+)"  # <img src="docs/flow.png">
    r"|(?<!\S)@(\S*[\w/])"  # @docs/style.md
)
_IMPORT_GROUP = 4
# A target that is the same from any folder: "https://…", "mailto:…", "/docs" or "~/notes.md".
_ABSOLUTE = lazy_pattern(r"(?i)[a-z][a-z0-9+.-]*:|[/~]")
_LINK_TO_A_HEADING = lazy_pattern(r'(?:\]\(|\]:[ \t]+|href=")<?#')
_NOT_IN_AN_ANCHOR = lazy_pattern(r"[^\w -]")


def anchor_of(heading: str) -> str:
    """Return what follows the "#" in a link to this heading."""
    return _NOT_IN_AN_ANCHOR.sub("", heading).lower().replace(" ", "-")


def links_to_a_heading(text: str) -> bool:
    """Return whether a text may have a link to one of its own headings. This is far quicker than mending links."""
    return bool(_LINK_TO_A_HEADING.search(text))


def relative_link(origin: Path, target: Path) -> str:
    """Return the link that leads from one file to another."""
    return Path(os.path.relpath(target, origin.parent)).as_posix()


def for_new_file(lines: Sequence[str], old: Path, new: Path, own_anchors: Collection[str]) -> list[str]:
    """Return lines of the file `old` as they must read in the file `new`. `own_anchors` are of their own headings."""
    way_back = relative_link(new, old.parent)

    def mended(target: str, is_import: bool) -> str:  # noqa: FBT001
        if target.startswith("#") and not is_import:
            return target if target[1:] in own_anchors else quote(relative_link(new, old)) + target
        is_only_a_mention = is_import and not os.path.isfile(old.parent / target)  # Such as "@types/node".
        if _ABSOLUTE.match(target) or is_only_a_mention or way_back == ".":
            return target
        path = posixpath.normpath(posixpath.join(way_back, target))
        return f"{path}/" if target.endswith("/") else path

    return _with_targets(lines, mended)


def after_move(lines: Sequence[str], link: str, moved_anchors: Collection[str]) -> list[str]:
    """Return a file's lines, with each link to a heading that has left pointing into the file at `link`."""

    def mended(target: str, is_import: bool) -> str:  # noqa: FBT001
        if target.startswith("#") and target[1:] in moved_anchors and not is_import:
            return quote(link) + target
        return target

    return _with_targets(lines, mended)


def _with_targets(lines: Sequence[str], mended: Callable[[str, bool], str]) -> list[str]:
    """Return the lines with each target outside code put through `mended`, which is told whether it is an import."""

    def with_new_target(match: re.Match[str]) -> str:
        group = match.lastindex
        if group is None:
            return match[0]
        opening = match[0][: match.start(group) - match.start()]
        return opening + mended(match[group], group == _IMPORT_GROUP)

    code = markdown.parse("".join(lines)).code
    new_lines = []
    for index, line in enumerate(lines):
        new_lines.append(line if index in code else _REFERENCE.sub(with_new_target, line))
    return new_lines
