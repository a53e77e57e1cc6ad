"""Whether a pattern fits an event. Every test here takes time that is linear in the event's size."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from dreaming.adherence.events import MAY_WRITE, ToolEvent, is_outside
from dreaming.records.trigger_matching import compiled, tool_name
from dreaming.text import shell, shell_parser

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from dreaming.records.checks import EventPattern

_TASK_RUNNERS = ("make", "just", "task", "gradle", "gradlew", "mvn", "mvnw", "rake")  # Each word is a task.
# Programs, and then subcommands, after which the name of another program is only a word.
_RUN_NO_COMMAND = (
    "echo",
    "printf",
    "grep",
    "rg",
    "cat",
    "ls",
    "find",
    "which",
    "type",
    "command",
    "man",
    "git",
    "pkill",
    "pgrep",
)
_NAMES_A_PACKAGE = ("install", "add", "remove", "uninstall", "update", "show", "list", "why", "help")
_MAX_WRAPPER_WORDS = 10
_MAX_JOINED_FLAGS = 4  # Letters in a word such as "-xdf". A longer word is one flag, as "-coverprofile" is.
_MAX_PATH_PARTS = 60
_GLOB_CHARACTERS = r"[*?\[\]]"
_ALTERNATIVES = r"(.*?)\{([^{}]*)\}(.*)"  # As in "*.{ts,tsx}".


def any_fits(patterns: "Sequence[EventPattern]", event: ToolEvent) -> bool:
    """Return whether any of the patterns fits the event."""
    for pattern in patterns:
        if fits(pattern, event):
            return True
    return False


def fits(pattern: "EventPattern", event: ToolEvent) -> bool:
    """Return whether the event is of a kind that the pattern names, and meets each of its conditions."""
    if names_a_kind(pattern) and not _is_named(pattern, event):
        return False
    if pattern.new is not None and (event.kind != "edit" or event.is_new != pattern.new):
        return False
    if pattern.cosmetic is not None and event.is_cosmetic != pattern.cosmetic:
        return False
    if pattern.flag and not any(_has_flag(event, flag) for flag in pattern.flag):
        return False
    if pattern.folder and not any(path_fits(glob, event.folder) for glob in pattern.folder):
        return False
    if pattern.branch and not any(event.branch and fnmatchcase(event.branch, glob) for glob in pattern.branch):
        return False
    if pattern.line and not (event.line and is_found(pattern.line, shell_parser.without_texts(event.line))):
        return False
    return not pattern.text or _has_text(pattern.text, event)


def _has_text(regexes: "Sequence[str]", event: ToolEvent) -> bool:
    """Return whether an event's text has a match. An edit adds none by changing a line that had the match already."""
    if not event.text or not is_found(regexes, event.text):
        return False
    return not event.removed or len(matches_in(regexes, event.text)) > len(matches_in(regexes, event.removed))


def any_is_done(patterns: "Sequence[EventPattern]", event: ToolEvent) -> bool:
    """Return whether an event does what one of the patterns requires.

    The agent gets the benefit of the doubt: a program that we do not know may run the command that follows it, as in
    `docker compose exec app pytest`.
    """
    if any_fits(patterns, event):
        return True
    if event.kind != "command" or event.name in _RUN_NO_COMMAND:
        return False
    if not any(may_fit_a_command_line(pattern, event.text or "") for pattern in patterns):
        return False
    words = event.spellings[-1]
    inner_commands = []
    for start in range(1, min(len(words), _MAX_WRAPPER_WORDS)):
        if words[start - 1] in _NAMES_A_PACKAGE:
            break
        inner_commands.append(words[start:])
    inner = ToolEvent("command", "", event.text, branch=event.branch)
    inner.folder = event.folder
    inner.spellings = inner_commands
    return bool(inner_commands) and any_fits(patterns, inner)


def names_a_kind(pattern: "EventPattern") -> bool:
    """Return whether a pattern says what kind of event it is about, and not only what the event must be like."""
    return bool(pattern.command or pattern.edit or pattern.read or pattern.tool or pattern.skill)


def is_found(regexes: "Sequence[str]", text: str) -> bool:
    """Return whether any of the RE2 patterns occurs in the text. Letter case counts, and "^" starts any line."""
    data = text.encode(errors="replace")  # RE2 is quicker on bytes.
    for regex in regexes:
        pattern = _compiled(regex)
        if pattern is not None and pattern.search(data):
            return True
    return False


def matches_in(regexes: "Sequence[str]", text: str) -> list[str]:
    """Return each match of the RE2 patterns in the text."""
    data = text.encode(errors="replace")
    matches = []
    for regex in regexes:
        pattern = _compiled(regex)
        if pattern is not None:
            matches += [match[0].decode(errors="replace") for match in pattern.finditer(data)]
    return matches


@lru_cache(maxsize=1024)
def _compiled(regex: str) -> "Any":
    return compiled(f"(?m-i){regex}")


def needles_of(pattern: "EventPattern") -> list[str]:
    """Return texts of which a command line must hold one, if the pattern is to fit a command or a read in that line."""
    needles = []
    for words in (*pattern.command, *(glob.rpartition("/")[2] for glob in pattern.read)):
        needles.append(max(_sure_pieces(words), key=len, default=""))
    return needles


def may_fit_a_command_line(pattern: "EventPattern", line: str) -> bool:
    """Return False if it is sure, without parsing, that the pattern fits no event of this shell command line."""
    for command in pattern.command:
        if all(piece in line for piece in _sure_pieces(command)):
            return True
    for glob in pattern.read:
        if all(piece in line for piece in _sure_pieces(glob.rpartition("/")[2])):
            return True
    return bool(pattern.edit) and re.search(MAY_WRITE, line) is not None


@lru_cache(maxsize=1024)
def _sure_pieces(words: str) -> list[str]:
    """Return texts that any match of these words must hold."""
    if "[" in words or "{" in words:
        return []
    pieces = []
    for word in words.split():
        if word.startswith("--") or not word.startswith("-"):  # "-f" may be written as part of "-xdf".
            pieces += re.split(f"{_GLOB_CHARACTERS}|=", word.strip("\"'").removeprefix("./"))
    return pieces


def _is_named(pattern: "EventPattern", event: ToolEvent) -> bool:
    if event.kind == "command":
        return _runs_any(event, pattern.command)
    if event.kind == "edit":
        return any(path_fits(glob, event.name) for glob in pattern.edit)
    if event.kind == "read":
        return any(path_fits(glob, event.name) for glob in pattern.read)
    if event.kind == "skill":
        return any(_own_name(skill) == _own_name(event.name) for skill in pattern.skill)
    return any(_is_tool(name.lower(), event.name.lower()) for name in pattern.tool)


def _own_name(skill: str) -> str:
    """Return a skill's name without its slash and its plugin: "review" for "/go:review"."""
    return skill.removeprefix("/").rpartition(":")[2]


def _is_tool(wanted: str, tool: str) -> bool:
    return fnmatchcase(tool, wanted) or fnmatchcase(tool_name(tool), wanted)


# Commands


def _runs_any(event: ToolEvent, commands: "Sequence[str]") -> bool:
    for command in commands:
        if _runs(event, command):
            return True
    return False


def _runs(event: ToolEvent, command: str) -> bool:
    """Return whether a command event runs a command such as "git push --force", with its flags in any order."""
    wanted = _wanted_words(command)
    for words in event.spellings:
        if wanted and _is_program(words[0], wanted[0]) and _has_arguments(words, wanted[1:]):
            return True
    return False


@lru_cache(maxsize=1024)
def _wanted_words(command: str) -> list[str]:
    return [word.strip("\"'") for word in command.split()]


@lru_cache(maxsize=65536)
def _is_program(word: str, wanted: str) -> bool:
    wanted = wanted.removeprefix("./")
    return _is_word(shell.program_name(word), wanted) or f"/{word}".endswith(f"/{wanted}")


def _is_word(word: str, wanted: str) -> bool:
    if word == wanted:
        return True
    return ("*" in wanted or "?" in wanted or "[" in wanted) and fnmatchcase(word, wanted)


def _has_arguments(words: list[str], wanted: list[str]) -> bool:
    """Return whether the words hold the wanted ones. Those before the first wanted flag must be the leading ones."""
    arguments = words[1:]
    leading_count = 0
    if shell.program_name(words[0]) not in _TASK_RUNNERS:
        while leading_count < len(wanted) and not wanted[leading_count].startswith("-"):
            leading_count += 1
    if not _leads_with(arguments, wanted[:leading_count]):
        return False
    for word in wanted[leading_count:]:
        if word.startswith("-") and word != "--":
            is_there = _is_flag_among(arguments, word)
        else:
            is_there = any(_is_word(argument, word) or argument.endswith(f"={word}") for argument in arguments)
        if not is_there:
            return False
    return True


def _leads_with(arguments: list[str], wanted: list[str]) -> bool:
    """Return whether the wanted words come first, apart from flags and their values, as in `git -C app commit`."""
    found_count = 0
    may_be_a_value = False
    for argument in arguments:
        if found_count == len(wanted):
            break
        if argument.startswith("-"):
            may_be_a_value = "=" not in argument
            continue
        if _is_word(argument, wanted[found_count]):
            found_count += 1
        elif not may_be_a_value:
            return False
        may_be_a_value = False
    return found_count == len(wanted)


def _has_flag(event: ToolEvent, flag: str) -> bool:
    if event.kind != "command":
        return False
    words = event.spellings[0]
    return _has_arguments(words, _wanted_words(flag)) if " " in flag else _is_flag_among(words[1:], flag)


def _is_flag_among(arguments: list[str], flag: str) -> bool:
    """Return whether a flag is given: by itself, with a value, or joined with others, as "-f" is in "-rf"."""
    short_letters: set[str] = set()
    for position, argument in enumerate(arguments):
        if not argument.startswith("-"):
            continue
        with_next_word = "=".join(arguments[position : position + 2])
        if _is_word(argument, flag) or _is_word(argument.partition("=")[0], flag) or with_next_word == flag:
            return True
        if _is_short_flags(argument):
            short_letters.update(argument[1:])
    return _is_short_flags(flag) and short_letters.issuperset(flag[1:])


def _is_short_flags(word: str) -> bool:
    letters = word[1:]
    return letters.isalpha() and len(letters) <= _MAX_JOINED_FLAGS


# Paths


@lru_cache(maxsize=65536)
def path_fits(glob: str, path: str) -> bool:
    """Return whether a glob matches a path from the project's root, or a folder that the path is in.

    "*" stays within one name, and "**" is any number of folders. A glob with no slash matches at any depth.
    Only a glob that starts with "/" or "~" matches a path outside the project.
    """
    alternatives = re.fullmatch(_ALTERNATIVES, glob)
    if alternatives:
        start, choices, end = alternatives.groups()
        return any(path_fits(f"{start}{choice}{end}", path) for choice in choices.split(","))
    if not path or is_outside(glob) != is_outside(path):
        return False
    if glob == ".":
        return path == "."
    glob = glob.rstrip("/")
    if "/" not in glob:
        glob = f"**/{glob}"

    names = path.split("/")[-_MAX_PATH_PARTS:]
    reached = {0}  # How many of the names the glob's parts so far can have taken.
    for part in glob.removeprefix("./").split("/"):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(names) and fnmatchcase(names[count], part)}
        if not reached:
            return False
    return True
