"""Mining and local reflection for one project. For a long history, the result is kept until anything changes."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger import mining_cache
from dreaming.ledger.database import transaction
from dreaming.measure.observations import Observations, SavedObservations
from dreaming.mining.evidence import history
from dreaming.mining.registry import for_rules
from dreaming.mining.sessions import assemble
from dreaming.mining.signals.repeat import repeats
from dreaming.pipeline.ingest.sessions import ProjectSessions, TranscriptSet, transcript_sets
from dreaming.pipeline.workspace import Workspace
from dreaming.records.events import Project
from dreaming.records.findings import Finding
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Recurring, Signal, short_id
from dreaming.reflection.local.lessons import reflect
from dreaming.reflection.local.recurring import recurring_in

LONG = 200  # Files.
_PAGE = "latest"


class _Kept(Struct, frozen=True):
    """The last study, and what it was made from."""

    inputs: str
    sessions: int
    lessons: list[Lesson]
    recurring: list[Recurring]
    signals: list[Signal]  # Only those that tidying made something of.
    sighted: list[SavedObservations]
    warnings: list[str]
    drift: list[str]


class Study(Struct, frozen=True):
    material: ProjectSessions
    lessons: list[Lesson]
    recurring: list[Recurring]
    signals: list[Signal]
    sightings: Observations
    keep: Callable[[Iterable[Finding]], None] = lambda _: None  # To be called once the dream has been saved.


@cache
def _code() -> str:
    """Any change to the rules outdates what they worked out, with or without a new version number."""
    top = Path(__file__).parents[1]
    files = []
    for package in ("text", "mining", "reflection", "measure"):
        for ending in ("py", "toml"):
            files += [path.stat() for path in (top / package).rglob(f"*.{ending}")]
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


def study(space: Workspace, shelf: TranscriptSet) -> Study:
    material = shelf.whole(space.since)
    past = history(material.sessions)
    signals = for_rules(past)
    found = Study(
        material, reflect(signals), recurring_in(repeats(past)), signals, Observations(lambda: material.sessions)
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
            mining_cache.write(space.db, shelf.project.key, _PAGE, _stamp(space, shelf.project), kept)

    return replace(found, keep=keep)


def unchanged(space: Workspace) -> Study | None:
    """The project's last study, if no transcript and no memory has changed since."""
    project = space.project
    if not project or space.since or space.options.force:
        return None
    kept = mining_cache.read(space.db, project.key, _PAGE, _stamp(space, project), _Kept)
    if not kept or kept.inputs != _inputs(space, project):
        return None
    space.warnings.extend(warning for warning in kept.warnings if warning not in space.warnings)
    space.drift.extend(kept.drift)
    sightings = Observations(lambda: assemble(transcript_sets(space.afresh())[0].parts()), kept.sighted)
    return Study(ProjectSessions(project, [], [], kept.sessions), kept.lessons, kept.recurring, kept.signals, sightings)
