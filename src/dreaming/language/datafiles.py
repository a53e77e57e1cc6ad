"""Loading the word lists and rules that ship with the package."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def load(name: str, shape: type[T]) -> T:
    text = (Path(__file__).with_name("data") / name).read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), shape)
