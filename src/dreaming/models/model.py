"""What every back end provides."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from dreaming.records.calls import ModelProfile, Reply, Request


class Setup(Struct, frozen=True):
    name: str  # What follows the colon in --model.
    profile: ModelProfile  # With its limits filled in.
    environ: Mapping[str, str]
    home: Path
    guessed_context: bool = False


class Model(Protocol):
    def ask(self, request: Request) -> Reply:
        """One answer, with no tools and no memory. A failure is a reply with a fault, and with what it used."""
