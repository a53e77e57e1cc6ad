"""The commands for unattended nights: `status`, `report` and `auto`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

import dreaming
from dreaming.cli.console import GATE_EXITS, Console, common

if TYPE_CHECKING:
    from dreaming.api.auto import DecidedChanges


@click.command()
@click.option("--short", is_flag=True, help="One word, for a status line: green, yellow or red.")
@click.option("--acknowledge", is_flag=True, help="Clear the alarms about transcripts and a damaged ledger.")
@common
def status(console: Console, short: bool, acknowledge: bool) -> None:
    """Say whether the runs are healthy, and how to fix what is not."""
    health = dreaming.status(console.options, acknowledge=acknowledge)
    if short:
        console.show(health, [health.status])
        return
    from dreaming.reports.health import health_lines

    console.show(health, health_lines(health))


@click.command()
@click.option("--week", is_flag=True, help="The scorecard of the last seven days.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", metavar="FILE", help="Write the review page's views of this project as one file instead.")
@common
def report(console: Console, week: bool, markdown: bool, html: str | None) -> None:
    """Show the digest of the last 24 hours, for all projects unless one is named."""
    from dreaming.reports import formatting, nights

    if html is not None:
        from dreaming.web import serving

        if week or markdown:
            raise dreaming.DreamingError("--html has every night, and goes with neither --week nor --markdown.")
        serving.save(console.options, Path(html))
        console.show({"file": html}, [f"Wrote {formatting.at_home(html)}. It holds quotes from your sessions."])
        return
    found = dreaming.report(console.options, week=week)
    console.show(found, [nights.markdown(found).rstrip()] if markdown else nights.report_lines(found), found.warnings)
    if found.projects and not markdown:
        console.close('\nBy id, "dreaming reject" vetoes a change, "undo" takes one back and "apply" writes one.')


@click.group()
def auto() -> None:
    """Look into the policy of auto mode, or overrule it."""


def _show(console: Console, found: "DecidedChanges", closing: str) -> None:
    from dreaming.reports.decisions import decision_lines

    console.show(found._asdict(), decision_lines(*found))
    console.close(closing if found.decisions else "No change is open.")


@auto.command()
@common
def explain(console: Console) -> None:
    """Show what auto would do with each open change, and each term of its score."""
    from dreaming.api import auto as overseeing

    _show(console, overseeing.explain(console.options), "This was a dry run: nothing was done.")


@auto.command()
@click.option("--again", is_flag=True, help="Even if this configuration has a result.")
@common
def gate(console: Console, again: bool) -> None:
    """Run the planted self-check through the configured model."""
    from dreaming.api import auto as overseeing
    from dreaming.text.display import escape_controls

    found = overseeing.check_gate(console.options, again=again)
    console.show(found, [escape_controls(f"The gate is {found.state}. {found.detail}".strip())])
    sys.exit(GATE_EXITS[found.state])


@auto.command()
@common
def resume(console: Console) -> None:
    """End the breaker's suspension now."""
    from dreaming.api import auto as overseeing

    was = overseeing.resume(console.options)
    said = "Resumed. The next run may write again." if was.since else "The breaker is not suspended."
    console.show({"resumed": bool(was.since)}, [said])


@auto.command()
@click.argument("run", metavar="RUN")
@common
def revert(console: Console, run: str) -> None:
    """Take back all that a run let through, and count it toward the breaker."""
    from dreaming.api import auto as overseeing

    _show(console, overseeing.revert(run, console.options), 'Taken back. "dreaming apply ID" brings one back.')


@auto.command()
@click.option("--apply", is_flag=True, help="Do it. Without this, only show it.")
@common
def close_backlog(console: Console, apply: bool) -> None:
    """Discard every open change."""
    from dreaming.api import auto as overseeing

    done, dry = "Discarded. Each comes back only with new evidence.", "This was a dry run. --apply discards them."
    _show(console, overseeing.close_backlog(console.options, apply=apply), done if apply else dry)
