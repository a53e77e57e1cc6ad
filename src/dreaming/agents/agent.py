"""What there is to know about a coding agent. Each agent's file overrides what applies to it.

Hooks read these records before every tool call, so this package imports next to nothing: not even `typing`.
"""

from __future__ import annotations

from dreaming.agents.loading import Loading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path


class Hooks:
    """How an agent starts our hooks, and how it wants them to answer."""

    def __init__(
        self,
        *,
        settings_file: str,
        events: dict[str, str],
        plugin: str = "",
        timeout_units_per_second: int = 1,
        longest_timeouts: dict[str, int] | None = None,
        trusts_by_position: bool = False,
        blocks_if_a_hook_fails: bool = False,
        takes_context_before_a_call: bool = True,
        takes_context_at_top_level: bool = False,
        denies_at_top_level: bool = False,
        drops_context_with_an_error: bool = False,
        outcome_is_in_transcript: bool = False,
        mcp_separator: str = "",
    ) -> None:
        self.settings_file = settings_file  # In the agent's folder.
        self.events = events  # Each of its events, with our moment: start, prompt, before, after, stop or end.
        self.plugin = plugin  # If it starts no commands itself: our script in `hosts/` that becomes `settings_file`.
        self.timeout_units_per_second = timeout_units_per_second
        self.longest_timeouts = longest_timeouts or {}  # In seconds, for the events that it puts a limit on.
        self.trusts_by_position = trusts_by_position  # A hook that moves in its list must be trusted again.
        self.blocks_if_a_hook_fails = blocks_if_a_hook_fails  # With any exit code but 0.
        self.takes_context_before_a_call = takes_context_before_a_call  # If not, a reminder comes after the call.
        self.takes_context_at_top_level = takes_context_at_top_level  # And not in "hookSpecificOutput".
        self.denies_at_top_level = denies_at_top_level  # With "decision", and not in "hookSpecificOutput".
        self.drops_context_with_an_error = drops_context_with_an_error  # The model gets the error alone.
        self.outcome_is_in_transcript = outcome_is_in_transcript  # A hook is not told whether a call failed.
        self.mcp_separator = mcp_separator  # Between a server's name and its tool's, if that is all a hook is told.


class McpServers:
    """How an agent's settings list the MCP servers that it starts in every project."""

    def __init__(
        self,
        *,
        settings_file: str,
        table: str = "mcpServers",
        has_command_as_list: bool = False,
        environment_key: str = "env",
        passed_variables_key: str = "",
    ) -> None:
        self.settings_file = settings_file  # JSON or TOML. It is in the agent's folder, unless `mcp_file` says not.
        self.table = table  # The key of its servers by name.
        self.has_command_as_list = has_command_as_list  # A "local" server, with its arguments in "command".
        self.environment_key = environment_key  # For the variables to set.
        self.passed_variables_key = passed_variables_key  # If a server gets only those of the user's that it lists.


class Agent:
    """One coding agent: its folders, its transcripts, the instruction files that it loads, and its hooks."""

    name: str  # As it is in the ledger and in `--agent`. It never changes.
    title: str  # As people call it.
    variables: tuple[str, ...] = ()  # The environment variables that move its folders.
    hooks: Hooks | None = None
    mcp: McpServers | None = None
    loading: type[Loading] = Loading
    built_in_commands = ""  # The names of its own slash commands, skills and subagents, with spaces between.
    skill_folders: tuple[str, ...] = ()  # Where it finds a project's skills. A new skill goes to the first.
    skill_prefix = ""  # What a person types before a skill's name, if it has such a way to start a skill.

    reader = ""  # Its module in `transcripts/readers/`. Empty if we do not read its sessions.
    only_appends = False  # Its transcripts only grow, so its reader is a `LineReader` and not a `DocumentReader`.
    has_database = False  # One file may hold many sessions, which its reader lists as "FILE/SESSION".
    # Regular expressions that tell its transcripts from all others: by the first kilobyte, or else by the file's name.
    # A quote inside a JSON string has a backslash, so no message can pass for such a start.
    transcript_start = b""
    transcript_name = ""

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path | None:
        """Return the folder of its settings, whether or not that exists. None if we do not know it."""
        return None

    def mcp_file(self, folder: Path, environ: Mapping[str, str]) -> Path:
        """Return the file that lists its MCP servers, given the folder of its settings. It must have `mcp`."""
        assert self.mcp is not None
        return folder / self.mcp.settings_file

    def transcript_folders(
        self, home: Path, environ: Mapping[str, str], projects: Sequence[Path]
    ) -> list[tuple[Path, str]]:
        """Return each folder that may hold its transcripts, with their glob. With none, `is_transcript` decides."""
        return []

    def is_transcript(self, parts: Sequence[str]) -> bool:
        """Return whether the file at this path, from one of its transcript folders, is a transcript."""
        return False

    def is_other_log(self, parts: Sequence[str]) -> bool:
        """Return whether the `.jsonl` file at this path is one that it keeps beside its transcripts."""
        return False


def moved_folder(environ: Mapping[str, str], variable: str, usual: Path) -> Path:
    """Return the folder that an environment variable names, or else the usual one."""
    from pathlib import Path

    return Path(environ.get(variable) or usual)
