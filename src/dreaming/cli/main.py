"""The `dreaming` command. Each command imports what it needs, so that the others start quickly."""

import gc
import io
import sys
from collections.abc import Callable

import click

import dreaming
from dreaming.cli import effects, nights, setup
from dreaming.cli.check import check
from dreaming.cli.console import Console, common, complain, echo
from dreaming.cli.memory import forget, gather, recall, remember, stats


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="dreaming")
def cli() -> None:
    """Turn what you keep telling your coding agent into reviewed, undoable memory.

    Start with "dreaming demo", or with "dreaming check" and "dreaming run" in a project.
    """


_BUDGET = click.option("--budget", type=int, metavar="TOKENS", help="The most evidence to give. Default: 57000.")
_NO_BROWSER = click.option("--no-browser", is_flag=True, help="For --web: only print the address.")
_FORCE = click.option("--force", is_flag=True, help="Also a store that is switched off, small, or just dreamed on.")
_EPISODES = click.option("--episodes/--no-episodes", default=None, help="Add whole stretches of sessions as evidence.")


def _dream(console: Console, work: Callable[[], "dreaming.Run | None"]) -> None:
    from dreaming.reports import runs

    try:
        result = work()
    except dreaming.IncompleteError as error:
        from msgspec.structs import asdict

        console.show(asdict(error.run) | {"error": str(error)}, runs.run(error.run), error.run.warnings)
        for failure in error.run.failures:
            complain("Paused" if failure.code == "cap" else "Error", failure.message)
        sys.exit(3 if error.paused else 2)
    if result is None:
        console.show({"due": False}, ())
        return
    console.show(result, runs.run(result), result.warnings)
    _advise(console, result)


def _advise(console: Console, result: "dreaming.Run") -> None:
    if (gate := result.gate) and gate.state != "open":
        cause = "The eval's gate is not open" if gate.is_paid else "The self-check failed"
        complain(gate.state.capitalize(), f'{cause}, so nothing is written. {gate.detail} See "dreaming status".')
        sys.exit(1 if gate.state == "closed" else 3)
    if result.breaker and result.breaker.since:
        complain("Paused", f'The breaker is suspended until {result.breaker.until}. "dreaming auto resume" ends that.')
        sys.exit(3)
    if left := sum(not finding.fixable for finding in result.findings):
        console.close(f"\nFindings that need a person's look: {left}. {console.command('check')} lists them.")
    if result.dry_run:
        console.close("This was a dry run: nothing was sent, spent or proposed.")
    elif any(change.status == "dwelling" for change in result.changes):
        console.close('A run in auto writes a change once its dwell is over. "dreaming reject ID" vetoes one.')
    elif any(change.status == "applied" for change in result.changes):
        console.close(f"{console.command('undo')} takes this back.")
    elif any(change.is_open for change in result.changes):
        console.close(f"Next: {console.command('review')}, or {console.command('apply --all')}.")
    elif result.sessions:
        console.close("Nothing to decide. Run again after more sessions.")


@cli.command()
@click.option("--dry-run", is_flag=True, help="Show the estimate and what would be sent, and do nothing.")
@click.option("--reduce-model", metavar="NAME", help="Holds the lessons against memory. Default: the same model.")
@click.option("--record", metavar="DIR", help="Keep the model's answers, for --model replay:DIR.")
@_FORCE
@_BUDGET
@_EPISODES
@common
def run(console: Console, dry_run: bool) -> None:
    """Read the transcripts and propose changes. Only auto mode writes memory."""
    _dream(console, lambda: dreaming.run(console.options, dry_run=dry_run))


@cli.command()
@click.option(
    "--job", metavar="FILE", help="The schedule's file: take its environment, and run only if a night is due."
)
@common
def night(console: Console, job: str | None) -> None:
    """What the schedule starts: a run over all projects, and then the reports."""
    from dreaming.hosts import night

    _dream(console, lambda: night.run(console.options, job))


@cli.command()
@click.argument("file", metavar="FILE")
@_FORCE
@_EPISODES
@common
def propose(console: Console, file: str) -> None:
    """Take an agent's answer to "dreaming mine", from FILE or - for stdin."""
    from dreaming.files import read_input

    _dream(console, lambda: dreaming.propose(read_input(file), console.options))


@cli.command()
@_BUDGET
@_EPISODES
@click.option("--schema", is_flag=True, help="Print the bundle's JSON Schema instead.")
@common
def mine(console: Console, schema: bool) -> None:
    """Print the evidence in the transcripts, with the current memories and how an agent can answer."""
    from dreaming.reports import bundle

    if schema:
        echo([bundle.schema()])
        return
    result = dreaming.mine(console.options)
    console.show(result, bundle.markdown(result), result.warnings)
    if not console.as_json:
        click.echo(f"Next: {console.command('propose FILE')} takes an agent's answer to this.", err=True)


@cli.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@common
def convert(console: Console, source: str, target: str) -> None:
    """Propose copies of one store's memories in another. Each is FORMAT:PATH, or a format. Writes no memory."""
    _dream(console, lambda: dreaming.convert(source, target, console.options))


@cli.command()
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


@cli.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every open change.")
@click.option("--allow-mass-archive", is_flag=True, help="Let --all archive a large part of a store.")
@common
def apply(console: Console, ids: tuple[str, ...], everything: bool, allow_mass_archive: bool) -> None:
    """Write changes to memory, by id or by row number: all of them, or none."""
    from dreaming.reports import terminal

    if bool(ids) == everything:
        raise dreaming.DreamingError('Give either the ids of changes or --all. "dreaming review" shows what is open.')
    entry = dreaming.apply(ids or None, console.options, allow_mass_archive=allow_mass_archive)
    console.show(entry, terminal.outcome(entry) if entry.changes else (), entry.warnings)
    nothing = f"Nothing is waiting. {console.command('run')} looks for new lessons."
    console.close(f"{console.command('undo')} takes this back." if entry.changes else nothing)


@cli.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", default="", metavar="TEXT", help="Kept with the change.")
@common
def reject(console: Console, ids: tuple[str, ...], reason: str) -> None:
    """Turn changes down. They are not proposed again."""
    from dreaming.reports import terminal

    entry = dreaming.reject(ids, console.options, reason=reason)
    console.show(entry, terminal.outcome(entry), entry.warnings)
    console.close('If you change your mind, "dreaming apply ID" still writes one.')


@cli.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--note", default="", metavar="TEXT", help="What to look for.")
@common
def deepen(console: Console, ids: tuple[str, ...], note: str) -> None:
    """Have the next run with a model look further into changes."""
    from dreaming.reports import terminal

    entry = dreaming.deepen(ids, console.options, note=note)
    console.show(entry, terminal.outcome(entry), entry.warnings)
    console.close(f"They stay open. {console.command('run --model NAME')} looks into them.")


@cli.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@common
def reopen(console: Console, ids: tuple[str, ...]) -> None:
    """Make changes pending again, after a reject, an undo or a deepen."""
    from dreaming.reports import terminal

    entry = dreaming.reopen(ids, console.options)
    console.show(entry, terminal.outcome(entry), entry.warnings)
    console.close(f"{console.command('review')} shows them.")


@cli.command()
@click.argument("target", metavar="[ID]", required=False)
@common
def undo(console: Console, target: str | None) -> None:
    """Take back the last apply, or a run, an apply or one change."""
    from dreaming.reports import terminal

    entry = dreaming.undo(target, console.options)
    console.show(entry, terminal.outcome(entry) if entry.changes else (), entry.warnings)
    nothing = f"Nothing is applied, so there is nothing to undo. {console.command('log')} shows the history."
    console.close(
        'These will not be proposed again. "dreaming apply ID" brings one back.' if entry.changes else nothing
    )


@cli.command()
@common
def log(console: Console) -> None:
    """Show runs and decisions, newest first."""
    from dreaming.reports import terminal

    entries = dreaming.log(console.options)
    console.show({"entries": entries}, terminal.history(entries))
    nothing = f"Nothing has happened yet. Start with {console.command('run')}."
    console.close('"dreaming why ID" shows the evidence for a change.' if entries else nothing)


@cli.command()
@click.argument("query", metavar="TEXT|ID|FILE:LINE", nargs=-1, required=True)
@common
def why(console: Console, query: tuple[str, ...]) -> None:
    """Show where a memory came from."""
    from dreaming.reports import terminal

    found = dreaming.why(" ".join(query), console.options)
    if not found.changes and not found.memories:
        raise dreaming.DreamingError(
            f"No memory or change matches that. Try fewer words, or an id from {console.command('log')}."
        )
    console.show(found, terminal.explanation(found), found.warnings)
    console.close(f"{console.command('log')} shows the whole history.")


@cli.command()
@click.option("--web", is_flag=True, help="Open the review page on it instead.")
@_NO_BROWSER
def demo(web: bool, no_browser: bool) -> None:
    """Dream on an invented history, in a temporary folder."""
    from dreaming.cli import review
    from dreaming.demo import tour

    try:
        if web:
            with tour.dreamed() as options:
                review.web(Console(options, as_json=False), 0, browse=not no_browser)
        else:
            echo(tour.tour())
    except (dreaming.DreamingError, OSError) as error:
        complain("Error", f"The demo could not run in the temporary folder: {error}")
        sys.exit(2)


for command in (check, gather, recall, remember, forget, stats, nights.status, nights.report, nights.auto):
    cli.add_command(command)
for command in (
    setup.init,
    setup.uninstall,
    setup.hook,
    setup.catch_up,
    setup.mcp,
    effects.measure,
    effects.backtest,
    effects.evaluate,
):
    cli.add_command(command)


def main() -> None:
    gc.set_threshold(200_000)  # A command makes many small objects and hardly any cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A terminal that lacks a character should not end the command.
    try:
        sys.exit(cli(prog_name="dreaming", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:  # Click's own exit code for this is 1, which here means findings.
        complain("Stopped", "memory is as it was before the step that was interrupted.")
        sys.exit(130)
    finally:
        gc.freeze()  # Spares the interpreter a last collection on its way out.
