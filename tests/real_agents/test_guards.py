"""A guard that has a check, in each real agent. Its count of the same session must agree with what the hooks did."""

import subprocess

import pytest
from support.checks import LINT_RULE, write_check
from support.hooked_agents import ask, write_file
from support.scripted_model import Shell

from dreaming.agents.registry import HOOKS

CHECKS = """\
at = { command = "git commit" }
if = { edit = "**/*.go" }
require = { command = "sh lint.sh" }

[[check]]
rule = "Test before you finish"
at = "turn-end"
if = { edit = "**/*.go", text = "text" }
require = { command = "sh test.sh" }
"""


def commit(message):
    return Shell(f"git add cart.go && git -c user.name=dev -c user.email=dev@example.com commit -m {message}")


@pytest.mark.parametrize("name", HOOKS)
def test_lint_before_commit_blocks_the_commit_and_allows_it_after_the_lint(machine, start_agent, name):
    agent = start_agent(name)
    machine.write("lint.sh", "true\n")
    write_check(machine, CHECKS)
    machine.cli("init", "--hooks")
    for line in (1, 7):
        assert machine.cli("enforce", f".dreaming.toml:{line}", "--yes").exit_code == 0

    steps = [write_file(agent, machine.project / "cart.go"), commit("early"), Shell("sh lint.sh"), commit("linted")]
    sent = ask(agent, "Fix the cart", *steps)

    log = subprocess.run(["git", "log", "--format=%s"], cwd=machine.project, capture_output=True, text=True).stdout
    assert log.startswith("linted\n")
    assert "early" not in log
    assert "Run `sh lint.sh` first, and then try again." in sent
    has_a_turn_end_hook = "stop" in HOOKS[name].events.values()
    assert ("Run `sh test.sh` first, and then finish." in sent) == has_a_turn_end_hook
    assert len(agent.model.turns) == len(steps) + 1 + int(has_a_turn_end_hook)
    assert "hook_failed" not in machine.health()

    rows = {row["rule"]: row["after"] for row in machine.json("measure")["adherence"]}
    assert rows[LINT_RULE] == {"kept": 1, "broken": 0}
    assert "test.sh" not in str(machine.typed())
