"""`voice`: a note that the agent will not know when or how to use. People's own instruction files are their affair."""

from collections.abc import Callable, Iterator

from dreaming.records.findings import Issue
from dreaming.records.memories import Memory
from dreaming.tidy.survey import NothingToDoError, Survey, cue

_LINE = 500  # Characters that are always loaded for one memory: bitranox's limit.
_WORDS = 500


def _trigger(memory: Memory) -> str:
    vague = memory.type == "feedback" and "How to apply" not in memory.text
    return "it does not say when it applies" * (
        vague and not cue("situation").search(f"{memory.summary} {memory.text}")
    )


def _length(memory: Memory) -> str:
    if len(line := memory.summary if memory.kind == "note" else memory.text) > _LINE:
        return f"its one line has {len(line)} characters, of {_LINE} at most"
    words = len(memory.text.split())
    return f"it has {words} words, of {_WORDS} at most" if words > _WORDS else ""


def _filler(memory: Memory) -> str:
    found = cue("filler").search(memory.text)
    return f'"{found[0]}" is filler' if found else ""


def _frame(memory: Memory) -> str:
    missing = [
        f"**{label}:**"
        for label in ("Why", "How to apply")
        if f"{label.lower()}:" not in memory.text.lower().replace("*", "")
    ]
    return f"it has no {' or '.join(missing)} line" if missing and memory.type in ("feedback", "project") else ""


_RULES: tuple[Callable[[Memory], str], ...] = (_trigger, _length, _filler, _frame)


def voice(survey: Survey) -> Iterator[Issue]:
    if not (memories := [each for each in survey.memories if each.kind != "rule" and each.text]):
        raise NothingToDoError("There are no notes or lessons.")
    for memory in memories:
        if faults := "; ".join(filter(None, (rule(memory) for rule in _RULES))):
            yield survey.issue("voice", [memory], f"{faults[0].upper()}{faults[1:]}.", judgement=True)
