"""Records as text for a terminal. Whatever came from a transcript or a file goes through `safe`."""

import os
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from click import style

from dreaming.records.calls import Charge
from dreaming.records.changes import Change, Entry, Explanation
from dreaming.records.memories import LABEL
from dreaming.records.signals import Evidence, first_said
from dreaming.text.display import count, escape_controls

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_ONE_LINE = 80  # Characters of a message that is shown whole, even in brief.
_PAST = {
    "apply": "Applied",
    "reject": "Rejected",
    "undo": "Undid",
    "edit": "Reworded",
    "deepen": "Asked to deepen",
    "reopen": "Reopened",
    "run": "Proposed",
}


def wrap(text: str, indent: str = "  ", most: int | None = None) -> str:
    width = min(shutil.get_terminal_size((100, 24)).columns, 120)
    wrapper = textwrap.TextWrapper(
        max(40, width), indent, indent, break_long_words=False, break_on_hyphens=False, max_lines=most, placeholder=" …"
    )
    return wrapper.fill(escape_controls(" ".join(text.split())))


def when(at: str) -> str:
    return f"{at[:16].replace('T', ' ')} UTC"


def kind(change: Change) -> str:
    return "report" if change.report else f"escalate to {change.rung}" if change.rung else change.op


def deed(entry: Entry) -> str:
    return f"{_PAST[entry.act]} {count(len(entry.changes), 'change')}"


def _heading(change: Change) -> str:
    status = "" if change.status == "pending" else f" · {change.status}"
    status += (
        f" until {when(change.due_at)}" if change.status == "dwelling" else f" ({change.code})" * bool(change.code)
    )
    about = [memory.place for memory in change.touched if change.finding or change.op not in ("supersede", "escalate")]
    facts = [
        escape_controls(" ".join([kind(change), *about])),
        *[count(change.sessions, "session")] * bool(change.sessions),
    ]
    return f"{style(change.id, fg='yellow')}  {' · '.join(facts)}{status}{' · to be deepened' * change.to_deepen}"


def quote(item: Evidence, *, whole: bool) -> str:
    start = 0 if whole and len(item.quote) < 300 else max(0, item.quote.find(item.clause))
    from_the_clause = item.quote[start:] if len(item.quote) > _ONE_LINE else item.quote
    brief = from_the_clause if item.typed or item.clause else item.context or item.quote
    text = f'{item.at[:10]}  "{item.quote[start:] if whole else brief}"'
    return style(wrap(text, "    ", 4 if whole else 1), dim=not whole)


def gist(change: Change) -> str:
    """A fact in a tree is known by its hook, and a note that is only archived or copied by its start."""
    about = next(iter(change.touched), None)
    if about and about.hooked and not change.adds:
        return change.summary or about.summary
    return LABEL.split(change.text)[0] if change.op == "archive" or change.copies else change.text


def record(change: Change) -> str:
    """How long it has been coming up."""
    said = [item for item in change.evidence if item.session]
    if not first_said(said) or change.op not in ("add", "supersede"):
        return ""
    again = (
        f"repeated in {count(change.sessions - 1, 'session')} since" if change.sessions > 1 else "not repeated since"
    )
    return f"First {'said' if said[0].typed else 'seen'} {first_said(said)[:10]}, and {again}."


def hooked(change: Change) -> str:
    if not (change.trigger and change.rung in ("reminder", "guard")):
        return ""
    values = ", ".join(f"`{value}`" for value in change.trigger.values)
    return f"No file changes. Hooks {'block' if change.guard else 'show it on'} {values}."


def _blocks(change: Change) -> Iterator[str]:
    yield from (
        wrap(f"{each.at[:10]}  {'harmless' if each.harmless else 'failed or corrected'}: {each.call}", "    ")
        for each in change.blocks
    )


def summary(change: Change) -> Iterator[str]:
    yield _heading(change)
    yield style(wrap(gist(change), most=3), bold=True)
    if (change.op != "add" and change.reason != change.text) or change.comment:
        yield wrap(change.comment or change.reason)
    if change.sessions:
        yield from map(wrap, filter(None, [record(change)]))
        yield quote(change.evidence[0], whole=False)


def coloured(diff: str) -> Iterator[str]:
    for line in diff.splitlines():
        header = line.startswith(("--- /", "+++ /"))
        yield "  " + style(
            escape_controls(line), fg=None if header else _DIFF_COLOURS.get(line[:1]), bold=header or None
        )


def details(change: Change, *, quotes: int | None = None) -> Iterator[str]:
    yield _heading(change)
    yield style(wrap(gist(change)), bold=True)
    if said := f"{change.reason * (change.reason != change.text)} {change.comment}".strip():
        yield wrap(said)
    yield from map(wrap, filter(None, [record(change) * ("session" not in change.reason)]))
    shown = change.evidence[:quotes] if quotes else change.evidence
    for item in shown:
        yield quote(item, whole=True)
        source = f"session {item.session[:8]}" + (f", after {item.context}" if item.context else "")
        source = source if item.session else f"in {item.context}"
        yield style(wrap(source, " " * 16, 1), dim=True)
    if len(shown) < len(change.evidence):
        yield f'    and {len(change.evidence) - len(shown)} more: "dreaming why {change.id}"'
    yield from (wrap(f"Source ({source.stance}): {source.url}") for source in change.sources)
    if hooked(change):
        yield from (wrap(hooked(change) + " It would have blocked:" * bool(change.blocks)), *_blocks(change))
    elif change.report:
        yield wrap("There is nothing to write. Accepting marks this as read.")
    elif not change.is_open:
        yield wrap(f"{change.status.capitalize()} {change.decided_at[:10]}: {change.targets[0]} in {change.store}")
    else:
        yield from ("", *coloured(change.diff))


def at_home(text: str) -> str:
    return escape_controls(text.replace(os.path.expanduser("~") + os.sep, "~" + os.sep))


def outcome(entry: Entry) -> Iterator[str]:
    reports = sum(change.report for change in entry.changes) if entry.act == "apply" else 0
    read = f" and marked {count(reports, 'report')} as read" if reports else ""
    yield f"{_PAST[entry.act]} {count(len(entry.changes) - reports, 'change')}{read}."
    yield from (style(f"  {at_home(file)}", dim=True) for file in entry.files)


def _call(charge: Charge) -> str:
    price = f"${charge.usd:.4f}{' (assumed)' * charge.assumed}"
    tokens = f"{charge.input_tokens:,} tokens in, {charge.output_tokens:,} out"
    return f"{charge.model} {charge.step}: {charge.outcome}, {tokens}, {price}"


def history(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f"{style(entry.id, fg='cyan')}  {when(entry.at)}  {deed(entry)}"
        yield from (style(wrap(_call(charge)), dim=True) for charge in entry.calls)
        for change in entry.changes:
            yield wrap(f"{change.id}  ({change.status})  {change.text}", most=1)


def explanation(found: Explanation) -> Iterator[str]:
    for change in found.changes:
        yield from (*details(change), "")
    for memory in found.memories:
        yield style(f"{at_home(memory.file)}:{memory.line}", fg="yellow")
        yield wrap(memory.text, most=4)
        yield from (wrap("No change of dreaming's has this wording, so there are no quotes for it."), "")
