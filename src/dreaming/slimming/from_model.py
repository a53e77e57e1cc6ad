"""What a model is asked about an instruction file, and the checks on its answer."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.calls import Request
from dreaming.records.lessons import Skipped
from dreaming.reflection.llm import prompting
from dreaming.repository.checkout import Repository
from dreaming.slimming import reading
from dreaming.slimming.sources import Source
from dreaming.slimming.suggestions import Suggestion
from dreaming.stores.editing import sections
from dreaming.stores.editing.escaping import inert, one_line, squeeze
from dreaming.stores.editing.sections import Section
from dreaming.stores.editing.verbatim import addresses, code_spans, names_in
from dreaming.text.display import fenced, literal, sanitize
from dreaming.text.redaction import MARK, redact
from dreaming.text.tokens import cautious, estimate

_MAX_FOLDERS_SHOWN = 80
_FOLDER_DEPTH = 4


class SectionAnswer(Struct, frozen=True):
    """What a model wants for one section. `prompts/slim.md` explains the fields."""

    section: int
    action: Literal["scope", "page", "condense", "drop"]
    paths: tuple[str, ...] = ()
    when: str = ""
    text: str = ""
    drops: tuple[str, ...] = ()
    reason: str = ""


class SlimAnswer(Struct, frozen=True):
    """A model's answer on one file, or on a part of a long file."""

    changes: tuple[SectionAnswer, ...] = ()


def requests_for(source: Source, repository: Repository, model: str, room: int, goal: int) -> list[Request]:
    """Return the requests that show a file's sections, in `room` tokens each. `goal` is a size to get the file to."""
    task = f"{literal(source.name)} has about {source.tokens:,} tokens. Aim for {goal:,} or fewer."
    opening = prompting.section("The file", [task]) + prompting.section("Folders", _folder_lines(repository))
    room -= cautious(opening)

    parts: list[list[str]] = []
    used = 0
    for group in _entries_by_group(source, source.sections, room):
        size = cautious("\n".join(group))
        if not parts or used + size > room:
            parts.append([])
            used = 0
        parts[-1] += group
        used += size
    return [prompting.request("slim", model, opening, prompting.section("Sections", part)) for part in parts]


def check(
    answers: Sequence[SectionAnswer], source: Source, repository: Repository, author: str
) -> tuple[list[Suggestion], list[Skipped]]:
    """Return the suggestions that are safe, some of them mended, and a note on each that was refused or mended."""
    section_by_line = {section.start + 1: section for section in sections.walk(source.sections)}
    suggestions: list[Suggestion] = []
    notes = []
    for answer in answers:
        section = section_by_line.get(answer.section)
        if section is None:
            notes.append(Skipped(f"{source.name}:{answer.section}", "refused", "no section starts on that line"))
            continue
        suggestion = _cleaned(answer, section, repository, author)
        fault = _fault_in(suggestion, source, suggestions)
        if fault:
            notes.append(Skipped(section.title, "refused", fault))
            continue
        loss = _loss_in(suggestion, source)
        if loss:
            notes.append(Skipped(section.title, "reworded", f"{loss}, so the whole text moves to a page instead"))
            suggestion = replace(suggestion, action="page", drops=())
        suggestions.append(_with_dropped_names(suggestion, source))
    return suggestions, notes


def redacted(answer: SlimAnswer) -> SlimAnswer:
    """Return an answer with no secret in it, as the ledger may keep it."""
    changes = []
    for change in answer.changes:
        paths = tuple(map(redact, change.paths))
        drops = tuple(map(redact, change.drops))
        texts = {name: redact(getattr(change, name)) for name in ("when", "text", "reason")}
        changes.append(replace(change, paths=paths, drops=drops, **texts))
    return SlimAnswer(tuple(changes))


def _folder_lines(repository: Repository) -> list[str]:
    folders: set[str] = set()
    for file in repository.files:
        names = file.split("/")[:-1][:_FOLDER_DEPTH]
        folders.update("/".join(names[: depth + 1]) for depth in range(len(names)))
    visible = [folder for folder in folders if not folder.startswith(".")]
    shallowest = sorted(visible, key=lambda folder: (folder.count("/"), folder))[:_MAX_FOLDERS_SHOWN]
    return [literal(redact(", ".join(sorted(shallowest))))] if shallowest else []


def _entries_by_group(source: Source, siblings: Sequence[Section], room: int) -> Iterator[list[str]]:
    """Yield the entries of each section with all that is inside it. A section that is too long is opened up."""
    for section in siblings:
        entries = [_entry(source, part) for part in sections.walk([section])]
        if cautious("\n".join(entries)) <= room:
            yield entries
        else:
            yield from _entries_by_group(source, section.children, room)


def _entry(source: Source, section: Section) -> str:
    """Return a section's number, headings and size, and the text that comes before its first subsection."""
    own_end = min(section.children[0].start, section.end) if section.children else section.end
    own_text = redact("".join(source.lines[section.body : own_end])).replace("\r\n", "\n").strip()
    facts = f"{source.tokens_in(section)} tokens"
    if section.children:
        facts += " with its subsections"
    entry = f"### {section.start + 1}: {literal(' > '.join(section.headings))} ({facts})"
    return f"{entry}\n{fenced(own_text)}" if own_text else entry


def _cleaned(answer: SectionAnswer, section: Section, repository: Repository, author: str) -> Suggestion:
    paths = [path.removeprefix("./").removesuffix("/**").rstrip("/") for path in answer.paths]
    paths = [path for path in paths if _is_in_repository(path, repository)]
    action = answer.action
    if action == "scope" and not paths:
        action = "page"
    return Suggestion(
        section=section,
        action=action,
        paths=tuple(dict.fromkeys(paths)),
        when=one_line(sanitize(answer.when)).rstrip("."),
        text="" if action == "drop" else inert(sanitize(answer.text)),
        drops=tuple(squeeze(sanitize(fact)) for fact in answer.drops),
        reason=squeeze(sanitize(answer.reason)),
        author=author,
    )


def _is_in_repository(path: str, repository: Repository) -> bool:
    if not path.strip("*./") or path.startswith("/") or ".." in path.split("/"):
        return False
    patterns = (path, path.replace("**/", ""), f"{path}/*")
    return any(_matches(file, patterns) for file in repository.files)


def _matches(file: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(file, pattern) for pattern in patterns)


def _fault_in(suggestion: Suggestion, source: Source, earlier: Sequence[Suggestion]) -> str:
    """Return why a suggestion cannot be carried out in any form, or ""."""
    section = suggestion.section
    text = suggestion.text
    if any(section.overlaps(other.section) for other in earlier):
        return "another change is about the same text"
    if reading.is_pinned(source, section):
        return "it has a pinned line"
    if suggestion.action != "scope" and reading.has_imports(source, section):
        return "the file that it imports would no longer be loaded"
    if estimate(text.encode()) >= source.tokens_in(section):
        return "the new text is no shorter"
    if MARK in text or "[neutralized]" in text:
        return "the new text has a secret, or poses as a prompt"
    headings = [part.start for part in sections.walk(sections.outline(f"{text}\n\n# The next section"))]
    if headings != [text.count("\n") + 2]:
        return "the new text has a heading, or a code block that is not closed"
    original = squeeze("".join(source.lines[section.start : section.end]))
    for name in (*names_in(text), *addresses(suggestion.when)):
        if squeeze(name) not in original:
            return f"the new text has {literal(name)}, which the section does not"
    return ""


def _loss_in(suggestion: Suggestion, source: Source) -> str:
    """Return what would be lost that must not be, if a section were condensed or dropped. Return "" if nothing."""
    if suggestion.action not in ("condense", "drop"):
        return ""
    if suggestion.action == "condense" and not suggestion.text:
        return "there is no new text"
    body = source.body_of(suggestion.section)
    if redact(body) != body:
        return "the model saw it with a secret or an address taken out"
    rules = reading.binding_rules(source, suggestion.section)
    if rules and suggestion.action == "drop":
        return "it gives a rule"
    for rule in rules:
        for name in code_spans(rule.text.partition("\n`")[0]):
            if name not in suggestion.text:
                return f"a rule about {literal(name)} would go"
    return ""


def _with_dropped_names(suggestion: Suggestion, source: Source) -> Suggestion:
    """Return the suggestion with one more fact that goes: the names in code that the model did not own up to."""
    if suggestion.action not in ("condense", "drop"):
        return replace(suggestion, drops=())
    accounted_for = "\n".join([suggestion.text, *suggestion.drops])
    names = [name for name in code_spans(source.body_of(suggestion.section)) if name not in accounted_for]
    if not names:
        return suggestion
    fact = "the mention of " + ", ".join(f"`{name}`" for name in names)
    return replace(suggestion, drops=(*suggestion.drops, fact))
