"""The `dreaming` program: the table of its commands, and its entry point."""

import gc
import io
import sys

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
from dreaming.cli.commands.stats import stats
from dreaming.cli.commands.status import status
from dreaming.cli.commands.undo import undo
from dreaming.cli.commands.uninstall import uninstall
from dreaming.cli.commands.why import why
from dreaming.cli.console import print_notice

COMMANDS = [
    apply,
    auto,
    backtest,
    catch_up,
    check,
    convert,
    deepen,
    demo,
    evaluate,
    forget,
    gather,
    hook,
    init,
    log,
    mcp,
    measure,
    mine,
    night,
    propose,
    recall,
    reject,
    remember,
    reopen,
    report,
    review,
    run,
    stats,
    status,
    undo,
    uninstall,
    why,
]

# A command makes many small objects and hardly any cycles, so collecting often only wastes time.
_GC_THRESHOLD = 200_000


@click.group(
    commands=COMMANDS,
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
