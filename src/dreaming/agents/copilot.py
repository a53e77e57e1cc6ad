"""GitHub Copilot."""

from __future__ import annotations

from dreaming.agents.agent import Agent, Hooks, McpServers, moved_folder
from dreaming.agents.loading import Loading, is_narrow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class _Loading(Loading):
    main_file = ".github/copilot-instructions.md"
    files = (".github/copilot-instructions.md", ".github/instructions/**/*.instructions.md")
    borrowed_files = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/**/*.md")
    user_files = ("copilot-instructions.md",)
    scoped_rules_folder = ".claude/rules"
    import_depth = 8  # It followed as many as we tried.
    files_without_imports = ("GEMINI.md",)

    def is_conditional(self, path: str, frontmatter: Mapping[str, str]) -> bool:
        if path.endswith(".instructions.md"):
            return is_narrow(frontmatter.get("applyto"))
        return "/rules/" in path and is_narrow(frontmatter.get("paths"))


class Copilot(Agent):
    """GitHub's agent. We read the sessions of its CLI, and not those in an editor."""

    name = "copilot"
    title = "Copilot"
    variables = ("COPILOT_HOME",)
    hooks = Hooks(
        settings_file="hooks/dreaming.json",
        # With these names, and not its own such as "preToolUse", it gives a hook the same fields as other agents do.
        events={
            "SessionStart": "start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before",
            "PostToolUse": "after",
            "PostToolUseFailure": "after",
            "Stop": "stop",
            "PreCompact": "end",
            "SessionEnd": "end",
        },
        blocks_if_a_hook_fails=True,
        takes_context_at_top_level=True,
        mcp_separator="-",
    )
    mcp = McpServers(settings_file="mcp-config.json")

    loading = _Loading
    skill_folders = (".claude/skills", ".agents/skills", ".github/skills")

    reader = "copilot"
    transcript_start = rb'\A[^\n]*?(?<!\\)"type"\s*:\s*"session\.start"'

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return moved_folder(environ, "COPILOT_HOME", home / ".copilot")

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        return [(self.folder(home, environ) / "session-state", "*/events.jsonl")]

    def is_other_log(self, parts: Sequence[str]) -> bool:
        return parts[-1] in ("session-store.db", "session.db")


COPILOT = Copilot()
