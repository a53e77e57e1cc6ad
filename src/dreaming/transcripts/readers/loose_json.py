"""Taking values out of JSON whose shape nobody promises.

The agents' formats are no contract, so a field of the wrong type counts as a field that is missing.
"""

import codecs
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

Json = Mapping[str, Any]

_NUMBER_LIMIT = 2**53  # From here on, a JSON number is not exact.


def parse_object(data: object) -> Json | None:
    """Return the JSON object that these bytes or this string hold, or None if they hold none."""
    if isinstance(data, bytes):
        data = data.removeprefix(codecs.BOM_UTF8).decode(errors="replace")
    try:
        return msgspec.json.decode(as_text(data), type=dict[str, Any])
    except (ValueError, RecursionError):
        return None


def as_object(value: object) -> Json:
    """Return the value if it is a JSON object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def object_at(parent: Json, *keys: str) -> Json:
    """Return the JSON object under these nested keys, or an empty one."""
    for key in keys:
        parent = as_object(parent.get(key))
    return parent


def as_objects(value: object) -> list[Json]:
    """Return the JSON objects in a list, or none if the value is not a list."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def as_parts(value: object) -> list[Json]:
    """Return the JSON objects in a field that holds either one of them or a list."""
    if isinstance(value, dict):
        return [value]
    return as_objects(value)


def as_text(value: object) -> str:
    """Return the value if it is a string, or else an empty one."""
    return value if isinstance(value, str) else ""


def first_text(values: Iterable[object]) -> str:
    """Return the first value that is a string with something in it, or else an empty string."""
    for value in values:
        if isinstance(value, str) and value:
            return value
    return ""


def as_number(value: object) -> int:
    """Return the value if it is a whole number that could be a count or a time, or else 0."""
    if type(value) is int and 0 <= value < _NUMBER_LIMIT:
        return value
    return 0


def as_path(value: object) -> str:
    """Return the value if it is a string that could be a path, or else an empty one."""
    path = as_text(value)
    if "\0" in path:
        return ""
    return path


def message_text(content: object) -> str:
    """Return the text of a message's content: a string, or its parts less the model's thoughts."""
    if isinstance(content, str):
        return content
    texts = []
    for part in as_parts(content):
        if not part.get("thought"):
            texts.append(as_text(part.get("text")))
    return "\n".join(texts).strip()
