"""Saying what could not be read, so that it never looks like "nothing new"."""

import os
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from dreaming.errors import DreamingError
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.pipeline import moves
from dreaming.pipeline.diagnostics import Diagnostics
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest.sources import sources
from dreaming.records.events import Project
from dreaming.text.display import count
from dreaming.transcripts import format_drift

_MOST_NAMED = 5


def report(heads: Mapping[str, TranscriptHead], on_disk: Container[str], diagnostics: Diagnostics) -> None:
    """Warn of all that is wrong with these files. Raise an error if nothing that is new could be used."""
    usable = {path: head for path, head in heads.items() if head.outline.counts.get("turns")}
    new = {path: head for path, head in usable.items() if head.is_new}
    present = {path: head for path, head in heads.items() if path in on_disk}
    _report_unusable(present, usable, diagnostics)
    _report_skipped_lines(new, diagnostics)
    _report_unplaced(new, diagnostics)
    _report_drift(usable, new, diagnostics)


def strays_left_out(env: Env, folder: str, transcripts: int, project: Project) -> str:
    """Return the warning for transcripts of a deleted folder that may have been the project's."""
    return (
        f"Left out {count(transcripts, 'transcript')} from {folder}, which is gone. It may have been a worktree of "
        f"{project.root}, but too few of the files that were opened there are in this project to be sure. "
        f"If it is this project, {moves.how_to_alias(env, folder, project.root)}"
    )


def nothing_found(env: Env, heads: Mapping[str, TranscriptHead]) -> str:
    """Return the warning for a command that found no transcripts: where it looked, and what to try."""
    places = [str(source.path) for source in sources(env) if not source.pattern or source.path.is_dir()]
    problem = "Found no transcripts"
    advice = "Pass --transcripts if they are somewhere else."
    if env.project:
        problem += f" of {env.project.root}"
        others = sorted({head.project.root for head in heads.values() if head.project != env.project} - {""})
        if others:
            advice = _advice_on_other_projects(env, env.project, others)
    if env.since:
        problem += f" since {env.since[:10]}"
    return f"{problem}. Looked in {_list_some(places)}. {advice}"


def _advice_on_other_projects(env: Env, project: Project, roots: Sequence[str]) -> str:
    present = [root for root in roots if os.path.isdir(root)]
    gone = [root for root in roots if root not in present]
    sentences = []
    if present:
        sentences.append(f"There are sessions of {_list_some(present)}: pass --project or --all-projects for those.")
    if gone:
        name = os.path.basename(project.root)
        likeliest = next((root for root in gone if root.endswith(name)), gone[0])
        sentences.append(
            f"There are sessions of {_list_some(gone)}, which this machine does not have. "
            f"If {likeliest} is this project, {moves.how_to_alias(env, likeliest, project.root)}"
        )
    return " ".join(sentences)


def _report_unusable(
    present: Mapping[str, TranscriptHead], usable: Mapping[str, TranscriptHead], diagnostics: Diagnostics
) -> None:
    """Report the files in which no turn of a person could be read."""
    paths_by_fault = defaultdict(list)
    modified_times = []
    for path, head in present.items():
        fault = format_drift.why_no_turns(head.outline.counts)
        if fault:
            paths_by_fault[fault].append(path)
            modified_times.append(head.cursor.modified)
            version = head.outline.version or "unknown"
            diagnostics.drift.append(f"Transcripts of version {version} could not be used: {fault}.")
    if not paths_by_fault:
        return

    messages = [f"Could not use {_list_some(paths)}: {fault}." for fault, paths in paths_by_fault.items()]
    advice = "If these are an agent's transcripts, upgrade dreaming; if not, move them away."
    newest_unusable = max(modified_times)
    if not any(head.is_new or head.cursor.modified >= newest_unusable for head in usable.values()):
        raise DreamingError(f"{' '.join(messages)} There was nothing else new to read. {advice}")
    for message in messages:
        diagnostics.warn(f"{message} {advice}")


def _report_skipped_lines(new: Mapping[str, TranscriptHead], diagnostics: Diagnostics) -> None:
    for kind, noun in (("broken", "broken line"), ("unfinished", "unfinished last line"), ("oversized", "line")):
        paths = [path for path, head in new.items() if head.outline.counts.get(kind)]
        if paths:
            lines = sum(new[path].outline.counts[kind] for path in paths)
            skipped = count(lines, noun)
            if kind == "oversized":
                skipped += f" of over {format_drift.LINE_LIMIT}, the limit for a line,"
            diagnostics.warn(f"Skipped {skipped} in {_list_some(paths)}.")


def _report_unplaced(new: Mapping[str, TranscriptHead], diagnostics: Diagnostics) -> None:
    hashed = []
    nameless = []
    for path, head in new.items():
        if head.origin.cwd:
            continue
        if head.origin.digest:
            hashed.append(path)
        else:
            nameless.append(path)
    if hashed:
        diagnostics.warn(
            f"Only a hash names the project of {_list_some(hashed)}. Run once in that project to place it."
        )
    if nameless:
        diagnostics.warn(f"Format drift: no record has `cwd` in {_list_some(nameless)}, so the project is a guess.")


def _report_drift(
    usable: Mapping[str, TranscriptHead], new: Mapping[str, TranscriptHead], diagnostics: Diagnostics
) -> None:
    """Report a changed format for as long as a new file, or the newest, is of the version that has it."""
    if not usable:
        return
    by_age = sorted(usable.values(), key=lambda head: head.cursor.modified)
    versions = {head.outline.version for head in (*new.values(), by_age[-1])}
    alarms = format_drift.alarms(head.outline for head in usable.values() if head.outline.version in versions)
    diagnostics.drift += alarms
    diagnostics.warn_all(alarms)


def _list_some(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED} more"
    return listed
