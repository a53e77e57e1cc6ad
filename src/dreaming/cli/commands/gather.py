"""`dreaming gather` writes the bundle that devground reads: see docs/formats/vault.md."""

import click

from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console, print_json, print_warning
from dreaming.cli.options import COUNT


@common_options(
    "--project",
    "--transcripts",
    "--store",
    "--since",
    "--executor",
    "--json",
    refused=["--all-projects"],
)
@click.command()
@click.option(
    "--days",
    type=COUNT,
    default=14,
    metavar="N",
    help="How far back, before the first dream. Default: 14.",
)
@click.option("--force-days", is_flag=True, help="Go by --days, whenever the last dream was.")
@click.option(
    "--max-sessions",
    type=COUNT,
    default=40,
    metavar="N",
    help="The newest so many. Default: 40.",
)
@click.option(
    "--per-session-chars",
    type=COUNT,
    default=4000,
    metavar="N",
    help="Of typed turns. Default: 4000.",
)
@click.option("--out", metavar="FILE", help="Default: .dream/bundle-latest.md in the vault.")
def gather(
    console: Console,
    *,
    days: int,
    force_days: bool,
    max_sessions: int,
    per_session_chars: int,
    out: str | None,
) -> None:
    """Write memory and recent sessions into one Markdown file.

    It holds the vault and the sessions since its last dream, as devground's bundle does.
    """
    from dreaming.api import vault_files

    window = vault_files.Window(
        days=days,
        force_days=force_days,
        max_sessions=max_sessions,
        per_session_chars=per_session_chars,
    )
    summary = vault_files.gather(console.options, window, out)
    print_json(summary)  # With or without --json.
    for warning in summary.warnings:
        print_warning(warning)
