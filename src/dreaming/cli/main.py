"""The `dreaming` command. Each command imports what it needs, so that the others start quickly."""

import gc
import io
import sys

import click

from dreaming.cli import changes, check, dreams, effects, memory, nights, setup
from dreaming.cli.console import complain


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="dreaming")
def cli() -> None:
    """Turn what you keep telling your coding agent into reviewed, undoable memory.

    Start with "dreaming demo", or with "dreaming check" and "dreaming run" in a project.
    """


for module in (changes, check, dreams, effects, memory, nights, setup):
    found = [each for each in vars(module).values() if isinstance(each, click.Command)]
    inner = {each for group in found if isinstance(group, click.Group) for each in group.commands.values()}
    for command in (each for each in found if each not in inner):
        cli.add_command(command)


def main() -> None:
    gc.set_threshold(200_000)  # A command makes many small objects and hardly any cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal that lacks a character should not end the command. A pipe on Windows would lack most.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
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
