"""The result of a run, as text for a terminal."""

import json
from collections import Counter
from collections.abc import Iterator

from click import style

from dreaming.language.display import count, safe
from dreaming.records.changes import Run
from dreaming.reports.terminal import at_home, summary, wrap

_SET_ASIDE = {"reworded": "Reworded", "waiting": "Waiting", "known": "No change for"}  # A refusal is a warning.


def _requests(result: Run) -> Iterator[str]:
    for number, request in enumerate(result.requests, 1):
        yield style(f"Request {number} of {len(result.requests)}: {request.step}, to {safe(request.model)}", fg="cyan")
        parts = {"System": request.system, "Schema": json.dumps(request.schema), "Prompt": request.prompt}
        for name, text in parts.items():
            yield from ("", style(f"{name}:", bold=True), safe(text))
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
            yield from ("", style(safe(project), underline=True))
        for change in result.changes:
            if change.project == project:
                yield from ("", *summary(change))
    if stores := dict.fromkeys(change.store for change in waiting if change.edits_files):
        yield from ("", *(f"To be written to {at_home(store)}" for store in stores))
        yield f"Always-loaded memory would change by {result.net_tokens:+} tokens."


def run(result: Run) -> Iterator[str]:
    yield from _requests(result) if result.requests else _changes(result)
    if shadow := Counter(each.code or "integrate" for each in result.decisions if each.shadow):
        said = ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in shadow.most_common())
        yield f'In auto: {said}. "dreaming auto explain" gives the reasons.'
    if left := sum(each.outcome == "wait" and not each.shadow for each in result.decisions):
        yield f'Waiting for a person: {count(left, "change")}. "dreaming review" shows them before they expire.'
    if shown := [each for each in result.set_aside if each.status in _SET_ASIDE]:
        yield from ("", *(wrap(f'{_SET_ASIDE[each.status]} "{each.title}": {each.reason}.', "") for each in shown))
    if calls := result.calls:
        read, written = sum(each.input_tokens for each in calls), sum(each.output_tokens for each in calls)
        price = f"${sum(each.usd for each in calls):.2f}{' (assumed)' * any(each.assumed for each in calls)}"
        yield f"{count(len(calls), 'call')}: {read:,} tokens in, {written:,} out, {price}."
