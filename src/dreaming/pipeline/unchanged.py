"""A shortcut for long histories: while no transcript and no memory changes, reading and mining are not done again."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import digest
from dreaming.ledger import mining_cache
from dreaming.ledger.database import transaction
from dreaming.measure.observations import Observations, SavedObservations
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest.sources import sources
from dreaming.pipeline.load import is_left_out, load
from dreaming.pipeline.measure import measure
from dreaming.pipeline.plan import plan
from dreaming.pipeline.read import ProjectSessions, TranscriptSet, gather
from dreaming.pipeline.reflect import earlier_lessons
from dreaming.pipeline.results import DreamResult
from dreaming.pipeline.tidy import TidyResult, tidy
from dreaming.records.events import AgentUse, Project
from dreaming.records.lessons import Lesson, ReflectionResult
from dreaming.records.routines import Routines
from dreaming.records.signals import Recurring, Signal, short_id
from dreaming.stores.project import ProjectMemory
from dreaming.transcripts.discovery import TranscriptFile

if TYPE_CHECKING:
    from dreaming.pipeline.mine import Mined

LONG = 200  # Transcript files. A shorter history is quick enough without the shortcut.
_PAGE = "latest"


class _Saved(Struct, frozen=True, kw_only=True):
    """What the last dream by local rules made of the transcripts."""

    files_digest: str
    memory_digest: str
    sessions: int
    agents: Mapping[str, str]
    agent_use: AgentUse
    lessons: list[Lesson]
    recurring: tuple[Recurring, ...]
    routines: Routines
    signals: list[Signal]  # Only those that tidying made something of.
    observations: list[SavedObservations]
    warnings: list[str]  # From reading.
    drift: list[str]


def dream_again(env: Env, run_id: str, files: Mapping[str, TranscriptFile]) -> DreamResult | None:
    """Dream from what was saved, or return None if anything has changed. The repository and the date may have."""
    project = env.project
    if not project or not _applies(env) or env.options.force:
        return None
    saved = mining_cache.read(env.db, project.key, _PAGE, _stamp(env, project), _Saved)
    if not saved or saved.files_digest != _files_digest(files):
        return None
    memory = load(env, project, saved.agent_use)
    if saved.memory_digest != _memory_digest(memory) or is_left_out(env, memory):
        return None
    env.diagnostics.warn_all(saved.warnings)
    env.diagnostics.drift.extend(saved.drift)

    observations = Observations(lambda: gather(env.with_own_diagnostics())[0].sessions, saved.observations)
    history = ProjectSessions(
        project, sessions=[], marks=[], observations=observations, agents=saved.agents, unloaded=saved.sessions
    )
    findings = tidy(env, memory, saved.signals)
    lessons = ReflectionResult(
        lessons=(*earlier_lessons(env, project, saved.signals), *saved.lessons),
        recurring=saved.recurring,
        is_whole=True,
    )
    verdicts = measure(env, memory, observations)
    return plan(env, run_id, history, memory, lessons, findings=findings, verdicts=verdicts, routines=saved.routines)


def save(
    env: Env,
    transcripts: TranscriptSet,
    history: ProjectSessions,
    evidence: "Mined",
    routines: Routines,
    result: DreamResult,
) -> None:
    """Keep what `dream_again` needs, if this dream can stand for the next."""
    if not env.project or not _applies(env) or env.dry_run or len(transcripts.heads) < LONG:
        return
    if transcripts.warnings and history.marks:
        return  # A warning about a new file is given only once.
    assert result.memory
    saved = _Saved(
        files_digest=_files_digest(transcripts.on_disk),
        memory_digest=_memory_digest(result.memory),
        sessions=history.size,
        agents=history.agents,
        agent_use=result.memory.agent_use,
        lessons=[lesson for lesson in result.lessons.lessons if not lesson.author],
        recurring=result.lessons.recurring,
        routines=routines,
        signals=_cited(evidence.signals, result.findings),
        observations=history.observations.record(),
        warnings=list(transcripts.warnings),
        drift=env.diagnostics.drift,
    )
    with transaction(env.db):
        mining_cache.write(env.db, history.project.key, _PAGE, _stamp(env, history.project), saved)


def history_stamp(env: Env, project: Project, files: Mapping[str, TranscriptFile]) -> str:
    """Return a digest that holds for as long as reading these transcripts would give the same sessions."""
    return short_id(_stamp(env, project), _files_digest(files))


def _applies(env: Env) -> bool:
    return env.settings.model == "local" and not env.since


def _cited(signals: Sequence[Signal], findings: TidyResult) -> list[Signal]:
    """Return the wrong guesses, and of the other signals only the quotes that a finding shows."""
    shown = [diagnosis.finding for diagnosis in findings.issues]
    marks: set[str] = set()
    for finding in (*shown, *findings.ignored):
        marks.update(item.mark for item in finding.evidence)
    kept = []
    for signal in signals:
        quotes = tuple(item for item in signal.evidence if item.mark in marks or signal.kind == "wrong-guess")
        if quotes:
            kept.append(replace(signal, evidence=quotes))
    return kept


def _files_digest(files: Mapping[str, TranscriptFile]) -> str:
    return digest(msgspec.msgpack.encode(list(files.values())))


def _memory_digest(memory: ProjectMemory) -> str:
    texts = [f"{entry.store} {entry.id} {entry.text}" for entry in memory.memories]
    return short_id(*texts)


def _stamp(env: Env, project: Project) -> str:
    places = [str(source.path) for source in sources(env)]
    return short_id(code_digest(), project.root, *places, repr(env.folder_aliases))


@cache
def code_digest() -> str:
    """Return a digest of the local rules. A change to them outdates what they found, even with no new version."""
    package = Path(__file__).parents[1]
    files = []
    for folder in ("text", "adherence", "mining", "reflection", "measure", "routines"):
        for parent, _, names in os.walk(package / folder):
            for name in names:
                if name.endswith((".py", ".toml")):
                    status = os.stat(os.path.join(parent, name))
                    files.append((status.st_size, status.st_mtime_ns))
    return short_id(repr(sorted(files)))
