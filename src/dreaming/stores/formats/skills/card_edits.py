"""Writing a new strategy card, and editing the sections of an old one."""

import re

from dreaming.records.changes import Change
from dreaming.records.lessons import composite, split_situation
from dreaming.records.memories import Memory
from dreaming.records.signals import support
from dreaming.stores.editing import entries, note_edits
from dreaming.stores.editing.escaping import inert, one_line
from dreaming.stores.editing.frontmatter_edits import set_field, yaml_string
from dreaming.stores.editing.lines import Lines
from dreaming.stores.formats.skills.card import ANYWHERE, MAX_DESCRIPTION, find_sections, section_text
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import shorten
from dreaming.text.sentences import capitalized

GATE = 0.78  # The score from which Etienne makes a card of a strategy.

_MAX_EVIDENCE = 5  # The sessions that a card names.
_FULLY_DIVERSE = 3  # The sessions that earn all of the score's part for diversity.
_MAX_SITUATION = 200  # Characters.

# The ", " of "When it fails, run this: ...", after which the situation is over.
_END_OF_A_CLAUSE = lazy_pattern(r"[,.;] |\n")
# The start of a heading that would end a section: "# " or "## ".
_HIGH_HEADING = lazy_pattern(r"(?m)^#{1,2} ")


def new_card(name: str, domain: str, change: Change) -> str:
    """Return the text of the card that a change adds."""
    memory = entries.as_memory(change)
    parts = entries.split_parts(memory.text)
    when, do = _situation_and_advice(parts.do)
    if when:
        do = capitalized(do)
    elif parts.how:
        when = parts.how
    elif change.copies and memory.is_tree_fact and memory.summary:
        when = memory.summary  # A tree fact's summary opens with its situation.
    else:
        when = ANYWHERE

    sources = [f"{source.url} — {source.stance}" for source in change.sources if source.stance != "unverified"]
    sections = {
        "Provenance": _provenance_lines(memory, domain, change),
        "WHEN": [one_line(when)],
        "DO": _section_lines(do),
        "BECAUSE": [one_line(parts.why or change.reason)],
        "EVIDENCE": _bullets(evidence(change)),
        "WEB SOURCES": _bullets(sources),
    }
    lines = _frontmatter_lines(name, _description(memory.title, when, do), pinned=memory.pinned)
    lines += ["", f"# {memory.title}"]
    for heading, section in sections.items():
        lines += ["", f"## {heading}", *section]
    return "\n".join(lines) + "\n"


def _situation_and_advice(text: str) -> tuple[str, str]:
    """Return a lesson's situation, which is "" if it names none, and the rest. A strategy's situation may be long."""
    situation, colon, advice = text.partition(": ")
    is_one_clause = len(situation) <= _MAX_SITUATION and not _END_OF_A_CLAUSE.search(situation)
    if colon and situation.startswith("When ") and is_one_clause:
        return situation, advice
    return split_situation(text)


def _frontmatter_lines(name: str, description: str, *, pinned: bool) -> list[str]:
    if not name[0].isalpha():
        name = yaml_string(name)  # YAML might take it for a number.
    lines = [
        "---",
        f"name: {name}",
        "description: |",
        f"  {description}",
        "metadata:",
        '  version: "1.0.0"',  # The specification allows no "version" at the top.
    ]
    if pinned:
        lines.append('  pinned: "true"')
    return [*lines, "---"]


def _description(title: str, when: str, do: str) -> str:
    situation = when.removeprefix("When ").rstrip(".")
    text = f"{title.rstrip('.')}. Use when: {situation}. Provides: {do}"
    return shorten(one_line(text), MAX_DESCRIPTION - 1)  # YAML counts its line end too.


def _provenance_lines(memory: Memory, domain: str, change: Change) -> list[str]:
    sessions = one_line(", ".join(memory.sessions)) or "(none)"
    return [
        f"- domain: {domain}",
        "- type: heuristic",
        "- status: active",
        f"- confidence: {_confidence(change):.2f}",
        f"- support_count: {support_count(change)}",
        f"- composite_score: {score(change):.3f}",
        f"- last_verified: {memory.written}",
        f"- supportTrajectories: {sessions}",
    ]


def _bullets(items: list[str]) -> list[str]:
    if not items:
        return ["- (none)"]
    return [f"- {item}" for item in items]


def _section_lines(text: str) -> list[str]:
    """Return a text as lines that cannot start another section."""
    return _HIGH_HEADING.sub("### ", inert(text)).split("\n")


def score(change: Change) -> float:
    """Return Etienne's score for a change, up to 1. Evidence stands in for its grounding in the web."""
    is_grounded = change.sessions != 0
    diversity = min(1, change.sessions / _FULLY_DIVERSE)
    return composite(_confidence(change), support_count(change), is_grounded, diversity)


def support_count(change: Change) -> int:
    """Return how many messages and calls bear a change out. Etienne too counts passages, and not whole chats."""
    return len([item for item in change.evidence if item.session])


def _confidence(change: Change) -> float:
    """Return a change's confidence on Etienne's scale, which ends at 1."""
    sessions_with_a_wish = support(item for item in change.evidence if item.typed)
    is_by_local_rules = change.sessions and not change.confidence
    is_a_repeated_wish = change.type in ("feedback", "user") and sessions_with_a_wish > 1
    if is_by_local_rules or is_a_repeated_wish:
        return 1  # Local rules say only what is certain, and a person is the authority on a wish.
    stated = change.confidence or entries.as_memory(change).confidence
    return (stated or entries.default_confidence(change.sessions)) / 10


def evidence(change: Change) -> list[str]:
    """Return where to look for a change's evidence. It has no quotes, since cards are committed."""
    places = [f"session {item.session} on {item.at[:10]}" for item in change.evidence if item.session]
    distinct = list(dict.fromkeys(places))
    return [one_line(place) for place in distinct[-_MAX_EVIDENCE:]]


def set_provenance(card: Lines, key: str, value: str) -> None:
    """Replace a line of the Provenance section, or add it. A card without that section gets one."""
    if "PROVENANCE" not in find_sections(card.lines):
        card.append_block("## Provenance")
    span = find_sections(card.lines)["PROVENANCE"]
    new_line = f"- {key}: {value}"
    old_line = re.compile(rf"(?i)\s*[-*] {key}:")  # "* Status: active".
    for index in span:
        if old_line.match(card.lines[index]):
            card.replace(index, index + 1, new_line)
            return
    card.insert(span.stop, new_line)


def set_section(card: Lines, heading: str, text: str) -> None:
    """Give a section this text, or add it. One that has these words already is left as it is."""
    span = find_sections(card.lines).get(heading)
    if span is None:
        card.append_block(f"## {heading}", *_section_lines(text))
    elif section_text(card.lines, span).split() != text.split():
        card.delete(span.start, span.stop)
        card.insert(span.start, *_section_lines(text))


def reword(card: Lines, change: Change) -> None:
    """Put a change's text into a card's sections and description."""
    old = change.revises
    assert old
    if "DO" not in find_sections(card.lines):  # Its whole body was read as its text.
        note_edits.revise_body(card, change)
        return

    parts = entries.split_parts(change.text)
    for heading, text in (("WHEN", parts.how), ("DO", parts.do), ("BECAUSE", parts.why)):
        if text:
            set_section(card, heading, text)
    if change.text != old.text:
        when = parts.how or entries.split_parts(old.text).how or ANYWHERE
        description = _description(old.title, when, parts.do)
        set_field(card, "description", f"|{card.newline}  {description}")
