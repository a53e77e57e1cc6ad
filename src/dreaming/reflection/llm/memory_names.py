"""The names under which a model is shown memories, and which memory it means by one."""

from collections import Counter
from collections.abc import Callable, Sequence

from dreaming.records.memories import Memory
from dreaming.text.similarity import content_terms


def naming(memories: Sequence[Memory]) -> Callable[[Memory], str]:
    """Return a function that gives each of these memories its name.

    A note goes by its id and a line by `FILE:LINE`, with the whole path where two would have one name.
    """
    count_by_place = Counter(memory.place for memory in memories)

    def name_of(memory: Memory) -> str:
        if count_by_place[memory.place] > 1:
            return _long_name(memory)
        return memory.place

    return name_of


def memories_named(name: str, memories: Sequence[Memory]) -> list[Memory]:
    """Return every memory that has this as its name or its id."""
    name = name.strip("` ")
    matches = []
    for memory in memories:
        is_its_stem = memory.kind == "note" and name == memory.id.removesuffix(".md")
        if is_its_stem or name in (memory.id, memory.place, _long_name(memory)):
            matches.append(memory)
    return matches


def section_of(name: str, rule: Memory, memories: Sequence[Memory]) -> list[Memory]:
    """Return the rules that a name for this rule may mean: its whole section, or else the rule alone.

    The JSON bundle shows hand-written rules a section at a time, under the id of the first.
    """
    if name != rule.id:
        return [rule]
    section = []
    for memory in memories:
        if memory.kind == "rule" and memory.file == rule.file and memory.title == rule.title:
            section.append(memory)
    if section and section[0] == rule:
        return section
    return [rule]


def pinpointed(section: Sequence[Memory], about: str, text: str) -> tuple[Memory, str]:
    """Return the rule of a section that an edit is meant for, and the edit's text for that rule alone.

    `about` is the edit's lesson or reason. `text` is its new text, which may repeat the other rules.
    """
    changed_rules = [rule for rule in section if rule.text not in text]
    edit_terms = content_terms(f"{about} {text}")
    meant = max(changed_rules or section, key=lambda rule: len(content_terms(rule.text) & edit_terms))
    for rule in section:
        if rule != meant:
            text = text.replace(rule.text, "")
    return meant, text.strip()


def _long_name(memory: Memory) -> str:
    if memory.kind == "note":
        return memory.file
    return f"{memory.file}:{memory.line}"
