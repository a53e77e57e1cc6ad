"""The `dreaming` program: it finds the command that was named, and runs it."""

import gc
import io
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module

import click

from dreaming.cli import exit_codes, overview
from dreaming.cli.console import print_notice

# A command makes many small objects and hardly any cycles, so collecting often only wastes time.
_GC_THRESHOLD = 200_000


class _Commands(Mapping[str, click.Command]):
    """The commands by name. Each is imported from its file in `commands/` when it is first asked for."""

    def __getitem__(self, name: str) -> click.Command:
        if name not in overview.command_names():
            raise KeyError(name)
        python_name = name.replace("-", "_")
        module = import_module(f"dreaming.cli.commands.{python_name}")
        command: click.Command = getattr(module, "evaluate" if name == "eval" else python_name)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(overview.command_names())

    def __len__(self) -> int:
        return len(overview.command_names())


class _Program(click.Group):
    """A group whose help is the overview."""

    def get_help(self, ctx: click.Context) -> str:
        return overview.help_text()


@click.group(
    cls=_Program,
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="dreaming")
def cli() -> None:
    """Turn what you keep telling your coding agent into reviewed, undoable memory."""


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its code."""
    gc.set_threshold(_GC_THRESHOLD)
    _set_output_encoding()
    try:
        sys.exit(cli(prog_name="dreaming", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(exit_codes.ERROR)
    except click.Abort:  # Click's own exit code for this is 1, which here means findings.
        print_notice("Stopped: memory is as it was before the step that was interrupted.")
        sys.exit(exit_codes.INTERRUPTED)
    finally:
        gc.freeze()  # Spares the interpreter a last collection on its way out.


def _set_output_encoding() -> None:
    """Keep a character that the output cannot encode from ending the command."""
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream.isatty():
            stream.reconfigure(errors="replace")
        else:  # The default encoding of a pipe on Windows lacks most characters.
            stream.reconfigure(encoding="utf-8", errors="replace")
