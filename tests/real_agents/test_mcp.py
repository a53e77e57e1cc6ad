"""Our MCP server among the settings that the real agents write. `test_hooks.py` has each of them call it."""

import json

import pytest


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_uninstall_takes_out_only_our_server_after_the_agent_has_added_another(machine, start_agent, name):
    agent = start_agent(name)
    scope = ["--scope", "user"] if name == "claude" else []
    (file,) = machine.json("init", "--mcp")["files"]
    assert agent.start("mcp", "add", *scope, "theirs", "--", "true").returncode == 0
    assert "-P" in machine.home.joinpath(file).read_text()

    assert machine.json("uninstall")["files"] == [file]
    assert agent.start("mcp", "get", "theirs").returncode == 0
    assert agent.start("mcp", "get", "dreaming").returncode != 0


def test_claude_code_finds_our_server_when_its_folder_is_moved(machine, start_agent, monkeypatch):
    claude = start_agent("claude")
    folder = machine.folder / "moved"
    machine.write(folder / ".claude.json", json.dumps({"hasCompletedOnboarding": True}))
    machine.env["CLAUDE_CONFIG_DIR"] = str(folder)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder))

    machine.cli("init", "--mcp")
    assert claude.start("mcp", "remove", "--scope", "user", "dreaming").returncode == 0
