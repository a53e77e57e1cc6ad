"""The question that the first run asks, in a real terminal, and the places where it must never be asked."""

import os
import pty
import subprocess
import sys

import pytest
from support.agents import Codex

import dreaming

QUESTION = "read it?"
END_OF_INPUT = "\x04"


def in_a_terminal(machine, *arguments, keys=""):
    """Return what the command shows in a pseudo-terminal where `keys` are typed, on one line."""
    our_end, its_end = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "dreaming", *arguments],
        cwd=machine.project,
        env=machine.env,
        stdin=its_end,
        stdout=its_end,
        stderr=its_end,
    ):
        os.close(its_end)
        os.write(our_end, keys.encode())
        shown = read_to_the_end(our_end)
    os.close(our_end)
    return " ".join(shown.decode().split())


def read_to_the_end(terminal):
    output = b""
    while True:
        try:
            chunk = os.read(terminal, 4096)
        except OSError:  # Linux ends a terminal's output in this way.
            return output
        if not chunk:
            return output
        output += chunk


@pytest.fixture
def claude(machine, double):
    machine.hears_rules(1)
    return double("claude-cli")


def test_yes_sends_the_history_and_is_remembered(machine, claude):
    machine.configure("# Mine.\nbudget = 9000\n")

    shown = in_a_terminal(machine, "run", keys="y\n")
    assert "what you typed in 2 sessions" in shown
    assert "To whom: Anthropic" in shown
    assert "1 call and about" in shown
    assert "$" in shown
    assert "init --model local" in shown
    settings = (machine.ledger / "config.toml").read_text()
    assert settings == '# Mine.\nbudget = 9000\nmodel = "claude-cli"\n'

    machine.hears("explain the avatars")
    assert QUESTION not in in_a_terminal(machine, "run")
    assert len(claude.requests) == 2


@pytest.mark.parametrize("keys", ["n\n", "\n"])
def test_no_sends_nothing_and_is_remembered(machine, claude, keys):
    shown = in_a_terminal(machine, "run", keys=keys)
    assert "init --model claude-cli" in shown
    assert "Use pnpm, not npm." in shown
    assert "A model also finds" in shown

    assert QUESTION not in in_a_terminal(machine, "run")
    assert claude.requests == []


def test_the_end_of_input_is_no_answer(machine, claude):
    in_a_terminal(machine, "run", keys=END_OF_INPUT)
    assert not (machine.ledger / "config.toml").exists()
    assert claude.requests == []


def test_it_never_asks_or_sends_without_a_person_at_a_terminal(machine, claude):
    assert QUESTION not in machine.process("run").stdout
    assert QUESTION not in in_a_terminal(machine, "run", "--json", keys="y\n")
    assert QUESTION not in in_a_terminal(machine, "run", "--dry-run", keys="y\n")
    assert QUESTION not in in_a_terminal(machine, "night", keys="y\n")
    assert dreaming.run(machine.options()).calls == ()

    assert claude.requests == []
    assert not (machine.ledger / "config.toml").exists()


def test_the_agent_that_wrote_the_history_is_the_one_offered(machine, claude, double):
    double("codex-cli")
    for number in range(3):
        Codex(machine).save(("says", f"explain part {number}"))
    assert "To whom: OpenAI" in in_a_terminal(machine, "run", keys="n\n")
