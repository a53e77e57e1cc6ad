"""Records as text for a terminal. Whatever came from a transcript or a file goes through `safe`."""

import os
import shutil
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from click import style

from dreaming.records.changes import Change, Entry, Explanation, Run
from dreaming.records.signals import Evidence

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_PAST = {"apply": "Applied", "reject": "Rejected", "undo": "Undid", "edit": "Reworded", "run": "Proposed"}
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def safe(text: str) -> str:
    """Control characters are shown, never obeyed."""
    return "".join(
        ascii(each)[1:-1]
        if each not in "\n\t" and (each in _REORDERING or unicodedata.category(each) in ("Cc", "Cs"))
        else each
        for each in text
    )


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _wrap(text: str, indent: str = "  ", most: int | None = None) -> str:
    width = min(shutil.get_terminal_size((100, 24)).columns, 120)
    wrapper = textwrap.TextWrapper(
        max(40, width), indent, indent, break_long_words=False, break_on_hyphens=False, max_lines=most, placeholder=" …"
    )
    return wrapper.fill(safe(" ".join(text.split())))


def _heading(change: Change) -> str:
    kind = "report" if change.report else change.op
    status = "" if change.status == "pending" else f" · {change.status}"
    return f"{style(change.id, fg='yellow')}  {kind} · {count(change.sessions, 'session')}{status}"


def _quote(item: Evidence, *, whole: bool) -> str:
    start = 0 if whole and len(item.quote) < 300 else max(0, item.quote.find(item.clause))
    text = f'{item.at[:10]}  "{item.quote[start:] if whole else item.clause or item.context or item.quote}"'
    return style(_wrap(text, "    ", 4 if whole else 1), dim=not whole)


def _summary(change: Change) -> Iterator[str]:
    yield _heading(change)
    yield style(_wrap(change.text, most=3), bold=True)
    if change.op != "add" or change.comment:
        yield _wrap(change.comment or change.reason)
    yield _quote(change.evidence[-1], whole=False)


def _diff(diff: str) -> Iterator[str]:
    for line in diff.splitlines():
        header = line.startswith(("--- /", "+++ /"))
        yield "  " + style(safe(line), fg=None if header else _DIFF_COLOURS.get(line[:1]), bold=header or None)


def details(change: Change, *, quotes: int | None = None) -> Iterator[str]:
    yield _heading(change)
    yield style(_wrap(change.text), bold=True)
    yield _wrap(f"{change.reason} {change.comment}")
    shown = change.evidence[-quotes:] if quotes else change.evidence
    for item in shown:
        yield _quote(item, whole=True)
        source = f"session {item.session[:8]}" + (f", after {item.context}" if item.context else "")
        yield style(_wrap(source, " " * 16, 1), dim=True)
    if len(shown) < len(change.evidence):
        yield f'    and {len(change.evidence) - len(shown)} more: "dreaming why {change.id}"'
    if change.report:
        yield _wrap("There is nothing to write. Accepting marks this as read.")
    elif change.status != "pending":
        yield _wrap(f"{change.status.capitalize()} {change.decided_at[:10]}: {change.targets[0]} in {change.store}")
    else:
        yield from ("", *_diff(change.diff))


def run(result: Run) -> Iterator[str]:
    waiting = [change for change in result.changes if change.status == "pending"]
    news = count(result.new, "new change") if result.new else "nothing new"
    earlier = f", {len(waiting) - result.new} still open" if len(waiting) > result.new else ""
    yield f"{count(result.sessions, 'session')}: {news}{earlier}."
    projects = list(dict.fromkeys(change.project for change in result.changes))
    for project in projects:
        if len(projects) > 1:
            yield from ("", style(safe(project), underline=True))
        for change in result.changes:
            if change.project == project:
                yield from ("", *_summary(change))
    if stores := dict.fromkeys(change.store for change in waiting if not change.report):
        yield from ("", *(f"To be written to {_at_home(store)}" for store in stores))
        yield f"Always-loaded memory would change by {result.net_tokens:+} tokens."


def _at_home(text: str) -> str:
    return safe(text.replace(os.path.expanduser("~") + os.sep, "~" + os.sep))


def outcome(entry: Entry) -> Iterator[str]:
    reports = sum(change.report for change in entry.changes) if entry.act == "apply" else 0
    read = f" and marked {count(reports, 'report')} as read" if reports else ""
    yield f"{_PAST[entry.act]} {count(len(entry.changes) - reports, 'change')}{read}."
    yield from (style(f"  {_at_home(file)}", dim=True) for file in entry.files)


def history(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        when = entry.at[:16].replace("T", " ")
        yield f"{style(entry.id, fg='cyan')}  {when} UTC  {_PAST[entry.act]} {count(len(entry.changes), 'change')}"
        for change in entry.changes:
            yield _wrap(f"{change.id}  ({change.status})  {change.text}", most=1)


def explanation(found: Explanation) -> Iterator[str]:
    for change in found.changes:
        yield from (*details(change), "")
    for memory in found.memories:
        yield style(f"{_at_home(memory.file)}:{memory.line}", fg="yellow")
        yield _wrap(memory.text, most=4)
        yield from (_wrap("No change of dreaming's has this wording, so there are no quotes for it."), "")
