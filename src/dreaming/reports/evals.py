"""An eval, for a terminal."""

from collections.abc import Iterator

from click import style

from dreaming.measure.eval_gate import regressed
from dreaming.records.evals import Evaluation, TaskResult
from dreaming.reports.terminal import at_home, wrap
from dreaming.text.display import count, escape_controls

_COLOURS = {"high_value": "green", "regression": "red", "error": "red"}


def _row(row: TaskResult) -> Iterator[str]:
    scores = ", ".join(f"{arm.replace('_', ' ')} {mean:g}" for arm, mean in row.means.items())
    bucket = style(f"{row.bucket:<13}", fg=_COLOURS.get(row.bucket))
    yield f"{bucket}{escape_controls(row.task)} ({row.kind}): {scores or 'no score'}"
    errors = [each.error for each in row.trials if each.error]
    notes = [f"Fails only with memory: {', '.join(regressed(row))}."] * bool(regressed(row))
    notes += [f"{count(len(errors), 'run')} left out. {error}" for error in errors[:1]]
    notes += [*filter(None, [row.error]), *(f"Dreamed from noise: {each}" for each in row.contamination)]
    yield from (wrap(each, " " * 13, 3) for each in notes)


def evaluation(found: Evaluation) -> Iterator[str]:
    if found.ended == "dry_run":
        yield from (found.forecast, "This was a dry run: nothing was started or spent.")
        return
    yield from (line for row in found.rows for line in _row(row))
    if found.rows:
        yield f"\nScores are out of 10. Spent: ${found.usd:.2f}. Artifacts: {at_home(found.folder)}"
    if found.stand_in:
        yield 'STAND-IN: these results never reach the real gate. For a real agent, set "agent" under [eval].'
    elif found.partial:
        yield "This was a part of the suite, so the gate does not read it."
