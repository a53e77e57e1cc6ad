"""Reading an answer, as models and agents really write it."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from dreaming.records.answers import Answer
from dreaming.text.redaction import excerpt

_ENUMS = ("op", "type", "kind", "stance")
_KNOWN = ("already known", "already-known", "already_known")


def _tidied(node: Any, key: str = "") -> Any:
    """Null means left out, and a schema does not always fix the letter case of a choice."""
    if isinstance(node, dict):
        return {name: _tidied(value, name) for name, value in node.items() if value is not None}
    if isinstance(node, list):
        return [_tidied(each) for each in node]
    if isinstance(node, str) and key in _ENUMS:
        return "known" if node.lower() in _KNOWN else node.lower()
    return node.encode(errors="replace").decode() if isinstance(node, str) else node


def _document(text: str) -> Any:
    text = text.strip()
    if not text.startswith(("{", "[")):
        text = text.rpartition("</think>")[2].strip()
        if fenced := re.search(r"(?ms)^```(?:json)?[ \t]*\n(.*)^```", text):
            text = fenced[1]
    return json.loads(text)


def read(given: str | dict[str, Any], keys: Sequence[str]) -> Answer:
    """It must have one of `keys`. A ValueError names the fault."""
    try:
        document = _tidied(_document(given) if isinstance(given, str) else given)
        if not isinstance(document, dict) or not document.keys() & keys:
            raise ValueError(f"it is not an object with the key {' or '.join(map(json.dumps, keys))}")
        return msgspec.convert(document, Answer, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error})") from error
    except msgspec.ValidationError as error:
        raise ValueError(excerpt(str(error), 200)) from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
