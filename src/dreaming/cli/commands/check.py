"""`dreaming check` reports what is wrong in existing memory."""

import os
import sys
from typing import TYPE_CHECKING

import click

import dreaming
from dreaming.cli import exit_codes
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console, print_error

if TYPE_CHECKING:
    from dreaming.records.findings import Audit


@common_options(
    "--project",
    "--all-projects",
    "--transcripts",
    "--store",
    "--since",
    "--executor",
    "--json",
)
@click.command()
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "github"]),
    default="text",
    help="github gives annotations.",
)
@click.option(
    "--repo-only",
    is_flag=True,
    help="Only files in the repository, and no transcripts: for hooks and CI.",
)
@click.option(
    "--ignore",
    metavar="ID",
    multiple=True,
    help="Stop reporting a finding until its text changes.",
)
@click.option("--unignore", metavar="ID", multiple=True, help="Report it again.")
@click.option(
    "--verbose",
    "-v",
    is_flag=True,
    help="Also show unsure and ignored findings, and each kind of check.",
)
def check(
    console: Console,
    *,
    output_format: str,
    repo_only: bool,
    ignore: tuple[str, ...],
    unignore: tuple[str, ...],
    verbose: bool,
) -> None:
    """Find stale, repeated or conflicting lines in memory.

    It writes no memory and calls no model. It exits 1 if it finds something.
    """
    from dreaming.reports.findings import finding_lines, github_annotations

    if ignore:
        dreaming.ignore(ignore, console.options)
    if unignore:
        dreaming.ignore(unignore, console.options, undo=True)
    audit = dreaming.check(console.options, repo_only=repo_only)

    if output_format == "github":
        workspace = os.environ.get("GITHUB_WORKSPACE") or os.getcwd()
        console.show(audit, github_annotations(audit, workspace), audit.warnings)
    else:
        console.show(audit, finding_lines(audit, verbose=verbose), audit.warnings)
        if audit.findings:
            console.advise(_how_to_clear(console, audit))

    _exit_if_incomplete(audit)
    if audit.findings:
        sys.exit(exit_codes.FINDINGS)


def _how_to_clear(console: Console, audit: "Audit") -> str:
    how_to_ignore = f"{console.command('check --ignore ID')} clears one until its text changes."
    fixable = [finding for finding in audit.findings if finding.fixable]
    if fixable:
        return f"{console.command('run')} proposes a fix for {len(fixable)}. {how_to_ignore}"
    return how_to_ignore


def _exit_if_incomplete(audit: "Audit") -> None:
    """Exit with an error if a pass could not run or a file could not be read."""
    from dreaming.records.findings import pass_warnings

    errors = pass_warnings(audit.passes)
    if audit.incomplete:
        unread = ", ".join(audit.incomplete)
        errors.append(f"The check is incomplete. Could not read all of {unread}.")
    for error in errors:
        print_error(error)
    if errors:
        sys.exit(exit_codes.ERROR)
