"""`dreaming init` saves a model and a mode, and installs hooks, the MCP server and the nightly job."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import click

from dreaming.cli.common_options import OptionUse, common_options
from dreaming.cli.console import Console, print_lines
from dreaming.errors import DreamingError

if TYPE_CHECKING:
    from dreaming.hosts.init import FoundSetup
    from dreaming.hosts.schedule.install import Installed
    from dreaming.records.changes import FileEdit
    from dreaming.records.health import Scheduler
    from dreaming.settings import Options


class _Answers(NamedTuple):
    """What to set up, as the options or the questions have settled it."""

    options: "Options"  # With the model and the mode to save, if any.
    add_hooks: bool
    add_mcp: bool
    add_schedule: bool


@common_options(
    OptionUse("--project", help="The project whose memory is shown, and made ready for hooks."),
    OptionUse("--all-projects", help="Single out no project. Hooks and the job always serve all."),
    "--model",
    "--mode",
    "--json",
    refused=["--transcripts", "--store", "--since"],
)
@click.command()
@click.option("--hooks/--no-hooks", default=None, help="Add our hooks to each agent's settings.")
@click.option("--mcp/--no-mcp", default=None, help="Register our MCP server with each agent.")
@click.option(
    "--schedule/--no-schedule",
    default=None,
    help="Install a nightly job for all projects.",
)
@click.option(
    "--yes",
    is_flag=True,
    help="Take the default for whatever no option answers: hooks, and no MCP server or schedule.",
)
@click.option(
    "--at",
    "time_of_day",
    default="03:00",
    metavar="HH:MM",
    help="On your clock. Default: 03:00.",
)
@click.option(
    "--scheduler",
    type=click.Choice(["launchd", "systemd", "cron", "schtasks"]),
    help="Default: the system's own.",
)
def init(
    console: Console,
    *,
    hooks: bool | None,
    mcp: bool | None,
    schedule: bool | None,
    yes: bool,
    time_of_day: str,
    scheduler: "Scheduler | None",
) -> None:
    """Choose a model, and set up agent hooks and a nightly run.

    It asks what you want, unless you give --yes, --model, --mode, --hooks, --mcp or --schedule.
    """
    from dreaming.hosts.schedule import install

    options = console.options
    if options.stores or options.transcripts or options.since:
        raise DreamingError("init does not save --store, --transcripts or --since. Put them in config.toml.")

    has_answers = yes or options.model or options.mode or (hooks, mcp, schedule) != (None, None, None)
    if has_answers:
        add_hooks = yes if hooks is None else hooks
        answers = _Answers(options, add_hooks=add_hooks, add_mcp=bool(mcp), add_schedule=bool(schedule))
    elif console.as_json:
        raise DreamingError("With --json, init cannot ask. Nothing was changed. Add --yes, or other answers.")
    else:
        answers = _ask_questions(options, time_of_day)
        _confirm(answers)

    # First without writing, so that a bad answer installs nothing.
    _edit_settings(answers, write=False)
    job = install.Installed(schedule=None)
    if answers.add_schedule:
        job = install.install(answers.options, time_of_day, scheduler)
    edits, warnings = _edit_settings(answers, write=True)

    files = [edit.path for edit in edits]
    warnings = [*warnings, *job.warnings]
    document = {"files": files, "schedule": job.schedule, "warnings": warnings}
    console.show(document, _describe_setup(files, job), warnings)
    if answers.options.mode:
        console.advise(f"The mode is now {answers.options.mode}.")
    if answers.options.mode == "auto":
        console.advise("In every project, runs may now write memory without asking. --mode propose ends that.")
    console.advise('Next: "dreaming run". To take out what was installed, use "dreaming uninstall".')


def _ask_questions(options: "Options", time_of_day: str) -> _Answers:
    """Show what is on this machine, and ask about the model, the mode, hooks, the MCP server and the schedule."""
    from msgspec.structs import replace

    from dreaming.agents.registry import title_of
    from dreaming.hosts.init import find_setup

    current = find_setup(options)
    _print_inventory(current)

    model = click.prompt("Model (local is free, and sends nothing)", default=current.model)
    modes = click.Choice(["propose", "shadow", "auto", "off"])
    mode = click.prompt("Mode", type=modes, default=current.mode)
    # Only a new value is saved.
    if model != current.model:
        options = replace(options, model=model)
    if mode != current.mode:
        options = replace(options, mode=mode)

    add_hooks = False
    if current.agents:
        agents = ", ".join(title_of(agent) for agent in current.agents)
        add_hooks = click.confirm(f"Add hooks to {agents}?", default=True)
    add_mcp = _ask_about_mcp(current)
    add_schedule = click.confirm(f"Run each night at {time_of_day}?", default=mode == "auto")
    return _Answers(options, add_hooks=add_hooks, add_mcp=add_mcp, add_schedule=add_schedule)


def _ask_about_mcp(current: "FoundSetup") -> bool:
    """Return whether the user wants the MCP server registered. If it could not start, say what it needs."""
    from dreaming.agents.registry import title_of
    from dreaming.hosts.mcp_install import has_extra

    if not current.mcp_agents:
        return False
    if not has_extra():
        print_lines(['To let agents search memory over MCP, install "dreaming[mcp]" and run "dreaming init --mcp".'])
        return False
    agents = ", ".join(title_of(agent) for agent in current.mcp_agents)
    return click.confirm(f"Register the MCP server with {agents}, to search memory and propose changes?", default=False)


def _print_inventory(current: "FoundSetup") -> None:
    from dreaming.agents.registry import title_of
    from dreaming.reports.formatting import with_tilde
    from dreaming.text.display import count

    lines = []
    for agent, transcripts in current.transcripts.items():
        lines.append(f"{title_of(agent)}: {count(transcripts, 'transcript')}, of all projects")
    for store, memories in current.stores.items():
        lines.append(f"{with_tilde(store)}: {memories} {'memory' if memories == 1 else 'memories'}")
    print_lines(lines)


def _confirm(answers: _Answers) -> None:
    """Show the edits that the answers lead to, and raise unless the user agrees to them."""
    from dreaming.planning.diffs import diff
    from dreaming.reports.changes import coloured_diff

    edits, _ = _edit_settings(answers, write=False)
    print_lines(coloured_diff(diff(edits)))
    has_work = edits or answers.add_schedule
    if has_work and not click.confirm("Go ahead?", default=True):
        raise DreamingError("Nothing was changed.")


def _edit_settings(answers: _Answers, *, write: bool) -> tuple[list["FileEdit"], list[str]]:
    """Return the edits to our settings and the agents', and any warnings. `write` makes them too."""
    from dreaming.hosts.init import set_up

    # False would remove what is there.
    hooks = True if answers.add_hooks else None
    mcp = True if answers.add_mcp else None
    return set_up(answers.options, hooks=hooks, mcp=mcp, write=write)


def _describe_setup(files: Sequence[str], job: "Installed") -> list[str]:
    from dreaming.reports.formatting import with_tilde

    lines = [f"Wrote {with_tilde(file)}" for file in files]
    for file in files:
        if file.endswith("hooks.json"):
            lines.append('Codex runs a hook once you have trusted it, under "/hooks".')
    if job.schedule:
        lines.append(
            f"{job.schedule.scheduler} will start a run over all projects at {job.schedule.at}, in {job.mode} mode."
        )
        if job.schedule.scheduler == "cron":
            lines.append("Its line in the crontab is hourly, so that a night on which the machine slept is made up.")
    return lines or ["Nothing was changed."]
