"""Cursor. We check its instruction files, and do not read its sessions."""

from __future__ import annotations

from dreaming.agents.agent import Agent
from dreaming.agents.loading import Loading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class _Loading(Loading):
    files = (".cursorrules", ".cursor/rules/**/*.mdc")

    def is_conditional(self, path: str, frontmatter: Mapping[str, str]) -> bool:
        return path.endswith(".mdc") and frontmatter.get("alwaysapply") != "true"


class Cursor(Agent):
    """The Cursor editor's agent."""

    name = "cursor"
    title = "Cursor"
    loading = _Loading


CURSOR = Cursor()
