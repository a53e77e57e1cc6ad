"""A check in plain words, for the person who approves a guard and for the agent that the guard stops."""

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Sequence

    from dreaming.records.checks import Check, EventPattern

_MAX_NAMES = 4  # In one list.
_NOUNS = {"command": "", "edit": "edit of ", "read": "reading of ", "tool": "call of ", "skill": "use of the skill "}
_VERBS = {"command": "Run", "edit": "Edit", "read": "Read", "tool": "Call", "skill": "Use the skill"}
_CONDITIONS = {
    "flag": "with",
    "text": "whose text matches",
    "line": "in a line that matches",
    "folder": "in",
    "branch": "on",
}


def first_name(patterns: "Sequence[EventPattern]") -> str:
    """Return the first thing that the patterns name, such as "`make lint`" or "edit of `CHANGELOG.md`"."""
    kind, name = _named(patterns[0])[0]
    return " ".join([f"{_NOUNS[kind]}`{name}`", *_conditions(patterns[0])])


def remedy(check: "Check") -> str:
    """Return what a blocked agent is to do, or "" if the rule's own words are all there is to say."""
    if check.require:
        kind, name = _named(check.require[0])[0]
        what = " ".join([f"`{name}`", *_conditions(check.require[0])])
        then = "finish" if check.at_end else "try again"
        return f"{_VERBS[kind]} {what} first, and then {then}."
    if check.must:
        return f"Only one {describe(check.must)} is allowed."
    return ""


def what_is_blocked(check: "Check") -> str:
    """Return a sentence that says what a guard with this check blocks."""
    if check.require:
        gate = f"the end of the {check.at_end}" if check.at_end else describe(check.at)
        after = f", after any {describe(check.trigger)}," if check.trigger else ""
        return f"Hooks block {gate}{after} until there has been {describe(check.require)}."
    if not check.subject:
        return f"Hooks block any {describe(check.must_not)}."
    if check.must:
        return f"Hooks block any {describe(check.subject)}, except one {describe(check.must)}."
    return f"Hooks block any {describe(check.subject)}, if it is one {describe(check.must_not)}."


def describe(patterns: "Sequence[EventPattern]") -> str:
    """Return patterns in words, such as "`git push` with `--force` or `-f`"."""
    return ", or ".join(map(_describe_pattern, patterns))


def _describe_pattern(pattern: "EventPattern") -> str:
    parts = []
    for kind, noun in _NOUNS.items():
        if getattr(pattern, kind):
            parts.append(f"{noun}{_any_of(getattr(pattern, kind))}")
    return " ".join([" or ".join(parts), *_conditions(pattern)]).strip()


def _conditions(pattern: "EventPattern") -> list[str]:
    words = []
    for condition, preposition in _CONDITIONS.items():
        if getattr(pattern, condition):
            words.append(f"{preposition} {_any_of(getattr(pattern, condition))}")
    if pattern.new is not None:
        words.append("that creates the file" if pattern.new else "that changes an existing file")
    if pattern.cosmetic is not None:
        words.append("of comments or layout alone" if pattern.cosmetic else "beyond comments and layout")
    return words


def _any_of(values: "Sequence[str]") -> str:
    names = [f"`{value}`" for value in values[:_MAX_NAMES]]
    if len(values) > _MAX_NAMES:
        names.append(f"{len(values) - _MAX_NAMES} more")
    return " or ".join(names)


def _named(pattern: "EventPattern") -> list[tuple[str, str]]:
    """Return the kind and the first name of each kind of event that a pattern names. A skill comes first."""
    named = []
    for kind in ("skill", "command", "edit", "read", "tool"):
        if getattr(pattern, kind):
            named.append((kind, getattr(pattern, kind)[0]))
    return named
