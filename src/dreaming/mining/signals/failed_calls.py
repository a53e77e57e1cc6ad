"""Reading from a failed call what it guessed at, and how to know the right answer in a later one.

A call may guess at a path, a flag, a command or an endpoint. Each of those has a function that
finds the guess in an error, and one that finds its replacement in a later call.
"""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from msgspec import Struct

from dreaming.mining.evidence import with_relative_paths
from dreaming.records.events import Call, Session
from dreaming.text import shell
from dreaming.text.prefilter import Prefilter

_SHARED_PREFIX = 4  # Two names that start with so many of the same letters may be one, respelled.
_COMMAND_WORDS = 3  # A program or its task is among so many words, as in `npm run test`.
_MAX_DIFFERING_SEGMENTS = 2  # Between an endpoint and its replacement: "v1" and "v2".

_HTTP_CLIENTS = ("curl", "wget", "xh")
_NOT_ENDPOINTS = ("/dev/", "/tmp/", "application/")  # Other words with a slash that a client takes.

# A file tool's error: "File does not exist."
_NO_PATH = re.compile(
    r"(?:File|Path|Directory) (?:does not exist|not found)|no such file or directory, (?:open|stat|scandir)",
    re.IGNORECASE,
)
# A command's error that names a path: "cat: app.yml: No such file or directory".
_NO_FILE = re.compile(r"(?<![\w./-])([\w./-]+)'?: No such file or directory|no such file or directory: ([\w./-]+)")
# An error that names a flag: "error: unknown option '--ci'".
_NO_FLAG = re.compile(
    r"(?:(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such|bad) (?:shorthand )?"
    r"(?:flag|option|argument|switch)s?|flag provided but not defined)(?::| --(?= ))? [`'\"]?(-{0,2}\w[\w-]*)",
    re.IGNORECASE,
)
# An error that names a program: "bash: python: command not found".
_NO_PROGRAM = re.compile(
    r"command not found: ([\w.-]+)|(?<![\w.-])([\w.-]+): (?:command )?not found$",
    re.MULTILINE,
)
# An error that names a task: "No rule to make target 'test'".
_NO_TASK = re.compile(
    r"(?:unknown command|missing script:|no rule to make target|no task) [`'\"]?(\w[\w:.-]*)",
    re.IGNORECASE,
)
# A status of 404 or 405: "The requested URL returned error: 404".
_NO_ENDPOINT = re.compile(
    r"(?:HTTP(?:/[\d.]+)?|error|code|status)\W{1,3}40[45]|40[45] (?:Not Found|Method)",
    re.IGNORECASE,
)
_GUESS_ERRORS = (_NO_PATH, _NO_FILE, _NO_FLAG, _NO_PROGRAM, _NO_TASK, _NO_ENDPOINT)
_PREFILTER = Prefilter(error.pattern for error in _GUESS_ERRORS)

# An address with a path: "localhost:4000/api/orders/17".
_ENDPOINT = re.compile(r"(?:https?://)?[\w{}$.:-]{0,255}+(?:/[\w{}$.-]+)+")
# A segment of that path that is a number, a hash or a variable: "17", "4f2a9c1", "$ORDER".
_ID_SEGMENT = re.compile(r"(?<=/)(?:\d+|[0-9a-f-]{7,}|\$\{?\w+\}?)(?=/|$)")


class Guess(Struct, frozen=True):
    """Something that a failed call took to exist."""

    subject: str  # As `sort:name`: "path:src/views", "flag:vitest run --ci".
    # Returns what a later, successful call used in its place, or None unless it is plainly that.
    fix: Callable[[Call], str | None]


def guesses(call: Call, session: Session, last_opened: dict[str, str]) -> list[Guess]:
    """Return what a failed call guessed at. Most failures are no guess, and give an empty list.

    `last_opened` has the last time that any session opened each path, or something under it.
    """
    if not _PREFILTER.passing(call.error):
        return []
    return [
        *_path_guesses(call, session, last_opened),
        *_flag_guesses(call),
        *_command_guesses(call),
        *_endpoint_guesses(call),
    ]


def _have_same_prefix(first: str, second: str) -> bool:
    return first[:_SHARED_PREFIX] == second[:_SHARED_PREFIX]


def _path_guesses(call: Call, session: Session, last_opened: dict[str, str]) -> list[Guess]:
    """Return a guess for a missing path in the project, and one for its topmost missing folder."""
    name = _missing_path(call, session)
    if name is None:
        return []
    path = PurePosixPath(with_relative_paths(name, session))
    if path.is_absolute() or ".." in path.parts or not path.name:
        return []

    def is_still_missing(candidate: PurePosixPath) -> bool:
        return last_opened.get(str(candidate), "") <= call.at

    if not is_still_missing(path):
        return []
    path_guesses = [Guess(f"path:{path}", partial(_replacement_file, path, session))]

    # Different files, guessed under one folder that nothing has been found in since, are one mistake.
    folders = path.parents[:-1]  # The last parent is the project's root.
    for folder in reversed(folders):
        if is_still_missing(folder):
            fix = partial(_replacement_folder, path, session)
            path_guesses.append(Guess(f"path:{folder}", fix))
            break
    return path_guesses


def _missing_path(call: Call, session: Session) -> str | None:
    """Return the path that a call asked for and did not find, or None if it failed otherwise."""
    if call.action in ("read", "search", "edit") and _NO_PATH.search(call.error):
        return call.target
    if call.action != "shell":
        return None
    if call.target.startswith("cd "):
        return None  # After `cd`, a relative path may start anywhere.
    match = _NO_FILE.search(call.error)
    if not match:
        return None
    name = with_relative_paths(match[1] or match[2], session)
    if name not in call.target:
        return None  # The program looked for it, and not the agent.
    return name


def _replacement_file(guessed: PurePosixPath, session: Session, later: Call) -> str | None:
    """Return the file that a later call opened, if it is the guessed one, moved or respelled."""
    if later.action not in ("read", "edit"):
        return None
    name = with_relative_paths(later.target, session)
    if not name or os.path.isabs(name):
        return None
    opened = PurePosixPath(name)
    if opened == guessed:
        return None
    if opened.name == guessed.name:
        return name
    if opened.parent == guessed.parent and _is_respelled(guessed.stem, opened.stem):
        return name
    return None


def _is_respelled(guessed_stem: str, opened_stem: str) -> bool:
    """Return whether two file names, less their extensions, may be spellings of one name."""
    if opened_stem == guessed_stem:
        return True
    if opened_stem.startswith((f"{guessed_stem}-", f"{guessed_stem}_")):
        return True
    return _have_same_prefix(guessed_stem, opened_stem) and (guessed_stem + opened_stem).isalpha()


def _replacement_folder(guessed: PurePosixPath, session: Session, later: Call) -> str | None:
    """Return the folder of the file that a later call opened in place of the guessed one."""
    file = _replacement_file(guessed, session, later)
    if file is None:
        return None
    return file.rpartition("/")[0]


def _flag_guesses(call: Call) -> list[Guess]:
    """Return a guess for the first flag in a command that its error calls unknown."""
    match = _NO_FLAG.search(call.error)
    if not match:
        return []
    unknown_name = match[1].lstrip("-")
    for words in shell.parts(call.target):
        for word in words:
            flag = _without_value(word)
            if flag.startswith("-") and flag.lstrip("-") == unknown_name:
                program = shell.program(words)
                fix = partial(_command_without_flag, program, flag)
                return [Guess(f"flag:{program} {flag}", fix)]
    return []


def _without_value(word: str) -> str:
    """Return "--color" for "--color=never"."""
    return word.partition("=")[0]


def _command_without_flag(program: str, flag: str, later: Call) -> str | None:
    """Return the command in a later call that runs the same program without the flag."""
    for words in shell.parts(later.target):
        command = " ".join(words)
        runs_program = command == program or command.startswith(f"{program} ")
        if runs_program and flag not in map(_without_value, words):
            return command
    return None


def _command_guesses(call: Call) -> list[Guess]:
    """Return a guess for a program or a task that does not exist."""
    match = _NO_PROGRAM.search(call.error) or _NO_TASK.search(call.error)
    if not match:
        return []
    name = match[match.lastindex or 1]  # Whichever group matched.
    for words in shell.parts(call.target):
        if name in words[:_COMMAND_WORDS]:
            guessed = words[: words.index(name) + 1]
            return [Guess(f"command:{' '.join(guessed)}", partial(_respelled_command, guessed))]
    return []


def _respelled_command(guessed: list[str], later: Call) -> str | None:
    """Return the command in a later call that respells the last word of the guessed one.

    That is `python3` for `python`, or `npm run test:unit` for `npm run test`.
    """
    for words in shell.parts(later.target):
        command = words[: len(guessed)]
        only_last_word_differs = command != guessed and command[:-1] == guessed[:-1]
        if only_last_word_differs and _have_same_prefix(command[-1], guessed[-1]):
            return " ".join(command)
    return None


def _endpoint_guesses(call: Call) -> list[Guess]:
    """Return a guess for an address that a server did not know."""
    if not _NO_ENDPOINT.search(call.error):
        return []
    guessed = _requested_endpoint(call)
    if guessed is None:
        return []
    return [Guess(f"endpoint:{guessed}", partial(_replacement_endpoint, guessed))]


def _requested_endpoint(call: Call) -> str | None:
    """Return the address of a call's first HTTP request, or None if it made none."""
    for words in shell.parts(call.target):
        is_client = words[0].startswith("http") or words[0] in _HTTP_CLIENTS
        has_api_subcommand = words[1:2] == ["api"]  # As in `gh api`.
        if is_client or has_api_subcommand:
            return _first_endpoint(words)
    return None


def _first_endpoint(words: list[str]) -> str | None:
    """Return the first word that is an address, with "{id}" in place of each id in it."""
    for word in words:
        match = _ENDPOINT.match(word)
        if match and not word.startswith(_NOT_ENDPOINTS):
            return _ID_SEGMENT.sub("{id}", match[0])
    return None


def _replacement_endpoint(guessed: str, later: Call) -> str | None:
    """Return the address that a later call used, if it is the guessed one in a nearby place."""
    requested = _requested_endpoint(later)
    if requested is None or requested == guessed:
        return None
    guessed_segments = guessed.split("/")
    requested_segments = requested.split("/")
    if guessed_segments[-1] != requested_segments[-1]:
        return None
    if len(set(guessed_segments) ^ set(requested_segments)) > _MAX_DIFFERING_SEGMENTS:
        return None
    return requested
