"""Goes through the open changes in a terminal, and asks what to do with each."""

from collections import Counter

import click

import dreaming
from dreaming.cli.console import Console, print_error, print_lines
from dreaming.cli.empty_results import nothing_waiting
from dreaming.errors import DreamingError
from dreaming.records.changes import Change
from dreaming.reports import changes
from dreaming.settings import Options
from dreaming.text.display import count

_ANSWERS = ("accept", "edit", "reject", "deepen", "skip", "quit")
_MAX_QUOTES = 3


def review_one_by_one(console: Console) -> None:
    """Show each open change and carry out the answer, until the last one or until the user quits.

    A change that cannot be written does not stop the review, but makes it fail at its end.
    """
    change_ids = [change.id for change in dreaming.pending(console.options)]
    if not change_ids:
        console.advise(nothing_waiting(console))
        return

    outcomes: Counter[str] = Counter()
    for number, change_id in enumerate(change_ids, start=1):
        # It is loaded afresh, because each accepted change alters the diffs of the others.
        change = _find_open_change(change_id, console.options)
        if change is None:
            continue
        details = changes.details(change, max_quotes=_MAX_QUOTES)
        print_lines(["", f"{number} of {len(change_ids)}", *details, ""])

        try:
            outcome = _decide(change, console.options)
        except click.Abort:  # Ctrl-C, or the end of a pipe.
            outcome = "quit"
        except DreamingError as error:
            print_error(str(error))
            outcome = "failed"
        if outcome == "quit":
            break
        outcomes[outcome] += 1

    console.advise(_summary(console, outcomes, total=len(change_ids)))
    if outcomes["failed"]:
        failed = count(outcomes["failed"], "change")
        raise DreamingError(f"{failed} could not be written: see above.")


def _find_open_change(change_id: str, options: Options) -> Change | None:
    for change in dreaming.pending(options):
        if change.id == change_id:
            return change
    return None


def _decide(change: Change, options: Options) -> str:
    """Ask what to do with a change, do it, and return the answer. An edit ends as "accept"."""
    answer = _ask_for_answer(change)
    while answer == "edit":
        wording = _ask("Your wording, to be written now (nothing to go back)")
        if wording:
            dreaming.edit(change.id, wording, options)
            answer = "accept"
        else:
            answer = _ask_for_answer(change)

    if answer == "accept":
        dreaming.apply([change.id], options)
    elif answer == "reject":
        dreaming.reject([change.id], options)
    elif answer == "deepen":
        note = _ask("What should a model look for (nothing for no note)")
        dreaming.deepen([change.id], options, note=note)
    return answer


def _ask_for_answer(change: Change) -> str:
    """Ask until the user types the start of an answer, and return that answer in full."""
    answers = list(_ANSWERS)
    if not change.has_wording:
        answers.remove("edit")
    question = ", ".join(f"[{answer[0]}]{answer[1:]}" for answer in answers)

    while True:
        typed = _ask(question).lower() or "skip"
        for answer in answers:
            if answer.startswith(typed):
                return answer


def _ask(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()


def _summary(console: Console, outcomes: Counter[str], *, total: int) -> str:
    accepted = outcomes["accept"]
    rejected = outcomes["reject"]
    still_open = total - accepted - rejected
    summary = f"\nAccepted {accepted}, rejected {rejected}, {still_open} still open."
    if accepted:
        summary += f' {console.command("log")} lists them, and "dreaming undo ID" takes one back.'
    return summary
