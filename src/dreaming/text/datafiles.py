"""Loading the word lists and rules that ship with the package."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

FOLDER = Path(__file__).with_name("data")


def load(name: str | Path, shape: type[T]) -> T:
    """Return a TOML file's contents as the type `shape`. A relative name is looked up in `text/data`."""
    text = (FOLDER / name).read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), shape)
