"""`dreaming recall` searches memory."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.options import COUNT


@common_options("--project", "--store", "--json", refused=["--all-projects"])
@click.command()
@click.argument("query", metavar="[QUERY]...", nargs=-1)
@click.option(
    "--tag",
    "tags",
    metavar="TAG",
    multiple=True,
    help="Rank by this tag too. Repeatable.",
)
@click.option("--limit", type=COUNT, metavar="N", help="The most to show. Default: 8.")
def recall(
    console: Console,
    *,
    query: tuple[str, ...],
    tags: tuple[str, ...],
    limit: int | None,
) -> None:
    """Search the project's memory."""
    from dreaming.reports.recall import hit_lines

    result = dreaming.recall(" ".join(query), console.options, tags=tags, limit=limit)
    console.show(result, hit_lines(result), result.warnings)
    if result.more:
        console.advise(f"{result.more} more did not fit. Add words, or raise --limit.")
    elif not result.hits:
        console.advise("No memory matches that.")
