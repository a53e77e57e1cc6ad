"""`init`, `uninstall`, the MCP server and the plugin."""

import asyncio
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from dreaming.agents.registry import HOOKS
from dreaming.cli.main import cli
from dreaming.hosts import jsonc

ROOT = Path(__file__).parents[2]
THEIRS = {"type": "command", "command": "lint"}
SETTINGS = [
    None,
    "{}",
    '{"hooks":{"SessionStart":[],"Stop":[{"hooks":[]}]},"autoMemoryEnabled":true}',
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


def commands(path):
    hooks = jsonc.load(path.read_text()).get("hooks", {})
    return [
        each["command"]
        for groups in hooks.values()
        if groups is not True
        for group in groups
        for each in group["hooks"]
    ]


@pytest.mark.parametrize("text", SETTINGS)
@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"])
def test_init_adds_only_our_entries_and_uninstall_gives_back_every_byte(machine, name, text):
    path = machine.home / name
    path.parent.mkdir()
    if text:
        machine.write(path, text)
    before = machine.snapshot()
    assert (machine.json("init", "--yes")["files"], machine.json("init", "--yes")["files"]) == ([str(path)], [])
    assert sum("dreaming hook" in each for each in commands(path)) == 6
    rest = iter(path.read_bytes())
    assert all(each in rest for each in (text or "").encode())
    machine.cli("uninstall")
    assert machine.snapshot() == before


def test_uninstall_keeps_what_was_added_since(machine):
    path = machine.write(machine.home / ".claude/settings.json", '{"a": 1}')
    machine.cli("init", "--hooks")
    settings = json.loads(path.read_text())
    settings["hooks"]["PreToolUse"][0]["hooks"].append(THEIRS)
    settings["hooks"]["SessionEnd"].insert(0, {"hooks": [THEIRS]})
    path.write_text(json.dumps(settings, indent=2, sort_keys=True))
    machine.cli("uninstall")
    assert json.loads(path.read_text()) == {
        "a": 1,
        "hooks": {each: [{"hooks": [THEIRS]}] for each in ("PreToolUse", "SessionEnd")},
    }


@pytest.mark.parametrize(
    "text", ['{"a": ', "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}', b"\xff{}", "{} /* open"]
)
def test_settings_that_cannot_be_parsed_are_left_alone_with_a_message(machine, text):
    path = machine.write(machine.home / ".claude/settings.json", text)
    (machine.home / ".gemini").mkdir()
    before, done = path.read_bytes(), machine.json("init", "--yes")
    assert (len(done["files"]), f"{path} could not be parsed" in str(done["warnings"])) == (1, True)
    machine.cli("uninstall")
    assert path.read_bytes() == before


def test_init_shows_what_it_found_and_will_change_and_asks(machine):
    machine.hears_rules(1)
    machine.configure('# Mine.\nmode = "off" # For now.\n\n[caps]\nrun = 1\n')
    before = machine.snapshot(machine.ledger / "config.toml")
    declined = machine.cli("init", input="\nshadow\ny\nn\nn\n").output
    assert all(
        each in declined for each in ("Claude Code: 2 transcripts", "0 memories", '+mode = "shadow"', "dreaming hook")
    )
    assert machine.snapshot() == before
    machine.cli("init", input="claude-cli\nshadow\ny\nn\ny\n")
    assert (
        machine.ledger / "config.toml"
    ).read_text() == '# Mine.\nmode = "shadow" # For now.\nmodel = "claude-cli"\n\n[caps]\nrun = 1\n'
    machine.cli("run", "--model", "local")
    start = commands(machine.home / ".claude/settings.json")[0]
    done = subprocess.run(
        ["/bin/sh", "-c", start],
        input=json.dumps({"cwd": str(machine.project)}),
        env={},
        capture_output=True,
        text=True,
    )
    assert "1 change open" in json.loads(done.stdout)["systemMessage"]


def test_the_mcp_server_can_propose_and_has_no_way_to_approve(machine):
    machine.configure('mode = "auto"')
    machine.note("cents", "Prices are in cents.")
    machine.hears_rules(1)
    before, lesson = machine.snapshot(), machine.lesson("Use pnpm, not npm.", "pnpm")
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "dreaming", "mcp"], env=machine.env, cwd=machine.project
    )
    calls = {"recall": {"query": "prices"}, "bundle": {}, "propose": {"lessons": [lesson]}, "changes": {}}
    calls |= {"why": {"query": "pnpm"}, "status": {}}

    async def talk():
        async with Client(server) as client:
            names = [each.name for each in (await client.list_tools()).tools]
            said = [(await client.call_tool(*each)).content[0].text for each in calls.items()]
            return names, said, await client.call_tool("propose", {"lessons": [{"do": 1}]})

    names, (recall, bundle, proposed, changes, why, status), refused = asyncio.run(talk())
    assert (names, "cents" in recall, lesson["signals"][0] in bundle) == (list(calls), True, True)
    assert {json.loads(each)["changes"][0]["status"] for each in (proposed, changes, why)} == {"pending"}
    assert (json.loads(status)["status"], refused.is_error, "invalid" in refused.content[0].text) == (
        "green",
        True,
        True,
    )
    assert machine.snapshot() == before


def test_the_plugin_names_only_what_exists():
    (entry,) = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())["plugins"]
    plugin = ROOT / entry["source"]
    manifest = json.loads((plugin / ".claude-plugin/plugin.json").read_text())
    assert (manifest["name"], manifest["version"]) == (
        entry["name"],
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"],
    )
    assert commands(plugin / "hooks/hooks.json") == [f"dreaming hook {each}" for each in list(HOOKS["claude"].events)]
    assert json.loads((plugin / ".mcp.json").read_text())["mcpServers"]["dreaming"] == {
        "command": "dreaming",
        "args": ["mcp"],
    }
    named = {name for file in plugin.rglob("*.md") for name in re.findall(r"`dreaming (\w+)", file.read_text())}
    assert {"mine", "propose", "apply", "report"} <= named <= set(cli.commands)


def test_init_edits_settings_that_start_with_a_byte_order_mark(machine):
    machine.configure('\ufeffmodel = "local"\n')
    assert machine.cli("init", "--mode", "shadow").exit_code == 0
    assert (machine.ledger / "config.toml").read_text("utf-8") == '\ufeffmodel = "local"\nmode = "shadow"\n'


def test_init_counts_each_agents_transcripts_under_its_own_name(machine):
    machine.write(".etienne/chat.history-1.jsonl", '{"isAgent": false, "message": "thanks"}\n')
    shown = machine.cli("init", input="\n\n\n\n").stdout
    assert "Etienne: 1 transcript, of all projects" in shown
    assert "Claude Code" not in shown
