"""`init` and `uninstall`, which edit the agents' settings and ours, and the plugin that stands in for them."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from dreaming.agents.registry import HOOKS
from dreaming.cli.main import cli
from dreaming.text import jsonc

ROOT = Path(__file__).parents[2]
THEIR_HOOK = {"type": "command", "command": "lint"}
THEIR_GROUP = {"hooks": [THEIR_HOOK]}
# An agent's settings before `init`. None is no file.
SETTINGS = [
    None,
    "{}",
    '{"hooks":{"SessionStart":[],"Stop":[{"hooks":[]}]},"autoMemoryEnabled":true}',
    '{"url":"https://example.com","hooks":{"SessionStart":[{"hooks":[]} ,]}}',
    '\ufeff{\r\n\t"odd": "// \\" }",\r\n\t"hooks": {}\r\n}',
    """// Mine.
{ // On the brace.
    "unknown": [1, 2,], /* kept */
    "hooks": {
        "enabled": true,
        "SessionStart": [ // Theirs.
            {"matcher": "startup", "hooks": [{"type": "command", "command": "lint"}]} // Last.
        ]
    }
}
""",
]


def hook_commands(path):
    commands = []
    for key, groups in jsonc.load(path.read_text()).get("hooks", {}).items():
        if key == "enabled":
            continue
        for group in groups:
            commands += [hook["command"] for hook in group["hooks"]]
    return commands


def is_subsequence(part, whole):
    remaining = iter(whole)
    return all(item in remaining for item in part)


def read_json(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("text", SETTINGS)
@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"])
def test_init_adds_only_our_entries_and_uninstall_gives_back_every_byte(machine, name, text):
    path = machine.home / name
    path.parent.mkdir()
    if text:
        machine.write(path, text)
    before = machine.snapshot()

    assert machine.json("init", "--yes")["files"] == [str(path)]
    assert machine.json("init", "--yes")["files"] == []
    our_commands = [command for command in hook_commands(path) if "dreaming hook" in command]
    assert len(our_commands) == 7
    if text:
        assert is_subsequence(text.encode(), path.read_bytes())

    machine.cli("uninstall")
    assert machine.snapshot() == before


def test_codexs_other_hooks_never_move_and_the_end_of_a_session_is_within_its_limit(machine):
    path = machine.write(machine.home / ".codex/hooks.json", json.dumps({"hooks": {"SessionEnd": [THEIR_GROUP]}}))
    machine.cli("init", "--hooks")
    settings = read_json(path)
    theirs, ours = settings["hooks"]["SessionEnd"]
    assert theirs == THEIR_GROUP
    assert ours["hooks"][0]["timeout"] == 3

    as_released = {"hooks": [ours["hooks"][0] | {"timeout": 5}]}
    settings["hooks"]["SessionEnd"] = [as_released, THEIR_GROUP]
    path.write_text(json.dumps(settings))
    machine.cli("init", "--hooks")
    assert read_json(path)["hooks"]["SessionEnd"] == [ours, THEIR_GROUP]


def test_copilots_hooks_succeed_even_when_our_python_has_been_removed(machine, monkeypatch):
    monkeypatch.setattr("sys.executable", str(machine.folder / "gone/python"))
    (machine.home / ".copilot").mkdir()
    machine.cli("init", "--hooks")
    commands = hook_commands(machine.home / ".copilot/hooks/dreaming.json")
    assert {subprocess.run(["/bin/sh", "-c", command], capture_output=True).returncode for command in commands} == {0}


def test_opencode_gets_a_plugin_that_goes_with_its_folder_and_never_replaces_the_users(machine):
    plugin = machine.home / ".config/opencode/plugins/dreaming.js"
    plugin.parents[1].mkdir(parents=True)
    before = machine.snapshot()
    assert machine.json("init", "--hooks")["files"] == [str(plugin)]
    assert machine.json("init", "--hooks")["files"] == []
    assert str(machine.ledger) in plugin.read_text()
    assert "-m dreaming hook " in plugin.read_text()  # By this, an apply knows that OpenCode has our hooks.
    machine.cli("uninstall")
    assert machine.snapshot() == before

    machine.write(plugin, "// Mine.\n")
    assert "not our plugin" in str(machine.json("init", "--hooks")["warnings"])
    machine.cli("uninstall")
    assert plugin.read_text() == "// Mine.\n"


def test_uninstall_keeps_what_was_added_since(machine):
    path = machine.write(machine.home / ".claude/settings.json", '{"a": 1}')
    machine.cli("init", "--hooks")
    settings = read_json(path)
    settings["hooks"]["PreToolUse"][0]["hooks"].append(THEIR_HOOK)
    settings["hooks"]["SessionEnd"].insert(0, {"hooks": [THEIR_HOOK]})
    path.write_text(json.dumps(settings, indent=2, sort_keys=True))

    machine.cli("uninstall")
    their_groups = [{"hooks": [THEIR_HOOK]}]
    assert read_json(path) == {"a": 1, "hooks": {"PreToolUse": their_groups, "SessionEnd": their_groups}}


@pytest.mark.parametrize(
    "text", ['{"a": ', "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}', b"\xff{}", "{} /* open"]
)
def test_settings_that_cannot_be_parsed_are_left_alone_with_a_message(machine, text):
    path = machine.write(machine.home / ".claude/settings.json", text)
    (machine.home / ".gemini").mkdir()
    before = path.read_bytes()

    result = machine.json("init", "--yes")
    assert len(result["files"]) == 1
    assert f"{path} could not be parsed" in str(result["warnings"])
    machine.cli("uninstall")
    assert path.read_bytes() == before


def test_init_shows_what_it_found_and_will_change_and_asks(machine):
    machine.hears_rules(1)
    machine.configure('# Mine.\nmode = "off" # For now.\n\n[caps]\nrun = 1\n')
    config = machine.ledger / "config.toml"
    before = machine.snapshot(config)

    # The questions are: the model, the mode, hooks, the MCP server, the schedule, and whether to go ahead.
    declined = machine.cli("init", input="\nshadow\ny\ny\nn\nn\n").output
    assert "Claude Code: 2 transcripts" in declined
    assert "0 memories" in declined
    assert '+mode = "shadow"' in declined
    assert "dreaming hook" in declined
    assert '"mcpServers"' in declined
    assert machine.snapshot() == before

    machine.cli("init", input="claude-cli\nshadow\ny\n\nn\ny\n")
    assert not (machine.home / ".claude.json").exists()  # The server is registered only after a yes.
    assert config.read_text() == '# Mine.\nmode = "shadow" # For now.\nmodel = "claude-cli"\n\n[caps]\nrun = 1\n'

    machine.cli("run", "--model", "local")
    session_start_command = hook_commands(machine.home / ".claude/settings.json")[0]
    result = subprocess.run(
        ["/bin/sh", "-c", session_start_command],
        input=json.dumps({"cwd": str(machine.project)}),
        env={},
        capture_output=True,
        text=True,
    )
    assert "1 change open" in json.loads(result.stdout)["systemMessage"]


def test_the_plugin_names_only_what_exists():
    (entry,) = read_json(ROOT / ".claude-plugin/marketplace.json")["plugins"]
    plugin = ROOT / entry["source"]
    manifest = read_json(plugin / ".claude-plugin/plugin.json")
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert manifest["name"] == entry["name"]
    assert manifest["version"] == pyproject["project"]["version"]

    expected_commands = [f"dreaming hook {event}" for event in HOOKS["claude"].events]
    assert hook_commands(plugin / "hooks/hooks.json") == expected_commands
    assert read_json(plugin / ".mcp.json")["mcpServers"]["dreaming"] == {"command": "dreaming", "args": ["mcp"]}

    named_commands = set()
    for file in plugin.rglob("*.md"):
        named_commands.update(re.findall(r"`dreaming (\w+)", file.read_text()))
    assert named_commands >= {"mine", "propose", "apply", "report"}
    assert named_commands <= set(cli.commands)


def test_init_edits_settings_that_start_with_a_byte_order_mark(machine):
    machine.configure('\ufeffmodel = "local"\n')
    assert machine.cli("init", "--mode", "shadow").exit_code == 0
    assert (machine.ledger / "config.toml").read_text("utf-8") == '\ufeffmodel = "local"\nmode = "shadow"\n'


def test_init_counts_each_agents_transcripts_under_its_own_name(machine):
    machine.write(".etienne/chat.history-1.jsonl", '{"isAgent": false, "message": "thanks"}\n')
    shown = machine.cli("init", input="\n\n\n\n").stdout
    assert "Etienne: 1 transcript, of all projects" in shown
    assert "Claude Code" not in shown
