"""Our plugin, in the real Claude Code."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.hooked_agents import marks_by_request, use_a_store_that_no_agent_loads
from support.scripted_model import Shell, Use

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("folder", [ROOT, ROOT / "plugin"], ids=["marketplace", "plugin"])
def test_it_validates_with_no_warning(start_agent, folder):
    result = start_agent("claude").start("plugin", "validate", "--strict", folder)
    assert result.returncode == 0, result.stdout
    assert "warning" not in result.stdout


def test_its_commands_hooks_and_server_work_until_it_is_uninstalled(machine, start_agent):
    claude = start_agent("claude")
    store = use_a_store_that_no_agent_loads(machine)
    store.put("", "Sign each commit with MARK_START.", timestamp=f"{datetime.now(UTC):%FT%TZ}")
    machine.cli("remember", "Free the disk as in MARK_FAILURE.", "--phrase", "no space left")
    machine.cli("remember", "Never stamp a release, says MARK_GUARD.", "--command", "touch stamp", "--guard")
    machine.cli("catch-up")  # As the first session with the plugin does.
    assert claude.start("plugin", "marketplace", "add", ROOT).returncode == 0
    assert claude.start("plugin", "install", "dreaming@dreaming").returncode == 0

    recall = "mcp__plugin_dreaming_dreaming__recall"
    steps = [Shell("echo no space left; exit 3"), Shell("touch stamp"), Use(recall, {"query": "sign commit"})]
    sent = claude.ask("/dreaming:digest", *steps, options=["--allowedTools", recall])
    first, failed, blocked, recalled = marks_by_request(claude)
    assert "dreaming report --markdown" in sent
    assert first.count("MARK_START") == 1
    assert failed == ["MARK_FAILURE"]
    assert blocked == ["MARK_GUARD"]
    assert set(recalled) == {"MARK_START"}
    assert not (machine.project / "stamp").exists()

    assert claude.start("plugin", "uninstall", "dreaming@dreaming").returncode == 0
    sent = claude.ask("Stamp it", Shell("touch stamp"))
    assert "MARK_" not in sent
    assert recall not in sent
    assert (machine.project / "stamp").exists()
