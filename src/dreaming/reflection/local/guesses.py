"""Lessons from wrong guesses. They state facts in our own words: tool output never gives an order."""

import os
import re
from pathlib import PurePosixPath

from msgspec import Struct

from dreaming.records.guesses import Guessed, guessed_in
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal
from dreaming.reflection.support import describe_support, strength
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import terms

_MIN_SESSIONS = 1.5  # In which the guess was made. A subagent's counts for half.
_MIN_AGREEING = 2  # Times that the agent went on to the same other path.
_WEIGHT = 0.9  # Of the score, which puts a guess just below a rule that was said as often.
_MAX_LENGTH = 120  # Characters of a path or a command.

# Only a path, or a short command, may pass from a tool call into memory: "src/app.yml", "make test-all".
_PLAIN = lazy_pattern(r"[\w./:{}=@+-]+(?: [\w./:{}=@+-]+){0,5}")
_LONG_OPTION = lazy_pattern(r"--[a-zA-Z][\w-]*")  # "--dry-run"
_USAGE = lazy_pattern(r"(?im)^\s*usage:\s+(\S+)")  # "usage: git [-v]", with "git" as its group.
_UNNAMED_ID = lazy_pattern(r"(\w+?)s?/\{id\}")  # "orders/{id}", with "order" as its group.


class _Correction(Struct, frozen=True):
    """What a lesson says of a wrong guess."""

    claim: str  # "There is no `app.yml`"
    missing_name: str  # The path, command or option that is not there.
    worked: str  # Empty if nothing is known to work in its place.


def lesson_from_guess(signal: Signal) -> Lesson | None:
    """Return the lesson of a wrong guess, or None unless its cause is established and something else worked."""
    guessed = guessed_in(signal.subject)
    if guessed is None:
        return None
    # Subagents explore, and guess freely as they do, so their failures count for half.
    by_subagents = [item for item in signal.evidence if item.delegated]
    weight = 1 - len(by_subagents) / len(signal.evidence) / 2
    if not _is_plain(guessed.name) or weight * signal.sessions < _MIN_SESSIONS:
        return None
    correction = _correction_of(guessed, signal)
    if not _is_plain(correction.worked):
        return None

    return Lesson(
        key=signal.subject,
        title=correction.claim,
        when="",
        do=f"{correction.claim}; what worked was `{correction.worked}`.",
        because=describe_support("Tried and failed", signal.evidence),
        evidence=signal.evidence,
        score=strength(signal.evidence, _WEIGHT * weight),
        type="project",
        terms=terms(correction.missing_name),
        missing=guessed.name if guessed.kind == "path" else "",
        replacement=correction.worked if guessed.kind in ("path", "command") else "",
    )


def _is_plain(text: str) -> bool:
    return len(text) <= _MAX_LENGTH and bool(_PLAIN.fullmatch(text))


def _correction_of(guessed: Guessed, signal: Signal) -> _Correction:
    name = guessed.name
    match guessed.kind:
        case "flag":
            program, _, option = name.rpartition(" ")
            claim = f"`{program}` has no `{option}` option"
            return _Correction(claim, option, _command_that_worked(program, signal))
        case "path":
            return _Correction(f"There is no `{name}`", name, _path_that_worked(name, signal))
        case "endpoint":
            claim = f"There is no endpoint `{_with_named_ids(name)}`"
            return _Correction(claim, name, _with_named_ids(signal.worked))
        case "command":
            return _Correction(f"There is no `{name}`", name, signal.worked)


def _command_that_worked(program: str, signal: Signal) -> str:
    """Return the program with the one option that took the wrong one's place, or nothing.

    The other arguments of the call that worked belonged to that day's task.
    """
    tried_words = set()
    for item in signal.evidence:
        failed_call, _, _ = item.context.partition(" → ")
        tried_words.update(failed_call.split())
    new_options = []
    for word in signal.worked.split():
        if word.startswith("-") and word not in tried_words:
            new_options.append(word)
    if len(new_options) != 1:
        return ""
    option = new_options[0]
    if _LONG_OPTION.fullmatch(option) and _errors_are_from(program, signal):
        return f"{program} {option}"
    return ""


def _errors_are_from(program: str, signal: Signal) -> bool:
    """Return whether the errors are the program's own. A wrapper that fails in its name prints another usage."""
    for item in signal.evidence:
        for name_in_usage in _USAGE.findall(item.quote):
            if os.path.basename(name_in_usage) != os.path.basename(program.split()[0]):
                return False
    return True


def _path_that_worked(missing: str, signal: Signal) -> str:
    """Return the same file with another extension, or the same name in a place that two sessions came to.

    Return nothing for any other path: a name that only looks alike shows no cause.
    """
    guessed = PurePosixPath(missing)
    actual = PurePosixPath(signal.worked)
    if guessed.parent == actual.parent and guessed.stem == actual.stem:
        return signal.worked
    is_folder = not guessed.suffix
    if not is_folder and guessed.name != actual.name:
        return ""
    agreeing = [item for item in signal.evidence if item.context.endswith(f" → {signal.worked}")]
    return signal.worked if len(agreeing) >= _MIN_AGREEING else ""


def _with_named_ids(endpoint: str) -> str:
    """Return `orders/{id}` as `orders/{order_id}`, since an address can have several ids."""

    def name_the_id(match: re.Match[str]) -> str:
        return match[0].removesuffix("{id}") + "{" + match[1] + "_id}"

    return _UNNAMED_ID.sub(name_the_id, endpoint)
