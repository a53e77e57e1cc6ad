"""What every back end is given, and what it must provide."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from dreaming.records.calls import ModelProfile, Reply, Request


class Setup(Struct, frozen=True):
    """What a back end is opened with."""

    name: str  # What follows the colon in --model.
    profile: ModelProfile  # With its limits filled in.
    environ: Mapping[str, str]
    home: Path
    guessed_context: bool = False  # The profile's context is only our guess at what a server takes.


class Model(Protocol):
    """One way to reach a model."""

    def ask(self, request: Request) -> Reply:
        """Return one answer, made with no tools and no memory.

        A failure is not raised. It is a reply that has a fault, and that still says what the call used.
        """
