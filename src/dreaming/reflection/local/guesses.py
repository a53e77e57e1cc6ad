"""Lessons from wrong guesses. They state facts in our own words: tool output never gives an order."""

import os
import re
from pathlib import PurePosixPath

from dreaming.records.guesses import guessed_in
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal
from dreaming.reflection.support import strength, tally
from dreaming.text.terms import terms

# Only a path, or a short command, may pass from a tool call into memory.
_PLAIN = re.compile(r"[\w./:{}=@+-]+(?: [\w./:{}=@+-]+){0,5}")
_LONG_OPTION = re.compile(r"--[a-zA-Z][\w-]*")
_USAGE = re.compile(r"(?im)^\s*usage:\s+(\S+)")
_LONGEST = 120
_ENOUGH = 1.5  # Sessions.


def _is_plain(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_PLAIN.fullmatch(text))


def _is_own_error(program: str, signal: Signal) -> bool:
    """A wrapper can fail in a program's name. The usage that it prints gives it away."""
    speakers = [name for item in signal.evidence for name in _USAGE.findall(item.quote)]
    return all(os.path.basename(name) == os.path.basename(program.split()[0]) for name in speakers)


def _other_option(program: str, signal: Signal) -> str:
    """The command with the one option that took the wrong one's place. Its arguments were that day's."""
    tried = " ".join(item.context.partition(" → ")[0] for item in signal.evidence).split()
    options = [word for word in signal.worked.split() if word.startswith("-") and word not in tried]
    if len(options) == 1 and _LONG_OPTION.fullmatch(options[0]) and _is_own_error(program, signal):
        return f"{program} {options[0]}"
    return ""


def _other_path(missing: str, signal: Signal) -> str:
    """The same file with another extension, or the same name in a place that two sessions came to.

    A name that only looks alike shows no cause.
    """
    guessed = PurePosixPath(missing)
    found = PurePosixPath(signal.worked)
    if (guessed.parent, guessed.stem) == (found.parent, found.stem):
        return signal.worked
    is_folder = not guessed.suffix
    agreeing = [item for item in signal.evidence if item.context.endswith(f" → {signal.worked}")]
    return signal.worked if (is_folder or guessed.name == found.name) and len(agreeing) >= 2 else ""


def _with_named_ids(endpoint: str) -> str:
    """`orders/{id}` as `orders/{order_id}`, since an address can have several."""
    return re.sub(r"(\w+?)s?/\{id\}", lambda match: f"{match[0].removesuffix('{id}')}{{{match[1]}_id}}", endpoint)


def fact(signal: Signal) -> Lesson | None:
    """The lesson of a wrong guess, if its cause is established and something is known to work in its place."""
    guessed = guessed_in(signal.subject)
    if guessed is None:
        return None
    kind, missing = guessed.kind, guessed.name
    # Subagents explore, and guess freely as they do, so their failures count for half.
    share = 1 - sum(item.delegated for item in signal.evidence) / len(signal.evidence) / 2
    if not _is_plain(missing) or share * signal.sessions < _ENOUGH:
        return None
    name = missing
    claim = f"There is no `{missing}`"
    worked = signal.worked
    if kind == "flag":
        program, _, name = missing.rpartition(" ")
        claim = f"`{program}` has no `{name}` option"
        worked = _other_option(program, signal)
    elif kind == "path":
        worked = _other_path(missing, signal)
    elif kind == "endpoint":
        claim = f"There is no endpoint `{_with_named_ids(missing)}`"
        worked = _with_named_ids(worked)
    if not _is_plain(worked):
        return None
    return Lesson(
        key=signal.subject,
        title=claim,
        when="",
        do=f"{claim}; what worked was `{worked}`.",
        because=tally("Tried and failed", signal.evidence),
        evidence=signal.evidence,
        score=strength(signal.evidence, 0.9 * share),
        type="project",
        terms=terms(name),
        missing=missing if kind == "path" else "",
        replacement=worked if kind in ("path", "command") else "",
    )
