"""`dreaming mcp` starts the MCP server."""

from importlib.util import find_spec

import click

from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.errors import DreamingError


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
    if not find_spec("mcp"):
        raise DreamingError('The MCP server needs an extra. Install "dreaming[mcp]".')
    from dreaming.hosts.mcp import serve

    serve(console.options)
