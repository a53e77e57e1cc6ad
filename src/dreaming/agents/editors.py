"""GitHub Copilot."""

from __future__ import annotations

from dreaming.agents.agent import Agent
from dreaming.agents.loading import Loading, is_narrow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class _Loading(Loading):
    main_file = ".github/copilot-instructions.md"
    files = (".github/copilot-instructions.md", ".github/instructions/**/*.instructions.md")
    borrowed_files = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/**/*.md")
    user_files = ("copilot-instructions.md",)
    import_depth = 8  # It followed as many as we tried.
    files_without_imports = ("GEMINI.md",)

    def is_conditional(self, path: str, frontmatter: Mapping[str, str]) -> bool:
        if path.endswith(".instructions.md"):
            return is_narrow(frontmatter.get("applyto"))
        return "/rules/" in path and is_narrow(frontmatter.get("paths"))


class Copilot(Agent):
    """GitHub Copilot."""

    name = "copilot"
    title = "Copilot"
    loading = _Loading


COPILOT = Copilot()
