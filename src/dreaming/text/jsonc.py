"""Reads JSON that may have comments and trailing commas, and inserts or removes members. Every other byte stays."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from dreaming.text.patterns import lazy_pattern

# The keys and list positions that lead to a value, as in ("hooks", "PreToolUse", 0).
KeyPath = Sequence[str | int]

# White space, a byte order mark or a comment; or else a token, which is the group. A token is a string, a bracket,
# a comma, a colon, a bare word such as `true` or `1.5`, or any other character, which the parser will then refuse.
_TOKEN = lazy_pattern(r'\s+|\ufeff|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s{}\[\],:"/]+|.)', re.DOTALL)
# The white space before a key that starts a line, as in `    "hooks": {`.
_INDENTED_KEY = lazy_pattern(r'(?m)^([ \t]+)"')

_OPENING_BRACKETS = ("{", "[")
_CLOSING_BRACKETS = ("}", "]")
_DEFAULT_INDENT = "  "


class _Node(Struct):
    """Where a value is in the text. Each number is an offset."""

    start: int  # Of its key, if it has one.
    value_start: int
    end: int
    comma: int | None = None  # Of the comma after it.
    members: "list[tuple[str | int, _Node]]" = []  # Each with its key, or its position in a list.


def load(text: str) -> object:
    """Return the value in the text. Raise ValueError if it cannot be parsed."""
    with suppress(ValueError):
        return json.loads(text)  # Far faster, and Claude Code's state file can have megabytes.
    words = [token[1] for token in _tokenize(text)]
    strict_words = [word for position, word in enumerate(words) if not _is_trailing_comma(words, position)]
    return json.loads(" ".join(strict_words))


def insert(text: str, path: KeyPath, key: str | None, value: object, position: int = 0) -> str:
    """Return the text with a new member in the object or list at `path`. For a list, `key` is None.

    By default it becomes the first member, because there it cannot part a comment from its line.
    """
    container = _find(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    indent = _indent_of(text)
    depth = len(path) + 1

    member = json.dumps(value, indent=indent)
    if key:
        member = f"{json.dumps(key)}: {member}"
    member = f"\n{member}".replace("\n", newline + indent * depth)

    offset = container.value_start + 1
    if position > 0:
        _, previous = container.members[position - 1]
        if previous.comma is None:
            return f"{text[: previous.end]},{member}{text[previous.end :]}"
        offset = previous.comma + 1
    if container.members:
        member += ","
    return text[:offset] + member + text[offset:]


def remove(text: str, path: KeyPath) -> str:
    """Return the text without the member at `path`, the white space before it, and one comma."""
    node = _find(text, path)
    start = _start_with_white_space(text, node)
    if node.comma is not None:
        before_comma = text[node.end : node.comma].rstrip(" ")  # It may be a comment.
        return text[:start] + before_comma + text[node.comma + 1 :]

    # The last member has no comma of its own, so the one before it goes.
    comma = _comma_before(node, _find(text, path[:-1]))
    if comma is None:
        return text[:start] + text[node.end :]
    return text[:comma] + text[comma + 1 : start] + text[node.end :]


def _tokenize(text: str) -> list[re.Match[str]]:
    return [match for match in _TOKEN.finditer(text) if match[1]]


def _is_trailing_comma(words: Sequence[str], position: int) -> bool:
    """Return whether the word at this position is a comma between a last member and the closing bracket."""
    if words[position] != "," or position in (0, len(words) - 1):
        return False
    return words[position + 1] in _CLOSING_BRACKETS and words[position - 1] not in _OPENING_BRACKETS


def _find(text: str, path: KeyPath) -> _Node:
    """Return the node at `path`. The text must be one that `load` accepts."""
    stack = list(reversed(_tokenize(text)))
    node = _parse_value(stack, start=0)
    for key in path:
        node = dict(node.members)[key]
    return node


def _parse_value(stack: list[re.Match[str]], start: int) -> _Node:
    """Pop the tokens of one value off the stack, whose last item is the next token, and return its node."""
    first = stack.pop()
    node = _Node(start=start, value_start=first.start(), end=first.end())
    if first[1] not in _OPENING_BRACKETS:
        return node

    while stack[-1][1] not in _CLOSING_BRACKETS:
        member_start = stack[-1].start()
        if first[1] == "{":
            key = json.loads(stack.pop()[1])
            stack.pop()  # The colon.
        else:
            key = len(node.members)
        member = _parse_value(stack, member_start)
        if stack[-1][1] == ",":
            member.comma = stack.pop().start()
        node.members.append((key, member))
    node.end = stack.pop().end()
    return node


def _indent_of(text: str) -> str:
    """Return one level of the text's own indentation."""
    match = _INDENTED_KEY.search(text)
    if match:
        return match[1]
    return _DEFAULT_INDENT


def _start_with_white_space(text: str, node: _Node) -> int:
    """Return the offset of the white space before a member, or of the member if that white space ends a comment."""
    start = len(text[: node.start].rstrip())
    for match in _TOKEN.finditer(text, 0, start):
        if match.end() == start and match[0].startswith("//"):
            return node.start
    return start


def _comma_before(node: _Node, container: _Node) -> int | None:
    """Return the offset of the comma before a member, or None if it is the first."""
    comma = None
    for _, sibling in container.members:
        if sibling.end <= node.start:
            comma = sibling.comma
    return comma
