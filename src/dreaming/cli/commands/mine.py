"""`dreaming mine` prints the history for an agent to draw lessons from."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console, print_lines
from dreaming.cli.options import budget_option, episodes_option
from dreaming.errors import DreamingError


@common_options(
    "--project",
    "--all-projects",
    "--transcripts",
    "--store",
    "--since",
    "--executor",
    "--json",
)
@click.command()
@budget_option
@episodes_option
@click.option(
    "--part",
    type=int,
    default=1,
    metavar="N",
    help="Of a history that is over the budget. Default: 1.",
)
@click.option(
    "--schema",
    is_flag=True,
    help="Print the JSON Schema of the output of --json instead.",
)
@click.option("--checks", is_flag=True, help="Print the rules that need a check instead, for your agent to write them.")
def mine(console: Console, *, part: int, schema: bool, checks: bool) -> None:
    """Print your history for your own agent to draw lessons from.

    It holds what you typed and the current memories. "dreaming propose" takes the answer.
    """
    if schema:
        _print_schema()
    elif checks or not console.as_json:
        _print_part(console, part, checks=checks)
    elif part == 1:
        bundle = dreaming.mine(console.options)
        console.show(bundle, warnings=bundle.warnings)
    else:
        raise DreamingError("--json gives one document, with what fits. Leave out --part, and raise --budget.")


def _print_schema() -> None:
    from dreaming.reports.bundle import schema

    print_lines([schema()])


def _print_part(console: Console, part: int, *, checks: bool) -> None:
    from dreaming.api import mine as mine_api
    from dreaming.reports.bundle import markdown

    page = mine_api.checks_page(console.options, part) if checks else mine_api.page(console.options, part)
    text = markdown(page, next_part=f"run this command again with --part {part + 1}")
    console.show(page, [text], page.warnings)
    # On stderr, because stdout is for the agent.
    propose = console.command("propose FILE")
    which = f"part {page.part} of {page.parts}" if page.parts > 1 else "this"
    click.echo(f"Next: {propose} takes an agent's answer to {which}.", err=True)
