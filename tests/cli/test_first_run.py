"""The question that the first run asks, in a real terminal, and the places where it must never be asked."""

import os
import pty
import subprocess
import sys

import pytest
from support.agents import Codex

import dreaming


def in_a_terminal(machine, *words, keys=""):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "dreaming", *words]
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        os.write(ours, keys.encode())
        shown = b""
        try:
            while data := os.read(ours, 4096):
                shown += data
        except OSError:  # Linux ends a terminal's output in this way.
            pass
    os.close(ours)
    return " ".join(shown.decode().split())


@pytest.fixture
def claude(machine, double):
    machine.hears_rules(1)
    return double("claude-cli")


def test_yes_sends_the_history_and_is_remembered(machine, claude):
    machine.configure("# Mine.\nbudget = 9000\n")
    shown = in_a_terminal(machine, "run", keys="y\n")
    for part in ("what you typed in 2 sessions", "To whom: Anthropic", "1 call and about", "$", "init --model local"):
        assert part in shown
    assert (machine.ledger / "config.toml").read_text() == 'model = "claude-cli"\n# Mine.\nbudget = 9000\n'
    machine.hears("explain the avatars")
    assert ("read it?" in in_a_terminal(machine, "run"), len(claude.requests)) == (False, 2)


@pytest.mark.parametrize("keys", ["n\n", "\n"])
def test_no_sends_nothing_and_is_remembered(machine, claude, keys):
    shown = in_a_terminal(machine, "run", keys=keys)
    assert all(part in shown for part in ("init --model claude-cli", "Use pnpm, not npm.", "A model also finds"))
    assert ("read it?" in in_a_terminal(machine, "run"), claude.requests) == (False, [])


def test_the_end_of_input_is_no_answer(machine, claude):
    in_a_terminal(machine, "run", keys="\x04")
    assert ((machine.ledger / "config.toml").exists(), claude.requests) == (False, [])


def test_it_never_asks_or_sends_without_a_person_at_a_terminal(machine, claude):
    outputs = [
        machine.process("run").stdout,
        in_a_terminal(machine, "run", "--json", keys="y\n"),
        in_a_terminal(machine, "run", "--dry-run", keys="y\n"),
        in_a_terminal(machine, "night", keys="y\n"),
    ]
    assert dreaming.run(machine.options()).calls == ()
    assert (["read it?" in output for output in outputs], claude.requests) == ([False] * 4, [])
    assert not (machine.ledger / "config.toml").exists()


def test_the_agent_that_wrote_the_history_is_the_one_offered(machine, claude, double):
    double("codex-cli")
    for number in range(3):
        Codex(machine).save(("says", f"explain part {number}"))
    assert "To whom: OpenAI" in in_a_terminal(machine, "run", keys="n\n")
