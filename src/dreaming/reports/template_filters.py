"""The filters that the HTML templates may use. They return plain data, which Jinja then escapes."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict

from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.reports import backtest, formatting, history, verdicts
from dreaming.reports import changes as change_reports
from dreaming.stores.registry import open_store
from dreaming.text.display import count
from dreaming.text.redaction import shorten

# Code or bold in Markdown: "`pnpm add`" or "**Why:**". Code may also be left open where a text
# was shortened: "`pnpm ad…".
_CODE_OR_BOLD = re.compile(r"`([^`\n]+)(?:`|(?<=…)$)|\*\*(\w[^*`\n]*)\*\*")
_SPAN_TAGS = ("", "code", "b")  # Splitting gives plain text, then each of the groups, and so on.

_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "place"}
_MAX_QUOTE = 320  # Characters.
_MAX_AROUND_CLAUSE = 160  # Characters, on each side.


class _Span(NamedTuple):
    tag: str  # Empty for plain text.
    text: str


class _SplitQuote(NamedTuple):
    before: str
    clause: str = ""
    after: str = ""


class _DiffLine(NamedTuple):
    css_class: str
    text: str


def _markdown_spans(text: str) -> Iterator[_Span]:
    """Split a text into plain, code and bold spans. Nothing else of Markdown is obeyed."""
    for position, part in enumerate(_CODE_OR_BOLD.split(text)):
        if part:
            yield _Span(_SPAN_TAGS[position % len(_SPAN_TAGS)], part)


def _split_at_clause(evidence: Evidence) -> _SplitQuote:
    """Split a quote around the clause that matters, and shorten what is on either side."""
    if not evidence.clause or evidence.clause not in evidence.quote:
        return _SplitQuote(shorten(evidence.quote, _MAX_QUOTE))

    before, clause, after = evidence.quote.partition(evidence.clause)
    if len(before) > _MAX_AROUND_CLAUSE:
        before = "…" + before[-_MAX_AROUND_CLAUSE:]
    return _SplitQuote(before, clause, shorten(after, _MAX_AROUND_CLAUSE))


def _diff_lines(diff: str) -> Iterator[_DiffLine]:
    for line in diff.splitlines():
        if line.startswith(change_reports.DIFF_HEADERS):
            yield _DiffLine("file", formatting.with_tilde(line))
        else:
            yield _DiffLine(_DIFF_CLASSES.get(line[:1], ""), line)


def _describe_store(store: str) -> str:
    """Return a short name for a store that is given as FORMAT:PATH."""
    opened = open_store(store)
    if opened.format.is_instruction_file:
        return opened.path.name
    return opened.format.label or f"the {opened.format.name} store"


def _describe_origin(changes: Sequence[Change]) -> str:
    """Return where a memory came from, given the changes that led to it, oldest first."""
    for change in changes:
        if not change.adds:
            continue
        if change.sessions:
            author = change.author or "local rules"
            return f"Learned from {count(change.sessions, 'session')}, by {author}"
        if change.copies:
            return "Copied from another store"
        return change.reason.rstrip(".")
    return "Written by you or your agent"


def _headline(memory: Memory) -> str:
    """Return the summary of a fact in a tree, or the opening of any other memory."""
    if memory.is_tree_fact:
        return memory.summary
    return memory.first_paragraph


def _with_commas(number: int) -> str:
    return f"{number:,}"


FILTERS: dict[str, Callable[..., Any]] = {
    # For any text, number, time or record.
    "as_words": formatting.as_words,
    "with_tilde": formatting.with_tilde,
    "basename": os.path.basename,
    "count": count,
    "date_and_time": formatting.date_and_time,
    "date_of": formatting.date_of,
    "fields": asdict,
    "list_counts": formatting.list_counts,
    "markdown_spans": _markdown_spans,
    "shorten": shorten,
    "with_commas": _with_commas,
    # For changes and their evidence.
    "describe_entry": history.describe_entry,
    "describe_hook": change_reports.describe_hook,
    "describe_repeats": change_reports.describe_repeats,
    "describe_store": _describe_store,
    "diff_lines": _diff_lines,
    "gist": change_reports.gist,
    "kind": change_reports.kind,
    "split_at_clause": _split_at_clause,
    # For memories and their effect.
    "describe_detector": verdicts.describe_detector,
    "describe_origin": _describe_origin,
    "describe_rates": verdicts.describe_rates,
    "describe_totals": backtest.describe_totals,
    "headline": _headline,
    "timeline_chart": verdicts.timeline_chart,
}
