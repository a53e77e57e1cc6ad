"""Splicing entries into and out of JSON that may have comments. Every other byte stays."""

import json
import re
from collections.abc import Sequence

from msgspec import Struct

_TOKEN = re.compile(r'\s+|\ufeff|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s{}\[\],:"/]+|.)', re.DOTALL)

Path = Sequence[str | int]


class Node(Struct):
    start: int  # Of its key, if it has one.
    opens: int
    end: int = 0
    comma: int = 0  # The place of the one after it, if there is one.
    members: "list[tuple[str | int, Node]]" = []


def _tokens(text: str) -> list[re.Match[str]]:
    return [each for each in _TOKEN.finditer(text) if each[1]]


def load(text: str) -> object:
    """Raises ValueError."""
    words = [each[1] for each in _tokens(text)]
    around = zip(["", *words], words, [*words[1:], ""], strict=False)
    kept = (word for before, word, after in around if word != "," or after not in ("}", "]") or before in "{[")
    return json.loads(" ".join(kept))


def _node(tokens: list[re.Match[str]], start: int) -> Node:
    """`tokens` are in reverse, and are valid."""
    first = tokens.pop()
    node = Node(start, first.start(), first.end())
    while first[1] in "{[" and tokens[-1][1] not in "}]":
        begins = tokens[-1].start()
        key = json.loads((tokens.pop(), tokens.pop())[0][1]) if first[1] == "{" else len(node.members)
        node.members.append((key, member := _node(tokens, begins)))
        member.comma = tokens.pop().start() if tokens[-1][1] == "," else 0
    node.end = tokens.pop().end() if first[1] in "{[" else node.end
    return node


def _find(text: str, path: Path) -> Node:
    node = _node(_tokens(text)[::-1], 0)
    for step in path:
        node = dict(node.members)[step]
    return node


def insert(text: str, path: Path, key: str | None, value: object) -> str:
    """As the first member, where no comment can be parted from its line."""
    node, end = _find(text, path), "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r'(?m)^([ \t]+)"', text)) else "  "
    member = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=unit)
    member = f"\n{member}".replace("\n", end + unit * (len(path) + 1)) + "," * bool(node.members)
    return text[: node.opens + 1] + member + text[node.opens + 1 :]


def remove(text: str, path: Path) -> str:
    node, siblings = _find(text, path), [each for _, each in _find(text, path[:-1]).members]
    start = len(text[: node.start].rstrip())
    if "//" in text[text.rfind("\n", 0, start) + 1 : start]:  # The end of a comment's line has to stay.
        start = node.start
    if node.comma:
        return text[:start] + text[node.end : node.comma].rstrip(" ") + text[node.comma + 1 :]
    before = [each.comma for each in siblings if each.end <= node.start][-1:]
    head = text[: before[0]] + text[before[0] + 1 : start] if before else text[:start]
    return head + text[node.end :]
