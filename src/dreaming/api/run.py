"""`run` and `propose`: dreaming on the transcripts, by the configured model or from an agent's answer."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from msgspec.structs import replace

from dreaming.errors import DreamingError, IncompleteError
from dreaming.ledger import locks
from dreaming.pipeline import housekeeping
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.llm import judgements
from dreaming.pipeline.run import run_all
from dreaming.records.answers import Answer
from dreaming.records.changes import Run
from dreaming.records.checks import CheckAnswer
from dreaming.settings import Options


def run(options: Options | None = None, *, dry_run: bool = False) -> Run:
    """Propose changes to memory. Outside `auto` only the ledger is written. A dry run neither calls nor proposes."""
    with open_env(options, writing=True) as env:
        run_id = env.new_id("run")
        if dry_run:
            return _raise_if_incomplete(_run(replace(env, dry_run=True), run_id))
        with _model_lock(env) if _uses_a_model(env) else nullcontext():
            return _raise_if_incomplete(run_log.recorded(env, run_id, lambda: _run(env, run_id)))


def propose(answer: str | Mapping[str, Any], options: Options | None = None, *, wait: bool = False) -> Run:
    """Propose changes from an agent's answer to `mine`, as JSON or a mapping. With `wait`, `auto` writes none."""
    from dreaming.pipeline.llm.checks_from_agent import ANSWER_KEYS
    from dreaming.pipeline.llm.from_agent import propose_answer
    from dreaming.reflection.llm import answers

    try:
        document = answer if isinstance(answer, str) else dict(answer)
        keys = ("lessons", "edits", "curation", *ANSWER_KEYS)
        checked = answers.read(document, keys, Answer)
        checks = answers.read(document, keys, CheckAnswer)
    except ValueError as error:
        raise DreamingError(
            f'The answer is invalid: {error}. Nothing was done. "dreaming mine" shows its schema.'
        ) from error
    with open_env(options, writing=True) as env, _model_lock(env):
        run_id = env.new_id("run")
        if _is_off(env):
            return _switched_off(env, run_id)
        if env.options.nap:
            judgements.note_nap(env, run_id)
        return _raise_if_incomplete(propose_answer(env, run_id, checked, checks, only_propose=wait))


def _run(env: Env, run_id: str) -> Run:
    if not env.dry_run:
        housekeeping.drop_old_hook_logs(env)
    if _is_off(env):
        return _switched_off(env, run_id)
    if env.options.nap and not env.dry_run:
        judgements.note_nap(env, run_id)
    return run_all(env, run_id)


def _is_off(env: Env) -> bool:
    return env.settings_for(env.project).mode == "off"


def _switched_off(env: Env, run_id: str) -> Run:
    env.diagnostics.warn('The mode is "off", so nothing was read.')
    return Run(run_id, sessions=0, warnings=tuple(env.diagnostics.warnings), changes=(), new=0, net_tokens=0)


def _uses_a_model(env: Env) -> bool:
    with suppress(DreamingError):  # Bad settings are the run's own failure, which it records.
        return env.settings.model != "local"
    return False


def _model_lock(env: Env) -> AbstractContextManager[None]:
    """Return the lock that keeps two runs from paying for the same reading."""
    return locks.lock(env.data, 0, name=locks.REFLECTING)


def _raise_if_incomplete(result: Run) -> Run:
    if result.failures:
        raise IncompleteError(result)
    return result
