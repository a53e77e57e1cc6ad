"""A run: a dream for each project, and then, in `auto`, the writes that need no person."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import calls
from dreaming.pipeline import hook_index, moves, unchanged
from dreaming.pipeline.env import Env
from dreaming.pipeline.global_lessons import join_projects
from dreaming.pipeline.ingest.sources import list_files
from dreaming.pipeline.read import TranscriptSet, read, transcript_sets
from dreaming.pipeline.results import DreamResult, summarize
from dreaming.records.changes import Run
from dreaming.records.events import Project

if TYPE_CHECKING:
    from dreaming.pipeline.llm.client import ModelClient


def run_all(env: Env, run_id: str) -> Run:
    """Dream on every project that the command is about, and finish the run."""
    client = _open_client(env, run_id)
    results = join_projects(env, run_id, _dream_all(env, run_id, client))
    return finish(env, _with_calls(summarize(env, run_id, results), client), results)


def sandbox_runner(run_id: str) -> Callable[[Env, Env], Run]:
    """Return a function that dreams in one environment, a sandbox, and charges any model calls to a second."""

    def run_in_sandbox(sandbox: Env, billing_env: Env) -> Run:
        client = _open_client(billing_env, run_id)
        return _with_calls(summarize(sandbox, run_id, _dream_all(sandbox, run_id, client)), client)

    return run_in_sandbox


def finish(env: Env, run: Run, results: Sequence[DreamResult], *, only_propose: bool = False) -> Run:
    """Let the policy act on the projects that are not in `propose` mode, and tell the hooks. Return the whole run."""
    memories = [result.memory for result in results if result.memory]
    unattended = [memory for memory in memories if memory.mode != "propose"]
    if unattended and not only_propose:
        from dreaming.pipeline.auto.unattended import integrate

        run = integrate(env, run, unattended, sandbox_runner(run.run))
    hook_index.refresh(env, [memory.project for memory in memories])
    return replace(run, failures=(*run.failures, *env.diagnostics.failures))


def is_gone(env: Env, project: Project) -> bool:
    """Return whether the project's folder no longer exists, and warn if so."""
    if os.path.isdir(project.root):
        return False
    env.diagnostics.warn(
        f"{project.root} is gone, so nothing was proposed for it. "
        f"If it has moved, {moves.how_to_alias(env, project.root)}"
    )
    return True


def _open_client(env: Env, run_id: str) -> "ModelClient | None":
    if env.settings.model != "local":
        from dreaming.pipeline.llm.client import ModelClient

        return ModelClient(env, run_id)
    if env.options.record or env.options.reduce_model or env.options.episodes:
        raise DreamingError("--record, --reduce-model and --episodes need a model. Choose one with --model.")
    return None


def _dream_all(env: Env, run_id: str, client: "ModelClient | None") -> list[DreamResult]:
    files = list_files(env)
    repeated = unchanged.dream_again(env, run_id, files)
    if repeated:
        return [repeated]
    projects = transcript_sets(env, files)
    projects = [transcripts for transcripts in projects if transcripts.project.root not in env.options.leave_out]
    if client:
        projects = _longest_waiting_first(env, projects)
    results = []
    for transcripts in projects:
        with env.isolate_failure(transcripts.project):
            results.append(_dream_on(env, run_id, transcripts, client))
    return results


def _dream_on(env: Env, run_id: str, transcripts: TranscriptSet, client: "ModelClient | None") -> DreamResult:
    from dreaming.pipeline.dream import dream

    if is_gone(env, transcripts.project):
        return DreamResult(sessions=read(env, transcripts).size)
    if env.project is None:  # A single project was followed as the command began.
        env.diagnostics.warn_all(moves.follow(env, transcripts.project))
    if client and env.dry_run:
        from dreaming.pipeline.llm.dry_run import preview

        return preview(env, transcripts, client)
    return dream(env, run_id, transcripts, client)


def _longest_waiting_first(env: Env, projects: Sequence[TranscriptSet]) -> list[TranscriptSet]:
    """Order the projects by when a model last answered for each, since a cap may end the run early."""
    last_answered = {}
    for position, charge in enumerate(calls.since(env.db, "")):
        if charge.outcome == "ok":
            last_answered[charge.project] = position

    def turn(transcripts: TranscriptSet) -> tuple[int, str]:
        return last_answered.get(transcripts.project.root, -1), transcripts.project.root

    return sorted(projects, key=turn)


def _with_calls(run: Run, client: "ModelClient | None") -> Run:
    if client is None:
        return run
    return replace(
        run,
        model=client.settings.model,
        calls=tuple(client.charges),
        failures=tuple(dict.fromkeys(client.failures)),
    )
