"""The commands that use memory directly: `recall`, `remember`, `forget`, `stats` and `gather`."""

import sys

import click

import dreaming
from dreaming.cli.console import Console, common

_COUNT = click.IntRange(0, 100_000)


@click.command()
@click.argument("query", metavar="[QUERY]...", nargs=-1)
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Rank by this tag too. Repeatable.")
@click.option("--limit", type=_COUNT, metavar="N", help="The most to show. Default: 8.")
@common
def recall(console: Console, query: tuple[str, ...], tags: tuple[str, ...], limit: int | None) -> None:
    """Search the project's memory, in every store."""
    from dreaming.reports.recall import hit_lines

    found = dreaming.recall(" ".join(query), console.options, tags=tags, limit=limit)
    console.show(found, hit_lines(found), found.warnings)
    if found.more or not found.hits:
        console.close(
            f"{found.more} more did not fit. Add words, or raise --limit." if found.more else "No memory matches that."
        )


@click.command()
@common
def stats(console: Console) -> None:
    """Count what each store holds, and show what the last dream did to it."""
    from dreaming.reports.stats import statistics_lines

    found = dreaming.stats(console.options)
    console.show(found, statistics_lines(found), found.warnings)
    if not found.stores:
        console.close(f"The project has no memory yet. {console.command('run')} proposes some.")
    if found.incomplete:
        sys.exit(2)


@click.command()
@click.option("--days", type=_COUNT, default=14, metavar="N", help="How far back, before the first dream. Default: 14.")
@click.option("--force-days", is_flag=True, help="Go by --days, whenever the last dream was.")
@click.option("--max-sessions", type=_COUNT, default=40, metavar="N", help="The newest so many. Default: 40.")
@click.option("--per-session-chars", type=_COUNT, default=4000, metavar="N", help="Of typed turns. Default: 4000.")
@click.option("--out", metavar="FILE", help="Default: .dream/bundle-latest.md in the vault.")
@common
def gather(
    console: Console, days: int, force_days: bool, max_sessions: int, per_session_chars: int, out: str | None
) -> None:
    """Write the vault and the sessions since its last dream into one file, as devground does."""
    from dreaming.api import vault_files

    found = vault_files.gather(
        console.options, vault_files.Window(days, force_days, max_sessions, per_session_chars), out
    )
    Console(console.options, as_json=True).show(found, (), found.warnings)


@click.command()
@click.argument("text", metavar="TEXT", nargs=-1, required=True)
@click.option("--command", default="", metavar="WORDS", help="Hooks show it before a command that has these words.")
@click.option("--path", default="", metavar="GLOB", help="Or before a file that matches is used.")
@click.option("--phrase", default="", metavar="WORDS", help="Or when a prompt or an error has these words.")
@click.option("--guard", is_flag=True, help="Block that command, or an edit of that file, with this as the reason.")
@common
def remember(console: Console, text: tuple[str, ...], command: str, path: str, phrase: str, guard: bool) -> None:
    """Write a lesson to memory now."""
    entry = dreaming.remember(" ".join(text), console.options, command=command, path=path, phrase=phrase, guard=guard)
    _written(console, entry)


@click.command()
@click.argument("id", metavar="ID")
@common
def forget(console: Console, id: str) -> None:
    """Archive a memory now. The same evidence does not bring it back."""
    _written(console, dreaming.forget(id, console.options))


def _written(console: Console, entry: "dreaming.Entry") -> None:
    console.done(entry, f'"dreaming undo {entry.changes[0].id}" takes this back.')
