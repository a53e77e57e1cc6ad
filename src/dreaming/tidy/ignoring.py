"""The two ways in which files say to ignore a finding: a comment beside the line, and a list in the settings."""

import os
from fnmatch import fnmatch
from pathlib import Path

from dreaming.records.findings import Finding
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import TidyContext

# "<!-- dreaming:ignore -->", or the same with kinds of finding: "<!-- dreaming:ignore dead-path, duplicate -->".
_COMMENT = lazy_pattern(r"<!--\s*dreaming:ignore\b([\w\s,-]*?)-->")


def is_ignored(context: TidyContext, finding: Finding) -> bool:
    """Return whether the settings or a comment say to ignore this finding."""
    return _is_listed(context, finding) or _has_a_comment(context, finding)


def _is_listed(context: TidyContext, finding: Finding) -> bool:
    """Return whether an entry of the setting `ignore` matches. Each is an id or a kind, with an optional `:GLOB`."""
    for entry in context.settings.ignore:
        path = Path(os.path.relpath(finding.path, context.root)).as_posix()
        name, _, glob = entry.partition(":")
        if name in (finding.id, finding.kind) and fnmatch(path, glob or "*"):
            return True
    return False


def _has_a_comment(context: TidyContext, finding: Finding) -> bool:
    """Return whether a comment for this kind of finding is on its line, or alone on the line above."""
    if finding.kind == "injection":
        return False  # Whoever plants an injection could plant the comment too.
    store = context.stores_by_name.get(finding.store)
    if store is None or finding.path not in store.contents.texts:
        return False
    lines = context.lines_of_file(finding.path)[: finding.line]
    comments = [_COMMENT.search(lines[-1].text)]
    if len(lines) > 1:
        comments.append(_COMMENT.fullmatch(lines[-2].text.strip()))
    for comment in comments:
        if comment:
            kinds = comment[1].replace(",", " ").split()
            if not kinds or finding.kind in kinds:
                return True
    return False
