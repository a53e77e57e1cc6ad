"""Codex."""

from __future__ import annotations

from dreaming.agents.agent import Agent, Hooks, McpServers, moved_folder
from dreaming.agents.loading import Loading, names_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class _Loading(Loading):
    main_file = "AGENTS.md"
    files = ("AGENTS.override.md",)
    fallback_files: tuple[str, ...] = ("AGENTS.md",)
    falls_back_per_folder = True
    user_files = ("AGENTS.override.md",)
    user_fallback_files = ("AGENTS.md",)
    byte_limit = 32 * 1024
    byte_limit_setting = "project_doc_max_bytes"
    user_settings = ("config.toml",)
    project_settings = (".codex/config.toml",)

    def apply_settings(self, settings: Mapping[str, object]) -> None:
        limit = settings.get(self.byte_limit_setting)
        if isinstance(limit, int):
            self.byte_limit = max(limit, 1)  # To Codex 0 means nothing at all, and to us no limit.
        if "project_doc_fallback_filenames" in settings:
            self.fallback_files = ("AGENTS.md", *names_in(settings["project_doc_fallback_filenames"]))


class Codex(Agent):
    """OpenAI's agent. It compresses a transcript once that is a week old."""

    name = "codex"
    title = "Codex"
    variables = ("CODEX_HOME",)
    hooks = Hooks(
        settings_file="hooks.json",
        events={
            "SessionStart": "start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before",
            "PostToolUse": "after",
            "Stop": "stop",
            "PreCompact": "end",
            "SessionEnd": "end",
        },
        longest_timeouts={"SessionEnd": 3},
        trusts_by_position=True,
        outcome_is_in_transcript=True,
    )
    mcp = McpServers(settings_file="config.toml", table="mcp_servers", passed_variables_key="env_vars")

    loading = _Loading
    skill_folders = (".agents/skills",)
    skill_prefix = "$"
    built_in_commands = """
        approvals apps collab compact diff experimental explorer feedback fork goal init mcp mention model new
        personality plan ps review skill-creator skill-installer status undo worker
    """

    reader = "codex"
    # The first bytes of a Zstandard file, or a first line with one of its types of record.
    transcript_start = rb'\A\x28\xb5\x2f\xfd|\A[^\n]*?(?<!\\)"type"\s*:\s*"(?:session_meta|response_item|event_msg)"'
    transcript_name = r"rollout-\d{4}-.*\.jsonl"

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return moved_folder(environ, "CODEX_HOME", home / ".codex")

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        folder = self.folder(home, environ)
        return [(folder / name, "**/rollout-*.jsonl*") for name in ("sessions", "archived_sessions")]

    def is_other_log(self, parts: Sequence[str]) -> bool:
        return parts[-1] in ("history.jsonl", "session_index.jsonl")


CODEX = Codex()
