"""How the review asks its questions: by single keys in a terminal, and by whole lines from a pipe."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import click


class Answer(NamedTuple):
    """One thing that a person can answer."""

    key: str
    name: str
    label: str = ""  # Such as "[a]ccept". An answer with none is not listed.


class Keyboard(Protocol):
    """A way to ask. Each method raises `click.Abort` at Ctrl-C, or when there is no more input."""

    is_terminal: bool

    def choose(self, answers: Sequence[Answer], default: str) -> str:
        """Return the name of the answer that was given. `default` is for a person who declines to give one."""

    def ask(self, question: str) -> str:
        """Return a line of text, which may be empty."""

    def reword(self, text: str) -> str:
        """Return the wording that is to be accepted in the place of a text, or "" to go back."""


def open_keyboard() -> Keyboard:
    """Return the keyboard that suits stdin and stdout."""
    if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from dreaming.cli.terminal_keyboard import TerminalKeyboard

        return TerminalKeyboard()
    return LineKeyboard()


class LineKeyboard:
    """Reads each answer as a line. The start of an answer's name is enough."""

    is_terminal = False

    def choose(self, answers: Sequence[Answer], default: str) -> str:
        """Ask until a line is the key or the start of an answer. An empty line is the default."""
        question = ", ".join(answer.label for answer in answers if answer.label)
        while True:
            typed = self.ask(question).lower()
            if not typed:
                return default
            for answer in answers:
                if typed == answer.key or answer.name.startswith(typed):
                    return answer.name

    def ask(self, question: str) -> str:
        """Return the next line."""
        return str(click.prompt(question, default="", show_default=False)).strip()

    def reword(self, text: str) -> str:
        """Return the next line. One with the codes of keys in it is asked for again."""
        while True:
            wording = self.ask("Your wording, to be written now (nothing to go back)")
            if "\x1b" not in wording:
                return wording
            click.echo("That has the code of a key in it, such as an arrow. Nothing was written. Type it again.")
