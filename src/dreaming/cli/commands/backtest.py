"""`dreaming backtest` replays the history to see which repeats lessons could have spared."""

import click

import dreaming
from dreaming.cli.common_options import Arguments, OptionUse, common_options
from dreaming.cli.console import Console


def _store_selects_sessions(arguments: Arguments) -> bool:
    from dreaming.stores.registry import FORMATS

    for store in arguments["stores"]:
        store_format = FORMATS.get(store.partition(":")[0])
        if store_format and store_format.is_a_project:
            return True
    return bool(arguments["since"] == "last")


# A backtest starts with no memory, so a store matters only for which sessions are replayed.
_STORE_THAT_SELECTS_SESSIONS = OptionUse(
    "--store",
    help="A store that keeps chats, or records its last dream. Repeatable.",
    acts_if=_store_selects_sessions,
    condition="it is a skills store or you give --since last",
)


@common_options(
    "--project",
    "--transcripts",
    _STORE_THAT_SELECTS_SESSIONS,
    "--since",
    "--executor",
    "--json",
    refused=["--all-projects", "--model"],
)
@click.command()
def backtest(console: Console) -> None:
    """Replay your history to see which repeats a lesson foresaw.

    It goes night by night, and counts the repeats for which a lesson would have been ready.
    """
    from dreaming.reports.backtest import backtest_lines

    result = dreaming.backtest(console.options)
    console.show(result, backtest_lines(result), result.warnings)
