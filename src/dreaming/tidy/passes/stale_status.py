"""`stale-status`: claims that were true on their day. Only a person or a model can tell whether they still are."""

import re
from collections.abc import Callable, Iterator

from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory, split_trigger
from dreaming.text.redaction import shorten
from dreaming.tidy.context import NothingToDoError, TidyContext, cue
from dreaming.tidy.pairs import claims


def _prose(memory: Memory) -> list[str]:
    return [
        re.sub(r"`[^`]*`", "…", each)
        for each in (*claims(memory), split_trigger(memory.summary)[1] if memory.hooked else memory.summary)
    ]


def _belied_name(memory: Memory) -> str:
    name = re.sub(r"[-_]", " ", f"{memory.id} {memory.name}") if memory.kind == "note" else ""
    if (stuck := cue("stuck").search(name)) and (fine := cue("unstuck").search(" ".join(_prose(memory)))):
        return f'Its name says "{stuck[0]}", and its text says "{fine[0]}".'
    return ""


def _asserted(memory: Memory, name: str) -> str:
    """The first sentence that has the cue, and no condition."""
    return next((each for each in _prose(memory) if cue(name).search(each) and not cue("conditional").search(each)), "")


def _task_state(memory: Memory) -> str:
    found = _asserted(memory, "task_state")
    return f'This is the state of a task, which goes out of date: "{shorten(found, 120)}"' if found else ""


def _ticket(memory: Memory) -> str:
    found = cue("ticket").search(memory.summary) if memory.hooked else None
    return f'Its hook names "{found[0]}", which will not stay as it is. Check it.' if found else ""


def _unsolved(memory: Memory) -> str:
    text = " ".join(_prose(memory))
    named = cue("solution").search(re.sub(r"[-_]", " ", f"{memory.id} {memory.title} {memory.summary} {text[:80]}"))
    failed = memory.kind != "rule" and named and cue("unsolved").search(" ".join(claims(memory)[-1:]))
    if failed and not cue("owns_up").search(f"{memory.title} {text}"):
        return f'It is written as a solution, and ends with "{failed[0]}". Label it unsolved.'
    return ""


def _undated_refusal(memory: Memory) -> str:
    found = _asserted(memory, "broken_tool")
    if found and not cue("dated").search(f"{memory.summary} {memory.text}"):
        return f'It says that something does not work, with no date or version to test that by: "{shorten(found, 120)}"'
    return ""


_RULES: tuple[Callable[[Memory], str], ...] = (_belied_name, _task_state, _ticket, _unsolved, _undated_refusal)


def stale_status(survey: TidyContext) -> Iterator[Diagnosis]:
    if not survey.memories:
        raise NothingToDoError("There is no memory.")
    for memory in (each for each in survey.memories if not (each.hooked and each in survey.altered)):
        rules = _RULES[:1] if memory.vouched else _RULES  # A name that its text belies is a fault whoever has looked.
        if survey.holding[memory.store].own and (message := next(filter(None, (rule(memory) for rule in rules)), "")):
            yield survey.issue("stale-status", [memory], message, about=memory.summary, judgement=True)
