"""`critical_facts.md`: the few lines that the agent loads whenever it starts."""

from collections.abc import Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown, rules, typed_text
from dreaming.stores.editing.comments import without_comments
from dreaming.stores.editing.escaping import one_line
from dreaming.stores.editing.lines import Lines, split
from dreaming.text.patterns import lazy_pattern

FILE_NAME = "critical_facts.md"
MAX_WORDS = 140  # mhlavac's audit takes this many words for 200 tokens.

_NEXT_FACT = "\n- "
# The start of a bullet: "- ", "* " or "+ ".
_BULLET = lazy_pattern(r"\s*[-*+] ")


def read(store_name: str, path: Path, text: str) -> list[Memory]:
    """Return the file's bullets. The prose above them came with the template, and is no memory."""
    lines = split(text)
    facts = []
    for rule in markdown.parse(text).rules:
        if _BULLET.match(lines[rule.start]):
            facts.append(rule.to_memory(store_name, str(path)))
    return facts


def add(path: Path, facts: Sequence[str], draft: Draft) -> None:
    """Draft a bullet for each fact, or raise DreamingError if the file has no room for them."""
    file = Lines(path, draft)
    bullets = [f"- {one_line(fact)}" for fact in facts]
    file.append_block(*bullets)
    _save_within(file, MAX_WORDS)


def reword(fact: Memory, text: str, draft: Draft) -> None:
    """Draft a new text for a fact, which may go on with further bullets. A file that is over its limit may not grow."""
    file = Lines(Path(fact.file), draft)
    words_before = len(file.text.split())
    rule = rules.find(file, fact)
    first, *others = text.split(_NEXT_FACT)
    new_bullets = [f"- {one_line(other)}" for other in others]
    if new_bullets:
        file.insert(rule.end, *new_bullets)
    rules.reword(file, rule, first)
    _save_within(file, max(MAX_WORDS, words_before))


def retype(fact: Memory, text: str, draft: Draft) -> None:
    """Draft a fact as a person typed it. The limit on words is then theirs to keep, as it is in an editor."""
    file = Lines(Path(fact.file), draft)
    typed_text.write(file, rules.find(file, fact), text)


def drop_comments(path: Path, draft: Draft) -> None:
    """Draft the file without its comments."""
    file = Lines(path, draft)
    file.lines = split(without_comments(file.text))
    file.save()


def remove(path: Path, fact: Memory, draft: Draft) -> str:
    """Draft taking a fact out of the file, and return its text as it stood there."""
    file = Lines(path, draft)
    rule = rules.find(file, fact)
    rules.remove(file, rule)
    return rule.text


def _save_within(file: Lines, max_words: int) -> None:
    """Save the file. If it is over its limit, its comments go first. Raise DreamingError if that is not enough."""
    if len(file.text.split()) > MAX_WORDS:
        file.lines = split(without_comments(file.text))
    if len(file.text.split()) > max_words:
        raise DreamingError(f"That would take {FILE_NAME} past its {MAX_WORDS} words. Shorten it.")
    file.save()
