"""What an agent guessed wrong. It is the `subject` of a wrong-guess signal, and the key of the lesson from it."""

from typing import Literal, cast, get_args

from msgspec import Struct

GuessKind = Literal["path", "flag", "command", "endpoint"]


class Guessed(Struct, frozen=True):
    """A path, flag, command or endpoint that is not there."""

    kind: GuessKind
    name: str


def guessed_in(subject: str) -> Guessed | None:
    """Return the guess that a subject names as KIND:NAME, or None. That form is public JSON, and is read only here."""
    kind, _, name = subject.partition(":")
    if kind not in get_args(GuessKind):
        return None
    return Guessed(cast(GuessKind, kind), name)
