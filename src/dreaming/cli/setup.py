"""Setting up, and the entries that agents call: `init`, `uninstall`, `hook`, `catch-up` and `mcp`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

import dreaming
from dreaming.cli.console import Console, common, echo

if TYPE_CHECKING:
    from dreaming.records.health import Scheduler


def _interview(console: Console, at: str) -> tuple[bool | None, bool]:
    """Sets the model and the mode among the options, and returns the answers on hooks and the schedule."""
    from msgspec.structs import replace

    from dreaming.hosts import init as setting_up
    from dreaming.hosts.hook_install import NAMES
    from dreaming.planning.drafting import diff
    from dreaming.reports import formatting, terminal

    found, names = setting_up.look(console.options), NAMES | {"opencode": "OpenCode"}
    echo(f"{names[agent]}: {number} transcripts, of all projects" for agent, number in found.transcripts.items())
    echo(f"{formatting.at_home(store)}: {number} memories" for store, number in found.stores.items())
    model = click.prompt("Model (local is free, and sends nothing)", default=found.model)
    mode = click.prompt("Mode", type=click.Choice(["propose", "shadow", "auto", "off"]), default=found.mode)
    chosen = {"model": model if model != found.model else None, "mode": mode if mode != found.mode else None}
    console.options = replace(console.options, **chosen)
    agents = ", ".join(NAMES[each] for each in found.agents)
    hooks = (agents and click.confirm(f"Add hooks to {agents}?", default=True)) or None
    schedule = click.confirm(f"Run each night at {at}?", default=mode == "auto")
    edits, _ = setting_up.set_up(console.options, hooks=hooks, write=False)
    echo(terminal.coloured_diff(diff(edits)))
    if (edits or schedule) and not click.confirm("Go ahead?", default=True):
        raise dreaming.DreamingError("Nothing was changed.")
    return hooks, schedule


@click.command()
@click.option("--hooks/--no-hooks", default=None, help="Add our hooks to each agent's settings.")
@click.option("--schedule/--no-schedule", default=None, help="Install a nightly job for all projects.")
@click.option("--yes", is_flag=True, help="Take the default for whatever no option answers: hooks, and no schedule.")
@click.option("--at", default="03:00", metavar="HH:MM", help="On your clock. Default: 03:00.")
@click.option(
    "--scheduler", type=click.Choice(["launchd", "systemd", "cron", "schtasks"]), help="Default: the system's own."
)
@common
def init(
    console: Console, hooks: bool | None, schedule: bool | None, yes: bool, at: str, scheduler: "Scheduler | None"
) -> None:
    """Choose a model and a mode, and set up hooks and a nightly job. Given any of those options, it asks nothing."""
    from dreaming.hosts import init as setting_up
    from dreaming.hosts.schedule import install
    from dreaming.reports.formatting import at_home

    if console.options.stores or console.options.transcripts or console.options.since:
        raise dreaming.DreamingError("init does not save --store, --transcripts or --since. Put them in config.toml.")
    if yes or console.options.model or console.options.mode or (hooks, schedule) != (None, None):
        hooks = hooks or (yes and hooks is None) or None
    elif console.as_json:
        raise dreaming.DreamingError("With --json, init cannot ask. Nothing was changed. Add --yes, or other answers.")
    else:
        hooks, schedule = _interview(console, at)
    setting_up.set_up(console.options, hooks=hooks, write=False)  # So that a bad answer installs nothing.
    job = install.install(console.options, at, scheduler) if schedule else install.Installed(None)
    edits, warnings = setting_up.set_up(console.options, hooks=hooks, write=True)
    lines = [f"Wrote {at_home(each.path)}" for each in edits]
    lines += [
        'Codex runs a hook once you have trusted it, under "/hooks".'
        for each in edits
        if each.path.endswith("hooks.json")
    ]
    if job.schedule:
        lines += [
            f"{job.schedule.scheduler} will start a run over all projects at {job.schedule.at}, in {job.mode} mode."
        ]
    done = {"files": [each.path for each in edits], "schedule": job.schedule, "warnings": [*warnings, *job.warnings]}
    console.show(done, lines or ["Nothing was changed."], [*warnings, *job.warnings])
    console.close('"dreaming run" dreams now, and "dreaming uninstall" takes the hooks and the job out again.')


@click.command()
@common
def uninstall(console: Console) -> None:
    """Remove our hooks and the nightly job. Memory, the ledger and config.toml stay."""
    from msgspec.structs import replace

    from dreaming.hosts import init as setting_up
    from dreaming.hosts.schedule import install
    from dreaming.reports.formatting import at_home

    edits, warnings = setting_up.set_up(replace(console.options, model=None, mode=None), hooks=False, write=True)
    schedule = install.uninstall(console.options).schedule
    lines = [f"Removed our hooks from {at_home(each.path)}" for each in edits]
    lines += [f"Removed the job from {schedule.scheduler}."] if schedule else []
    done = {"files": [each.path for each in edits], "schedule": schedule, "warnings": warnings}
    console.show(done, lines or ["Nothing was removed."], warnings)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="EVENT [--agent claude|codex|gemini]", nargs=-1)
def hook(words: tuple[str, ...]) -> None:
    """What an agent's hooks start. It takes the agent's JSON on stdin."""
    from dreaming.hosts.hook import main

    main(list(words))


@click.command(hidden=True)
@common
def catch_up(console: Console) -> None:
    from dreaming.hosts import init as setting_up

    setting_up.catch_up(console.options)


@click.command()
@common
def mcp(console: Console) -> None:
    """Serve recall, the bundle, propose, the open changes, why and status to an agent, over stdio."""
    if not find_spec("mcp"):
        raise dreaming.DreamingError('The MCP server needs an extra. Install "dreaming[mcp]".')
    from dreaming.hosts.mcp import serve

    serve(console.options)
