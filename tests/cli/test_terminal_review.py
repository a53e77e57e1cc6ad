"""The review in a real pseudo-terminal, with the test at the keyboard."""

import os
import select
import struct
import subprocess
import sys
import time

import pytest
from support.machine import RULES

import dreaming

fcntl = pytest.importorskip("fcntl")
termios = pytest.importorskip("termios")

PATIENCE = 60  # Seconds.
KEYS = "[q]uit"
EDIT_LINE = "\x1b[?2004h"  # The terminal is told to mark pasted text once a prompt is reading keys.
LEFT = "\x1b[D"
RIGHT = "\x1b[C"
UP = "\x1b[A"
HOME = "\x1b[H"


class Review:
    """`dreaming review` in a terminal of 100 columns and 30 lines. Use it in a `with`."""

    def __init__(self, machine, **variables):
        self.keyboard, screen = os.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 100, 0, 0))
        environ = machine.env | {"TERM": "xterm", "LANG": "C.UTF-8", "NO_COLOR": "1"} | variables
        command = [sys.executable, "-m", "dreaming", "review"]
        self.process = subprocess.Popen(
            command, stdin=screen, stdout=screen, stderr=screen, cwd=machine.project, env=environ
        )
        os.close(screen)
        self.unread = b""

    def __enter__(self):
        self.first_card = self.read_until(KEYS)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def press(self, keys, until=KEYS):
        """Send keys, and return what is printed up to a text."""
        os.write(self.keyboard, keys.encode())
        return self.read_until(until)

    def read_until(self, text):
        deadline = time.monotonic() + PATIENCE
        while text.encode() not in self.unread:
            is_ready, _, _ = select.select([self.keyboard], [], [], max(0, deadline - time.monotonic()))
            assert is_ready, self.unread.decode(errors="replace")
            self.unread += os.read(self.keyboard, 65536)
        printed, _, self.unread = self.unread.partition(text.encode())
        return printed.decode()

    def shows(self, keys, text):
        """Send keys, and return what is printed from a text up to the next question."""
        self.press(keys, until=text)
        return self.read_until(KEYS)

    def start_editing(self):
        self.press("e", until="Esc goes back.")
        self.read_until(EDIT_LINE)


def statuses(machine):
    return {change.text: change.status for change in dreaming.log(machine.options())[-1].changes}


def editor(machine, script):
    path = machine.write(machine.bin / "editor", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_single_keys_decide_and_arrows_move_the_cursor_in_a_line_that_is_filled_in(machine):
    machine.hears_rules(3)
    first, second, third = machine.run().changes
    with Review(machine) as review:
        # None of these is an answer, though each has the letter of one in it.
        review.shows(f"{UP}\r\x1ba\x1b[200~a pasted r\x1b[201~{RIGHT}", "2 of 3")
        review.shows(LEFT, "1 of 3")
        assert set(statuses(machine).values()) == {"pending"}

        review.start_editing()
        review.press("typed and dropped\x1b")
        review.start_editing()
        review.shows(f"{LEFT}{LEFT}{RIGHT}, ever{HOME}Note: \r", "2 of 3")
        review.shows("a", "3 of 3")
        review.shows("u", "2 of 3")
        review.shows("r", "3 of 3")
        review.press("\x03", until="Accepted 1, rejected 1, 1 still open")
        assert review.process.wait(PATIENCE) == 0

    wording = f"Note: {first.text.removesuffix('.')}, ever."
    assert statuses(machine) == {wording: "applied", second.text: "rejected", third.text: "pending"}
    (note,) = set(machine.vault.glob("*.md")) - {machine.index}
    assert wording in note.read_text()
    assert "[D" not in note.read_text()


def test_a_lesson_is_judged_by_its_conversation_and_sent_to_the_team_as_a_list(machine):
    machine.commit({"CLAUDE.md": "# Shop\n"})
    for tool in ("npm", "yarn"):
        machine.session().replies(f"I will install it with {tool}.").says(RULES[0]).save(machine.home)
    machine.run()
    script = 'read -r old < "$1"; printf "%s\\n- in CI\\n- at home\\n" "$old" > "$1"'
    with Review(machine, EDITOR=editor(machine, script)) as review:
        assert "Goes to: Just me" in review.first_card
        conversations = review.shows("c", "Quote 1 of 2") + review.shows("c", "Quote 2 of 2")
        assert "I will install it with npm." in conversations
        assert "I will install it with yarn." in conversations

        assert "Everyone who works in this repository" in review.press("w", until="[Esc]")
        assert "Goes to: My team, in CLAUDE.md" in review.shows("2", "1 of 1")
        assert "- at home" in review.shows("E", "1 of 1")
        assert (machine.project / "CLAUDE.md").read_text() == "# Shop\n"  # Closing the editor writes nothing.
        review.press("a", until="Asked for in 2 sessions")

    assert "- Use pnpm, not npm.\n  - in CI\n  - at home\n" in (machine.project / "CLAUDE.md").read_text()
    assert not machine.vault.exists()


def test_a_routine_is_shown_whole_and_an_editor_that_fails_changes_nothing(machine):
    steps = [f"{number}. Check part {number} of the release notes against the changelog." for number in range(1, 21)]
    machine.hears(*["\n".join(["Prepare the release.", *steps])] * 3)
    (routine,) = [change for change in machine.run().changes if change.skill]
    with Review(machine, EDITOR=editor(machine, 'echo spoilt > "$1"; exit 1')) as review:
        assert f"+{steps[-1]}" in review.first_card
        assert "[w]here" not in review.first_card
        review.shows("e", "The wording is as it was.")
        review.press("a", until=f"start the skill with {routine.skill.command}")
    (skill,) = machine.project.glob(".claude/skills/*/SKILL.md")
    assert steps[-1] in skill.read_text()


def test_from_a_pipe_a_place_can_be_chosen_and_the_code_of_a_key_is_never_written(machine):
    machine.hears_rules(1)
    machine.run()
    result = machine.cli("review", input=f"c\nw\n3\ne\nUse pnpn{LEFT}m.\nUse pnpm.\n")
    assert "Quote 1 of 2" in result.stdout
    assert "- Use pnpm.\n" in (machine.home / ".claude/CLAUDE.md").read_text()
