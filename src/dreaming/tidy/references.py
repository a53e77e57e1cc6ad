"""The paths and commands that a memory says are there."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from dreaming.records.memories import Memory
from dreaming.text.sentences import rest_of_sentence
from dreaming.tidy.context import Line, TidyContext, cue

_SHELLS = ("", "sh", "bash", "shell", "console", "zsh")
_MENTION = re.compile(
    r"`([^`]+)`|\]\(<?([^)\s>#]{1,500}+)[^)]{0,500}+\)|(?<![\w/:.~@$<{-])((?:\./)?[\w.-]+(?:/[\w.-]+)+\.[a-z]{1,5})(?![\w/*])"
)
_PATH = re.compile(r"(?:\.\.?/)*[\w.@+-]+(?:/[\w.@+-]+)*/?")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,4}$")
_COMMAND = re.compile(
    r"(?:make|just|mise run|(?:npm|pnpm|yarn|bun) run|pnpm|yarn) [\w][\w:./-]*(?![\w:./=<{$*-])"
    r"|(?:(?:bash|sh|python3?|node) |(?=\./))[\w./-]+/[\w.-]+"
)
_SAID_GONE = (
    r"(?i) ?\W?(?:is|was|are|has been|does not|no longer) \w* ?"
    r"(?:generated|created|removed|deleted|renamed|moved|gone|exists?)"
)


class Reference(Struct, frozen=True):
    sort: Literal["path", "command"]
    text: str
    line: int
    linked: bool = False  # It is the target of a link, so it surely names a file.
    subject: bool = False  # Its list item is about nothing else.


def _commands(text: str, line: Line) -> Iterator[Reference]:
    if not re.search(r"\bcd |\s-C |--(?:prefix|filter|cwd)", text):  # It may be meant for some other place.
        parts = (part.strip().removeprefix("$ ") for part in re.split(r"&&|\|\||[|;]", text.partition(" #")[0]))
        found = (command[0] for part in parts if (command := _COMMAND.match(part)))
        yield from (Reference("command", each, line.number) for each in found if not cue("placeholder").search(each))


def _is_claimed(line: str, match: re.Match[str]) -> bool:
    """Not an example, a thing to be made, a branch, or something that the text itself says is gone."""
    before, after = rest_of_sentence(line, match.start(), match.end())
    before = before.rpartition("; ")[2]
    after = after.partition("; ")[0]
    if not re.search(r"\w", before):  # It heads an item, and what follows describes it.
        return not re.search(
            r"(?i)\b(?:generated|created|removed|deleted|no longer|not exist|optional|branch)\b", after
        )
    before, after = (re.sub(r"`[^`]*`", "…", each) for each in (before, after))
    if cue("example").search(before) or cue("made").search(before) or cue("gone").search(before.rstrip("`[")):
        return False
    near = " ".join([*before.split()[-3:], *after.split()[:2]])
    return not (
        cue("elsewhere").search(near)
        or re.match(
            _SAID_GONE,
            after,
        )
    )


def _in_prose(line: Line) -> Iterator[Reference]:
    for match in _MENTION.finditer(line.text):
        span, link, bare = match.groups()
        text = re.sub(r":\d+(?:-\d+)?$", "", span or link or bare)
        if not _is_claimed(line.text, match):
            continue
        if " " in text:
            yield from _commands(text, line)
        elif _PATH.fullmatch(text) and "..." not in text and not cue("placeholder").search(text):
            subject = bool(re.fullmatch(r"\s*[-*+] +(?:\*\*)?", line.text[: match.start()]))
            subject = subject and bool(re.fullmatch(r"(?:\*\*)?(?:\s*[:—\u2013-][^`]*)?\s*", line.text[match.end() :]))
            if "/" in text or link or _EXTENSION.search(text):
                yield Reference("path", text, line.number, bool(link), subject)


def references(survey: TidyContext, memory: Memory) -> list[Reference]:
    if cue("example").search(memory.title) and memory.kind == "rule":
        return []
    found: dict[str, Reference] = {}
    lines = survey.lines(memory)
    illustrated = bool(lines) and bool(cue("example").search(lines[0].text))
    for line in lines:
        if line.code is None and not re.search("[`/]|\\]\\(", line.text):
            continue
        shell = line.code in _SHELLS and not illustrated
        for each in _in_prose(line) if line.code is None else _commands(line.text, line) if shell else ():
            found.setdefault(each.text, each)
    return list(found.values())
