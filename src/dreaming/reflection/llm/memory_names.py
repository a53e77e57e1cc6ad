"""The names under which a model is shown memories, and which memory it means by one."""

from collections import Counter
from collections.abc import Callable, Sequence

from dreaming.records.memories import Memory
from dreaming.text.similarity import content_terms


def _long_name(memory: Memory) -> str:
    return memory.file if memory.kind == "note" else f"{memory.file}:{memory.line}"


def naming(memories: Sequence[Memory]) -> Callable[[Memory], str]:
    """A note goes by its id and a line by `FILE:LINE`, with the whole path where two would have one name."""
    uses = Counter(memory.place for memory in memories)
    return lambda memory: _long_name(memory) if uses[memory.place] > 1 else memory.place


def named(name: str, memories: Sequence[Memory]) -> list[Memory]:
    """Every memory that answers to a name, or to its id."""
    name = name.strip("` ")
    found = []
    for memory in memories:
        is_its_stem = memory.kind == "note" and name == memory.id.removesuffix(".md")
        if is_its_stem or name in (memory.id, memory.place, _long_name(memory)):
            found.append(memory)
    return found


def section_of(name: str, rule: Memory, memories: Sequence[Memory]) -> list[Memory]:
    """The JSON bundle shows hand-written rules a section at a time, under the id of the first."""
    section = [other for other in memories if (other.kind, other.file, other.title) == ("rule", rule.file, rule.title)]
    return section if name == rule.id and section[:1] == [rule] else [rule]


def pinpointed(section: Sequence[Memory], about: str, text: str) -> tuple[Memory, str]:
    """The rule of a section that an edit is about, and its new `text` less the other rules that it repeats."""
    changed = [rule for rule in section if rule.text not in text] or section
    rule = max(changed, key=lambda rule: len(content_terms(rule.text) & content_terms(f"{about} {text}")))
    for other in section:
        if other != rule:
            text = text.replace(other.text, "")
    return rule, text.strip()
