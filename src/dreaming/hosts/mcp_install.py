"""Registers our MCP server in each agent's settings, and takes it out again.

Every agent has a table of servers by name, in JSON or in TOML:

    {"mcpServers": {"dreaming": {"command": "/usr/bin/python3", "args": ["-P", "-m", "dreaming", "mcp"]}}}
"""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tomlkit

from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.files import parse_toml
from dreaming.hosts.agent_settings import RUN_DREAMING, AgentSettings, CannotEditError, SettingsText, dreaming_command
from dreaming.pipeline.env import Env
from dreaming.stores.registry import FORMATS
from dreaming.text import jsonc

_NAME = "dreaming"
_OUR_ARGUMENTS = [*RUN_DREAMING, "mcp"]
_TABLES = sorted({agent.mcp.table for agent in AGENTS.values() if agent.mcp})
_BYTE_ORDER_MARK = "\ufeff"

Table = dict[str, Any]


def has_extra() -> bool:
    """Return whether the library that the server needs is installed."""
    return find_spec("mcp") is not None


def require_extra() -> None:
    """Raise unless the server could start."""
    if not has_extra():
        raise DreamingError('The MCP server needs an extra. Nothing was done. Install "dreaming[mcp]".')


def settings_files(env: Env) -> dict[str, Path]:
    """Return the file that lists its MCP servers, for each agent that has one and has a folder on this machine."""
    paths = {}
    for name, agent in AGENTS.items():
        folder = agent.folder(env.home, env.environ)
        if agent.mcp and folder and folder.is_dir():
            paths[name] = agent.mcp_file(folder, env.environ)
    return paths


def draft_server(env: Env, settings: AgentSettings, *, install: bool) -> None:
    """Draft each agent's settings with our server, or without it."""
    agent_by_file = {path: agent for agent, path in settings_files(env).items()}
    # A file that has our server loses it if no agent reads it now.
    for path in dict.fromkeys([*agent_by_file, *settings.files_with("mcp")]):
        syntax = _Toml() if path.suffix == ".toml" else _Json()
        if install and path in agent_by_file:
            table, entry = _our_entry(agent_by_file[path], env)
            settings.add("mcp", path, partial(_with_our_server, syntax=syntax, table=table, entry=entry))
        else:
            settings.remove("mcp", path, partial(_without_our_server, syntax=syntax))


def _our_entry(agent: str, env: Env) -> tuple[str, Table]:
    """Return the name of an agent's table of servers, and our entry for it."""
    mcp = AGENTS[agent].mcp
    assert mcp is not None
    command = dreaming_command("mcp")
    entry: Table = {"command": command[0], "args": command[1:]}
    if mcp.has_command_as_list:
        entry = {"type": "local", "command": command}
    if env.environ.get("DREAMING_HOME"):
        entry[mcp.environment_key] = {"DREAMING_HOME": str(env.data)}
    if mcp.passed_variables_key:
        entry[mcp.passed_variables_key] = _folder_variables()
    return mcp.table, entry


def _folder_variables() -> list[str]:
    """Return the names of the variables that move the ledger, the transcripts or a store."""
    names = {"DREAMING_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}
    for agent in AGENTS.values():
        names.update(agent.variables)
    for store_format in FORMATS.values():
        names.update(store_format.variables)
    return sorted(names)


def _with_our_server(settings: SettingsText, *, syntax: "_Json | _Toml", table: str, entry: Table) -> SettingsText:
    """Return the settings with our entry. Keys that the user has added to it stay."""
    existing = _servers_in(syntax.load(settings.text), table).get(_NAME)
    if existing is not None:
        if not _is_ours(existing):
            raise CannotEditError(f'It already has an MCP server named "{_NAME}". To have ours, remove that one first.')
        entry = _merged(existing, entry)
        if entry == existing:
            return settings
        settings = _without_our_server(settings, syntax=syntax)

    additions = list(settings.additions)
    if table not in syntax.load(settings.text):
        additions.append(table)
    text = syntax.insert(settings.text, table, entry)
    syntax.load(text)  # Never write what cannot be read back.
    return SettingsText(text, additions)


def _without_our_server(settings: SettingsText, *, syntax: "_Json | _Toml") -> SettingsText:
    """Return the settings without our entry, and without its table if we added that and it has no other."""
    text = settings.text
    if _NAME not in text:
        return settings  # So a file that we never touched gets no warning, whatever state it is in.
    for table in _TABLES:
        servers = syntax.load(text).get(table)
        if isinstance(servers, dict) and _is_ours(servers.get(_NAME)):
            whole_table = table in settings.additions and len(servers) == 1
            text = syntax.remove(text, table, whole_table=whole_table)
    syntax.load(text)  # Never write what cannot be read back.
    return SettingsText(text, settings.additions)


def _servers_in(document: Table, table: str) -> Table:
    servers = document.get(table, {})
    if not isinstance(servers, dict):
        raise ValueError(f"`{table}` is not a table")
    return servers


def _is_ours(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    words = entry.get("args") or entry.get("command")
    return isinstance(words, list) and words[-len(_OUR_ARGUMENTS) :] == _OUR_ARGUMENTS


def _merged(existing: Table, entry: Table) -> Table:
    """Return an entry with the values of both. Where they differ, the second wins."""
    merged = dict(existing)
    for key, value in entry.items():
        if isinstance(value, dict) and isinstance(existing.get(key), dict):
            merged[key] = existing[key] | value
        else:
            merged[key] = value
    return merged


class _Json:
    """Puts our entry in a JSON file, or takes it out. Every other byte stays."""

    def load(self, text: str) -> Table:
        document = jsonc.load(text)
        if not isinstance(document, dict):
            raise ValueError("it is not a table")
        return document

    def insert(self, text: str, table: str, entry: Table) -> str:
        if table in self.load(text):
            return jsonc.insert(text, (table,), _NAME, entry)
        return jsonc.insert(text, (), table, {_NAME: entry})

    def remove(self, text: str, table: str, *, whole_table: bool) -> str:
        if whole_table:
            return jsonc.remove(text, (table,))
        return jsonc.remove(text, (table, _NAME))


class _Toml:
    """Puts our entry at the end of a TOML file, or takes it out of wherever it is by then."""

    def load(self, text: str) -> Table:
        return parse_toml(text.encode())

    def insert(self, text: str, table: str, entry: Table) -> str:
        edited = text + self._section(text, table, entry)
        try:
            self.load(edited)
        except ValueError as error:  # TOML lets nothing be added to a table that is written in braces.
            raise CannotEditError(f"Write its `{table}` as [{table}.NAME] sections, and try again.") from error
        return edited

    def remove(self, text: str, table: str, *, whole_table: bool) -> str:
        expected = self.load(text)
        entry = expected[table].pop(_NAME)
        if whole_table:
            del expected[table]

        # If our section is as we wrote it, cutting it out gives back every byte.
        without_section = text.replace(self._section(text, table, entry), "")
        if self.load(without_section) == expected:
            return without_section

        document: Any = tomlkit.parse(text.removeprefix(_BYTE_ORDER_MARK))
        del document[table][_NAME]
        edited = tomlkit.dumps(document)
        if text.startswith(_BYTE_ORDER_MARK):
            return _BYTE_ORDER_MARK + edited
        return edited

    def _section(self, text: str, table: str, entry: Table) -> str:
        """Return our entry as text for the end of the file, with the file's own line ends."""
        section = "\n" + tomlkit.dumps({table: {_NAME: entry}})
        if "\r\n" in text:
            return section.replace("\n", "\r\n")
        return section
