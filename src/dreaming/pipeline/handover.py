"""The lessons that others left for the next dream: a working session in `handover.md`, or a store's own system."""

import re
from pathlib import Path

from dreaming.files import Draft, decode
from dreaming.pipeline.diagnostics import Diagnostics
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.note_text import split_summary
from dreaming.records.signals import Evidence, short_id
from dreaming.repository.history import versions
from dreaming.stores.editing import markdown
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import full_stop, sanitize
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import MARK, shorten
from dreaming.text.sentences import capitalized, title_of

_FILE = "handover.md"
_HEADING = "lessons for the next nap"
# An item that says that there are no lessons, such as "None this time."
_NOTHING = re.compile(r"(?i)\W*(?:none|nothing|n/a|no lessons?)\b[^,;]{0,30}$")
_FEWEST_WORDS = 3
_SCORE = 1.2  # Below what a person has said twice.


def lessons(memory: ProjectMemory, diagnostics: Diagnostics) -> list[Lesson]:
    """Return what the stores' own systems have pending, and what working sessions have left since the last dream."""
    pending: list[Lesson] = []
    for contents in memory.contents:
        pending += contents.proposals
    return pending + _left_by_sessions(memory, diagnostics)


def _left_by_sessions(memory: ProjectMemory, diagnostics: Diagnostics) -> list[Lesson]:
    """Return the lessons in the project's handover file, and in that of each level of a tree above the project."""
    location = memory.location
    destination = memory.contents[0]
    folders = [location.root]
    for level in destination.levels:
        if Path(level.folder) in location.root.parents:
            folders.append(Path(level.folder))

    lesson_by_key: dict[str, Lesson] = {}
    for folder in folders:
        for written_at, content in _versions(folder, destination.dreamed, location.now, diagnostics):
            for text in _items(content):
                if _is_usable(text, folder, diagnostics):
                    lesson = _to_lesson(text, written_at, folder)
                    lesson_by_key.setdefault(lesson.key, lesson)
    return list(lesson_by_key.values())


def _versions(folder: Path, since: str, now: str, diagnostics: Diagnostics) -> list[tuple[str, bytes]]:
    """Return the time and content of each version. Every session overwrites the file, so its git history counts."""
    reader = FileReader(Draft(), folder)
    current = reader.data(folder / _FILE)
    diagnostics.warn_all(reader.contents([]).warnings)
    if current is None and not (folder / ".git").exists():
        return []
    return [*versions(folder, _FILE, since), (now, current or b"")]


def _items(content: bytes) -> list[str]:
    """Return the items under the heading for lessons, each on one line and made safe to show."""
    if b"next nap" not in content.lower():
        return []  # This saves parsing every old version.
    items = []
    for rule in markdown.parse(decode(content)).rules:
        if rule.heading.lower().startswith(_HEADING) and not rule.anchors:
            items.append(sanitize(" ".join(rule.text.split())))
    return items


def _is_usable(text: str, folder: Path, diagnostics: Diagnostics) -> bool:
    if MARK in text or "[neutralized]" in text:
        diagnostics.warn(f'"{shorten(text, 80)}" in {folder / _FILE} was left out: it is private or unsafe.')
        return False
    return len(text.split()) >= _FEWEST_WORDS and not _NOTHING.match(text)


def _to_lesson(text: str, written_at: str, folder: Path) -> Lesson:
    """Return an item as a lesson. An agent wrote it, so it cites no session, and only a person can apply it."""
    when, do = split_situation(full_stop(text))
    _, after_trigger = split_summary(text)
    return Lesson(
        key=f"handover-{short_id(*normalized_tokens(text))}",
        title=title_of(after_trigger or text),
        when=when,
        do=do if when else capitalized(do),
        because=f"A session left it in {_FILE}.",
        evidence=(Evidence(session="", message=None, at=written_at, quote=text, context=f"{folder.name}/{_FILE}"),),
        score=_SCORE,
        type="project",
        scope=str(folder),
    )
