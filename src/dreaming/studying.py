"""Mining and local reflection for one project, at a cost that follows what is new.

A short history is studied whole each time. For a long one the result is kept, with an index. Until the next whole
study, only the sessions since then are loaded, with the old messages that they bear on.
"""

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
from dreaming.mining import related, wrong_guess
from dreaming.mining.evidence import History, history
from dreaming.mining.sessions import assemble
from dreaming.mining.signals import for_rules
from dreaming.records.events import Project, Session, Turn
from dreaming.records.findings import Finding
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal, short_id
from dreaming.records.times import nights_between
from dreaming.reflection.local import reflect
from dreaming.workspace import Workspace

LONG = 200  # Files.
_MOST_NEW, _MOST_NIGHTS = 60, 7  # Sessions and nights, after which it is studied whole again.


class _Result(Struct, frozen=True):
    sessions: int
    lessons: list[Lesson]
    signals: list[Signal]  # Only those that tidying made something of.


class _Base(Struct, frozen=True):
    """The last whole study."""

    at: str
    digests: dict[str, str]  # Of each file.
    result: _Result
    said: related.Index
    guessed: wrong_guess.Record


class _Latest(Struct, frozen=True):
    at: str  # Of its base.
    listing: str  # Of all the transcripts on disk.
    state: str  # Of the project's own.
    result: _Result
    sighted: list[Sighted]
    warnings: list[str]
    drift: list[str]


class Study(Struct, frozen=True):
    material: Material
    lessons: list[Lesson]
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
    return short_id(_code(), project.root, *(str(each.path) for each in space.sources()))


def _cited(signals: Sequence[Signal], findings: Iterable[Finding]) -> list[Signal]:
    marks = {item.mark for each in findings for item in each.evidence}
    cut = (
        replace(each, evidence=tuple(item for item in each.evidence if item.mark in marks))
        for each in signals
        if each.kind not in ("repeat", "wrong-guess")
    )
    return [*(each for each in cut if each.evidence), *(each for each in signals if each.kind == "wrong-guess")]


class _Notebook:
    def __init__(self, space: Workspace, project: Project) -> None:
        self._space, self._key, self._stamp = space, project.key, _stamp(space, project)
        latest = (
            None
            if space.since or space.options.force
            else notebooks.read(space.db, project.key, "latest", self._stamp, _Latest)
        )
        self.latest = latest if latest and 0 <= nights_between(latest.at, space.now) < _MOST_NIGHTS else None

    def base(self) -> _Base | None:
        return notebooks.read(self._space.db, self._key, "base", self._stamp, _Base) if self.latest else None

    def keeping(self, study: Study, state: str, at: str, base: _Base | None = None) -> Study:
        space, warnings, drift = self._space, list(self._space.warnings), list(self._space.drift)

        def keep(findings: Iterable[Finding]) -> None:
            result = _Result(study.material.size, study.lessons, _cited(study.signals, findings))
            # What was said of a new file is not said again, so only a run without any may stand for the next.
            listing = space.listing() * (not (warnings and study.material.marks))
            latest = _Latest(at, listing, state, result, study.sightings.record(), warnings, drift)
            with transaction(space.db):
                if base:
                    notebooks.write(space.db, self._key, "base", self._stamp, replace(base, result=result))
                if latest != self.latest:
                    notebooks.write(space.db, self._key, "latest", self._stamp, latest)

        return study if space.since or space.dry_run else replace(study, keep=keep)


def _whole(space: Workspace, shelf: Shelf) -> tuple[Study, History, wrong_guess.Record]:
    material = shelf.whole(space.since)
    past, guessed = history(material.sessions), wrong_guess.record(material.sessions)
    signals = for_rules(past, guessed)
    return Study(material, reflect(signals), signals, Sightings(lambda: material.sessions)), past, guessed


def _as_kept(
    project: Project, latest: _Latest, marks: list[tuple[str, str]], load: Callable[[], Sequence[Session]]
) -> Study:
    result = latest.result
    return Study(
        Material(project, [], marks, result.sessions), result.lessons, result.signals, Sightings(load, latest.sighted)
    )


def _since(shelf: Shelf, base: _Base, names: set[str]) -> list[Session]:
    """A fork is loaded with the sessions that it copies from, or its copies would count as repeats."""
    typed = {
        (event.id or event.at, event.text)
        for trace, _ in shelf.parts(names)
        for event in trace.events
        if isinstance(event, Turn)
    }
    shared = [each for each in base.said.messages if (each.message or each.at, each.quote) in typed]
    return assemble(shelf.parts(names | {name for each in shared for name in (each.session, each.fork_of) if name}))


def _added(shelf: Shelf, base: _Base, latest: _Latest, names: set[str]) -> Study:
    sessions = _since(shelf, base, names)
    new, loaded = history(sessions), {each.id for each in sessions}
    said = sorted([*related.related(new.said, base.said, loaded), *new.said], key=lambda each: each.evidence.at)
    signals = for_rules(History(sessions, said), wrong_guess.record(sessions, base.guessed))
    lessons = reflect(signals, base.result.lessons, loaded)
    again = {item.mark for each in signals for item in each.evidence if each.kind != "repeat"}
    signals += (
        each
        for each in base.result.signals
        if each.kind != "wrong-guess" and (each.kind == "friction" or each.evidence[0].mark not in again)
    )
    everyone = {head.outline.session for head in shelf.heads.values() if head.outline.last is not None}
    sightings = Sightings(lambda: assemble(shelf.parts()), latest.sighted, sessions)
    return Study(Material(shelf.project, sessions, shelf.marks, len(everyone - loaded)), lessons, signals, sightings)


def study(space: Workspace, shelf: Shelf) -> Study:
    if len(shelf.heads) < LONG:
        return _whole(space, shelf)[0]
    digests = {path: head.cursor.digest for path, head in shelf.heads.items()}
    notebook, state = _Notebook(space, shelf.project), short_id(*sorted(digests.values()))
    if (latest := notebook.latest) and latest.state == state:
        return notebook.keeping(
            _as_kept(shelf.project, latest, shelf.marks, lambda: assemble(shelf.parts())), state, latest.at
        )
    if latest and (base := notebook.base()) and base.digests.keys() <= digests.keys():
        names = {head.outline.session for path, head in shelf.heads.items() if base.digests.get(path) != digests[path]}
        if len(names) <= _MOST_NEW:
            return notebook.keeping(_added(shelf, base, latest, names), state, base.at)
    found, past, guessed = _whole(space, shelf)
    return notebook.keeping(
        found, state, space.now, _Base(space.now, digests, _Result(0, [], []), related.index(past.said), guessed)
    )


def unchanged(space: Workspace) -> Study | None:
    """The project's last study, if no transcript on disk has changed since."""
    if not space.project or not (latest := _Notebook(space, space.project).latest) or latest.listing != space.listing():
        return None
    space.warnings.extend(each for each in latest.warnings if each not in space.warnings)
    space.drift.extend(latest.drift)
    return _as_kept(space.project, latest, [], lambda: assemble(shelves(space.afresh())[0].parts()))
