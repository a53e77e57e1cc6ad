"""OpenCode."""

from __future__ import annotations

from dreaming.agents.agent import Agent, Hooks, McpServers, moved_folder
from dreaming.agents.loading import Loading, names_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class _Loading(Loading):
    main_file = "AGENTS.md"
    files = ("AGENTS.md",)
    fallback_files = ("CLAUDE.md",)
    user_files = ("AGENTS.md",)
    user_fallback_files = ("~/.claude/CLAUDE.md",)
    user_settings = ("opencode.json", "opencode.jsonc")
    project_settings = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")

    def apply_settings(self, settings: Mapping[str, object]) -> None:
        self.added_files += names_in(settings.get("instructions"))


class OpenCode(Agent):
    """Its sessions are rows of one database or, in older versions, a tree of JSON files."""

    name = "opencode"
    title = "OpenCode"
    variables = ("XDG_DATA_HOME", "XDG_CONFIG_HOME")
    hooks = Hooks(
        settings_file="plugins/dreaming.js",
        plugin="opencode_plugin.js",
        # These names are our plugin's, which maps OpenCode's events to them.
        events={
            "SessionStart": "start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before",
            "PostToolUse": "after",
            "PreCompact": "end",
            "SessionEnd": "end",
        },
        takes_context_before_a_call=False,
        denies_at_top_level=True,
    )
    mcp = McpServers(
        settings_file="opencode.json", table="mcp", has_command_as_list=True, environment_key="environment"
    )

    loading = _Loading
    skill_folders = (".agents/skills", ".claude/skills", ".opencode/skills")
    built_in_commands = """
        build connect details editor explore general init models plan redo review sessions share themes undo unshare
    """

    reader = "opencode"
    has_database = True
    transcript_start = rb'\ASQLite format 3\0|\A[^{]{0,9}\{\s*"id"\s*:\s*"ses_'

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return moved_folder(environ, "XDG_CONFIG_HOME", home / ".config") / "opencode"

    def mcp_file(self, folder: Path, environ: Mapping[str, str]) -> Path:
        with_comments = folder / "opencode.jsonc"  # It reads both, and this one wins.
        if with_comments.exists():
            return with_comments
        return super().mcp_file(folder, environ)

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        data = moved_folder(environ, "XDG_DATA_HOME", home / ".local/share") / "opencode"
        return [(data, "opencode*.db"), (data / "storage/session", "*/*.json")]


OPENCODE = OpenCode()
