"""Bringing the ledger up to date with the transcript files."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import cache

from msgspec.structs import replace

from dreaming.ledger import transcripts
from dreaming.ledger.database import transaction
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.mining.sessions import outline
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest import deleted_folders, unreadable
from dreaming.pipeline.ingest.attribution import attribute, unchanged
from dreaming.pipeline.ingest.sources import sources
from dreaming.records.events import Trace
from dreaming.transcripts import registry
from dreaming.transcripts.discovery import TranscriptFile

_BATCH = 200  # Files.


def _read(
    env: Env,
    paths: Sequence[str],
    files: dict[str, TranscriptFile],
    heads: dict[str, TranscriptHead],
    meanwhile: Callable[[], object],
) -> dict[str, Trace]:
    """Each is saved as it comes, so that an interrupted first read is not lost, and no more is held than its trace."""
    from dreaming.mining.evidence import warm_clause_cache
    from dreaming.pipeline.ingest.read_files import ReadJob, read_all

    jobs, traces, done = [], {}, []
    for path in paths:
        (cursor, packed), file = transcripts.packed(env.db, path), files[path]
        jobs.append(ReadJob(path, max(0, file.size - cursor.offset), cursor, packed, (file.size, file.modified)))
    try:
        for result in read_all(jobs, env.options):
            if isinstance(result, str):
                env.diagnostics.warn(result)
                continue
            traces[result.path] = trace = transcripts.unpack(result.trace)
            head = heads[result.path]
            opened = deleted_folders.opened_files(trace, head.origin.cwd) if deleted_folders.is_stray(head) else ()
            heads[result.path] = replace(head, cursor=result.cursor, outline=outline(trace), opened=opened)
            done.append((result.path, heads[result.path], result.trace))
            warm_clause_cache(trace)
            meanwhile()
            if len(done) >= _BATCH:
                transcripts.save(env.db, done)
                done.clear()
    finally:
        transcripts.save(env.db, done)
    return traces


def catch_up(
    env: Env, files: dict[str, TranscriptFile], meanwhile: Callable[[], object]
) -> tuple[dict[str, TranscriptHead], dict[str, Trace]]:
    """Read what is new in the files that this command is about. Returns every head, and the traces that were read."""
    tops = tuple(os.path.join(each.path, "") for each in sources(env))
    stored = {path: head for path, head in transcripts.heads(env.db).items() if f"{path}{os.sep}".startswith(tops)}
    heads, revision = attribute(env, files, stored), cache(registry.revision)
    if moved := [(path, head) for path, head in heads.items() if path in stored and head != stored[path]]:
        with transaction(env.db):
            transcripts.update_projects(env.db, moved)
    due = [
        path
        for path, head in heads.items()
        if path in files and (env.project in (None, head.project) or deleted_folders.is_stray(head))
        if not unchanged(head, files[path]) or head.cursor.revision != revision(head.outline.agent)
    ]
    traces = _read(env, due, files, heads, meanwhile) if due else {}
    transcripts.save(
        env.db, [(path, heads[path], None) for path in heads.keys() - stored.keys() - traces.keys()], replacing=False
    )
    if traces:
        _adopt_strays(env, heads, traces)
    return heads, traces


def _adopt_strays(env: Env, heads: dict[str, TranscriptHead], just_read: Collection[str]) -> None:
    """Give each project the sessions of its deleted worktrees, in `heads` and in the ledger."""
    if not any(map(deleted_folders.is_stray, heads.values())):
        return
    known = {env.project} if env.project else {head.project for head in heads.values()}
    for project in sorted(known, key=lambda project: project.root):
        if not os.path.isdir(project.root):
            continue
        for found in deleted_folders.strays_of(project, heads):
            if found.is_certain:
                for path in found.paths:
                    heads[path] = replace(heads[path], project=project)
                with transaction(env.db):
                    transcripts.update_projects(env.db, [(path, heads[path]) for path in found.paths])
            elif any(path in just_read for path in found.paths):
                env.diagnostics.warn(unreadable.strays_left_out(found.folder, len(found.paths), project))
