"""The commands that show changes and decide on them."""

import sys

import click

import dreaming
from dreaming.cli.console import Console, common, complain, echo

_NO_BROWSER = click.option("--no-browser", is_flag=True, help="For --web: only print the address.")


@click.command()
@click.option("--save", is_flag=True, help="Write them as numbered rows to the vault's .dream/proposals instead.")
@click.option("--web", is_flag=True, help="Open a local page for it, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="For --web. Default: a free one.")
@_NO_BROWSER
@common
def review(console: Console, save: bool, web: bool, port: int, no_browser: bool) -> None:
    """Accept, edit, reject, deepen or skip each open change. With --json, list them."""
    from dreaming.cli import review

    if (web and save) or (not web and (port or no_browser)):
        raise dreaming.DreamingError("--port and --no-browser go with --web, and --save does not. Nothing was done.")
    if web:
        review.web(console, port, browse=not no_browser)
    elif save:
        review.save(console)
    elif console.as_json:
        console.show({"changes": dreaming.pending(console.options)}, ())
    else:
        review.review(console)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every open change.")
@click.option("--allow-mass-archive", is_flag=True, help="Let --all archive a large part of a store.")
@common
def apply(console: Console, ids: tuple[str, ...], everything: bool, allow_mass_archive: bool) -> None:
    """Write changes to memory, by id or by row number: all of them, or none."""
    if bool(ids) == everything:
        raise dreaming.DreamingError('Give either the ids of changes or --all. "dreaming review" shows what is open.')
    entry = dreaming.apply(ids or None, console.options, allow_mass_archive=allow_mass_archive)
    nothing = f"Nothing is waiting. {console.command('run')} looks for new lessons."
    console.done(entry, f"{console.command('undo')} takes this back." if entry.changes else nothing)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", default="", metavar="TEXT", help="Kept with the change.")
@common
def reject(console: Console, ids: tuple[str, ...], reason: str) -> None:
    """Turn changes down. They are not proposed again."""
    entry = dreaming.reject(ids, console.options, reason=reason)
    console.done(entry, 'If you change your mind, "dreaming apply ID" still writes one.')


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--note", default="", metavar="TEXT", help="What to look for.")
@common
def deepen(console: Console, ids: tuple[str, ...], note: str) -> None:
    """Have the next run with a model look further into changes."""
    entry = dreaming.deepen(ids, console.options, note=note)
    console.done(entry, f"They stay open. {console.command('run --model NAME')} looks into them.")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@common
def reopen(console: Console, ids: tuple[str, ...]) -> None:
    """Make changes pending again, after a reject, an undo or a deepen."""
    entry = dreaming.reopen(ids, console.options)
    console.done(entry, f"{console.command('review')} shows them.")


@click.command()
@click.argument("target", metavar="[ID]", required=False)
@common
def undo(console: Console, target: str | None) -> None:
    """Take back the last apply, or a run, an apply or one change."""
    entry = dreaming.undo(target, console.options)
    nothing = f"Nothing is applied, so there is nothing to undo. {console.command('log')} shows the history."
    console.done(
        entry, 'These will not be proposed again. "dreaming apply ID" brings one back.' if entry.changes else nothing
    )


@click.command()
@common
def log(console: Console) -> None:
    """Show runs and decisions, newest first."""
    from dreaming.reports import history

    entries = dreaming.log(console.options)
    console.show({"entries": entries}, history.log_lines(entries))
    nothing = f"Nothing has happened yet. Start with {console.command('run')}."
    console.close('"dreaming why ID" shows the evidence for a change.' if entries else nothing)


@click.command()
@click.argument("query", metavar="TEXT|ID|FILE:LINE", nargs=-1, required=True)
@common
def why(console: Console, query: tuple[str, ...]) -> None:
    """Show where a memory came from."""
    from dreaming.reports import history

    found = dreaming.why(" ".join(query), console.options)
    if not found.changes and not found.memories:
        raise dreaming.DreamingError(
            f"No memory or change matches that. Try fewer words, or an id from {console.command('log')}."
        )
    console.show(found, history.explanation_lines(found), found.warnings)
    console.close(f"{console.command('log')} shows the whole history.")


@click.command()
@click.option("--web", is_flag=True, help="Open the review page on it instead.")
@_NO_BROWSER
def demo(web: bool, no_browser: bool) -> None:
    """Dream on an invented history, in a temporary folder."""
    from dreaming.cli import review
    from dreaming.cli.demo import tour

    try:
        if web:
            with tour.dreamed() as options:
                review.web(Console(options, as_json=False), 0, browse=not no_browser)
        else:
            echo(tour.tour())
    except (dreaming.DreamingError, OSError) as error:
        complain("Error", f"The demo could not run in the temporary folder: {error}")
        sys.exit(2)
