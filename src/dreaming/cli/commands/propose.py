"""`dreaming propose` turns an agent's answer to `dreaming mine` into changes."""

import click

import dreaming
from dreaming.cli.common_options import ALL, common_options
from dreaming.cli.console import Console
from dreaming.cli.options import episodes_option, force_option
from dreaming.cli.run_result import exit_if_incomplete, show_run


@common_options(*ALL)
@click.command()
@click.argument("file", metavar="FILE", type=click.Path(readable=False, allow_dash=True))
@force_option
@episodes_option
def propose(console: Console, *, file: str) -> None:
    """Turn your agent's answer to "dreaming mine" into changes.

    It reads the answer from FILE, or from stdin if that is -.
    """
    from dreaming.files import read_input

    answer = read_input(file)
    with exit_if_incomplete(console):
        result = dreaming.propose(answer, console.options)
    console.advise("The answer was read. Any part of it that was refused is named in a warning.")
    show_run(console, result)
