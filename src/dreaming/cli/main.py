"""The `dreaming` program: the table of its commands, and its entry point."""

import gc
import io
import sys
from itertools import chain

import click

from dreaming.cli import exit_codes
from dreaming.cli.commands.apply import apply
from dreaming.cli.commands.auto import auto
from dreaming.cli.commands.backtest import backtest
from dreaming.cli.commands.catch_up import catch_up
from dreaming.cli.commands.check import check
from dreaming.cli.commands.convert import convert
from dreaming.cli.commands.deepen import deepen
from dreaming.cli.commands.demo import demo
from dreaming.cli.commands.enforce import enforce
from dreaming.cli.commands.eval import evaluate
from dreaming.cli.commands.forget import forget
from dreaming.cli.commands.gather import gather
from dreaming.cli.commands.hook import hook
from dreaming.cli.commands.init import init
from dreaming.cli.commands.log import log
from dreaming.cli.commands.mcp import mcp
from dreaming.cli.commands.measure import measure
from dreaming.cli.commands.mine import mine
from dreaming.cli.commands.night import night
from dreaming.cli.commands.propose import propose
from dreaming.cli.commands.recall import recall
from dreaming.cli.commands.reject import reject
from dreaming.cli.commands.remember import remember
from dreaming.cli.commands.reopen import reopen
from dreaming.cli.commands.report import report
from dreaming.cli.commands.review import review
from dreaming.cli.commands.run import run
from dreaming.cli.commands.sessions import sessions
from dreaming.cli.commands.slim import slim
from dreaming.cli.commands.stats import stats
from dreaming.cli.commands.status import status
from dreaming.cli.commands.undo import undo
from dreaming.cli.commands.uninstall import uninstall
from dreaming.cli.commands.why import why
from dreaming.cli.console import print_notice

# Every command, under its heading in the help, in the order in which it is listed there.
COMMANDS: dict[str, list[click.Command]] = {
    "Everyday use": [
        run,
        review,
        apply,
        reject,
        undo,
        check,
        measure,
        enforce,
        slim,
        remember,
        forget,
        recall,
        sessions,
        why,
        log,
        status,
    ],
    "Setting up": [
        demo,
        init,
        uninstall,
    ],
    "Other commands": [
        deepen,
        reopen,
        report,
        stats,
        backtest,
        evaluate,
        auto,
        convert,
        mine,
        propose,
        gather,
        night,
        mcp,
        hook,
        catch_up,
    ],
}

# A command makes many small objects and hardly any cycles, so collecting often only wastes time.
_GC_THRESHOLD = 200_000


class _GroupWithHeadings(click.Group):
    """A group whose help lists its commands as `COMMANDS` does."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(len(name) for name in self.commands)
        for heading, commands in COMMANDS.items():
            rows = []
            for command in commands:
                if not command.hidden:
                    # Its docstring's first sentence, which is wrapped if need be, and never cut.
                    summary = command.get_short_help_str(limit=sys.maxsize)
                    rows.append((f"{command.name:<{name_width}}", summary))
            with formatter.section(heading):
                formatter.write_dl(rows)


@click.group(
    cls=_GroupWithHeadings,
    commands=list(chain.from_iterable(COMMANDS.values())),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="dreaming")
def cli() -> None:
    """Turn what you keep telling your coding agent into reviewed, undoable memory.

    Start with "dreaming demo", or with "dreaming check" and "dreaming run" in a project.
    """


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
