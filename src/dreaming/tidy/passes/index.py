"""`index-drift`, `index-overflow`, `dead-link`, `orphan` and `bad-format`: whether the agent can reach each note."""

import os
import re
from collections.abc import Iterator, Mapping

from dreaming.records.actions import (
    Mend,
    Repair,
)
from dreaming.records.contents import IndexLine, StoreContents
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.memories import Memory, link_key
from dreaming.text.compare import conflicts
from dreaming.text.display import count
from dreaming.text.similarity import content_terms
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.pairs import claims

_NAMED = 30  # Entries that a message names.
_TORN = 5
_ENOUGH = 4  # Terms of a line that has nothing in common with its note.
_LINK = re.compile(r"`[^`]*`|\[\[([^][\s|#][^][|#]*+)[^][]*\]\]|\]\((?:\./)?([\w.-]+\.md)\)")


def _on_line(
    survey: TidyContext, kind: FindingKind, entry: IndexLine, message: str, repair: Repair, *, sure: bool = True
) -> Diagnosis:
    finding = survey.found(kind, repair.store, entry.path, entry.line, message, entry.target, repair.action, entry.hook)
    return survey.repaired(finding, repair if sure else None, survey.file(entry.path)[entry.line - 1].text)


def _drift(survey: TidyContext, entry: IndexLine, note: Memory) -> Iterator[Diagnosis]:
    hook, whole = (
        entry.hook.removeprefix("(contested) "),
        f"{note.id} {note.name} {note.summary * bool(note.head)} {note.text}",
    )
    if hook and hook in whole:
        return
    said = content_terms(f"{entry.title} {hook}")
    if claim := next((each for each in claims(note)[:1] if conflicts(hook, each) or conflicts(entry.title, each)), ""):
        yield _on_line(
            survey,
            "index-drift",
            entry,
            f'This line says "{hook}", and {note.id} says "{claim}"',
            Repair("reword", note.store, note.id, text=claim),
            sure=not note.pinned and not conflicts(entry.title, claim),
        )
    elif len(said) >= _ENOUGH and said.isdisjoint(content_terms(whole)):
        yield _on_line(
            survey,
            "index-drift",
            entry,
            f"This line has nothing in common with {note.id}.",
            Repair("reword", note.store, note.id),
            sure=False,
        )


def _entries(
    survey: TidyContext, store: str, entries: tuple[IndexLine, ...], notes: Mapping[str, Memory]
) -> Iterator[Diagnosis]:
    seen: dict[str, IndexLine] = {}
    # With so many notes missing, they are more likely not synced than gone, and these lines are all that is left.
    absent = sum(not entry.there for entry in entries)
    is_torn = absent >= _TORN and 2 * absent > len(entries)
    for entry in entries:
        first = seen.setdefault(entry.target, entry)
        if not entry.there and first is entry:
            message = f"This line points to {entry.target}, which is not there."
            yield _on_line(survey, "dead-link", entry, message, Repair("unlist", store, entry.target), sure=not is_torn)
        elif entry.there and first is not entry:
            message = f"{entry.target} is listed already, on line {first.line}."
            yield _on_line(survey, "index-drift", entry, message, Repair("list-once", store, entry.target))
        elif entry.target in notes:
            yield from _drift(survey, entry, notes[entry.target])
    if lost := [entry for entry in entries if not entry.loads]:
        names = ", ".join(entry.target for entry in lost[:_NAMED]) + f" and {len(lost) - _NAMED} more" * (
            len(lost) > _NAMED
        )
        message = (
            f"The agent stops reading the index before this line, so it never sees {count(len(lost), 'note')}: {names}."
        )
        yield _on_line(survey, "index-overflow", lost[0], message, Repair("spill", store))


def _notes(
    survey: TidyContext, store: str, contents: StoreContents, notes: Mapping[str, Memory]
) -> Iterator[Diagnosis]:
    listed = {entry.target for entry in contents.index or ()}
    prose = " ".join(memory.text for memory in contents.memories if memory.kind != "note")
    names = {link_key(name) for note in notes.values() for name in note.names}
    for note in notes.values():
        if note.id not in listed and note.id not in prose:
            action = Mend(repair=Repair("list", store, note.id)) if note.text else None
            yield survey.issue(
                "orphan", [note], "The index does not list this note, so the agent never hears of it.", action=action
            )
        for line in survey.lines(note) if "[" in note.text else ():
            for name in filter(None, map("".join, _LINK.findall(line.text))) if line.code is None else ():
                if link_key(name) not in names and not any(
                    os.path.exists(os.path.join(folder, name)) for folder in (survey.root, os.path.dirname(note.file))
                ):
                    yield survey.issue(
                        "dead-link",
                        [note],
                        f'It links to "{name}", and no note has that name.',
                        line=line.number,
                        about=name,
                    )


def index(survey: TidyContext) -> Iterator[Diagnosis]:
    indexed = [
        (store, contents) for store, contents in survey.contents() if contents.index is not None and contents.texts
    ]
    if not indexed:
        raise NothingToDoError("No store has notes or an index.")
    for store, contents in indexed:
        notes = {memory.id: memory for memory in contents.memories if memory.kind == "note"}
        yield from _entries(survey, store, contents.index or (), notes)
        yield from _notes(survey, store, contents, notes)


def formats(survey: TidyContext) -> Iterator[Diagnosis]:
    if not any(contents.texts or contents.defects for _, contents in survey.contents()):
        raise NothingToDoError("There is no memory.")
    for store, contents in survey.contents():
        for defect in contents.defects:
            about = (defect.message, defect.repair.name) if defect.repair else (defect.message,)
            finding = survey.found(defect.kind, store, defect.path, defect.line, defect.message, *about)
            yield survey.repaired(finding, None if contents.unread else defect.repair, defect.message)
