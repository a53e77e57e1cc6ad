"""What `init` installs, in each real agent. A session takes seconds to start, so each checks several things."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import hooked_agents
from support.hooked_agents import ask, call_our_server, marks_by_request, write_file
from support.scripted_model import Shell

from dreaming.agents.registry import HOOKS


@pytest.fixture
def store(machine):
    return hooked_agents.use_a_store_that_no_agent_loads(machine)


def holds_soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("name", HOOKS)
def test_hooks_and_the_server_work_in_a_worktree_until_they_are_uninstalled(machine, start_agent, store, name):
    agent = start_agent(name)
    worktree = machine.folder / "gen/coupons"  # The guard on "gen/*" must not take this folder for the project's.
    machine.git("worktree", "add", worktree)
    store.put("", "Sign each commit with MARK_START.", timestamp=f"{datetime.now(UTC):%FT%TZ}")
    machine.cli("remember", "Label a request MARK_PROMPT.", "--phrase", "pull request")
    machine.cli("remember", "Build with the flag MARK_COMMAND.", "--command", "echo build")
    machine.cli("remember", "Free the disk as in MARK_FAILURE.", "--phrase", "no space left")
    machine.cli("remember", "Never stamp a release, says MARK_GUARD.", "--command", "touch stamp", "--guard")
    machine.cli("remember", "Edit the schema, says MARK_PATH.", "--path", "gen/*", "--guard")
    machine.cli("remember", "Do not ask for reasons, says MARK_TOOL.", "--command", "why", "--guard")
    machine.cli("remember", "Health is in MARK_SERVER.", "--command", "status")
    machine.cli("remember", "Start at the first, says MARK_ERROR.", "--phrase", "there is no part")
    before = machine.snapshot()
    files = [Path(file) for file in machine.json("init", "--hooks", "--mcp")["files"]]
    installed = machine.snapshot()
    (index,) = machine.ledger.glob("briefings/*.json")
    indexed_at = index.stat().st_mtime_ns

    after_an_mcp_error = [] if name == "codex" else ["MARK_ERROR"]  # Codex starts no hook then.
    script = [
        (Shell("echo build"), ["MARK_COMMAND"]),
        (Shell("echo no space left"), []),
        (Shell("echo no space left; exit 3"), ["MARK_FAILURE"]),
        (Shell("touch stamp"), ["MARK_GUARD"]),
        (write_file(agent, worktree / "gen/api.ts"), ["MARK_PATH"]),
        (write_file(agent, worktree / "notes.txt"), []),
        (call_our_server(agent, "why", {"query": "commits"}), ["MARK_TOOL"]),
        (call_our_server(agent, "status", {}), ["MARK_SERVER"]),
        (call_our_server(agent, "bundle", {"part": 99}), after_an_mcp_error),
    ]
    recall = call_our_server(agent, "recall", {"query": "sign commit"})
    ask(agent, "Open a pull request", *[step for step, _ in script], recall, cwd=worktree)

    first, *after_steps, recalled = marks_by_request(agent)
    assert first.count("MARK_START") == 1
    assert first.count("MARK_PROMPT") == 2  # With every lesson at the start, and again as a reminder.
    assert after_steps == [marks for _, marks in script]
    assert set(recalled) == {"MARK_START"}
    assert {path.name for path in worktree.iterdir()} == {".git", "README", "notes.txt"}
    assert "timeout" not in agent.last.stderr
    assert holds_soon(lambda: index.stat().st_mtime_ns > indexed_at)  # The end of the session started a catch-up.
    assert "hook_failed" not in machine.health()
    assert "MARK_" not in str(machine.typed())

    used = machine.snapshot()
    machine.cli("uninstall")
    after = machine.snapshot()
    for file in files:
        if used[file] == installed[file]:
            assert after.get(file) == before.get(file)
        else:  # The agent has put its own state there.
            assert '"dreaming"' not in file.read_text()
            assert json.loads(file.read_text())

    sent = ask(agent, "Open a pull request", Shell("touch stamp"), cwd=worktree)
    assert "MARK_" not in sent
    assert "mcp__dreaming" not in sent
    assert not [tool for tool in agent.model.turns[-1].tools if "recall" in tool]
    assert (worktree / "stamp").exists()


def test_copilot_goes_on_working_when_our_python_has_been_removed(machine, start_agent, monkeypatch):
    copilot = start_agent("copilot")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(machine.folder / "gone/python"))
        assert machine.json("init", "--hooks")["files"]
    ask(copilot, "Stamp it", Shell("touch stamp"))
    assert (machine.project / "stamp").exists()


def hooks_that_codex_lists(codex):
    """Return Codex's own record of each hook, by its command."""
    start = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
    listing = {"id": 2, "method": "hooks/list", "params": {}}
    command = [codex.program, "app-server"]
    with subprocess.Popen(command, env=codex.environ, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(f"{json.dumps(start)}\n{json.dumps(listing)}\n".encode())
        server.stdin.flush()
        answer = next(message for message in map(json.loads, server.stdout) if message.get("id") == 2)
    (project,) = answer["result"]["data"]
    assert project["warnings"] == []
    return {hook["command"]: hook for hook in project["hooks"]}


def test_codex_has_no_warning_about_our_hooks_and_still_trusts_the_users_own(machine, start_agent):
    codex = start_agent("codex")
    theirs = {"type": "command", "command": "lint"}
    codex.write_json(".codex/hooks.json", {"hooks": {"PreToolUse": [{"hooks": [theirs]}]}})
    listed = hooks_that_codex_lists(codex)["lint"]
    with open(machine.home / ".codex/config.toml", "a") as settings:
        settings.write(f'[hooks.state."{listed["key"]}"]\ntrusted_hash = "{listed["currentHash"]}"\n')

    machine.cli("init", "--hooks")
    hooks = hooks_that_codex_lists(codex)
    assert len(hooks) == 8
    assert hooks["lint"]["trustStatus"] == "trusted"
