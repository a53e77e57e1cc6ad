"""The filters that the HTML templates may use. They return plain data, which Jinja then escapes."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from msgspec.structs import asdict

from dreaming.adherence.wording import what_is_blocked
from dreaming.agents.registry import title_of
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, short_id, together
from dreaming.reports import changes as change_reports
from dreaming.reports import formatting, history, inline_markdown, verdicts
from dreaming.stores.registry import VAULT, open_store
from dreaming.text.display import count
from dreaming.text.redaction import shorten
from dreaming.tidy.passes.budget import SLIM_ADVICE

# A command of ours in a message, as in: Run "dreaming run" again. Its first word is group 2.
_COMMAND = re.compile(r'"(dreaming ([a-z]+)[^"]*)"')
# By that word, the view that does the same.
_VIEWS_OF_COMMANDS = {
    "run": "run",
    "review": "inbox",
    "apply": "inbox",
    "reject": "inbox",
    "check": "inbox",
    "undo": "runs",
    "reopen": "runs",
    "log": "runs",
    "status": "runs",
    "measure": "effect",
    "recall": "memory",
    "forget": "memory",
    "slim": "memory",
    "sessions": "sessions",
}
_INSTALL_HOOKS = "dreaming init --hooks"

_KINDS_OF_CHANGES = {
    "add": "new lesson",
    "update": "reword",
    "supersede": "replace",
    "verify": "confirm",
    "contest": "mark as doubtful",
    "archive": "remove",
    "summarize": "sum up",
    "escalate": "put it in view",
    "fix-index": "fix the index",
    "routine": "new skill",
    "slim": "shrink",
}

_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "place"}
_MAX_QUOTE = 320  # Characters.
_MAX_AROUND_CLAUSE = 160  # Characters, on each side.


class _MessagePart(NamedTuple):
    text: str
    view: str = ""  # For a command, the view that does the same.


class _SplitQuote(NamedTuple):
    before: str
    clause: str = ""
    after: str = ""


class _DiffLine(NamedTuple):
    css_class: str
    text: str


def _view_for(command: str) -> str:
    """Return the view in which the page does what a command does, or "" if only a terminal can."""
    if command == _INSTALL_HOOKS:
        return "hooks"
    match = _COMMAND.fullmatch(f'"{command}"')
    if match is None or "--acknowledge" in command:
        return ""
    return _VIEWS_OF_COMMANDS.get(match[2], "")


def _message_parts(message: str) -> Iterator[_MessagePart]:
    """Split a message around the commands in it that the page can carry out."""
    position = 0
    for match in _COMMAND.finditer(message):
        view = _view_for(match[1])
        if view:
            yield _MessagePart(message[position : match.start()])
            yield _MessagePart(match[1], view)
            position = match.end()
    yield _MessagePart(message[position:])


def _describe_kind(change: Change) -> str:
    """Return what a change does, in everyday words."""
    if change.repair and change.repair.action in ("pin", "unpin"):
        return change.repair.action
    if change.op == "escalate" and change.checks and not change.guard:
        return "stop enforcing"
    if change.op == "escalate" and change.guard:
        return "enforce"
    if change.report and change.op == "escalate":
        return "came up again"
    kind = change_reports.kind(change)
    return _KINDS_OF_CHANGES.get(kind, kind)


def _short_path(path: str, root: str) -> str:
    """Return a file's path from the project's root, or only its name if it is elsewhere."""
    if root and PurePath(path).is_relative_to(root):
        return PurePath(path).relative_to(root).as_posix()
    return os.path.basename(path)


def _split_at_clause(evidence: Evidence) -> _SplitQuote:
    """Split a quote around the clause that matters, and shorten what is on either side."""
    quote = evidence.quote.replace("\r", " ")  # A tool's output is full of them.
    if not evidence.clause or evidence.clause not in quote:
        return _SplitQuote(shorten(quote, _MAX_QUOTE))

    before, clause, after = quote.partition(evidence.clause)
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
    if opened.format is VAULT:
        return "Claude Code's notes"
    return opened.format.label or f"the {opened.format.name} store"


def _describe_origin(changes: Sequence[Change]) -> str:
    """Return where a memory came from, given the changes that led to it, oldest first. It is "" if none wrote it."""
    for change in changes:
        if not change.adds:
            continue
        if change.sessions:
            author = f", by {change.author}" if change.author else ""
            return f"Learned from {count(change.sessions, 'session')}{author}"
        if change.copies:
            return "Copied from another store"
        return change.reason.rstrip(".")
    return ""


def _quotes_of(changes: Sequence[Change]) -> list[Evidence]:
    """Return what the changes quote from sessions, the latest first."""
    quotes = together(*(change.evidence for change in changes))
    return [evidence for evidence in reversed(quotes) if evidence.session]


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
    "markdown_spans": inline_markdown.spans,
    "message_parts": _message_parts,
    "one_line": formatting.one_line,
    "short_id": short_id,
    "short_path": _short_path,
    "title_of_agent": title_of,
    "view_for": _view_for,
    "shorten": shorten,
    "with_commas": _with_commas,
    # For changes and their evidence.
    "describe_entry": history.describe_entry,
    "describe_hook": change_reports.describe_hook,
    "describe_repeats": change_reports.describe_repeats,
    "describe_store": _describe_store,
    "diff_lines": _diff_lines,
    "gist": change_reports.gist,
    "kind": _describe_kind,
    "quotes_of": _quotes_of,
    "split_at_clause": _split_at_clause,
    # For memories and their effect.
    "describe_detector": verdicts.describe_detector,
    "describe_origin": _describe_origin,
    "headline": _headline,
    "timeline_chart": verdicts.timeline_chart,
    "what_is_blocked": what_is_blocked,
    "without_slim_advice": lambda message: message.removesuffix(SLIM_ADVICE),
}
