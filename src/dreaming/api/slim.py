"""Shrinking the instruction files that go into every session, as changes to review."""

from contextlib import nullcontext

from msgspec.structs import replace

from dreaming.errors import DreamingError, IncompleteError
from dreaming.ledger import locks
from dreaming.pipeline import slim as slim_stage
from dreaming.pipeline.env import open_env
from dreaming.records.changes import Run
from dreaming.settings import Options


def slim(options: Options | None = None, *, to_tokens: int | None = None, dry_run: bool = False) -> Run:
    """Propose moving whole sections to where they are loaded only when needed. A model may also condense them.

    With `to_tokens`, propose as many changes as it takes to get the project's instruction files down to that size.
    """
    if to_tokens is not None and to_tokens < 0:
        raise DreamingError(f"--to-tokens cannot be {to_tokens}. Nothing was done. Give a size such as 2000.")
    with open_env(options, writing=True) as env:
        if env.project is None:
            raise DreamingError("slim works on one project. Nothing was done. Leave out --all-projects.")
        may_pay = env.settings.model != "local" and not dry_run
        with locks.lock(env.data, 0, name=locks.REFLECTING) if may_pay else nullcontext():
            run = slim_stage.slim(replace(env, dry_run=dry_run), env.new_id("run"), env.project, to_tokens)
    if run.failures:
        raise IncompleteError(run)
    return run
