"""Shows the result of `status`, which is the health of the runs, in a terminal."""

from collections.abc import Iterator

from click import style

from dreaming.records.health import Health
from dreaming.records.trail import Gate
from dreaming.reports.formatting import date_and_time, wrap
from dreaming.text.display import escape_controls

_MODES = {
    "propose": "a run only proposes changes, and you decide",
    "shadow": "a run proposes changes, and notes what auto mode would have done",
    "auto": "a run writes the changes that pass its tests, after a wait in which you can reject them",
    "off": "a run does nothing",
}
_GATE_STATES = {"open": "passed", "closed": "failed", "paused": "not finished"}


def describe_gate(gate: Gate) -> str:
    """Return how the tests before automatic writing went, such as "passed"."""
    return _GATE_STATES[gate.state]


def status_lines(health: Health) -> Iterator[str]:
    """Yield the overall colour, each fault with its fix, and the mode, backlog and spending."""
    colour = style(health.status.capitalize(), fg=health.status, bold=True)
    if health.last_success_at:
        yield f"{colour}. The last good run was at {date_and_time(health.last_success_at)}."
    elif health.reasons:
        yield f"{colour}. No run has succeeded yet."
    else:
        yield 'Nothing has run yet. Start with "dreaming run".'

    for reason in health.reasons:
        yield ""
        yield style(reason.code, fg=reason.status)
        yield wrap(reason.message)
        yield f"  Fix: {escape_controls(reason.fix)}"

    # When the settings or the ledger cannot be read, there is a reason and there are no figures.
    if health.reasons and not health.budget_30d:
        return

    yield ""
    yield f"Mode: {health.mode}, so {_MODES[health.mode]}."
    yield f"Schedule: {health.schedule or 'none'}."
    if health.gate:
        test = "The eval" if health.gate.is_paid else "Self-test of auto mode on an invented history"
        yield f"{test}: {describe_gate(health.gate)}."
    yield f"Changes waiting for you: {health.pending}."
    if health.dwelling:
        yield f"Changes that will be written unless you reject them: {health.dwelling}."
    yield f"Spent on models in 30 days: ${health.spend_30d:.2f} of ${health.budget_30d:.2f}."
