"""Gemini CLI."""

from __future__ import annotations

from dreaming.agents.agent import Agent, Hooks, McpServers, moved_folder
from dreaming.agents.loading import Loading, names_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class _Loading(Loading):
    main_file = "GEMINI.md"
    files: tuple[str, ...] = ("GEMINI.md",)
    user_files: tuple[str, ...] = ("GEMINI.md",)
    import_depth = 5
    user_settings = ("settings.json",)
    project_settings = (".gemini/settings.json",)

    def apply_settings(self, settings: Mapping[str, object]) -> None:
        context = settings.get("context")
        if isinstance(context, dict) and "fileName" in context:
            self.files = (*names_in(context["fileName"]), "GEMINI.md")
            self.user_files = self.files


class GeminiCli(Agent):
    """Google's agent."""

    name = "gemini"
    title = "Gemini CLI"
    variables = ("GEMINI_CLI_HOME",)
    hooks = Hooks(
        settings_file="settings.json",
        events={
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "BeforeTool": "before",
            "AfterTool": "after",
            "AfterAgent": "stop",
            "PreCompress": "end",
            "SessionEnd": "end",
        },
        timeout_units_per_second=1000,
        takes_context_before_a_call=False,
        denies_at_top_level=True,
        drops_context_with_an_error=True,
    )
    mcp = McpServers(settings_file="settings.json")

    loading = _Loading
    skill_folders = (".agents/skills", ".gemini/skills")
    built_in_commands = """
        about auth chat compress directory docs editor extensions memory quit restore settings stats tools
    """

    reader = "gemini"
    transcript_start = rb'\A[^{]{0,9}\{[^{]*?(?<!\\)"projectHash"\s*:'  # Among the keys of the first object.

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return moved_folder(environ, "GEMINI_CLI_HOME", home) / ".gemini"

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        return [(self.folder(home, environ) / "tmp", "*/chats/**/*.json*")]


GEMINI = GeminiCli()
