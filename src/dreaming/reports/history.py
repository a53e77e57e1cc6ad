"""Shows what was done: one decision, the log of all of them, and where a memory came from."""

from collections.abc import Iterator, Sequence

from click import style

from dreaming.records.calls import Charge
from dreaming.records.changes import Entry, Explanation
from dreaming.reports import changes
from dreaming.reports.deliveries import delivery_sentences
from dreaming.reports.formatting import date_and_time, with_tilde, wrap
from dreaming.text.display import count, escape_controls

_PAST_TENSE = {
    "apply": "Applied",
    "reject": "Rejected",
    "undo": "Undid",
    "edit": "Reworded",
    "deepen": "Asked to deepen",
    "reopen": "Reopened",
    "run": "Proposed",
}


def describe_entry(entry: Entry) -> str:
    """Return what an entry of the log did, as in "Applied 2 changes"."""
    return f"{_PAST_TENSE[entry.act]} {count(len(entry.changes), 'change')}"


def outcome_lines(entry: Entry) -> Iterator[str]:
    """Yield what a decision has just done, and the files that it wrote."""
    reports = [change for change in entry.changes if change.report]
    if entry.act == "apply" and reports:
        written = count(len(entry.changes) - len(reports), "change")
        yield f"Applied {written} and marked {count(len(reports), 'report')} as read."
    elif entry.act == "undo" and not entry.files and any(change.edits_files for change in entry.changes):
        yield f"Marked {count(len(entry.changes), 'change')} as undone. No file had to be changed."
    else:
        yield f"{describe_entry(entry)}."

    for file in entry.files:
        yield style(f"  {with_tilde(file)}", dim=True)
    for sentence in delivery_sentences(entry.deliveries):
        yield escape_controls(sentence)
    for change in entry.changes:
        if change.skill and entry.act == "apply":
            yield f"In a new session, start the skill with {change.skill.command}."


def log_lines(entries: Sequence[Entry]) -> Iterator[str]:
    """Yield each entry of the log, with its calls to a model and its changes."""
    for entry in entries:
        yield f"{style(entry.id, fg='cyan')}  {date_and_time(entry.at)}  {describe_entry(entry)}"
        for charge in entry.calls:
            yield style(wrap(_describe_call(charge)), dim=True)
        for change in entry.changes:
            yield wrap(f"{change.id}  ({change.status})  {change.text}", max_lines=1)


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    """Yield the changes that `why` found, and then the memories that no change wrote."""
    for change in explanation.changes:
        yield from changes.details(change)
        yield ""
    for memory in explanation.memories:
        yield style(f"{with_tilde(memory.file)}:{memory.line}", fg="yellow")
        yield wrap(memory.text, max_lines=4)
        yield wrap("No change of dreaming's has this wording, so there are no quotes for it.")
        yield ""


def _describe_call(charge: Charge) -> str:
    tokens = f"{charge.input_tokens:,} tokens in, {charge.output_tokens:,} out"
    price = f"${charge.usd:.4f}"
    if charge.assumed:
        price += " (assumed)"
    return f"{charge.model} {charge.step}: {charge.outcome}, {tokens}, {price}"
