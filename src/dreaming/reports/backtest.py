"""Shows a backtest: which repeats in the history a lesson would have been ready for."""

from collections.abc import Iterator

from click import style

from dreaming.records.verdicts import Backtest, BacktestHit
from dreaming.reports.formatting import date_of, with_tilde, wrap
from dreaming.text.display import count

_KINDS_IN_PLURAL = {"correction": "corrections", "wrong-guess": "wrong guesses"}


def backtest_lines(backtest: Backtest) -> Iterator[str]:
    """Yield each lesson with its repeats, and then the totals, for a terminal."""
    sessions = count(backtest.sessions, "session")
    nights = count(len(backtest.nights), "night")
    yield f"{with_tilde(backtest.project)}: {sessions}, {nights}."

    if not backtest.lessons:
        yield "There is nothing to replay: with no model, this history gives no lesson."
        if backtest.sessions:
            yield 'After "dreaming run" with a model, its lessons are replayed too.'
        return

    for lesson in backtest.lessons:
        yield ""
        yield style(wrap(lesson.text, max_lines=2), bold=True)
        source = " (A model's lesson, in hindsight.)" if lesson.hindsight else ""
        yield wrap(_describe_repeats(lesson) + source, indent=4)

    yield ""
    yield from describe_totals(backtest)
    yield backtest.caveat


def describe_totals(backtest: Backtest) -> Iterator[str]:
    """Yield sentences on how many repeats had a lesson waiting, and what that memory would cost."""
    for kind, plural in _KINDS_IN_PLURAL.items():
        waiting = 0
        repeats = 0
        for lesson in backtest.lessons:
            if lesson.kind == kind and not lesson.hindsight:
                waiting += lesson.waiting
                repeats += lesson.repeats
        if repeats:
            yield f"A lesson would have been ready for {waiting} of {repeats} repeated {plural}."
    in_hindsight = [lesson for lesson in backtest.lessons if lesson.hindsight]
    if in_hindsight:
        waiting = sum(lesson.waiting for lesson in in_hindsight)
        repeats = sum(lesson.repeats for lesson in in_hindsight)
        yield (
            f"A model's lessons would have been ready for {waiting} of {repeats} more. That is hindsight: the model "
            "read the whole history, and each lesson is taken as written on the night after its second session."
        )

    per_session = backtest.tokens_loaded // max(1, backtest.sessions)
    cost = f"{backtest.tokens_loaded:,} in all: {per_session:,} a session"
    yield f"Memory would have grown to {backtest.tokens:,} tokens, and cost {cost}."


def _describe_repeats(lesson: BacktestHit) -> str:
    verb = "said" if lesson.kind == "correction" else "tried"
    start = f"First {verb} {date_of(lesson.first_at)}"
    if not lesson.repeats:
        return f"{start}, and not repeated since."

    repeats = f"{start}, and repeated in {count(lesson.repeats, 'session')} since."
    if lesson.waiting_since:
        ready = date_of(lesson.waiting_since)
        return f"{repeats} It would have been ready on {ready}, in time for {lesson.waiting} of them."
    return f"{repeats} It made no lesson."
