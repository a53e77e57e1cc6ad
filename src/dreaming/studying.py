"""Mining and local reflection for one project. For a long history, the result is kept until anything changes."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.intake.gather import Material, Shelf, shelves
from dreaming.ledger import notebooks
from dreaming.ledger.database import transaction
from dreaming.measure.sightings import Sighted, Sightings
from dreaming.mining.evidence import history
from dreaming.mining.repeat import repeats
from dreaming.mining.sessions import assemble
from dreaming.mining.signals import for_rules
from dreaming.records.events import Project
from dreaming.records.findings import Finding
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Recurring, Signal, short_id
from dreaming.reflection.local import reflect
from dreaming.reflection.recurring import recurring_in
from dreaming.workspace import Workspace

LONG = 200  # Files.
_PAGE = "latest"


class _Kept(Struct, frozen=True):
    """The last study, and what it was made from."""

    inputs: str
    sessions: int
    lessons: list[Lesson]
    recurring: list[Recurring]
    signals: list[Signal]  # Only those that tidying made something of.
    sighted: list[Sighted]
    warnings: list[str]
    drift: list[str]


class Study(Struct, frozen=True):
    material: Material
    lessons: list[Lesson]
    recurring: list[Recurring]
    signals: list[Signal]
    sightings: Sightings
    keep: Callable[[Iterable[Finding]], None] = lambda _: None  # To be called once the dream has been saved.


@cache
def _code() -> str:
    """Any change to the rules outdates what they worked out, with or without a new version number."""
    top = Path(__file__).parent
    folders = [
        top / name for name in ("language", "language/data", "language/data/tongues", "mining", "reflection", "measure")
    ]
    files = (entry.stat() for folder in folders for entry in os.scandir(folder) if entry.is_file())
    return short_id(repr(sorted((each.st_size, each.st_mtime_ns) for each in files)))


def _stamp(space: Workspace, project: Project) -> str:
    return short_id(_code(), project.root, *(str(source.path) for source in space.sources()))


def _inputs(space: Workspace, project: Project) -> str:
    """Changes with any transcript on disk, and with any memory of the project's."""
    memories = [f"{memory.store} {memory.id} {memory.text}" for memory in space.context(project).memories]
    return short_id(space.listing(), *memories)


def _cited(signals: Sequence[Signal], findings: Iterable[Finding]) -> list[Signal]:
    """The wrong guesses, and of the other signals only the quotes that these findings have."""
    marks = {item.mark for finding in findings for item in finding.evidence}
    kept = []
    for signal in signals:
        quotes = tuple(item for item in signal.evidence if item.mark in marks or signal.kind == "wrong-guess")
        if quotes:
            kept.append(replace(signal, evidence=quotes))
    return kept


def study(space: Workspace, shelf: Shelf) -> Study:
    material = shelf.whole(space.since)
    past = history(material.sessions)
    signals = for_rules(past)
    found = Study(
        material, reflect(signals), recurring_in(repeats(past)), signals, Sightings(lambda: material.sessions)
    )
    # What was said of a new file is not said again, so only a run without any may stand for the next.
    has_news = bool(space.warnings and material.marks)
    if len(shelf.heads) < LONG or space.since or space.dry_run or has_news or not space.project:
        return found
    inputs = _inputs(space, shelf.project)
    warnings = list(space.warnings)

    def keep(findings: Iterable[Finding]) -> None:
        cited = _cited(signals, findings)
        sighted = found.sightings.record()
        kept = _Kept(inputs, material.size, found.lessons, found.recurring, cited, sighted, warnings, space.drift)
        with transaction(space.db):
            notebooks.write(space.db, shelf.project.key, _PAGE, _stamp(space, shelf.project), kept)

    return replace(found, keep=keep)


def unchanged(space: Workspace) -> Study | None:
    """The project's last study, if no transcript and no memory has changed since."""
    project = space.project
    if not project or space.since or space.options.force:
        return None
    kept = notebooks.read(space.db, project.key, _PAGE, _stamp(space, project), _Kept)
    if not kept or kept.inputs != _inputs(space, project):
        return None
    space.warnings.extend(warning for warning in kept.warnings if warning not in space.warnings)
    space.drift.extend(kept.drift)
    sightings = Sightings(lambda: assemble(shelves(space.afresh())[0].parts()), kept.sighted)
    return Study(Material(project, [], [], kept.sessions), kept.lessons, kept.recurring, kept.signals, sightings)
