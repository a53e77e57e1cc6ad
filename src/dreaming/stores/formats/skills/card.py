"""One strategy card: an Agent Skill whose body has Etienne's sections."""

import re
from pathlib import Path

from dreaming.records.changes import Change
from dreaming.records.lessons import composite, split_situation
from dreaming.records.memories import Memory
from dreaming.stores import dates
from dreaming.stores.editing import entries, frontmatter, markdown, notes
from dreaming.stores.editing.lines import Lines, split
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import redact, shorten
from dreaming.text.sentences import capitalized

ANYWHERE = "In all work here."
_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_DESCRIPTION = 1024
_QUOTES = 5


def _sections(lines: list[str]) -> dict[str, range]:
    """The lines under each heading, less the blank ones at the end."""
    code = markdown.parse("".join(lines)).code
    heads = [at for at, line in enumerate(lines) if line.startswith("## ") and at not in code]
    found: dict[str, range] = {}
    for start, end in zip(heads, [*heads[1:], len(lines)], strict=False):
        last = max(at for at in range(start, end) if lines[at].strip())
        found.setdefault(lines[start][3:].strip().upper(), range(start + 1, last + 1))
    return found


def status(text: str) -> str:
    return _provenance(text).get("status", "active").lower()


def _provenance(text: str) -> dict[str, str]:
    lines = split(text)
    found = (re.match(r"\s*[-*] (\w+):(.*)", lines[at]) for at in _sections(lines).get("PROVENANCE", ()))
    return {each[1].lower(): each[2].strip() for each in found if each}


def read(store: str, path: Path, name: str, domain: str, text: str) -> tuple[Memory, str]:
    """The card, and why it is no valid skill, if it is none."""
    head, body = frontmatter.split_frontmatter(text)
    (meta, is_yaml), lines, facts = frontmatter.read(head), split(text), _provenance(text)
    under = {key: "".join(lines[span.start : span.stop]).strip() for key, span in _sections(lines).items()}
    when, why = (" ".join(under.get(key, "").split()) for key in ("WHEN", "BECAUSE"))
    parts = [under.get("DO", body.strip()), why and f"**Why:** {why}", when and f"**How to apply:** {when}"]
    title = re.search(r"(?m)^# (.+)", body)
    card = Memory(
        name,
        store,
        redact("\n\n".join(filter(None, parts))),
        "note",
        redact(title[1].strip() if title else name),
        redact(meta.get("description", "")),
        str(path),
        name=name,
        head=head.count("\n"),
        end=_sections(lines)["EVIDENCE"].start - 1 if "EVIDENCE" in under else 0,
        written=dates.day(facts.get("last_verified", "")),
        lead="" if when in ("", ANYWHERE) else markdown.rule_id(" ".join(normalized_tokens(when))),
        pinned=notes.described(Memory("", "", ""), meta).pinned,
        scope=domain,
        contested=status(text) == "contested",
    )
    faults = {
        "It has no frontmatter in YAML.": not head or not is_yaml,
        f'Its name must be that of its folder, "{name}".': meta.get("name") != name,
        "A skill's name has up to 64 letters and digits, joined by single hyphens.": len(name) > 64
        or not _NAME.fullmatch(name),
        f"A skill needs a description of up to {_DESCRIPTION} characters.": not 0 < len(card.summary) <= _DESCRIPTION,
    }
    return card, next((fault for fault, found in faults.items() if found), "")


def _flat(text: str) -> list[str]:
    """Lines that cannot start a section."""
    return re.sub(r"(?m)^#{1,2} ", "### ", markdown.inert(text)).split("\n")


def description(title: str, when: str, do: str) -> str:
    text = f"{title.rstrip('.')}. Use when: {when.rstrip('.')}. Provides: {do}"
    return shorten(markdown.one_line(text), _DESCRIPTION - 1)


def score(change: Change) -> tuple[float, float]:
    """The confidence, and Etienne's composite with the evidence in the place of the web."""
    confidence = (change.confidence or entries.written(change).confidence or min(9, 5 + change.sessions)) / 10
    return confidence, composite(confidence, change.sessions, bool(change.sessions), min(1, change.sessions / 3))


def new(name: str, domain: str, change: Change) -> str:
    card, (confidence, total) = entries.written(change), score(change)
    do, why, how = entries.parts(card.text)
    when, do = split_situation(do)
    hook = card.summary if change.copies and card.hooked else ""
    when, do = when or how or hook or ANYWHERE, capitalized(do) if when else do
    facts = {"domain": domain, "type": "heuristic", "status": "active", "confidence": f"{confidence:.2f}"}
    facts |= {"support_count": str(change.sessions), "composite_score": f"{total:.3f}", "last_verified": card.written}
    facts["supportTrajectories"] = markdown.one_line(", ".join(card.sessions)) or "(none)"
    sections = {
        "Provenance": [f"- {key}: {value}" for key, value in facts.items()],
        "WHEN": [markdown.one_line(when)],
        "DO": _flat(do),
        "BECAUSE": [markdown.one_line(why or change.reason)],
        "EVIDENCE": [f"- {each}" for each in evidence(change)] or ["- (none)"],
        "WEB SOURCES": [f"- {each.url} — {each.stance}" for each in change.sources if each.stance != "unverified"]
        or ["- (none)"],
    }
    # The specification allows no "version" at the top.
    head = [f"name: {notes.scalar(name) if not name[0].isalpha() else name}", "description: |"]
    head += [f"  {description(card.title, when, do)}", "metadata:", '  version: "1.0.0"']
    body = (line for key, lines in sections.items() for line in ("", f"## {key}", *lines))
    return "\n".join(["---", *head, *['  pinned: "true"'] * card.pinned, "---", "", f"# {card.title}", *body, ""])


def evidence(change: Change) -> list[str]:
    """Where to look, and no quotes: a card is committed with the project."""
    found = (f"session {item.session} on {item.at[:10]}" for item in change.evidence if item.session)
    return [markdown.one_line(each) for each in dict.fromkeys(found)][-_QUOTES:]


def set_fact(card: Lines, key: str, value: str) -> None:
    if "PROVENANCE" not in _sections(card.lines):
        card.append("## Provenance")
    span = _sections(card.lines)["PROVENANCE"]
    at = next((at for at in span if re.match(rf"(?i)\s*[-*] {key}:", card.lines[at])), None)
    if at is None:
        card.insert(span.stop, f"- {key}: {value}")
    else:
        card.replace(at, at + 1, f"- {key}: {value}")


def set_section(card: Lines, heading: str, text: str) -> None:
    if (span := _sections(card.lines).get(heading)) is None:
        card.append(f"## {heading}", *_flat(text))
    elif "".join(card.lines[span.start : span.stop]).split() != text.split():
        del card.lines[span.start : span.stop]
        card.insert(span.start, *_flat(text))


def reword(card: Lines, change: Change) -> None:
    assert change.revises
    do, why, when = entries.parts(change.text)
    if "DO" not in _sections(card.lines):
        notes.rewrite(card, change)
        return
    for heading, text in (("WHEN", when), ("DO", do), ("BECAUSE", why)):
        if text:
            set_section(card, heading, text)
    if change.text != change.revises.text:
        said = description(change.revises.title, when or entries.parts(change.revises.text)[2] or ANYWHERE, do)
        notes.set_field(card, "description", f"|{card.end}  {said}")
