"""Loading the word lists and rules that ship with the package."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def load(name: str | Path, shape: type[T]) -> T:
    """A bare name is in this package's own folder."""
    text = (Path(__file__).with_name("data") / name).read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), shape)
