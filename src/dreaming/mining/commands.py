"""Picking a shell command apart, well enough to compare two of them."""

import re
from functools import lru_cache

_QUOTED = re.compile(r"""(?s)<<.*|"[^"]*\s[^"]*"|'[^']*\s[^']*'""")
_SEPARATOR = re.compile(r"&&|\|\||[|;\n]")
_NAME = re.compile(r"[a-z][a-z:_-]*")


def parts(command: str) -> list[list[str]]:
    """The words of each program that a command line runs, less variables and changes of folder."""
    found = []
    for segment in _SEPARATOR.split(_QUOTED.sub("…", command.replace("\\\n", " "))):
        words = [word.strip("\"'") for word in segment.split() if not re.match(r"\d?>", word)]
        while words and (re.match(r"\w+=", words[0]) or words[0] in ("sudo", "env", "time")):
            words.pop(0)
        if words and words[0] != "cd":
            found.append(words)
    return found


def program(words: list[str]) -> str:
    """The program with its subcommands: at most three words."""
    count = 1
    while count < min(3, len(words)) and _NAME.fullmatch(words[count]):
        count += 1
    return " ".join(words[:count])


@lru_cache(maxsize=4096)
def prefix(command: str) -> str:
    found = parts(command)
    return program(found[0]) if found else ""
