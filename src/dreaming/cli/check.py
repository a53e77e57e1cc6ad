"""`dreaming check`."""

import os
import sys

import click

import dreaming
from dreaming.cli.console import Console, common, complain


@click.command()
@click.option(
    "--format", "style", type=click.Choice(["text", "github"]), default="text", help="github gives annotations."
)
@click.option("--repo-only", is_flag=True, help="Only files in the repository, and no transcripts: for hooks and CI.")
@click.option("--ignore", metavar="ID", multiple=True, help="Stop reporting a finding until its text changes.")
@click.option("--unignore", metavar="ID", multiple=True, help="Report it again.")
@click.option("--verbose", "-v", is_flag=True, help="Also show faint pairs, ignored findings and each pass.")
@common
def check(
    console: Console, style: str, repo_only: bool, ignore: tuple[str, ...], unignore: tuple[str, ...], verbose: bool
) -> None:
    """Find what is wrong in existing memory. Writes none, calls no model, and exits 1 on findings."""
    from dreaming.records.findings import complaints
    from dreaming.reports import findings

    for ids, undo in ((ignore, False), (unignore, True)):
        if ids:
            dreaming.ignore(ids, console.options, undo=undo)
    result = dreaming.check(console.options, repo_only=repo_only)
    workspace = os.environ.get("GITHUB_WORKSPACE") or os.getcwd()
    console.show(
        result,
        findings.github_annotations(result, workspace)
        if style == "github"
        else findings.finding_lines(result, verbose=verbose),
        result.warnings,
    )
    if style == "text" and result.findings:
        fixable = sum(finding.fixable for finding in result.findings)
        fix = f"{console.command('run')} proposes a fix for {fixable}. " * bool(fixable)
        console.close(f"{fix}{console.command('check --ignore ID')} clears one until its text changes.")
    for message in (failed := complaints(result.passes)):
        complain("Error", message)
    if result.incomplete:
        complain("Error", f"The check is incomplete. Could not read all of {', '.join(result.incomplete)}.")
    if failed or result.incomplete or result.findings:
        sys.exit(2 if failed or result.incomplete else 1)
