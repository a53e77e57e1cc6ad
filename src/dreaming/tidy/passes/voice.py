"""`voice`: a note that the agent will not know when or how to use. People's own instruction files are their affair."""

import re
from collections.abc import Callable, Iterator

from dreaming.records.findings import Diagnosis
from dreaming.records.memories import HOW, TRIGGER, WHY, Memory
from dreaming.text.terms import is_english
from dreaming.tidy.context import NothingToDoError, TidyContext, cue

_LINE = 500  # Characters that are always loaded for one memory: bitranox's limit.
_HOOK = 350
_WORDS = 500
_ANY_LABEL = re.compile(r"(?m)^\*\*[^*\n]+\*\*")


def _trigger(memory: Memory) -> str:
    if memory.hooked:
        return "its hook does not open with the situation that it is for" * (not TRIGGER.match(memory.summary))
    vague = (
        memory.type == "feedback"
        and not re.search(f"How to apply|{HOW}|{WHY}", memory.text)
        and is_english(memory.text)
    )
    return "it does not say when it applies" * (
        vague and not cue("situation").search(f"{memory.summary} {memory.text}")
    )


def _length(memory: Memory) -> str:
    if len(line := memory.summary if memory.kind == "note" else memory.text) > _LINE:
        return f"its one line has {len(line)} characters, of {_LINE} at most"
    if memory.hooked and len(line) > _HOOK:
        return f"its hook has {len(line)} characters, and {_HOOK} should do"
    words = len(memory.text.split())
    return f"it has {words} words, of {_WORDS} at most" if words > _WORDS else ""


def _filler(memory: Memory) -> str:
    found = cue("filler").search(memory.text)
    return f'"{found[0]}" is filler' if found else ""


def _frame(memory: Memory) -> str:
    # A note that holds everywhere has nothing to say of how to apply it. A tree's own checker wants the line anyway.
    labels = {"Why": WHY, "How to apply": HOW} if memory.hooked else {"Why": WHY}
    plain = memory.text.lower().replace("*", "")
    missing = [
        f"**{label}:**"
        for label, pattern in labels.items()
        if f"{label.lower()}:" not in plain and not re.search(pattern, memory.text)
    ]
    if missing and not is_english(memory.text) and len(_ANY_LABEL.findall(memory.text)) >= len(labels):
        return ""  # It has them in a language of its own.
    return f"it has no {' or '.join(missing)} line" if missing and memory.type in ("feedback", "project") else ""


_RULES: tuple[Callable[[Memory], str], ...] = (_trigger, _length, _filler, _frame)


def voice(survey: TidyContext) -> Iterator[Diagnosis]:
    if not (memories := [each for each in survey.memories if each.kind != "rule" and each.text]):
        raise NothingToDoError("There are no notes or lessons.")
    for memory in memories:
        rules = _RULES if memory.kind == "lesson" or survey.store_settings(memory).framed else (_filler,)
        if not (memory.hooked and memory in survey.altered) and (
            faults := "; ".join(filter(None, (rule(memory) for rule in rules)))
        ):
            yield survey.issue("voice", [memory], f"{faults[0].upper()}{faults[1:]}.", judgement=True)
