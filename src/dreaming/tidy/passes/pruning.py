"""What is to be archived, each by the rules of its own store: on content alone, or by importance and age."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import (
    Action,
    Archive,
    GiveWay,
)
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.memories import Memory, split_trigger
from dreaming.records.times import days_between
from dreaming.text.redaction import shorten
from dreaming.tidy.context import NothingToDoError, TidyContext, cue
from dreaming.tidy.pairs import claims

_DAYS = {1: 30, 2: 90, 3: 90}  # That an entry of this importance is kept, if nothing refers to it.
_WARNED_OF = re.compile(r"(?i)(?:\b(?:no|not|never|avoid|instead of)|n't)\b(?: \S+){0,2} \W?$")

Reason = tuple[FindingKind, str, Action | None]


def _archive(memory: Memory, *, judged: bool = False) -> Action:
    return Archive(targets=(memory,), needs_a_person=judged)


def _superseded(survey: TidyContext, memory: Memory) -> Reason | None:
    if not memory.successor:
        return None
    later = (each for each in survey.holding[memory.store].contents.memories if each.answers_to(memory.successor))
    if (successor := next((each for each in later if each != memory), None)) is None:
        return "dead-link", f'It says that "{memory.successor}" has superseded it, and no entry has that name.', None
    seen = [memory]
    while successor and successor not in seen:  # To the end of the chain, which must not lead back.
        seen.append(successor)
        others = survey.holding[memory.store].contents.memories
        successor = next((each for each in others if seen[-1].successor and each.answers_to(seen[-1].successor)), None)
    action = None if successor else GiveWay(targets=(memory,), keeps=seen[-1], because="newer")
    return "expired", f"It has been superseded by {seen[1].id}.", action


def _aged(survey: TidyContext, memory: Memory) -> Reason | None:
    age = int(days_between(memory.created, survey.now)) if memory.created and memory.importance in _DAYS else 0
    if not age or age <= _DAYS[memory.importance] or memory.cited or memory.pinned:
        return None
    if any(memory.answers_to(name) for each in survey.holding[memory.store].contents.memories for name in each.links):
        return None
    return (
        "expired",
        f"Its importance is {memory.importance}, it is {age} days old, and nothing refers to it.",
        _archive(memory),
    )


def _is_there(survey: TidyContext, memory: Memory, name: str) -> bool:
    levels = [Path(each.folder) for each in survey.holding[memory.store].contents.levels]
    here = Path(memory.scope)
    related = [each for each in levels if each.is_relative_to(here) or each.name in f"{memory.summary} {memory.text}"]
    repository = survey.repository_at(here)
    return bool(
        any(os.path.lexists(each / name) for each in levels if here.is_relative_to(each))
        or any(survey.repository_at(each).ending_in(name) for each in related)
        or repository.twin(name)
        or repository.ignores(name)
    )


def _about_nothing(survey: TidyContext, memory: Memory) -> Reason | None:
    """Its hook sends the agent to files, and none of them is there."""
    hook = memory.summary
    found = list(cue("file_name").finditer(hook)) if survey.store_settings(memory).prunes else []
    names = [each[0].removeprefix("./") for each in found]
    if not names or any(cue(each).search(hook) for each in ("removed", "example", "off_site")):
        return None
    if any(
        _WARNED_OF.search(hook[: each.start()]) or cue("made").search(split_trigger(hook[: each.start()])[1])
        for each in found
    ):
        return None
    unsure = (cue(each).search(name) for name in names for each in ("any_project", "generated", "placeholder"))
    if any(unsure) or any(".." in name or _is_there(survey, memory, name) for name in names):
        return None
    repository = survey.repository_at(Path(memory.scope))
    if fate := repository.fate(names[0]):
        message = f"It is about `{names[0]}`, which was removed on {fate.day} ({fate.commit})."
        return None if fate.successor else ("dead-path", message, _archive(memory))
    others = (each for each in survey.holding[memory.store].contents.memories if each.scope != memory.scope)
    is_shared = any(names[0] in each.summary for each in others)  # Two projects are unlikely to have lost it both.
    is_elsewhere = (
        is_shared or repository.has_history or cue("off_site").search(memory.text) or cue("made").search(memory.text)
    )
    if is_elsewhere and not cue("removed").search(memory.text):
        return None
    return (
        "dead-path",
        f"It is about `{names[0]}`, which is not in {survey.level(memory.scope)}.",
        _archive(memory, judged=True),
    )


def _in_flight(survey: TidyContext, memory: Memory) -> Reason | None:
    if not survey.store_settings(memory).prunes or memory.vouched:
        return None
    when, hook = split_trigger(memory.summary)
    states = [
        part
        for text in (hook, memory.title, *claims(replace(memory, hooked=False)))
        for part in text.split(";")
        if cue("in_flight").search(part) and not cue("standing").search(part)
    ]
    # In the body alone, one such phrase may be the story behind a rule.
    is_plain = len(states) > 1 or (states and (states[0] in hook or cue("resuming").search(when)))
    if cue("standing").search(hook.partition(";")[0]) or not is_plain:
        return None
    message = f'It is the state of a job in flight: "{shorten(states[0].strip(), 120)}"'
    return "stale-status", message, _archive(memory, judged=True)


_RULES: tuple[Callable[[TidyContext, Memory], Reason | None], ...] = (_superseded, _aged, _about_nothing, _in_flight)


def pruning(survey: TidyContext) -> Iterator[Diagnosis]:
    memories = [
        each
        for _, contents in survey.whole()
        for each in contents.memories
        if (contents.store_settings.prunes or each.importance or each.successor) and not each.read_only
    ]
    if not memories:
        raise NothingToDoError("No store that could be read whole has rules for that.")
    for memory in memories:
        if found := next(filter(None, (rule(survey, memory) for rule in _RULES)), None):
            kind, message, action = found
            if stays := "it is pinned" * memory.pinned or "other facts cite it" * (memory.hooked and memory.cited):
                message, action = f"{message} It stays, because {stays}.", None
            yield survey.issue(kind, [memory], message, action=action)
