"""`dreaming eval` runs the A/B test of memory with a real agent, or prints its gate."""

import sys
from typing import Any

import click

from dreaming.cli import exit_codes
from dreaming.cli.common_options import OptionUse, common_options
from dreaming.cli.console import Console, print_error, print_json, print_notice


@common_options(
    OptionUse("--store", help="The stores to load, for a task that names a project. Repeatable."),
    "--model",
    "--json",
)
@click.command("eval")
@click.option(
    "--agent",
    metavar="AGENT",
    help="claude[:MODEL], codex[:MODEL], or a command that reads the prompt.",
)
@click.option(
    "--tasks",
    metavar="PATH",
    multiple=True,
    help="A task file of yours, or a folder of them. Repeatable.",
)
@click.option("--only", metavar="ID", multiple=True, help="Just this task. Repeatable.")
@click.option(
    "--runs",
    type=click.IntRange(1, 100),
    metavar="N",
    help="How often each task is run with memory, and without. Default: 3, or 5 with --full.",
)
@click.option(
    "--max-usd",
    type=click.FloatRange(0, 1e6),
    metavar="USD",
    help="The cap on this eval. Default: 5.",
)
@click.option(
    "--full",
    is_flag=True,
    help="Every task, an arm with the full context, and the model as a judge.",
)
@click.option(
    "--stand-in",
    is_flag=True,
    help="The agent is only a test double, so auto mode must not rely on these results.",
)
@click.option("--dry-run", is_flag=True, help="Show the estimate, and do nothing.")
@click.option(
    "--gate",
    is_flag=True,
    help="Only print, as JSON, whether past results let auto mode write. Exits 0 if so, 1 if not, 3 if unknown.",
)
def evaluate(console: Console, *, gate: bool, **request_fields: Any) -> None:
    """Test an agent on small tasks, with memory and without."""
    from dreaming.evals import suite
    from dreaming.reports.evals import evaluation_lines

    request = suite.EvalRequest(**request_fields)
    if gate:
        gate_status = suite.gate(console.options, stand_in=request.stand_in)
        print_json(gate_status)
        sys.exit(exit_codes.BY_GATE_STATE[gate_status.gate])

    evaluation = suite.evaluate(console.options, request)
    console.show(evaluation, evaluation_lines(evaluation))
    if evaluation.ended == "harness_broken":
        print_error(evaluation.detail)
        sys.exit(exit_codes.ERROR)
    if evaluation.ended == "budget_abort":
        print_notice(f"Paused: {evaluation.detail}")
        sys.exit(exit_codes.PAUSED)

    if evaluation.ended == "done" and not evaluation.partial:
        gate_status = suite.gate(console.options, stand_in=evaluation.stand_in)
        name = "stand-in gate" if evaluation.stand_in else "gate"
        console.advise(f"The {name} is {gate_status.gate}. {gate_status.reason}")
