"""Showing edits to files as a unified diff, with secrets redacted."""

import difflib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from dreaming.files import decode
from dreaming.records.changes import FileEdit
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

_CONTEXT_LINES = 2
# The bytes on each side of a change that are redacted with it, because a secret can span more lines
# than the diff shows. This is more than any private key has.
_MARGIN = 16_000
_LONG_FILE = 4 * _MARGIN  # Bytes. Of such a file, only the part around the change is compared.

_FIRST_LINE_NUMBER = lazy_pattern(r"(?<=[-+])\d+")  # The 7 and the 9 in "@@ -7,4 +9,5 @@".


class _Window(Struct, frozen=True):
    """The part of a file that holds a change."""

    skipped_lines: int  # Before it.
    before: bytes
    after: bytes


def diff(edits: Sequence[FileEdit]) -> str:
    """Return one unified diff of all the edits, with secrets redacted."""
    lines: list[str] = []
    for edit in edits:
        lines.extend(_diff_lines(edit))
    return "".join(f"{line}\n" for line in lines)


def _diff_lines(edit: FileEdit) -> Iterator[str]:
    window = _window_around_change(edit.before or b"", edit.after or b"")
    lines = difflib.unified_diff(
        _redacted_lines(window.before),
        _redacted_lines(window.after),
        fromfile=_file_label(edit.path, edit.before),
        tofile=_file_label(edit.path, edit.after),
        n=_CONTEXT_LINES,
        lineterm="",
    )
    for line in lines:
        if line.startswith("@@ "):
            yield _shift_hunk_header(line, window.skipped_lines)
        else:
            yield line


def _file_label(path: str, content: bytes | None) -> str:
    return "/dev/null" if content is None else path


def _shift_hunk_header(header: str, line_count: int) -> str:
    return _FIRST_LINE_NUMBER.sub(lambda number: str(int(number[0]) + line_count), header)


@lru_cache(maxsize=8)
def _redacted_lines(content: bytes) -> list[str]:
    return redact(decode(content)).splitlines()


def _window_around_change(before: bytes, after: bytes) -> _Window:
    """Return the whole of a short file, and of a long one the change with a margin on each side."""
    is_utf16 = b"\0" in before[:4]  # Which cannot be cut at just any byte.
    if len(before) < _LONG_FILE or is_utf16:
        return _Window(skipped_lines=0, before=before, after=after)

    margin_start = max(0, _common_prefix_length(before, after) - _MARGIN)
    line_start = before.rfind(b"\n", 0, margin_start) + 1
    tail_length = max(0, _common_suffix_length(before[line_start:], after[line_start:]) - _MARGIN)
    return _Window(
        skipped_lines=before.count(b"\n", 0, line_start),
        before=before[line_start : len(before) - tail_length],
        after=after[line_start : len(after) - tail_length],
    )


# These two search by halves, because to compare slices is far quicker than to loop over bytes.


def _common_prefix_length(first: bytes, second: bytes) -> int:
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, x=True, key=lambda length: first[:length] != second[:length])


def _common_suffix_length(first: bytes, second: bytes) -> int:
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, x=True, key=lambda length: first[-length:] != second[-length:])
