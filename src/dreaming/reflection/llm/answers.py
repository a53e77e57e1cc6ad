"""Reading an answer, as models and agents really write it."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import excerpt

Form = TypeVar("Form", bound=msgspec.Struct)  # The record that an answer is read into.

_KEYS_WITH_CHOICES = ("op", "type", "kind", "stance")
_SPELLINGS_OF_KNOWN = ("already known", "already-known", "already_known")
_MAX_ERROR = 200  # Characters.

# From a line "```json" to the last line that starts with "```", with what is between as its group.
_CODE_BLOCK = lazy_pattern(r"(?ms)^```(?:json)?[ \t]*\n(.*)^```")


def read(answer: str | dict[str, Any], keys: Sequence[str], form: type[Form]) -> Form:
    """Return an answer, given as text or as parsed JSON, as a record of the type `form`.

    It must have one of `keys`. Raise ValueError, with the fault, if it cannot be read.
    """
    try:
        document = _parse_json(answer) if isinstance(answer, str) else answer
        document = _normalize(document)
        if not isinstance(document, dict) or document.keys().isdisjoint(keys):
            alternatives = " or ".join(json.dumps(key) for key in keys)
            raise ValueError(f"it is not an object with the key {alternatives}")
        return msgspec.convert(document, form, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error})") from error
    except msgspec.ValidationError as error:
        raise ValueError(excerpt(str(error), _MAX_ERROR)) from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _parse_json(text: str) -> Any:
    """Return the JSON in a text, which may come after a model's reasoning or be in a code block."""
    text = text.strip()
    if text.startswith(("{", "[")):
        return json.loads(text)
    _, _, after_reasoning = text.rpartition("</think>")
    text = after_reasoning.strip()
    code_block = _CODE_BLOCK.search(text)
    if code_block:
        text = code_block[1]
    return json.loads(text)


def _normalize(node: Any, key: str = "") -> Any:
    """Return a JSON value in the form that the records take. `key` is the one that it stands under."""
    if isinstance(node, dict):
        # Null means left out.
        return {name: _normalize(value, name) for name, value in node.items() if value is not None}
    if isinstance(node, list):
        return [_normalize(item) for item in node]
    if not isinstance(node, str):
        return node
    if key in _KEYS_WITH_CHOICES:
        choice = node.lower()  # A schema does not always fix the letter case of a choice.
        return "known" if choice in _SPELLINGS_OF_KNOWN else choice
    return node.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair, and UTF-8 cannot.
