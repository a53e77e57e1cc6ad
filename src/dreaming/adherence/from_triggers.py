"""A stored trigger as a pattern, so that reminders and guards on a trigger use the same matching as checks.

Hooks use this too, so it gives a pattern's fields, and not the record.
"""

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_SHELL_OPERATORS = ("|", "&&", ";", ">")


def pattern_fields(kind: str, values: "Sequence[str]", *, with_reads: bool = False) -> "dict[str, Any]":
    """Return the fields of the `EventPattern` for a trigger's calls. A trigger that is about words has none.

    A trigger on a path is about edits, and about reading the file as well if `with_reads` is set.
    """
    if kind == "command_prefix":
        return _command_fields(values)
    if kind == "regex":
        return {"command": ("*",), "line": tuple(f"(?i){value}" for value in values)}
    if kind == "path_glob":
        globs = _at_any_depth(values)
        return {"edit": globs, "read": globs if with_reads else ()}
    return {}


def _command_fields(values: "Sequence[str]") -> "dict[str, Any]":
    all_values = " ".join(values)
    sets_a_variable = any("=" in value.split()[0] and not value.startswith("-") for value in values)
    if sets_a_variable or any(operator in all_values for operator in _SHELL_OPERATORS):
        return {"command": ("*",), "line": tuple(map(_as_whole_words, values))}
    commands = []
    for value in values:
        # A trigger may start in the middle of a command, as "--no-verify" does.
        commands.append(f"* {value}" if value.startswith("-") else value)
    # The name of an MCP tool counts as a command.
    tools = tuple(f"mcp__*__{value}" for value in values if " " not in value and not value.startswith("-"))
    return {"command": tuple(commands), "tool": tools}


def _as_whole_words(value: str) -> str:
    return r"\s+".join(rf"\Q{word}\E" for word in value.split()) + r"(?:$|[^\w-])"


def _at_any_depth(values: "Sequence[str]") -> tuple[str, ...]:
    """Return globs that match as a trigger's do: at any depth, in the project or not, and with "*" across folders."""
    globs = []
    for value in values:
        parts = value.removeprefix("./").strip("/").split("/")
        spread = [f"**/{part}" if part.startswith("*") and part != "**" else part for part in parts]
        glob = "/".join(spread).removeprefix("**/")
        globs += [f"**/{glob}", f"/**/{glob}"]
    return tuple(globs)
