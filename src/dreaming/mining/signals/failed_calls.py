"""Reading from a failed call what it guessed at, and how to recognise the right answer in a later one."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath

from msgspec import Struct

from dreaming.mining.evidence import relative
from dreaming.records.events import Call, Session
from dreaming.text import shell
from dreaming.text.prefilter import Prefilter

_FILE_ACTIONS = ("read", "search", "edit")
_NO_PATH = re.compile(
    r"(?:File|Path|Directory) (?:does not exist|not found)|no such file or directory, (?:open|stat|scandir)", re.I
)
_NO_FILE = re.compile(r"(?<![\w./-])([\w./-]+)'?: No such file or directory|no such file or directory: ([\w./-]+)")
_NO_FLAG = re.compile(
    r"(?:(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such|bad) (?:shorthand )?"
    r"(?:flag|option|argument|switch)s?|flag provided but not defined)(?::| --(?= ))? [`'\"]?(-{0,2}\w[\w-]*)",
    re.I,
)
_NO_PROGRAM = re.compile(r"command not found: ([\w.-]+)|(?<![\w.-])([\w.-]+): (?:command )?not found$", re.M)
_NO_TASK = re.compile(r"(?:unknown command|missing script:|no rule to make target|no task) [`'\"]?(\w[\w:.-]*)", re.I)
_NO_ENDPOINT = re.compile(r"(?:HTTP(?:/[\d.]+)?|error|code|status)\W{1,3}40[45]|40[45] (?:Not Found|Method)", re.I)
_ANY_OF_THESE = Prefilter(each.pattern for each in (_NO_PATH, _NO_FILE, _NO_FLAG, _NO_PROGRAM, _NO_TASK, _NO_ENDPOINT))
_ENDPOINT = re.compile(r"(?:https?://)?[\w{}$.:-]{0,255}+(?:/[\w{}$.-]+)+")
_ID = re.compile(r"(?<=/)(?:\d+|[0-9a-f-]{7,}|\$\{?\w+\}?)(?=/|$)")


class SessionPaths(Struct, frozen=True):
    session: Session
    found_at: dict[str, str]  # When something was last found at each path, or under it.


class Guess(Struct, frozen=True):
    subject: str
    fix: Callable[[Call], str | None]  # What a later, successful call used in its place, if it is plainly that.


def _path_of(session: Session, call: Call) -> str | None:
    path = relative(call.target, session) if call.action in ("read", "edit") else ""
    return path if path and not os.path.isabs(path) else None


def _namesake(path: PurePosixPath, session: Session, later: Call) -> str | None:
    if not (name := _path_of(session, later)) or (other := PurePosixPath(name)) == path:
        return None
    stems = (path.stem, other.stem)
    is_extended = stems[1].startswith((f"{stems[0]}-", f"{stems[0]}_"))
    respelled = stems[0] == stems[1] or is_extended or (stems[0][:4] == stems[1][:4] and "".join(stems).isalpha())
    return name if other.name == path.name or (other.parent == path.parent and respelled) else None


def _folder_of_namesake(path: PurePosixPath, session: Session, later: Call) -> str | None:
    found = _namesake(path, session, later)
    return found and found.rpartition("/")[0]


def _paths(call: Call, scene: SessionPaths) -> Iterator[Guess]:
    if call.action in _FILE_ACTIONS and _NO_PATH.search(call.error):
        name = call.target
    elif call.action == "shell" and (match := _NO_FILE.search(call.error)) and not call.target.startswith("cd "):
        name = relative(match[1] or match[2], scene.session)
        name = name if name in call.target else ""
    else:
        return
    path = PurePosixPath(relative(name, scene.session))
    missing = [each for each in (path, *path.parents[:-1]) if scene.found_at.get(str(each), "") <= call.at]
    if path.is_absolute() or ".." in path.parts or not path.name or path not in missing:
        return
    yield Guess(f"path:{path}", partial(_namesake, path, scene.session))
    # Different files, guessed under one folder that nothing has been found in since, are one mistake.
    if missing[-1] != path:
        yield Guess(f"path:{missing[-1]}", partial(_folder_of_namesake, path, scene.session))


def _same_program(name: str, flag: str, later: Call) -> str | None:
    for words in shell.parts(later.target):
        if " ".join([*words, ""]).startswith(name + " ") and all(word.partition("=")[0] != flag for word in words):
            return " ".join(words)
    return None


def _flags(call: Call, scene: SessionPaths) -> Iterator[Guess]:
    if match := _NO_FLAG.search(call.error):
        for words in shell.parts(call.target):
            flags = (word.partition("=")[0] for word in words if word.startswith("-"))
            if flag := next((flag for flag in flags if flag.lstrip("-") == match[1].lstrip("-")), None):
                name = shell.program(words)
                yield Guess(f"flag:{name} {flag}", partial(_same_program, name, flag))
                return


def _respelled(guessed: list[str], later: Call) -> str | None:
    """`python3` for `python`, or `npm run test:unit` for `npm run test`."""
    for words in shell.parts(later.target):
        head = words[: len(guessed)]
        if head[:-1] == guessed[:-1] and head != guessed and head[-1][:4] == guessed[-1][:4]:
            return " ".join(head)
    return None


def _commands(call: Call, scene: SessionPaths) -> Iterator[Guess]:
    if match := _NO_PROGRAM.search(call.error) or _NO_TASK.search(call.error):
        name = match[match.lastindex or 1]
        if words := next((words for words in shell.parts(call.target) if name in words[:3]), None):
            guessed = words[: words.index(name) + 1]
            yield Guess(f"command:{' '.join(guessed)}", partial(_respelled, guessed))


def _endpoint(call: Call) -> str | None:
    """The address that a call used, with its ids made general."""
    for words in shell.parts(call.target):
        if words[0].startswith("http") or words[0] in ("curl", "wget", "xh") or words[1:2] == ["api"]:
            found = (_ENDPOINT.match(word) for word in words if not word.startswith(("/dev/", "/tmp/", "application/")))
            return next((_ID.sub("{id}", match[0]) for match in found if match), None)
    return None


def _relocated(guessed: str, later: Call) -> str | None:
    if (other := _endpoint(later)) is None or other == guessed:
        return None
    first, second = guessed.split("/"), other.split("/")
    return other if first[-1] == second[-1] and len(set(first) ^ set(second)) <= 2 else None


def _endpoints(call: Call, scene: SessionPaths) -> Iterator[Guess]:
    if _NO_ENDPOINT.search(call.error) and (guessed := _endpoint(call)):
        yield Guess(f"endpoint:{guessed}", partial(_relocated, guessed))


def guesses(call: Call, scene: SessionPaths) -> list[Guess]:
    kinds = (_paths, _flags, _commands, _endpoints) if _ANY_OF_THESE.passing(call.error) else ()
    return [guess for kind in kinds for guess in kind(call, scene)]
