"""Checks as people and models write them, in TOML: reading with clear errors, and writing back."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from dreaming.adherence.matching import names_a_kind
from dreaming.records.checks import Check, EventPattern, Patterns
from dreaming.records.trigger_matching import compiled

# Each key that holds patterns, with the field of `Check` that it goes to.
_PATTERN_KEYS = {
    "each": "subject",
    "at": "at",
    "if": "trigger",
    "must": "must",
    "must_not": "must_not",
    "require": "require",
    "unless": "unless",
}
_KEYS = ("rule", *_PATTERN_KEYS, "any_order", "per", "asked")
_FIRST_FORM_KEYS = ("each", "must", "must_not")
_SECOND_FORM_KEYS = ("at", "if", "require", "any_order")
_ENDS = {"turn-end": "turn", "session-end": "session"}

_MAX_VALUES = 50  # In one list.
_MAX_LENGTH = 500  # Of one value.
_MAX_BRACES = 3  # In a glob. Each pair multiplies the work.
# What would make a command several: "&&", "|" or ";".
_SHELL_OPERATOR = re.compile(r"&&|[|;]")


class CheckError(ValueError):
    """A fault in a check. The message names the key, and says what would be right."""


def read_check(table: object) -> Check:
    """Return the check in a parsed TOML table. Raise CheckError if the table has a fault."""
    if not isinstance(table, dict):
        raise CheckError("it is not a table. Start each check with [[check]]")
    _refuse_unknown_keys(table, _KEYS, prefix="")
    rule = table.get("rule")
    if not isinstance(rule, str) or not rule.strip():
        raise CheckError('"rule" must give the rule\'s words, as text')
    _check_form(table)

    fields: dict[str, Any] = {}
    for key, field in _PATTERN_KEYS.items():
        if key == "at" and isinstance(table.get(key), str):
            fields["at_end"] = _end(table[key])
        elif key in table:
            is_a_condition = key == "unless" or (key in ("must", "must_not") and "each" in table)
            fields[field] = _patterns(table[key], key, needs_a_kind=not is_a_condition)
    if table.get("per", "session") != "session":
        raise CheckError('"per" can only be "session"')
    if "asked" in table:
        fields["asked"] = _regexes(table["asked"], "asked")
    return Check(
        rule=" ".join(rule.split()),
        any_order=_boolean(table.get("any_order", False), "any_order"),
        per_session="per" in table or not ("each" in table or "at" in table),
        **fields,
    )


def _check_form(table: Mapping[str, object]) -> None:
    first_form_keys = [key for key in _FIRST_FORM_KEYS if key in table]
    second_form_keys = [key for key in _SECOND_FORM_KEYS if key in table]
    if first_form_keys and second_form_keys:
        raise CheckError(f'"{second_form_keys[0]}" cannot stand with "{first_form_keys[0]}". Write two checks')
    if second_form_keys:
        for key in ("at", "require"):
            if key not in table:
                raise CheckError(f'"{key}" is missing. A check with "{second_form_keys[0]}" needs it')
        if isinstance(table["at"], str) and "if" not in table:
            raise CheckError('"if" is missing. Without it, even the answer to a question would break the rule')
    elif "must" not in table and "must_not" not in table:
        raise CheckError('it needs "each" with "must" or "must_not", or else "at" with "require"')
    elif "must" in table and "each" not in table:
        raise CheckError('"each" is missing. It says which events "must" is about')


def _end(name: str) -> str:
    if name not in _ENDS:
        raise CheckError('"at" must be "turn-end", "session-end" or a table such as { command = "git commit" }')
    return _ENDS[name]


def _refuse_unknown_keys(table: Mapping[str, object], known: Sequence[str], *, prefix: str) -> None:
    for key in table:
        if key not in known:
            closest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
            raise CheckError(f'"{prefix}{key}" is not a key of a check. The closest is "{prefix}{closest}"')


def _patterns(value: object, key: str, *, needs_a_kind: bool) -> Patterns:
    tables: list[Any] = value if isinstance(value, list) else [value]
    if not tables or not all(table and isinstance(table, dict) for table in tables):
        raise CheckError(f'"{key}" must be a table such as {{ command = "git commit" }}, or a list of tables')
    patterns = tuple(_pattern(table, key) for table in tables)
    if needs_a_kind and not all(map(names_a_kind, patterns)):
        raise CheckError(f'"{key}" must name a command, an edit, a read, a tool or a skill')
    return patterns


def _pattern(table: Mapping[str, object], parent: str) -> EventPattern:
    _refuse_unknown_keys(table, EventPattern.__struct_fields__, prefix=f"{parent}.")
    fields: dict[str, Any] = {}
    for key, value in table.items():
        name = f"{parent}.{key}"
        if key in ("new", "cosmetic"):
            fields[key] = _boolean(value, name)
        elif key in ("text", "line"):
            fields[key] = _regexes(value, name)
        else:
            fields[key] = _texts(value, name)
            for text in fields[key]:
                _check_value(key, text, name)
    return EventPattern(**fields)


def _check_value(key: str, text: str, name: str) -> None:
    if key == "command" and _SHELL_OPERATOR.search(text):
        raise CheckError(f'"{name}" has several commands in "{text}". Give one, or use "line"')
    if key == "command" and text.startswith("-"):
        raise CheckError(f'"{name}" must start with a program, and "{text}" does not. For a flag, use "flag"')
    if key == "flag" and not text.startswith("-"):
        raise CheckError(f'"{name}" must start with a dash, and "{text}" does not')
    if text.count("{") > _MAX_BRACES:
        raise CheckError(f'"{name}" has more than {_MAX_BRACES} pairs of braces. Write a list')


def _boolean(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise CheckError(f'"{name}" must be true or false')
    return value


def _texts(value: object, name: str) -> tuple[str, ...]:
    values: list[Any] = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(text, str) and text.strip() for text in values):
        raise CheckError(f'"{name}" must be a text that is not empty, or a list of such texts')
    if len(values) > _MAX_VALUES or max(map(len, values)) > _MAX_LENGTH:
        raise CheckError(f'"{name}" may have up to {_MAX_VALUES} values, of up to {_MAX_LENGTH} characters')
    return tuple(values)


def _regexes(value: object, name: str) -> tuple[str, ...]:
    regexes = _texts(value, name)
    for regex in regexes:
        if compiled(regex) is None:
            raise CheckError(f'"{name}" is not an RE2 pattern: {regex}. RE2 has no lookaround and no backreferences')
    return regexes


def as_toml(check: Check) -> str:
    """Return a check as a `[[check]]` table, which `read_check` reads back as the same check."""
    lines = ["[[check]]", f"rule = {_toml_texts([check.rule])}"]
    for key, field in _PATTERN_KEYS.items():
        tables = [_toml_pattern(pattern) for pattern in getattr(check, field)]
        if key == "at" and check.at_end:
            lines.append(f'at = "{check.at_end}-end"')
        elif tables:
            lines.append(f"{key} = {_one_or_a_list(tables)}")
    if check.any_order:
        lines.append("any_order = true")
    if check.per_session and (check.subject or check.require):
        lines.append('per = "session"')
    if check.asked:
        lines.append(f"asked = {_toml_texts(check.asked)}")
    return "\n".join(lines)


def _toml_pattern(pattern: EventPattern) -> str:
    entries = []
    for key in pattern.__struct_fields__:
        value = getattr(pattern, key)
        if isinstance(value, bool):
            entries.append(f"{key} = {str(value).lower()}")
        elif value:
            entries.append(f"{key} = {_toml_texts(value)}")
    return f"{{ {', '.join(entries)} }}"


def _toml_texts(texts: Sequence[str]) -> str:
    import tomlkit

    quoted = []
    for text in texts:
        is_best_left_unescaped = "\\" in text and "'" not in text and text.isprintable()
        quoted.append(tomlkit.string(text, literal=is_best_left_unescaped).as_string())
    return _one_or_a_list(quoted)


def _one_or_a_list(values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else f"[{', '.join(values)}]"
