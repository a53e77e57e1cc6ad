"""Saying what could not be read, so that it never looks like "nothing new"."""

from collections.abc import Mapping, Sequence

from dreaming.errors import DreamingError
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest.sources import sources
from dreaming.records.events import Outline, Project
from dreaming.text.display import count
from dreaming.transcripts import format_drift

_NAMED = 5


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def _unusable(
    traces: Mapping[str, Outline], heads: Mapping[str, TranscriptHead], present: Sequence[str], alarms: list[str]
) -> list[str]:
    faults: dict[str, list[str]] = {}
    for path in present:
        if fault := format_drift.why_no_turns(traces[path].counts):
            faults.setdefault(fault, []).append(path)
    alarms += (
        f"Transcripts of version {traces[path].version or 'unknown'} could not be used: {fault}."
        for fault, paths in faults.items()
        for path in paths
    )
    messages = [f"Could not use {_some(paths)}: {fault}." for fault, paths in faults.items()]
    sound = [heads[path] for path, trace in traces.items() if trace.counts.get("turns")]
    newest = max((heads[path].cursor.modified for paths in faults.values() for path in paths), default=None)
    advice = "If these are an agent's transcripts, upgrade dreaming; if not, move them away."
    if newest is not None and all(
        head.dreamed == head.cursor.digest and head.cursor.modified < newest for head in sound
    ):
        raise DreamingError(f"{' '.join(messages)} There was nothing else new to read. {advice}")
    return [f"{message} {advice}" for message in messages]


def about_reading(heads: Mapping[str, TranscriptHead], present: Sequence[str], alarms: list[str]) -> list[str]:
    """Broken lines are reported until a dream has used their file; drift, for as long as the newest file has it."""
    traces = {path: head.outline for path, head in heads.items()}
    warnings = _unusable(traces, heads, present, alarms)
    sound = {path: trace for path, trace in traces.items() if trace.counts.get("turns")}
    fresh = [path for path in sound if heads[path].dreamed != heads[path].cursor.digest]
    for kind, adjective in (("broken", "broken"), ("unfinished", "unfinished last")):
        if paths := [path for path in fresh if sound[path].counts.get(kind)]:
            lines = sum(sound[path].counts[kind] for path in paths)
            warnings.append(f"Skipped {lines} {adjective} line{'s' * (lines > 1)} in {_some(paths)}.")
    unplaced = [path for path in fresh if not heads[path].origin.cwd]
    if hashed := [path for path in unplaced if heads[path].origin.digest]:
        warnings.append(f"Only a hash names the project of {_some(hashed)}. Run once in that project to place it.")
    if homeless := [path for path in unplaced if path not in hashed]:
        warnings.append(f"Format drift: no record has `cwd` in {_some(homeless)}, so the project is a guess.")
    newest = sorted(sound, key=lambda path: heads[path].cursor.modified)[-1:]
    versions = {sound[path].version for path in fresh + newest}
    drifting = format_drift.alarms(trace for trace in sound.values() if trace.version in versions)
    alarms += drifting
    return warnings + drifting


def strays_left_out(folder: str, transcripts: int, project: Project) -> str:
    return (
        f"Left out {count(transcripts, 'transcript')} from {folder}, which is gone. It may have been a worktree of "
        f"{project.root}, but too few of the files that were opened there are in this project to be sure."
    )


def nothing_found(env: Env, heads: Mapping[str, TranscriptHead]) -> str:
    places = _some([str(each.path) for each in sources(env) if not each.pattern or each.path.is_dir()])
    whose = f" of {env.project.root}" if env.project else ""
    since = f" since {env.since[:10]}" if env.since else ""
    others = sorted({head.project.root for head in heads.values() if head.project != env.project} - {""})
    if others and env.project:
        advice = f"There are sessions of {_some(others)}: pass --project or --all-projects for those."
    else:
        advice = "Pass --transcripts if they are somewhere else."
    return f"Found no transcripts{whose}{since}. Looked in {places}. {advice}"
