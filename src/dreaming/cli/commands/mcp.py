"""`dreaming mcp` starts the MCP server."""

import click

from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console


@common_options(
    "--project",
    "--all-projects",
    "--transcripts",
    "--store",
    "--since",
    "--executor",
    "--model",
    "--mode",
)
@click.command()
def mcp(console: Console) -> None:
    """Serve memory to an agent as an MCP server, over stdio.

    The agent can search memory, read the history and propose changes, but never apply one.
    """
    from dreaming.hosts.mcp_install import require_extra

    require_extra()
    from dreaming.hosts.mcp import serve

    serve(console.options)
