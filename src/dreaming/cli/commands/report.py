"""`dreaming report` shows the digest or the scorecard, or saves the review page as a file."""

import click

import dreaming
from dreaming.cli.common_options import Arguments, OptionUse, common_options, only_with
from dreaming.cli.console import Console
from dreaming.errors import DreamingError


def _loads_memory(arguments: Arguments) -> bool:
    return bool(arguments["week"] or arguments["html"] or arguments["since"])


_STORE_TO_REPORT_ON = OptionUse(
    "--store",
    help="A store to report on. Repeatable.",
    acts_if=_loads_memory,
    condition="you give --week, --html or --since",
)


@common_options(
    OptionUse("--project", help="Only this project. Default: all, or with --html the current one."),
    "--all-projects",
    "--transcripts",
    _STORE_TO_REPORT_ON,
    "--since",
    OptionUse("--mode", help="For health, disregard the mode in the settings, and go by the last run's."),
    only_with("--executor", "--html", "--week", "--since"),
    "--json",
)
@click.command()
@click.option("--week", is_flag=True, help="Your last seven days: what you repeated, what was broken, and what to do.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option(
    "--html",
    metavar="FILE",
    help="Write the review page's views of this project as one file instead.",
)
def report(console: Console, *, week: bool, markdown: bool, html: str | None) -> None:
    """Sum up your week, or the changes of the last day.

    It covers all projects unless one is named.
    """
    if html is None:
        _print_report(console, week=week, markdown=markdown)
    elif week or markdown:
        raise DreamingError("--html has every night, and goes with neither --week nor --markdown.")
    else:
        _save_html(console, html)


def _print_report(console: Console, *, week: bool, markdown: bool) -> None:
    from dreaming.reports import digest

    result = dreaming.report(console.options, week=week)
    if markdown:
        console.show(result, [digest.markdown(result).rstrip()], result.warnings)
        return

    console.show(result, digest.report_lines(result), result.warnings)
    if result.projects:
        console.advise('\nBy id, "dreaming reject" vetoes a change, "undo" takes one back and "apply" writes one.')


def _save_html(console: Console, file: str) -> None:
    from pathlib import Path

    from dreaming.reports.formatting import with_tilde
    from dreaming.web import serving

    serving.save(console.options, Path(file))
    console.show({"file": file}, [f"Wrote {with_tilde(file)}. It holds quotes from your sessions."])
