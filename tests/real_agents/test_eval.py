"""`dreaming eval` with the real programs as its agent. The proof is what they send to the model."""

import json

from support.real_agents import KEY
from support.scripted_model import Say, Use

TASK = """
kind = "uplift"
prompt = "Name the mascot in mascot.txt."
memory = ["The mascot is called Thistledown."]
checks = [{ id = "named", kind = "regex", path = "mascot.txt", pattern = "Thistledown" }]
"""
PRIVATE = "Quillwort"  # A word that is only in the user's own memory.


def evaluate(machine, agent, name):
    """Run the task once in each arm, with the agent's program given in the settings, and return the result."""
    task = machine.write(machine.folder / "mascot.toml", TASK)
    machine.configure(f'[models.{agent.name}-cli]\nprogram = "{agent.program}"\n[eval]\nbuiltin = false')
    result = machine.process("eval", "--agent", name, "--tasks", task, "--runs", "1", "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_claude_gets_the_memory_under_test_and_nothing_of_the_users(start_agent, machine, scripted):
    claude = start_agent("claude")
    machine.env.update(claude.environ)
    marker = machine.folder / "started"
    hook = [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]
    claude.write_json(".claude/settings.json", {"hooks": {"SessionStart": hook}})
    machine.write(machine.home / ".claude/CLAUDE.md", f"- {PRIVATE}\n")
    machine.write("CLAUDE.md", f"- {PRIVATE}\n")

    scripted.will(Say("Which?"), Use("Write", {"file_path": "mascot.txt", "content": "Thistledown\n"}))
    evaluation = evaluate(machine, claude, "claude")
    (row,) = evaluation["rows"]
    assert row["means"] == {"baseline": 0, "treatment": 10}
    assert 0 < evaluation["usd"] < 0.06  # As Claude Code reports it, and not our guess.

    baseline, treatment, _ = scripted.turns
    assert "Thistledown" not in baseline.text
    assert "The mascot is called Thistledown." in treatment.text
    for request in (baseline, treatment):
        assert "Name the mascot" in request.text
        assert PRIVATE not in request.text
        assert set(request.tools) - {"DeferredToolPlaceholder"} == {"Read", "Edit", "Write", "Glob", "Grep"}
    assert not marker.exists()


def test_codex_gets_the_memory_under_test_at_the_server_in_openai_base_url(start_agent, machine, scripted):
    codex = start_agent("codex")
    machine.env.update(codex.environ, OPENAI_BASE_URL=f"{scripted.url}/v1")
    machine.write(machine.home / ".codex/AGENTS.md", f"- {PRIVATE}\n")

    evaluation = evaluate(machine, codex, "codex:gpt-5.5")
    assert evaluation["usd"] == 0.12  # It reports no cost, so each session counts as `session_usd`.
    assert evaluation["stand_in"] is False

    baseline, treatment = scripted.turns
    assert "Thistledown" not in baseline.text
    assert "The mascot is called Thistledown." in treatment.text
    for request in (baseline, treatment):
        assert request.key == KEY
        assert request.body["model"] == "gpt-5.5"
        assert "`sandbox_mode` is `workspace-write`" in request.text
        assert PRIVATE not in request.text
