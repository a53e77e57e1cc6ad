"""`init --mcp`, which registers our MCP server in the agents' settings, and `uninstall`, which takes it out."""

import json
import tomllib

import pytest

from dreaming.hosts import mcp_install
from dreaming.text import jsonc

# Each agent's folder, its file, and its table of servers.
JSON_FILES = [
    (".claude", ".claude.json", "mcpServers"),
    (".gemini", ".gemini/settings.json", "mcpServers"),
    (".config/opencode", ".config/opencode/opencode.json", "mcp"),
    (".copilot", ".copilot/mcp-config.json", "mcpServers"),
]
# A file before `init`. None is no file.
JSON_TEXTS = [None, "{}", '{"TABLE":{}}', '// Mine.\r\n{\r\n\t"TABLE": {"theirs": {"command": "x"}, /* kept */},\r\n}']
TOML_TEXTS = [
    None,
    "",
    'model = "big"',
    '\ufeff# Mine.\r\n[mcp_servers.theirs]\r\ncommand = "x"\r\n\r\n[tui]\r\n# Last.\r\n',
    "[mcp_servers]\n",
]


def install_and_uninstall(machine, path, text):
    """Return the file's text while the server is registered, having checked that every byte comes back."""
    if text is not None:
        machine.write(path, text)
    before = machine.snapshot()
    assert machine.json("init", "--mcp")["files"] == [str(path)]
    assert machine.json("init", "--mcp")["files"] == []
    installed = path.read_text("utf-8-sig")
    machine.cli("uninstall")
    assert machine.snapshot() == before
    return installed


@pytest.mark.parametrize("text", JSON_TEXTS)
@pytest.mark.parametrize(("folder", "file", "table"), JSON_FILES)
def test_json_settings_get_our_server_and_every_byte_back(machine, folder, file, table, text):
    (machine.home / folder).mkdir(parents=True)
    installed = install_and_uninstall(machine, machine.home / file, text and text.replace("TABLE", table))
    assert str(machine.ledger) in str(jsonc.load(installed)[table]["dreaming"])


@pytest.mark.parametrize("text", TOML_TEXTS)
def test_toml_settings_get_our_server_and_every_byte_back(machine, text):
    (machine.home / ".codex").mkdir()
    installed = install_and_uninstall(machine, machine.home / ".codex/config.toml", text)
    entry = tomllib.loads(installed)["mcp_servers"]["dreaming"]
    assert entry["args"] == ["-P", "-m", "dreaming", "mcp"]
    assert "XDG_DATA_HOME" in entry["env_vars"]


def test_opencodes_file_with_comments_is_used_if_it_exists(machine):
    install_and_uninstall(machine, machine.home / ".config/opencode/opencode.jsonc", "{}")


@pytest.mark.parametrize("flags", [("--mcp", "--hooks"), ("--hooks", "--mcp", "--hooks")])
def test_a_file_that_we_made_for_both_hooks_and_the_server_goes_again(machine, flags):
    (machine.home / ".gemini").mkdir()
    before = machine.snapshot()
    for flag in flags:
        machine.cli("init", flag)
    assert json.loads((machine.home / ".gemini/settings.json").read_text()).keys() == {"hooks", "mcpServers"}
    machine.cli("uninstall")
    assert machine.snapshot() == before


def test_what_was_added_to_our_entry_outlasts_init_and_goes_with_the_entry(machine):
    path = machine.write(machine.home / ".codex/config.toml", 'model = "big" # Mine.\n')
    machine.cli("init", "--mcp")
    moved = path.read_text().replace('command = "', 'command = "/old')
    path.write_text(
        f'{moved}\n[tui]\ntheme = "dark"\n\n[mcp_servers.dreaming.tools.propose]\napproval_mode = "approve"\n'
    )

    machine.cli("init", "--mcp")
    entry = tomllib.loads(path.read_text())["mcp_servers"]["dreaming"]
    assert not entry["command"].startswith("/old")
    assert entry["tools"] == {"propose": {"approval_mode": "approve"}}

    machine.cli("uninstall")
    assert tomllib.loads(path.read_text()) == {"model": "big", "tui": {"theme": "dark"}}
    assert "# Mine." in path.read_text()


@pytest.mark.parametrize(
    ("file", "text", "warning"),
    [
        (".gemini/settings.json", '{"mcpServers": {"dreaming": {"command": "dreaming", "args": ["mcp"]}}}', "already"),
        (".gemini/settings.json", '{"mcpServers": []}', "could not be parsed"),
        (".codex/config.toml", "model = ", "could not be parsed"),
        (".codex/config.toml", 'mcp_servers = {theirs = {command = "x"}}', "[mcp_servers.NAME]"),
    ],
)
def test_settings_that_cannot_take_our_server_are_left_alone_with_a_warning(machine, file, text, warning):
    path = machine.write(machine.home / file, text)
    assert warning in str(machine.json("init", "--mcp")["warnings"])
    assert machine.json("uninstall")["warnings"] == []
    assert path.read_text() == text


def test_a_file_that_cannot_be_read_does_not_keep_our_hooks_in_the_others(machine):
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude.json").mkdir()
    machine.cli("init", "--hooks")
    result = machine.json("uninstall")
    assert result["files"] == [str(machine.home / ".claude/settings.json")]
    assert "not a regular file" in str(result["warnings"])


def test_without_the_extra_init_says_what_to_install_and_registers_nothing(machine, monkeypatch):
    monkeypatch.setattr(mcp_install, "find_spec", lambda name: None)
    (machine.home / ".gemini").mkdir()
    before = machine.snapshot()

    refused = machine.cli("init", "--hooks", "--mcp")
    assert refused.exit_code != 0
    assert "dreaming[mcp]" in refused.output
    asked = machine.cli("init", input="\n\nn\nn\n")
    assert asked.exit_code == 0
    assert "dreaming[mcp]" in asked.output
    assert machine.snapshot() == before
