"""Shows the result of an eval in a terminal."""

from collections.abc import Iterator

from click import style

from dreaming.measure.eval_gate import regressed_checks
from dreaming.records.evals import Evaluation, TaskResult
from dreaming.reports.formatting import as_words, with_tilde, wrap
from dreaming.text.display import count, escape_controls

_BUCKET_COLOURS = {"high_value": "green", "regression": "red", "error": "red"}
_BUCKET_WIDTH = 13  # The longest name, "inconclusive", and a space.


def evaluation_lines(evaluation: Evaluation) -> Iterator[str]:
    """Yield each task's scores and the cost, or only the estimate for a dry run."""
    if evaluation.ended == "dry_run":
        yield evaluation.forecast
        yield "This was a dry run: nothing was started or spent."
        return

    for result in evaluation.rows:
        yield _task_heading(result)
        for note in _task_notes(result):
            yield wrap(note, indent=_BUCKET_WIDTH, max_lines=3)

    if evaluation.rows:
        artifacts = with_tilde(evaluation.folder)
        yield f"\nScores are out of 10. Spent: ${evaluation.usd:.2f}. Artifacts: {artifacts}"
    if evaluation.stand_in:
        yield 'STAND-IN: auto mode does not rely on these results. For a real agent, set "agent" under [eval].'
    elif evaluation.partial:
        yield "This was a part of the suite, so auto mode does not rely on it."


def _task_heading(result: TaskResult) -> str:
    bucket = style(result.bucket.ljust(_BUCKET_WIDTH), fg=_BUCKET_COLOURS.get(result.bucket))
    scores = ", ".join(f"{as_words(arm)} {mean:g}" for arm, mean in result.means.items())
    return f"{bucket}{escape_controls(result.task)} ({result.kind}): {scores or 'no score'}"


def _task_notes(result: TaskResult) -> Iterator[str]:
    """Yield whatever went wrong in a task."""
    failing_checks = regressed_checks(result)
    if failing_checks:
        yield f"Fails only with memory: {', '.join(failing_checks)}."

    errors = [trial.error for trial in result.trials if trial.error]
    if errors:
        yield f"{count(len(errors), 'run')} left out. {errors[0]}"

    if result.error:
        yield result.error
    for lesson in result.contamination:
        yield f"Dreamed from noise: {lesson}"
