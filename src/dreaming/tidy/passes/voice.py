"""The pass that finds faults of `voice`: a fact in a tree that the agent will not know when or how to use.

These are the house rules of bitranox, which the `tree` format is from, so no other store is held to them.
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

# The characters that are always loaded for one fact.
_MAX_LINE_LENGTH = 500
_MAX_FACT_SUMMARY_LENGTH = 350
_MAX_WORDS = 500

# A label in any language, at the start of a line: "**Waarom:**"
_ANY_LABEL = lazy_pattern(r"(?m)^\*\*[^*\n]+\*\*")


def voice(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield one diagnosis, which names all its faults, for each fact that is hard to use."""
    facts = [memory for memory in context.memories if memory.is_tree_fact and memory.text]
    if not facts:
        raise NothingToDoError("There is no tree of facts.")
    for fact in facts:
        if context.is_altered_fact(fact):
            continue
        faults = "; ".join(_faults(fact))
        if faults:
            yield diagnose(context, "voice", [fact], f"{faults[0].upper()}{faults[1:]}.", judgement=True)


def _faults(fact: Memory) -> list[str]:
    faults = []
    for rule in _RULES:
        fault = rule(fact)
        if fault:
            faults.append(fault)
    return faults


# The rules. Each returns a clause for the message, or None.


def _missing_situation(memory: Memory) -> str | None:
    if SITUATION.match(memory.summary):
        return None
    return "its hook does not open with the situation that it is for"


def _excess_length(memory: Memory) -> str | None:
    length = len(memory.summary)
    if length > _MAX_LINE_LENGTH:
        return f"its one line has {length} characters, of {_MAX_LINE_LENGTH} at most"
    if length > _MAX_FACT_SUMMARY_LENGTH:
        return f"its hook has {length} characters, and {_MAX_FACT_SUMMARY_LENGTH} should do"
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
    patterns_by_label = {"Why": WHY, "How to apply": HOW}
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
