"""Picking a shell command apart, well enough to compare two of them."""

import re
from functools import lru_cache

_QUOTED = re.compile(r"""(?s)<<.*|"[^"]*\s[^"]*"|'[^']*\s[^']*'""")
_SEPARATOR = re.compile(r"&&|\|\||[|;\n]")
_WRAPPERS = ("sudo", "env", "time")
_NAME = re.compile(r"[a-z][a-z:_-]*")


def bare(command: str) -> str:
    """Without the messages and documents that it carries."""
    return _QUOTED.sub("…", command.replace("\\\n", " "))


@lru_cache(maxsize=4096)
def parts(command: str) -> list[list[str]]:
    """The words of each program that a command line runs, less variables and changes of folder."""
    found = []
    for segment in _SEPARATOR.split(bare(command)):
        words = [word.strip("\"'") for word in segment.split() if ">" not in word or not re.match(r"\d?>", word)]
        while words and (("=" in words[0] and re.match(r"\w+=", words[0])) or words[0] in _WRAPPERS):
            words.pop(0)
        if words and words[0] != "cd":
            found.append(words)
    return found


def runs(command: str, start: str) -> bool:
    """Whether a program on the line starts so. Its options may stand further along."""
    wanted = start.split()
    if not all(word in command for word in wanted):
        return False
    if wanted[0] in _WRAPPERS:
        return any(each.split()[: len(wanted)] == wanted for each in _SEPARATOR.split(bare(command)))
    head, options = [word for word in wanted if word[0] != "-"], {word for word in wanted if word[0] == "-"}
    return any(
        words[: len(wanted)] == wanted
        or (words[: len(head)] == head and options <= {*words, *(word.partition("=")[0] for word in words)})
        for words in parts(command)
    )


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
