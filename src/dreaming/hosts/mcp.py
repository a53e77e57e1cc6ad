"""`dreaming mcp`. It has no tool that applies a change, and what it proposes is never judged in the same call."""

from collections.abc import Callable
from typing import Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from msgspec.structs import replace

import dreaming
from dreaming.api import mine
from dreaming.reports import bundle as bundles
from dreaming.settings import Options

_ABOUT = "This project's memory. To improve it, read `bundle`, answer with `propose`, and leave approval to the user."


def _answer(work: Callable[[], object]) -> str:
    try:
        result = work()
    except dreaming.DreamingError as error:
        raise ToolError(str(error)) from error
    return result if isinstance(result, str) else msgspec.json.encode(result).decode()


def serve(options: Options) -> None:
    options = replace(options, workers=1, progress=None)
    server = MCPServer("dreaming", instructions=_ABOUT, log_level="WARNING")
    reads = server.tool(
        annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False
    )

    @reads
    def recall(query: str = "", limit: int = 8) -> str:
        """Search this project's memory, in every store. The best matches come first."""
        return _answer(lambda: dreaming.recall(query, options, limit=limit))

    @reads
    def bundle(budget: int = 20_000, part: int = 1) -> str:
        """This project's past sessions, in parts of `budget` tokens, and how to answer each with `propose`."""
        next_part = f"call this tool with part={part + 1}"
        return _answer(lambda: bundles.markdown(mine.page(replace(options, budget=budget), part), next_part))

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    def propose(lessons: list[dict[str, Any]], edits: list[dict[str, Any]] | None = None) -> str:
        """Propose lessons and edits, in the form that `bundle` gives. Each is checked, and then waits for the user."""
        return _answer(lambda: dreaming.propose({"lessons": lessons, "edits": edits or []}, options, wait=True))

    @reads
    def changes() -> str:
        """The open changes, with their quotes and diffs. Only the user can approve one."""
        return _answer(lambda: {"changes": dreaming.pending(options)})

    @reads
    def why(query: str) -> str:
        """Where a memory came from: by some of its words, a change's id, or FILE:LINE."""
        return _answer(lambda: dreaming.why(query, options))

    @reads
    def status() -> str:
        """Whether the runs are healthy, with a fix for each fault."""
        return _answer(lambda: dreaming.status(options))

    server.run()
