"""The result of a run, as text for a terminal."""

import json
from collections import Counter
from collections.abc import Iterator

from click import style

from dreaming.records.changes import Run
from dreaming.reports.terminal import at_home, summary, wrap
from dreaming.text.display import count, escape_controls

# A refusal is a warning.
_SET_ASIDE = {"known": "No change needed", "reworded": "Mended", "waiting": "Held back"}
_MOST_HELD_BACK = 5
_RECURRING = 5


def _requests(result: Run) -> Iterator[str]:
    for number, request in enumerate(result.requests, 1):
        yield style(
            f"Request {number} of {len(result.requests)}: {request.step}, to {escape_controls(request.model)}",
            fg="cyan",
        )
        parts = {"System": request.system, "Schema": json.dumps(request.schema), "Prompt": request.prompt}
        for name, text in parts.items():
            yield from ("", style(f"{name}:", bold=True), escape_controls(text))
        yield from ("", *([style(request.note, dim=True), ""] if request.note else []))
    yield str(result.estimate)


def _changes(result: Run) -> Iterator[str]:
    waiting = [change for change in result.changes if change.is_open]
    news = (
        count(result.new, "new change")
        if result.new
        else "not finished"
        if result.failures or result.incomplete
        else "nothing new"
    )
    older = sum(change.run != result.run for change in waiting)
    written = sum(change.status == "applied" for change in result.changes)
    earlier = f", {written} written" * bool(written) + f", {older} still open" * bool(older)
    is_copy = any(change.copies and change.run == result.run for change in result.changes)
    yield f"{news.capitalize()}." if is_copy else f"{count(result.sessions, 'session')}: {news}{earlier}."
    projects = list(dict.fromkeys(change.project for change in result.changes))
    for project in projects:
        if len(projects) > 1:
            yield from ("", style(escape_controls(project), underline=True))
        for change in result.changes:
            if change.project == project:
                yield from ("", *summary(change))
    if stores := dict.fromkeys(change.store for change in waiting if change.edits_files):
        yield from ("", *(f"To be written to {at_home(store)}" for store in stores))
        yield f"Always-loaded memory would change by {result.net_tokens:+} tokens."


def _set_aside(result: Run) -> Iterator[str]:
    for status, heading in _SET_ASIDE.items():
        asides = [aside for aside in result.set_aside if aside.status == status]
        shown = asides[:_MOST_HELD_BACK] if status == "waiting" else asides
        if asides:
            yield from ("", f"{heading}:")
        for aside in shown:
            yield wrap(f'"{aside.title}": {aside.reason}.')
        if len(shown) < len(asides):
            yield f"  and {len(asides) - len(shown)} more, with --json"


def _recurring(result: Run) -> Iterator[str]:
    yield ""
    yield "Said again and again, and not yet a lesson:"
    for said in result.recurring[:_RECURRING]:
        yield wrap(f'{count(said.sessions, "session")}: "{said.text}"', most=2)
    if len(result.recurring) > _RECURRING:
        yield f"  and {len(result.recurring) - _RECURRING} more, with --json"


def run(result: Run) -> Iterator[str]:
    yield from _requests(result) if result.requests else _changes(result)
    if shadow := Counter(each.code or "integrate" for each in result.decisions if each.shadow):
        said = ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in shadow.most_common())
        yield f'In auto: {said}. "dreaming auto explain" gives the reasons.'
    if left := sum(each.outcome == "wait" and not each.shadow for each in result.decisions):
        yield f'Waiting for a person: {count(left, "change")}. "dreaming review" shows them before they expire.'
    yield from _set_aside(result)
    if result.recurring and not result.model:
        yield from _recurring(result)
    if calls := result.calls:
        read, written = sum(each.input_tokens for each in calls), sum(each.output_tokens for each in calls)
        price = f"${sum(each.usd for each in calls):.2f}{' (assumed)' * any(each.assumed for each in calls)}"
        yield f"{count(len(calls), 'call')}: {read:,} tokens in, {written:,} out, {price}."
