"""Codex."""

from __future__ import annotations

from dreaming.agents.agent import Agent, Hooks, McpServers, moved_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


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
            "PreCompact": "end",
            "SessionEnd": "end",
        },
        longest_timeouts={"SessionEnd": 3},
        trusts_by_position=True,
        outcome_is_in_transcript=True,
    )
    mcp = McpServers(settings_file="config.toml", table="mcp_servers", passed_variables_key="env_vars")

    instruction_files = ("AGENTS.md",)
    user_files = ("AGENTS.md",)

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
