"""Options that a few commands share. Those that all accept are in `common_options.py`."""

import click

COUNT = click.IntRange(0, 100_000)  # The type of an option that takes a number of things.

budget_option = click.option(
    "--budget",
    type=int,
    metavar="TOKENS",
    help="The most evidence in one request. Default: 57000.",
)
episodes_option = click.option(
    "--episodes/--no-episodes",
    default=None,
    help="Add whole stretches of sessions as evidence.",
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Also tidy memory that is switched off, is small, or was just tidied.",
)
no_browser_option = click.option(
    "--no-browser",
    is_flag=True,
    help="For --web: only print the address.",
)
