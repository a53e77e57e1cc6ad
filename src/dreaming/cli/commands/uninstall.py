"""`dreaming uninstall` removes the hooks, the MCP server and the nightly job that `init` installed."""

import click

from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console


@common_options("--json")
@click.command()
def uninstall(console: Console) -> None:
    """Remove the agent hooks, the MCP server and the nightly run.

    Memory, the record of past runs and config.toml stay.
    """
    from msgspec.structs import replace

    from dreaming.hosts.init import set_up
    from dreaming.hosts.schedule import install
    from dreaming.reports.formatting import with_tilde

    # `set_up` would save a model or a mode in the user's settings.
    nothing_to_save = replace(console.options, model=None, mode=None)
    edits, warnings = set_up(nothing_to_save, hooks=False, mcp=False, write=True)
    schedule = install.uninstall(console.options).schedule

    files = [edit.path for edit in edits]
    lines = [f"Removed our entries from {with_tilde(file)}" for file in files]
    if schedule:
        lines.append(f"Removed the job from {schedule.scheduler}.")
    document = {"files": files, "schedule": schedule, "warnings": warnings}
    console.show(document, lines or ["Nothing was removed."], warnings)
