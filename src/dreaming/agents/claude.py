"""Claude Code. `claude_folders.py` has the details of its folders."""

from __future__ import annotations

from dreaming.agents.agent import Agent, Hooks, McpServers, moved_folder
from dreaming.agents.loading import Loading, is_narrow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class _Loading(Loading):
    main_file = "CLAUDE.md"
    files = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**/*.md")
    fallback_files = ("AGENTS.md", ".claude/AGENTS.md")
    reads_above_the_project = True
    inherited_files = ("CLAUDE.local.md",)
    user_files = ("CLAUDE.md", "rules/**/*.md")
    scoped_rules_folder = ".claude/rules"
    import_depth = 4
    imports_from_outside = True  # Once the user has agreed.

    def is_conditional(self, path: str, frontmatter: Mapping[str, str]) -> bool:
        return "/rules/" in path and is_narrow(frontmatter.get("paths"))


class ClaudeCode(Agent):
    """Anthropic's agent. A transcript that no other agent claims is read as one of its."""

    name = "claude"
    title = "Claude Code"
    variables = ("CLAUDE_CONFIG_DIR",)
    hooks = Hooks(
        settings_file="settings.json",
        events={
            "SessionStart": "start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before",
            "PostToolUseFailure": "after",
            "Stop": "stop",
            "PreCompact": "end",
            "SessionEnd": "end",
        },
    )
    mcp = McpServers(settings_file=".claude.json")

    loading = _Loading
    skill_folders = (".claude/skills",)
    skill_prefix = "/"
    built_in_commands = """
        add-dir agents auto-mode-setup autocompact batch branch btw bug checkpoint chrome claude claude-api
        claude-code-guide clear code-review color compact config context continue copy cost dataviz debug
        deep-research desktop diff doctor effort exit explore export extra-usage fast feedback
        fewer-permission-prompts focus fork general-purpose goal heapdump help hooks ide init insights
        install-github-app keybindings list-agents login logout loop mcp memory model new output-style permissions
        plan plugin plugin-authoring plugins pr-comments quit recap release-notes reload-plugins reload-skills
        remote-control rename reset resume review rewind run run-skill-generator sandbox schedule security-review
        settings simplify skills stats status statusline statusline-setup tasks team-onboarding terminal-setup theme
        todos ultraplan ultrareview update-config upgrade usage verify vim voice workflow-authoring
        workflow-launch-exec
    """

    reader = "claude_code.reader"
    only_appends = True

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return moved_folder(environ, "CLAUDE_CONFIG_DIR", home / ".claude")

    def mcp_file(self, folder: Path, environ: Mapping[str, str]) -> Path:
        if environ.get("CLAUDE_CONFIG_DIR"):
            return super().mcp_file(folder, environ)
        return super().mcp_file(folder.parent, environ)  # Beside its usual folder, and not in it.

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        return [(self.folder(home, environ) / "projects", "")]

    def is_transcript(self, parts: Sequence[str]) -> bool:
        name = parts[-1]
        is_a_session = len(parts) == 2
        is_a_subagent = "subagents" in parts and name.startswith("agent-")
        return name.endswith(".jsonl") and (is_a_session or is_a_subagent)

    def is_other_log(self, parts: Sequence[str]) -> bool:
        name = parts[-1]
        return name == "history.jsonl" or ("subagents" in parts and name.endswith("journal.jsonl"))


CLAUDE = ClaudeCode()
