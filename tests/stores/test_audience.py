"""Hooks, measuring, planning and tidying agree on which agent loads which file."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import dreaming
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.stores import inventory

RULE = "- Use pnpm, not npm.\n"
AGENTS_WITH_HOOKS = ("claude", "codex", "gemini")


def audience(machine, name):
    with open_env(machine.options(), writing=False) as env:
        memory = load(env, env.project)
    files = [str(path.relative_to(machine.project)) for path in machine.project.rglob("*.md")]
    for store in inventory.all_stores(memory, files):
        if (machine.project / name).resolve() == Path(store.main_path).resolve():
            return store.agents
    raise AssertionError(f"{name} is no store.")


def told_at_start(machine):
    """Return the agents whose hook shows them the lesson as a session starts."""
    told = set()
    for agent in AGENTS_WITH_HOOKS:
        command = [sys.executable, "-m", "dreaming", "hook", "SessionStart", "--agent", agent]
        payload = json.dumps({"cwd": str(machine.project), "session_id": agent})
        hook = subprocess.run(command, input=payload, env=machine.env, capture_output=True, text=True, check=True)
        if "Prices" in hook.stdout:
            told.add(agent)
    return told


@pytest.mark.parametrize(
    ("files", "name", "agents"),
    [
        ({"AGENTS.md": RULE}, "AGENTS.md", {"claude", "codex", "opencode"}),
        ({"AGENTS.md": RULE, "CLAUDE.md": "- Be brief.\n"}, "AGENTS.md", {"codex", "opencode"}),
        ({"AGENTS.md": RULE, "CLAUDE.md": "@AGENTS.md\n"}, "AGENTS.md", {"claude", "codex", "opencode"}),
        ({"AGENTS.md": "- Be brief.\n", "CLAUDE.md": RULE}, "CLAUDE.md", {"claude"}),
        ({"CLAUDE.md": RULE}, "CLAUDE.md", {"claude", "opencode"}),
        ({"CLAUDE.md": "@docs/style.md\n", "docs/style.md": RULE}, "docs/style.md", {"claude"}),
        ({"GEMINI.md": "@CLAUDE.md\n", "CLAUDE.md": RULE}, "CLAUDE.md", {"claude", "gemini", "opencode"}),
        ({".claude/rules/web/css.md": RULE}, ".claude/rules/web/css.md", {"claude"}),
        ({"web/GEMINI.md": RULE}, "web/GEMINI.md", {"gemini"}),
        ({".github/copilot-instructions.md": RULE}, ".github/copilot-instructions.md", {"copilot"}),
    ],
)
def test_a_files_name_and_the_files_around_it_decide_who_loads_it(machine, files, name, agents):
    for path, text in files.items():
        machine.write(path, text)
    assert audience(machine, name) == agents


def test_a_linked_file_is_loaded_under_each_of_its_names(machine):
    machine.write("AGENTS.md", RULE)
    (machine.project / "CLAUDE.md").symlink_to("AGENTS.md")
    assert audience(machine, "AGENTS.md") == {"claude", "codex", "opencode"}


@pytest.mark.parametrize(
    ("claude_md", "store", "told"),
    [
        (None, "AGENTS.md", {"gemini"}),
        ("- Be brief.\n", "AGENTS.md", {"claude", "gemini"}),
        (None, "docs/lessons.md", {"claude", "codex", "gemini"}),
        ("@docs/lessons.md\n", "docs/lessons.md", {"codex", "gemini"}),
    ],
)
def test_a_hook_gives_a_lesson_to_just_the_agents_that_do_not_load_it(machine, claude_md, store, told):
    (machine.home / ".claude").mkdir()
    if claude_md:
        machine.write("CLAUDE.md", claude_md)
    machine.configure(f'stores = ["instructions:{store}"]')
    machine.cli("init", "--hooks")
    dreaming.remember("Prices are in cents.", machine.options())
    assert told_at_start(machine) == told


def test_a_rule_that_the_agent_never_loads_is_not_blamed_but_brought_into_view(machine):
    machine.commit({"AGENTS.md": RULE, "CLAUDE.md": "- Be brief.\n"})
    machine.hears(*["no, use pnpm, not npm"] * 6)
    verdicts = dreaming.verdicts(machine.at(0).options()).verdicts
    (judged,) = [verdict for verdict in verdicts if "pnpm" in verdict.memory.text]
    assert judged.verdict == "unmeasured"
    assert judged.reason == "The agents in these sessions do not load it."
    (change,) = machine.run().changes
    assert change.store == f"vault:{machine.vault}"
    assert "AGENTS.md:1, but sessions do not load that file" in change.reason
