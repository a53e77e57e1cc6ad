"""The lessons that a working session left for the next dream, in `handover.md`."""

import re
from collections.abc import Iterator
from pathlib import Path

from dreaming.files import Draft, decode
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.memories import split_trigger
from dreaming.records.signals import Evidence, short_id
from dreaming.repository.history import versions
from dreaming.stores.editing import markdown
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import full_stop, sanitize
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import MARK, shorten
from dreaming.text.sentences import capitalized, title_of

_FILE, _HEADING = "handover.md", "lessons for the next nap"
_NOTHING = re.compile(r"(?i)\W*(?:none|nothing|n/a|no lessons?)\b[^,;]{0,30}$")
_SCORE = 1.2  # Below what a person has said twice.


def _noted(folder: Path, since: str, now: str, warnings: list[str]) -> Iterator[tuple[str, str]]:
    """Each with its time. The next session overwrites the file, so its history counts too."""
    reading = FileReader(Draft(), folder)
    data = reading.data(folder / _FILE)
    warnings += reading.contents([]).warnings
    has_history = (folder / ".git").exists() or data is not None
    for at, content in [*(versions(folder, _FILE, since) if has_history else ()), (now, data or b"")]:
        for rule in markdown.parse(decode(content)).rules if b"next nap" in content.lower() else ():
            if rule.heading.lower().startswith(_HEADING) and not rule.anchors:
                yield at, " ".join(rule.text.split())


def _lesson(text: str, at: str, folder: Path) -> Lesson:
    """An agent wrote it, so it is never applied without a person."""
    when, do = split_situation(full_stop(text))
    title = title_of(split_trigger(text)[1] or text)
    evidence = (Evidence("", None, at, text, f"{folder.name}/{_FILE}"),)
    key, because = f"handover-{short_id(*normalized_tokens(text))}", f"A session left it in {_FILE}."
    return Lesson(
        key, title, when, do if when else capitalized(do), because, evidence, _SCORE, "project", scope=str(folder)
    )


def lessons(context: ProjectMemory, warnings: list[str]) -> list[Lesson]:
    """From the project, and in a tree from each level above it."""
    location, destination = context.location, context.contents[0]
    above = [Path(each.folder) for each in destination.levels if Path(each.folder) in location.root.parents]
    found: dict[str, Lesson] = {}
    for folder in (location.root, *above):
        for at, text in _noted(folder, destination.dreamed, location.now, warnings):
            clean = sanitize(text)
            if MARK in clean or "[neutralized]" in clean:
                warning = f'"{shorten(clean, 80)}" in {folder / _FILE} was left out: it is private or unsafe.'
                warnings += [warning] * (warning not in warnings)
            elif len(clean.split()) > 2 and not _NOTHING.match(clean):
                lesson = _lesson(clean, at, folder)
                found.setdefault(lesson.key, lesson)
    return list(found.values())
