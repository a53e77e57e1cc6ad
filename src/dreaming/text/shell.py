"""What a shell command runs: its program behind any wrapper, and its subcommands. Hooks use this too."""

import re
from functools import lru_cache

from dreaming.text import shell_parser

# Programs, some with a subcommand, that run the command which follows them.
_WRAPPERS = (
    "sudo, doas, env, time, timeout, nice, nohup, exec, command, xargs, stdbuf, caffeinate, sh, bash, zsh, "
    "npx, bunx, pnpx, uvx, rtk, rtk proxy, pnpm exec, pnpm dlx, npm exec, yarn exec, yarn dlx, bun x, bundle exec, "
    "uv run, poetry run, pipenv run, pdm run, hatch run, pipx run, mise exec, mise x, python -m, python3 -m"
)
_WRAPPER_WORDS = frozenset(tuple(wrapper.split()) for wrapper in _WRAPPERS.split(", "))
# Of those programs' options, the ones that take a value as the next word.
_WRAPPER_OPTIONS_WITH_A_VALUE = ("-u", "-n", "-I", "-P", "-p", "--with", "--python", "--project", "--package", "--from")
_MAX_WRAPPERS = 5
_MAX_PROGRAM_WORDS = 3

# Such as "commit", "test:unit"
_SUBCOMMAND = r"[a-z][a-z:_-]*"


def program_name(word: str) -> str:
    """Return a program's name without its folder: "pytest" for ".venv/bin/pytest"."""
    return word.rpartition("/")[2]


def spellings(words: list[str]) -> list[list[str]]:
    """Return a command's words as they are, and then without each wrapper in turn. The last has the real program."""
    found: list[list[str]] = []
    while words and len(found) <= _MAX_WRAPPERS:
        found.append(words)
        words = _wrapped_command(words)
    return found


def _wrapped_command(words: list[str]) -> list[str]:
    """Return the command that a wrapper runs, or nothing if these words start with no wrapper."""
    name = program_name(words[0])
    if len(words) > 1 and (name, words[1]) in _WRAPPER_WORDS:
        start = 2
    elif (name,) in _WRAPPER_WORDS and words[:2] != ["command", "-v"]:
        start = 1
    else:
        return []
    for position in range(start, len(words)):
        word = words[position]
        is_a_value = words[position - 1] in _WRAPPER_OPTIONS_WITH_A_VALUE
        is_a_setting = word.startswith("-") or "=" in word or word[:1].isdigit()
        if " " in word:
            return []  # A script, which the parser has read by itself.
        if not is_a_value and not is_a_setting:
            return words[position:]
    return []


def without_messages(words: list[str]) -> list[str]:
    """Return a command's words with "…" for each that is a sentence or a document."""
    return ["…" if " " in word or "\n" in word else word for word in words]


@lru_cache(maxsize=65536)
def parts(command: str) -> list[list[str]]:
    """Return the words of each program that a command line runs, less changes of folder. A message is "…"."""
    invocations = []
    for simple_command in shell_parser.parse(command):
        words = simple_command.words
        while words[:1] in (["sudo"], ["env"], ["time"]):
            words = _wrapped_command(words)
        if words and words[0] != "cd":
            invocations.append(without_messages(words))
    return invocations


def program(words: list[str]) -> str:
    """Return the program with its subcommands, in at most three words: "gh pr create"."""
    name = words[:1]
    for word in words[1:_MAX_PROGRAM_WORDS]:
        if not re.fullmatch(_SUBCOMMAND, word):
            break
        name.append(word)
    return " ".join(name)


@lru_cache(maxsize=4096)
def prefix(command: str) -> str:
    """Return the first program that a command line runs, with its subcommands, or "" if it runs none."""
    invocations = parts(command)
    if not invocations:
        return ""
    return program(invocations[0])
