"""Going through the open changes, one at a time."""

from collections import Counter

import click

import dreaming
from dreaming.cli.console import Console, complain, echo
from dreaming.records.changes import Change
from dreaming.reports import formatting, terminal
from dreaming.text.display import count

_ANSWERS = ("accept", "edit", "reject", "deepen", "skip", "quit")
_QUOTES = 3


def _ask(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()


def _answer(change: Change) -> str:
    offered = [answer for answer in _ANSWERS if answer != "edit" or change.has_wording]
    while True:
        typed = _ask(", ".join(f"[{answer[0]}]{answer[1:]}" for answer in offered)).lower() or "skip"
        if answer := next((answer for answer in offered if answer.startswith(typed)), None):
            return answer


def _decide(change: Change, console: Console) -> str:
    while (answer := _answer(change)) == "edit":
        if text := _ask("Your wording, to be written now (nothing to go back)"):
            dreaming.edit(change.id, text, console.options)
            answer = "accept"
            break
    if answer == "accept":
        dreaming.apply([change.id], console.options)
    elif answer == "reject":
        dreaming.reject([change.id], console.options)
    elif answer == "deepen":
        dreaming.deepen([change.id], console.options, note=_ask("What should a model look for (nothing for no note)"))
    return answer


def save(console: Console) -> None:
    from dreaming.api import vault_files

    path = vault_files.save_proposal(console.options)
    console.show({"file": path and str(path)}, [formatting.at_home(str(path))] if path else [])
    approve = (
        f"{console.command('apply 1 3')} approves rows 1 and 3, and {console.command('reject 2')} turns row 2 down."
    )
    console.close(approve if path else f"Nothing is waiting. {console.command('run')} looks for new lessons.")


def web(console: Console, port: int, *, browse: bool) -> None:
    from dreaming.web import serving

    def announce(url: str) -> None:
        console.show({"url": url}, [f"The review is at {url}", "Ctrl-C stops it."])

    serving.serve(console.options, port, announce, browse=browse)


def review(console: Console) -> None:
    ids = [change.id for change in dreaming.pending(console.options)]
    if not ids:
        console.close(f"Nothing is waiting. {console.command('run')} looks for new lessons.")
        return
    done: Counter[str] = Counter()
    for number, name in enumerate(ids, 1):
        # Each accepted change alters the diffs of the others.
        change = next((change for change in dreaming.pending(console.options) if change.id == name), None)
        if change is None:
            continue
        echo(["", f"{number} of {len(ids)}", *terminal.details(change, max_quotes=_QUOTES), ""])
        try:
            answer = _decide(change, console)
        except click.Abort:  # Ctrl-C, or the end of a pipe.
            answer = "quit"
        except dreaming.DreamingError as error:
            complain("Error", str(error))
            answer = "failed"
        done[answer] += 1
        if answer == "quit":
            break
    left = len(ids) - done["accept"] - done["reject"]
    advice = f'{console.command("log")} lists them, and "dreaming undo ID" takes one back.' if done["accept"] else ""
    console.close(f"\nAccepted {done['accept']}, rejected {done['reject']}, {left} still open. {advice}".rstrip())
    if done["failed"]:
        raise dreaming.DreamingError(f"{count(done['failed'], 'change')} could not be written: see above.")
