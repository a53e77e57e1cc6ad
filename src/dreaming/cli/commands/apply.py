"""`dreaming apply` writes changes to memory."""

import click

import dreaming
from dreaming.cli.common_options import Arguments, common_options
from dreaming.cli.console import Console
from dreaming.cli.empty_results import nothing_waiting
from dreaming.cli.row_numbers import STORE_OF_ROW_NUMBERS
from dreaming.errors import DreamingError


def _store_acts(arguments: Arguments) -> bool:
    assert STORE_OF_ROW_NUMBERS.acts_if
    return arguments["to"] is not None or STORE_OF_ROW_NUMBERS.acts_if(arguments)


# The stores that are named count among the places that --to chooses from.
_STORE = STORE_OF_ROW_NUMBERS._replace(acts_if=_store_acts, condition=f"{STORE_OF_ROW_NUMBERS.condition}, or --to")


@common_options("--project", "--all-projects", _STORE, "--json")
@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every open change.")
@click.option(
    "--allow-mass-archive",
    is_flag=True,
    help="Let --all archive a large part of a store.",
)
@click.option(
    "--to",
    metavar="PLACE",
    help="Where new lessons go: personal (just you, in this project), team (the repository's instruction file), "
    "global (just you, in all projects), or FORMAT:PATH.",
)
def apply(
    console: Console,
    *,
    ids: tuple[str, ...],
    everything: bool,
    allow_mass_archive: bool,
    to: str | None,
) -> None:
    """Write proposed changes to memory.

    Give their ids, their row numbers or --all. Either all of them are written, or none.
    """
    if (ids and everything) or not (ids or everything):
        raise DreamingError('Give either the ids of changes or --all. "dreaming review" shows what is open.')

    chosen = None if everything else ids
    entry = dreaming.apply(chosen, console.options, allow_mass_archive=allow_mass_archive, to=to)
    if not entry.changes:
        console.show_entry(entry)
        console.advise(nothing_waiting(console))
        return

    from dreaming.cli.applied import show_applied

    show_applied(console, entry, is_sent=to is not None)
    console.advise(f"{console.command('undo')} takes this back.")
