"""The pass that finds faults of `voice`: a note that the agent will not know when or how to use.

Hand-written rules are left alone, because people's own instruction files are their affair.
"""

import re
from collections.abc import Callable, Iterator

from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.note_text import HOW, SITUATION, WHY
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import is_english
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue
from dreaming.tidy.diagnoses import diagnose

# The characters that are always loaded for one memory. That is the limit of bitranox, which the `tree` format is from.
_MAX_LINE_LENGTH = 500
_MAX_FACT_SUMMARY_LENGTH = 350
_MAX_WORDS = 500

# A label in any language, at the start of a line: "**Waarom:**"
_ANY_LABEL = lazy_pattern(r"(?m)^\*\*[^*\n]+\*\*")
# A label that we know: "**Why:**", "How to apply"
_KNOWN_LABEL = lazy_pattern(f"How to apply|{HOW}|{WHY}")


def voice(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield one diagnosis, which names all its faults, for each note or lesson that is hard to use."""
    memories = [memory for memory in context.memories if memory.kind != "rule" and memory.text]
    if not memories:
        raise NothingToDoError("There are no notes or lessons.")
    for memory in memories:
        if context.is_altered_fact(memory):
            continue
        faults = "; ".join(_faults(context, memory))
        if faults:
            yield diagnose(context, "voice", [memory], f"{faults[0].upper()}{faults[1:]}.", judgement=True)


def _faults(context: TidyContext, memory: Memory) -> list[str]:
    has_set_form = memory.kind == "lesson" or context.store_settings(memory).framed
    rules = _RULES if has_set_form else (_filler,)
    faults = []
    for rule in rules:
        fault = rule(memory)
        if fault:
            faults.append(fault)
    return faults


# The rules. Each returns a clause for the message, or None.


def _missing_situation(memory: Memory) -> str | None:
    if memory.is_tree_fact:
        if SITUATION.match(memory.summary):
            return None
        return "its hook does not open with the situation that it is for"
    if memory.type != "feedback" or _KNOWN_LABEL.search(memory.text) or not is_english(memory.text):
        return None
    if cue("situation").search(f"{memory.summary} {memory.text}"):
        return None
    return "it does not say when it applies"


def _excess_length(memory: Memory) -> str | None:
    loaded_line = memory.summary if memory.kind == "note" else memory.text
    if len(loaded_line) > _MAX_LINE_LENGTH:
        return f"its one line has {len(loaded_line)} characters, of {_MAX_LINE_LENGTH} at most"
    if memory.is_tree_fact and len(loaded_line) > _MAX_FACT_SUMMARY_LENGTH:
        return f"its hook has {len(loaded_line)} characters, and {_MAX_FACT_SUMMARY_LENGTH} should do"
    word_count = len(memory.text.split())
    if word_count > _MAX_WORDS:
        return f"it has {word_count} words, of {_MAX_WORDS} at most"
    return None


def _filler(memory: Memory) -> str | None:
    filler = cue("filler").search(memory.text)
    if not filler:
        return None
    return f'"{filler[0]}" is filler'


def _missing_labels(memory: Memory) -> str | None:
    if memory.type not in ("feedback", "project"):
        return None
    # A note that holds everywhere has nothing to say of how to apply it. A tree's own checker wants the line anyway.
    patterns_by_label = {"Why": WHY}
    if memory.is_tree_fact:
        patterns_by_label["How to apply"] = HOW

    plain_text = memory.text.lower().replace("*", "")
    missing = []
    for label, pattern in patterns_by_label.items():
        if f"{label.lower()}:" not in plain_text and not re.search(pattern, memory.text):
            missing.append(f"**{label}:**")
    if not missing:
        return None
    if not is_english(memory.text) and len(_ANY_LABEL.findall(memory.text)) >= len(patterns_by_label):
        return None  # It has them in a language of its own.
    return f"it has no {' or '.join(missing)} line"


_RULES: tuple[Callable[[Memory], str | None], ...] = (_missing_situation, _excess_length, _filler, _missing_labels)
