"""Reading a strategy card: an Agent Skill whose body has Etienne's sections."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.records.memories import Memory
from dreaming.stores.editing import frontmatter, markdown, notes
from dreaming.stores.editing.date_fields import parse_day
from dreaming.stores.editing.escaping import squeeze
from dreaming.stores.editing.frontmatter import Frontmatter
from dreaming.stores.editing.lines import split
from dreaming.text.normalize import normalized_tokens
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

ANYWHERE = "In all work here."  # The WHEN of a card that names no situation.

# The limits of the Agent Skills specification, in characters.
MAX_DESCRIPTION = 1024
_MAX_NAME = 64

# A valid name for a skill: "warm-the-cache".
_NAME = lazy_pattern(r"[a-z0-9]+(?:-[a-z0-9]+)*")
# A score from 0 to 1: "0.795".
_SCORE = lazy_pattern(r"[01](?:\.\d+)?")
# The line "# Warm the cache".
_TITLE = lazy_pattern(r"(?m)^# (.+)")
# A line under Provenance, as key and value: "- status: active".
_PROVENANCE_LINE = lazy_pattern(r"\s*[-*] (\w+):(.*)")


class Card(Struct, frozen=True):
    """A card that has been read."""

    memory: Memory
    status: str  # Such as "active", "contested" or "deprecated".
    fault: str  # Why it is no valid skill, if it is none.


def read(store_name: str, path: Path, text: str, *, name: str, domain: str) -> Card:
    """Return the card in a file. Its name and domain come from its folders."""
    head, body = frontmatter.split_frontmatter(text)
    header = frontmatter.read(head)
    lines = split(text)
    spans = find_sections(lines)
    sections = {heading: section_text(lines, span) for heading, span in spans.items()}
    provenance = _provenance(lines, spans)
    status = _status_in(provenance)
    when = squeeze(sections.get("WHEN", ""))
    why = squeeze(sections.get("BECAUSE", ""))
    title = _TITLE.search(body)

    memory = Memory(
        id=name,
        store=store_name,
        text=redact(_as_note(sections.get("DO", body.strip()), why, when)),
        kind="note",
        title=redact(title[1].strip() if title else name),
        summary=redact(header.fields.get("description", "")),
        path=str(path),
        name=name,
        head=head.count("\n"),
        end=_last_line_before_evidence(spans),
        written=parse_day(provenance.get("last_verified", "")),
        lead=_situation_id(when),
        pinned=notes.is_pinned(header.fields),
        scope=domain,
        contested=status == "contested",
    )
    return Card(memory, status, _fault_of(memory, header))


def status_of(text: str) -> str:
    """Return the status of the card with this text."""
    lines = split(text)
    return _status_in(_provenance(lines, find_sections(lines)))


def score_of(text: str) -> float:
    """Return the composite score that the card with this text states, or 0 if it states none."""
    lines = split(text)
    stated = _SCORE.fullmatch(_provenance(lines, find_sections(lines)).get("composite_score", ""))
    return float(stated[0]) if stated else 0


def find_sections(lines: Sequence[str]) -> dict[str, range]:
    """Return the lines under each heading, less any blank ones at the end, by the heading in capitals."""
    text = "".join(lines)
    code: frozenset[int] = frozenset()
    if "```" in text or "~~~" in text:  # Parsing is slow, and only a fence can hold a line that looks like a heading.
        code = markdown.parse(text).code
    starts = []
    for index, line in enumerate(lines):
        if line.startswith("## ") and index not in code:
            starts.append(index)

    spans: dict[str, range] = {}
    for start, next_start in zip(starts, [*starts[1:], len(lines)], strict=False):
        stop = next_start
        while not lines[stop - 1].strip():
            stop -= 1
        heading = lines[start].removeprefix("## ").strip().upper()
        spans.setdefault(heading, range(start + 1, stop))
    return spans


def section_text(lines: Sequence[str], span: range) -> str:
    """Return the text of a section that `find_sections` gave."""
    return "".join(lines[span.start : span.stop]).strip()


def _provenance(lines: Sequence[str], spans: Mapping[str, range]) -> dict[str, str]:
    fields = {}
    for index in spans.get("PROVENANCE", ()):
        field = _PROVENANCE_LINE.match(lines[index])
        if field:
            fields[field[1].lower()] = field[2].strip()
    return fields


def _status_in(provenance: Mapping[str, str]) -> str:
    return provenance.get("status", "active").lower()


def _as_note(do: str, why: str, when: str) -> str:
    """Return a card's sections as the paragraphs that a note of any other format has."""
    paragraphs = []
    if do:
        paragraphs.append(do)
    if why:
        paragraphs.append(f"**Why:** {why}")
    if when:
        paragraphs.append(f"**How to apply:** {when}")
    return "\n\n".join(paragraphs)


def _last_line_before_evidence(spans: Mapping[str, range]) -> int:
    """Return the number of the line above the EVIDENCE heading, or 0 if there is no such heading."""
    if "EVIDENCE" not in spans:
        return 0
    return spans["EVIDENCE"].start - 1


def _situation_id(when: str) -> str:
    """Return an id that cards with the same WHEN share, or "" for a card that applies anywhere."""
    if when in ("", ANYWHERE):
        return ""
    return markdown.rule_id(" ".join(normalized_tokens(when)))


def _fault_of(memory: Memory, header: Frontmatter) -> str:
    """Return the first reason why a card is no valid skill, or ""."""
    if not memory.head or not header.is_yaml:
        return "It has no frontmatter in YAML."
    if header.fields.get("name") != memory.name:
        return f'Its name must be that of its folder, "{memory.name}".'
    if len(memory.name) > _MAX_NAME or not _NAME.fullmatch(memory.name):
        return f"Rename it: a skill's name has up to {_MAX_NAME} letters and digits, with single hyphens only between."
    if not 0 < len(memory.summary) <= MAX_DESCRIPTION:
        return f"A skill needs a description of up to {MAX_DESCRIPTION} characters."
    return ""
