"""Shows the result of a run in a terminal."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from click import style

from dreaming.records.calls import Charge
from dreaming.records.changes import Change, Run
from dreaming.records.lessons import Skipped
from dreaming.records.routines import RoutineUse
from dreaming.records.signals import Recurring
from dreaming.records.trail import Decision
from dreaming.reports import changes as change_reports
from dreaming.reports.decisions import describe_shadow_outcomes
from dreaming.reports.formatting import with_tilde, wrap
from dreaming.text.display import count, escape_controls

# The heading for each status of a skipped lesson. A lesson that was refused is shown as a warning instead.
_SKIPPED_HEADINGS = {"known": "No change needed", "reworded": "Mended", "waiting": "Held back"}
_MAX_HELD_BACK = 5
_MAX_RECURRING = 5


def describe_run(run: Run) -> Iterator[str]:
    """Yield what a run proposed, skipped and cost. For a dry run, yield what it would send."""
    if run.requests:  # A dry run with local rules has none, and is shown like any other run.
        yield from _requests(run)
    else:
        yield _headline(run)
        yield from _changes_by_project(run.changes)
        yield from _destinations(run)
        yield from _loaded_files(run)
        yield from _routine_uses(run.routines)

    yield from _decisions(run.decisions)
    yield from _skipped(run.set_aside)
    if run.recurring and not run.model:
        yield from _recurring(run.recurring)
    if run.calls:
        yield _cost(run.calls)


def _requests(run: Run) -> Iterator[str]:
    for number, request in enumerate(run.requests, start=1):
        model = escape_controls(request.model)
        heading = f"Request {number} of {len(run.requests)}: {request.step}, to {model}"
        yield style(heading, fg="cyan")

        parts = {
            "System": request.system,
            "Schema": json.dumps(request.schema),
            "Prompt": request.prompt,
        }
        for name, text in parts.items():
            yield ""
            yield style(f"{name}:", bold=True)
            yield escape_controls(text)
        yield ""

        if request.note:
            yield style(request.note, dim=True)
            yield ""
    yield str(run.estimate)


def _headline(run: Run) -> str:
    """Return a line such as "12 sessions: 2 new changes, 1 still open."."""
    if run.new:
        news = count(run.new, "new change")
    elif run.failures or run.incomplete:
        news = "not finished"
    else:
        news = "nothing new"

    proposed_now = [change for change in run.changes if change.run == run.run]
    is_conversion = not run.sessions and any(change.copies or change.cut for change in proposed_now)
    if is_conversion:  # It reads no sessions.
        return f"{news.capitalize()}."

    written = [change for change in run.changes if change.status == "applied"]
    if written:
        news += f", {len(written)} written"
    older = [change for change in run.changes if change.is_open and change.run != run.run]
    if older:
        news += f", {len(older)} still open"
    return f"{count(run.sessions, 'session')}: {news}."


def _changes_by_project(changes: Sequence[Change]) -> Iterator[str]:
    by_project = defaultdict(list)
    for change in changes:
        by_project[change.project].append(change)

    for project, project_changes in by_project.items():
        if len(by_project) > 1:
            yield ""
            yield style(escape_controls(project), underline=True)
        for change in project_changes:
            yield ""
            yield from change_reports.summary(change)


def _destinations(run: Run) -> Iterator[str]:
    """Yield the stores that the open changes would write to, and the effect on tokens."""
    stores = []
    for change in run.changes:
        is_said_elsewhere = change.skill or (change.cut and run.loaded)
        if change.is_open and change.edits_files and not is_said_elsewhere and change.store not in stores:
            stores.append(change.store)
    if not stores:
        return

    yield ""
    for store in stores:
        _, _, path = store.partition(":")
        yield f"To be written to {with_tilde(path)}"
    yield f"Always-loaded memory would change by {run.net_tokens:+} tokens."


def _loaded_files(run: Run) -> Iterator[str]:
    """Yield what `slim` would do to the size of each file, and what that comes to in the average session."""
    if run.loaded:
        yield ""
    for file in run.loaded:
        size = f"{with_tilde(file.path)}: about {file.before:,} tokens at the start of every session"
        yield f"{size}, and {file.after:,} with these changes." if file.after != file.before else f"{size}."
    saved = sum(change.cut.saves for change in run.changes if change.cut)
    if run.loaded and run.sessions and any(change.cut and change.cut.needed_in for change in run.changes):
        yield f"Some sessions load the moved text later, so the average session would save about {saved:,}."


def _routine_uses(uses: Sequence[RoutineUse]) -> Iterator[str]:
    if uses:
        yield ""
        yield "Routines that have a skill:"
    for use in uses:
        yield wrap(change_reports.describe_use(use))


def _decisions(decisions: Sequence[Decision]) -> Iterator[str]:
    """Yield what `auto` left for a person or, in the mode `shadow`, which writes nothing, what it would have done."""
    shadow_outcomes: Counter[str] = Counter()
    left_for_a_person = 0
    for decision in decisions:
        if decision.shadow:
            outcome = decision.code or "integrate"  # Only a change that is held back has a code.
            shadow_outcomes[outcome] += 1
        elif decision.outcome == "wait":
            left_for_a_person += 1

    if shadow_outcomes:
        outcomes = describe_shadow_outcomes(dict(shadow_outcomes.most_common()))
        yield f'In auto mode: {outcomes}. "dreaming auto explain" gives the reasons.'
    if left_for_a_person:
        waiting = count(left_for_a_person, "change")
        yield f'Waiting for a person: {waiting}. "dreaming review" shows them before they expire.'


def _skipped(skipped: Sequence[Skipped]) -> Iterator[str]:
    for status, heading in _SKIPPED_HEADINGS.items():
        lessons = [lesson for lesson in skipped if lesson.status == status]
        if not lessons:
            continue
        limit = _MAX_HELD_BACK if status == "waiting" else len(lessons)

        yield ""
        yield f"{heading}:"
        for lesson in lessons[:limit]:
            yield wrap(f'"{lesson.title}": {lesson.reason}.')
        if len(lessons) > limit:
            yield f"  and {len(lessons) - limit} more, with --json"


def _recurring(recurring: Sequence[Recurring]) -> Iterator[str]:
    yield ""
    yield "Said again and again, and not yet a lesson:"
    for wish in recurring[:_MAX_RECURRING]:
        yield wrap(f'{count(wish.sessions, "session")}: "{wish.text}"', max_lines=2)
    if len(recurring) > _MAX_RECURRING:
        yield f"  and {len(recurring) - _MAX_RECURRING} more, with --json"


def _cost(calls: Sequence[Charge]) -> str:
    tokens_in = sum(call.input_tokens for call in calls)
    tokens_out = sum(call.output_tokens for call in calls)
    dollars = sum(call.usd for call in calls)
    price = f"${dollars:.2f}"
    if any(call.assumed for call in calls):  # The price or the tokens are our own guess.
        price += " (assumed)"
    return f"{count(len(calls), 'call')}: {tokens_in:,} tokens in, {tokens_out:,} out, {price}."
