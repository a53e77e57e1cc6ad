"""The commands that ask whether it helped: `measure`, `backtest` and `eval`."""

import sys
from typing import Any

import click

import dreaming
from dreaming.cli.console import GATE_EXITS, Console, common, complain


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also the rules that are unmeasured or have never failed.")
@click.option("--derive", is_flag=True, help="First ask the model for triggers, for the rules that have none.")
@common
def measure(console: Console, everything: bool, derive: bool) -> None:
    """Compare how often each rule failed before and after the agent could see it."""
    from dreaming.reports import verdicts

    found = dreaming.verdicts(console.options, derive=derive)
    console.show(found, verdicts.measurement_lines(found, everything=everything), found.warnings)
    if found.counts.keys() & {"ineffective", "avoided"}:
        console.close(f"{console.command('run')} proposes what these verdicts call for.")
    if found.incomplete:
        complain("Error", f"Some memory was not measured. Could not read all of {', '.join(found.incomplete)}.")
        sys.exit(2)


@click.command()
@common
def backtest(console: Console) -> None:
    """Replay the history night by night, and count the repeats that a lesson would have been waiting for."""
    from dreaming.reports import backtest as report

    found = dreaming.backtest(console.options)
    console.show(found, report.backtest_lines(found), found.warnings)


@click.command("eval")
@click.option("--agent", metavar="AGENT", help="claude[:MODEL], codex[:MODEL], or a command that reads the prompt.")
@click.option("--tasks", metavar="PATH", multiple=True, help="A task file of yours, or a folder of them. Repeatable.")
@click.option("--only", metavar="ID", multiple=True, help="Just this task. Repeatable.")
@click.option("--runs", type=click.IntRange(1, 100), metavar="N", help="In each arm. Default: 3, or 5 with --full.")
@click.option("--max-usd", type=click.FloatRange(0, 1e6), metavar="USD", help="The cap on this eval. Default: 5.")
@click.option("--full", is_flag=True, help="Every task, an arm with the full context, and the model as a judge.")
@click.option("--stand-in", is_flag=True, help="The agent is not real: keep these results, or this gate, apart.")
@click.option("--dry-run", is_flag=True, help="Show the estimate, and do nothing.")
@click.option("--gate", is_flag=True, help="Only print the gate, as JSON. Exits 0 if open, 1 if closed, 3 if paused.")
@common
def evaluate(console: Console, gate: bool, **given: Any) -> None:
    """Have an agent do small tasks with memory and without, and compare."""
    from dreaming.evals import suite
    from dreaming.reports import evals

    if gate:
        state = suite.gate(console.options, stand_in=given["stand_in"])
        Console(console.options, as_json=True).show(state, ())
        sys.exit(GATE_EXITS[state.gate])
    found = suite.evaluate(console.options, suite.EvalRequest(**given))
    console.show(found, evals.evaluation_lines(found))
    if found.ended in ("harness_broken", "budget_abort"):
        complain("Error" if found.ended == "harness_broken" else "Paused", found.detail)
        sys.exit(2 if found.ended == "harness_broken" else 3)
    if found.ended == "done" and not found.partial:
        state = suite.gate(console.options, stand_in=found.stand_in)
        console.close(f"The {'stand-in ' * found.stand_in}gate is {state.gate}. {state.reason}")
