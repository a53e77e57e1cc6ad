"""The commands that read evidence and propose changes."""

import sys
from collections.abc import Callable

import click

import dreaming
from dreaming.cli import first_run
from dreaming.cli.console import GATE_EXITS, Console, common, complain, echo

_BUDGET = click.option("--budget", type=int, metavar="TOKENS", help="The most evidence in one request. Default: 57000.")
_FORCE = click.option("--force", is_flag=True, help="Also a store that is switched off, small, or just dreamed on.")
_EPISODES = click.option("--episodes/--no-episodes", default=None, help="Add whole stretches of sessions as evidence.")


def _dream(console: Console, work: Callable[[], "dreaming.Run | None"]) -> "dreaming.Run | None":
    from dreaming.reports import runs

    try:
        result = work()
    except dreaming.IncompleteError as error:
        from msgspec.structs import asdict

        console.show(asdict(error.run) | {"error": str(error)}, runs.run_lines(error.run), error.run.warnings)
        for failure in error.run.failures:
            complain("Paused" if failure.code == "cap" else "Error", failure.message)
        sys.exit(3 if error.paused else 2)
    if result is None:
        console.show({"due": False}, ())
        return None
    console.show(result, runs.run_lines(result), result.warnings)
    _advise(console, result)
    return result


def _advise(console: Console, result: "dreaming.Run") -> None:
    if (gate := result.gate) and gate.state != "open":
        cause = "The eval's gate is not open" if gate.is_paid else "The self-check failed"
        complain(gate.state.capitalize(), f'{cause}, so nothing is written. {gate.detail} See "dreaming status".')
        sys.exit(GATE_EXITS[gate.state])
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


@click.command()
@click.option("--dry-run", is_flag=True, help="Show the estimate and what would be sent, and do nothing.")
@click.option("--reduce-model", metavar="NAME", help="Holds the lessons against memory. Default: the same model.")
@click.option("--record", metavar="DIR", help="Keep the model's answers, for --model replay:DIR.")
@_FORCE
@_BUDGET
@_EPISODES
@common
def run(console: Console, dry_run: bool) -> None:
    """Read the transcripts and propose changes. Only auto mode writes memory."""
    if not dry_run:
        first_run.offer_a_model(console)
    result = _dream(console, lambda: dreaming.run(console.options, dry_run=dry_run))
    if result and result.sessions and not result.model:
        console.close(first_run.what_a_model_adds(console))


@click.command()
@click.option(
    "--job", metavar="FILE", help="The schedule's file: take its environment, and run only if a night is due."
)
@common
def night(console: Console, job: str | None) -> None:
    """What the schedule starts: a run over all projects, and then the reports."""
    from dreaming.hosts.schedule import night

    _dream(console, lambda: night.run(console.options, job))


@click.command()
@click.argument("file", metavar="FILE")
@_FORCE
@_EPISODES
@common
def propose(console: Console, file: str) -> None:
    """Take an agent's answer to "dreaming mine", from FILE or - for stdin."""
    from dreaming.files import read_input

    _dream(console, lambda: dreaming.propose(read_input(file), console.options))


@click.command()
@_BUDGET
@_EPISODES
@click.option("--part", type=int, default=1, metavar="N", help="Of a history that is over the budget. Default: 1.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of the output of --json instead.")
@common
def mine(console: Console, part: int, schema: bool) -> None:
    """Print what you typed, with the current memories, for your agent to draw lessons from."""
    from dreaming.api import mine as evidence
    from dreaming.reports import bundle

    if schema:
        echo([bundle.schema()])
    elif console.as_json and part != 1:
        raise dreaming.DreamingError("--json gives one document, with what fits. Leave out --part, and raise --budget.")
    elif console.as_json:
        result = dreaming.mine(console.options)
        console.show(result, (), result.warnings)
    else:
        page = evidence.page(console.options, part)
        console.show(page, [bundle.markdown(page, f"run this command again with --part {part + 1}")], page.warnings)
        click.echo(f"Next: {console.command('propose FILE')} takes an agent's answer to this.", err=True)


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@common
def convert(console: Console, source: str, target: str) -> None:
    """Propose copies of one store's memories in another. Each is FORMAT:PATH, or a format. Writes no memory."""
    _dream(console, lambda: dreaming.convert(source, target, console.options))
