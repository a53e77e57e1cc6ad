"""Bringing the ledger up to date with the transcript files."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial

from msgspec.structs import replace

from dreaming.ledger import transcripts
from dreaming.ledger.database import transaction
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest import deleted_folders, unreadable
from dreaming.pipeline.ingest.attribution import attribute, is_up_to_date
from dreaming.pipeline.ingest.edit_text import needs_edit_text
from dreaming.pipeline.ingest.sources import sources
from dreaming.records.events import Cursor, Trace
from dreaming.transcripts import registry
from dreaming.transcripts.discovery import TranscriptFile

_FILES_PER_SAVE = 50


def catch_up(
    env: Env, files: dict[str, TranscriptFile], meanwhile: Callable[[], object] | None
) -> tuple[dict[str, TranscriptHead], dict[str, Trace]]:
    """Read what is new in the files that this command is about. Return every head, and the traces that were read."""
    stored = _stored_heads(env)
    heads = attribute(env, files, stored)
    moved = [(path, head) for path, head in heads.items() if path in stored and head != stored[path]]
    if moved:
        with transaction(env.db):
            transcripts.update_projects(env.db, moved)

    due = _paths_to_read(env, files, heads)
    traces = _read_and_save(env, due, files, heads, meanwhile) if due else {}
    # A file of another project gets a head and no trace, so that its project is known.
    unread = heads.keys() - stored.keys() - traces.keys()
    transcripts.save(env.db, [(path, heads[path], None) for path in unread], replacing=False)
    if traces:
        _adopt_strays(env, heads, traces)
    return heads, traces


def _stored_heads(env: Env) -> dict[str, TranscriptHead]:
    """Return what the ledger has of the places that this command looks in."""
    prefixes = tuple(os.path.join(source.path, "") for source in sources(env))
    return {path: head for path, head in transcripts.heads(env.db).items() if f"{path}{os.sep}".startswith(prefixes)}


def _paths_to_read(env: Env, files: dict[str, TranscriptFile], heads: dict[str, TranscriptHead]) -> dict[str, bool]:
    """Return the files that have changed, that an older reader has read, or whose edits' text is now needed.

    Each comes with whether that text is needed.
    """
    revision_of = cache(registry.revision)
    needs_text = cache(partial(needs_edit_text, env))
    paths = {}
    for path, head in heads.items():
        if path not in files:
            continue
        if env.project not in (None, head.project) and not deleted_folders.is_stray(head):
            continue
        wants_text = needs_text(env.project or head.project)
        is_outdated = head.cursor.revision != revision_of(head.outline.agent)
        if not is_up_to_date(head, files[path]) or is_outdated or (wants_text and not head.cursor.has_edit_text):
            paths[path] = wants_text
    return paths


def _read_and_save(
    env: Env,
    paths: Mapping[str, bool],
    files: dict[str, TranscriptFile],
    heads: dict[str, TranscriptHead],
    meanwhile: Callable[[], object] | None,
) -> dict[str, Trace]:
    """Return the files' traces, and update `heads`. They are saved as they come, so an interruption loses little."""
    from dreaming.mining.evidence import warm_clause_cache
    from dreaming.pipeline.ingest.read_files import ReadJob, read_all

    jobs = []
    for path, wants_edit_text in paths.items():
        file = files[path]
        cursor, packed_trace = transcripts.packed(env.db, path)
        new_bytes = max(0, file.size - cursor.offset)
        jobs.append(ReadJob(path, new_bytes, cursor, packed_trace, (file.size, file.modified), wants_edit_text))

    traces = {}
    unsaved = []
    try:
        for result in read_all(jobs, env.options):
            if isinstance(result, str):
                env.diagnostics.warn(result)
                continue
            trace = transcripts.unpack(result.trace)
            traces[result.path] = trace
            heads[result.path] = _after_reading(heads[result.path], result.cursor, trace)
            unsaved.append((result.path, heads[result.path], result.trace))
            warm_clause_cache(trace)
            if meanwhile:
                meanwhile()
            if len(unsaved) >= _FILES_PER_SAVE:
                transcripts.save(env.db, unsaved)
                unsaved.clear()
    finally:
        transcripts.save(env.db, unsaved)
    return traces


def _after_reading(head: TranscriptHead, cursor: Cursor, trace: Trace) -> TranscriptHead:
    from dreaming.mining.sessions import outline

    opened = deleted_folders.opened_files(trace, head.origin.cwd) if deleted_folders.is_stray(head) else ()
    return replace(head, cursor=cursor, outline=outline(trace), opened=opened)


def _adopt_strays(env: Env, heads: dict[str, TranscriptHead], just_read: Collection[str]) -> None:
    """Give each project the sessions of its deleted worktrees, in `heads` and in the ledger."""
    if not any(map(deleted_folders.is_stray, heads.values())):
        return
    known = {env.project} if env.project else {head.project for head in heads.values()}
    for project in sorted(known, key=lambda project: project.root):
        if not os.path.isdir(project.root):
            continue
        for strays in deleted_folders.strays_of(project, heads):
            if strays.is_certain:
                for path in strays.paths:
                    heads[path] = replace(heads[path], project=project)
                with transaction(env.db):
                    transcripts.update_projects(env.db, [(path, heads[path]) for path in strays.paths])
            elif any(path in just_read for path in strays.paths):
                env.diagnostics.warn(unreadable.strays_left_out(env, strays.folder, len(strays.paths), project))
