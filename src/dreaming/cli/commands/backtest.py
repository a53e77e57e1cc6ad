"""`dreaming backtest` replays the history to see which repeats lessons could have spared."""

import click

import dreaming
from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command()
def backtest(console: Console) -> None:
    """Replay the history night by night, and count the repeats that a lesson would have been waiting for."""
    from dreaming.reports.backtest import backtest_lines

    result = dreaming.backtest(console.options)
    console.show(result, backtest_lines(result), result.warnings)
