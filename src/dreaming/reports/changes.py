"""Describes a change: its heading, its quotes and its diff.

`summary` and `details` give lines for a terminal. The phrases that they are made of, such as
`gist`, are plain text, which the digest and the review page use too.
"""

from collections.abc import Iterator

from click import style

from dreaming.adherence.wording import what_is_blocked
from dreaming.records.changes import Change
from dreaming.records.conversations import address_of
from dreaming.records.note_text import LABEL
from dreaming.records.routines import RoutineUse
from dreaming.records.signals import Evidence, first_said
from dreaming.reports.formatting import date_and_time, date_of, wrap, wrap_lines
from dreaming.reports.guards import blocked_lines
from dreaming.text.display import count, escape_controls

DIFF_HEADERS = ("--- /", "+++ /")  # How the lines of a diff that name its files start.

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_RUNGS = {
    "note": "make it a note",
    "instruction": "move to the instruction file",
    "reminder": "make it a reminder",
    "guard": "make it a guard",
}

# A quote that is longer than this, in characters, is shown from the clause that matters.
_LONGEST_WHOLE_QUOTE_IN_SUMMARY = 80
_LONGEST_WHOLE_QUOTE_IN_DETAILS = 299

_FEWEST_LINES_OF_A_FILE = 5  # In a shortened diff.

_QUOTE_INDENT = 4
_QUOTE_TEXT_INDENT = 16  # Past the date that stands before a quote.


def summary(change: Change) -> Iterator[str]:
    """Yield a few lines about a change, for the list that a run prints."""
    yield _heading(change)
    yield style(wrap(gist(change), max_lines=3), bold=True)

    if change.comment:
        yield wrap(change.comment)
    elif change.skill or (change.op != "add" and change.reason != change.text):
        yield wrap(change.reason)

    if change.sessions and not change.skill:
        repeats = describe_repeats(change)
        if repeats:
            yield wrap(repeats)
        yield _brief_quote(change.evidence[0])


def details(change: Change, *, max_quotes: int | None = None, max_diff_lines: int | None = None) -> Iterator[str]:
    """Yield all that a person needs to judge a change: its reason, its evidence and its effect."""
    yield _heading(change)
    if change.skill:  # Its whole text is in the diff.
        yield style(wrap(gist(change), max_lines=3), bold=True)
    else:
        yield style("\n".join(wrap_lines(gist(change))), bold=True)

    explanation = change.comment
    if change.reason != change.text:
        explanation = f"{change.reason} {change.comment}"
    if explanation.strip():
        yield wrap(explanation)
    if change.projects and change.is_open:
        yield wrap("Every project will load this. If you reject it, each project is offered a lesson of its own.")

    repeats = describe_repeats(change)
    reason_counts_sessions = "session" in change.reason
    if repeats and not reason_counts_sessions:
        yield wrap(repeats)

    yield from _evidence(change, max_quotes)
    yield from _effect(change, max_diff_lines)


def reminder(change: Change, number: str) -> Iterator[str]:
    """Yield two lines that say which change is being decided, for when other output has come between."""
    yield f"{style(number, fg='cyan', bold=True)}  {_heading(change)}"
    yield style(wrap(gist(change), max_lines=2), bold=True)


def coloured_diff(diff: str) -> Iterator[str]:
    """Yield the lines of a unified diff, indented and in colour."""
    for line in diff.splitlines():
        text = escape_controls(line)
        if line.startswith(DIFF_HEADERS):
            yield "  " + style(text, bold=True)
        else:
            yield "  " + style(text, fg=_DIFF_COLOURS.get(line[:1]))


def kind(change: Change) -> str:
    """Return what a change does in a word or so, such as "add" or "make it a guard"."""
    if change.report:
        return "report"
    if change.skill:
        return "routine"
    if change.cut:
        return "slim"
    if change.checks and not change.guard:
        return "end the guard"
    if change.rung:
        return _RUNGS[change.rung]
    return change.op


def gist(change: Change) -> str:
    """Return the text by which a person recognises a change.

    For a fact in a tree that is its summary. For a note that is only archived or copied it is the
    part before any label such as "**Why:**". For anything else it is the whole text.
    """
    if change.skill:
        return f"{change.skill.name}: {change.summary if change.author else change.text}"
    touched = change.touched
    is_about_tree_fact = bool(touched) and touched[0].is_tree_fact
    if is_about_tree_fact and not change.adds:
        return change.summary or touched[0].summary
    if change.op == "archive" or change.copies:
        return LABEL.split(change.text)[0]
    return change.text


def describe_repeats(change: Change) -> str:
    """Return when a new lesson first came up and how often since, or "" for any other change."""
    from_sessions = [evidence for evidence in change.evidence if evidence.session]
    first_time = first_said(from_sessions)
    if not first_time or change.op not in ("add", "supersede"):
        return ""

    verb = "said" if from_sessions[0].typed else "seen"
    start = f"First {verb} {date_of(first_time)}"
    if change.sessions > 1:
        return f"{start}, and repeated in {count(change.sessions - 1, 'session')} since."
    return f"{start}, and not repeated since."


def describe_wait(change: Change) -> str:
    """Return when auto mode will write a change that it has let through."""
    return f"will be written after {date_and_time(change.due_at)}, unless you reject it"


def describe_use(use: RoutineUse) -> str:
    """Return whether a routine's skill is used, or its prompt is still typed."""
    start = f"{use.command}, since {date_of(use.since)}:"
    if use.typed:
        return f"{start} used in {count(use.used, 'session')}, and still typed out in {use.typed}."
    if use.used:
        return f"{start} used in {count(use.used, 'session')}, and no longer typed out."
    return f"{start} neither used nor typed out yet."


def describe_hook(change: Change) -> str:
    """Return what hooks will do for a reminder or a guard, or "" for any other change."""
    if change.checks and change.guard:
        return " ".join(["No file changes.", *map(what_is_blocked, change.checks)])
    if change.checks:
        return "No file changes. Hooks no longer block it."
    if not change.trigger or change.rung not in ("reminder", "guard"):
        return ""
    values = ", ".join(f"`{value}`" for value in change.trigger.values)
    if change.guard:
        return f"No file changes. Hooks block {values}."
    return f"No file changes. Hooks show it on {values}."


def _heading(change: Change) -> str:
    """Return a line such as "1a2b3c4d  add · 3 sessions · applied"."""
    action = kind(change)
    if change.finding or change.op not in ("supersede", "escalate"):
        for memory in change.touched:
            action += f" {memory.place}"

    facts = [escape_controls(action)]
    if change.sessions:
        facts.append(count(change.sessions, "session"))
    if change.package:
        facts.append(f"only in {escape_controls(change.package)}")
    if change.projects:
        facts.append("for all projects")
    if change.status == "dwelling":
        facts.append(describe_wait(change))
    elif change.status != "pending":
        facts.append(change.status)

    heading = f"{style(change.id, fg='yellow')}  {' · '.join(facts)}"
    if change.code and change.status != "dwelling":
        heading += f" ({change.code})"
    if change.to_deepen:
        heading += " · to be deepened"
    return heading


def _from_the_clause(evidence: Evidence, longest_whole: int) -> str:
    """Return a short quote whole, and a long one from the clause that matters."""
    if len(evidence.quote) <= longest_whole:
        return evidence.quote
    start = max(0, evidence.quote.find(evidence.clause))
    return evidence.quote[start:]


def _brief_quote(evidence: Evidence) -> str:
    if evidence.typed or evidence.clause:
        words = _from_the_clause(evidence, _LONGEST_WHOLE_QUOTE_IN_SUMMARY)
    else:
        words = evidence.context or evidence.quote
    line = f'{date_of(evidence.at)}  "{words}"'
    return style(wrap(line, indent=_QUOTE_INDENT, max_lines=1), dim=True)


def _full_quote(evidence: Evidence) -> Iterator[str]:
    """Yield a quote, and under it where it comes from."""
    words = _from_the_clause(evidence, _LONGEST_WHOLE_QUOTE_IN_DETAILS)
    line = f'{date_of(evidence.at)}  "{words}"'
    yield style(wrap(line, indent=_QUOTE_INDENT, max_lines=4), dim=False)

    if evidence.session:
        origin = f"session {address_of(evidence)}"
        if evidence.context:
            origin += f", after {evidence.context}"
    else:
        origin = f"in {evidence.context}"
    yield style(wrap(origin, indent=_QUOTE_TEXT_INDENT, max_lines=1), dim=True)


def _evidence(change: Change, max_quotes: int | None) -> Iterator[str]:
    """Yield the quotes and the web pages that support a change."""
    shown = change.evidence[:max_quotes]
    for evidence in shown:
        yield from _full_quote(evidence)

    left_out = len(change.evidence) - len(shown)
    if left_out:
        yield f'    and {left_out} more: "dreaming why {change.id}"'

    for source in change.sources:
        yield wrap(f"Source ({source.stance}): {source.url}")


def _shortened_diff(diff: str, max_lines: int | None) -> Iterator[str]:
    """Yield a diff in about so many lines. Each file keeps its name and its start, and says how much it leaves out."""
    if max_lines is None:
        yield from coloured_diff(diff)
        return
    files: list[list[str]] = [[]]
    for line in diff.splitlines():
        if line.startswith(DIFF_HEADERS[0]):
            files.append([])
        files[-1].append(line)
    dropped_facts, *files = files  # They come before the first file, and a person must see every one.
    yield from coloured_diff("\n".join(dropped_facts))

    share = max(_FEWEST_LINES_OF_A_FILE, max_lines // max(1, len(files)))
    for lines in files:
        if len(lines) <= share:
            yield from coloured_diff("\n".join(lines))
        else:
            yield from _outline_of_a_file(lines, share)


def _outline_of_a_file(diff_lines: list[str], max_lines: int) -> Iterator[str]:
    """Yield a file's name, the first of the lines that it loses, and the first of those that it gains."""
    old_name, new_name, *body = diff_lines
    yield from coloured_diff(old_name if new_name == "+++ /dev/null" else new_name)
    removed = [line for line in body if line.startswith("-") and line[1:].strip()]
    added = [line for line in body if line.startswith("+") and line[1:].strip()]
    room = (max_lines - 1) // 2 if removed and added else max_lines - 1
    for lines, verb in ((removed, "removed"), (added, "added")):
        shown = lines if len(lines) <= room else lines[: room - 1]
        yield from coloured_diff("\n".join(shown))
        if len(shown) < len(lines):
            yield style(f"  … and {len(lines) - len(shown)} more lines {verb}", dim=True)


def _effect(change: Change, max_diff_lines: int | None) -> Iterator[str]:
    """Yield what accepting a change would do, or what became of it."""
    hook = describe_hook(change)
    if hook and change.blocks:
        yield wrap(f"{hook} It would have blocked:")
        yield from blocked_lines(change.blocks, tells_harm=not change.checks)
    elif hook:
        yield wrap(hook)
    elif change.report:
        yield wrap(
            "There is nothing to write. Accepting marks this as read. "
            'If memory does not really say this yet, add it with "dreaming remember".'
        )
    elif change.is_open:
        yield ""
        yield from _shortened_diff(change.diff, max_diff_lines)
    else:
        decision = f"{change.status.capitalize()} {date_of(change.decided_at)}"
        place = change.store if change.is_of_whole_files else f"{change.memory_id} in {change.store}"
        yield wrap(f"{decision}: {place}")
