"""`dreaming log` lists past runs and decisions."""

import click

import dreaming
from dreaming.cli.common_options import OptionUse, common_options
from dreaming.cli.console import Console
from dreaming.cli.empty_results import nothing_logged

_STORE_OF_THE_LAST_DREAM = OptionUse(
    "--store",
    help="A store that records its last dream. Repeatable.",
    acts_if=lambda arguments: arguments["since"] == "last",
    condition="you give --since last",
)


@common_options("--project", "--all-projects", "--since", _STORE_OF_THE_LAST_DREAM, "--json")
@click.command()
def log(console: Console) -> None:
    """List past runs and decisions, newest first."""
    from dreaming.reports.history import log_lines

    entries = dreaming.log(console.options)
    console.show({"entries": entries}, log_lines(entries))
    if entries:
        console.advise('"dreaming why ID" shows the evidence for a change.')
    else:
        console.advise(nothing_logged(console))
