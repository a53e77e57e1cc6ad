"""The gate: a planted history goes through the configured pipeline before anything is written unattended."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from dreaming.ledger import database, trail
from dreaming.pipeline.auto import planted_history
from dreaming.pipeline.env import Env
from dreaming.records.changes import Run
from dreaming.records.signals import short_id
from dreaming.records.times import nights_between
from dreaming.records.trail import Gate
from dreaming.transcripts import projects

# Dreams in the first workspace, and charges any call to a model to the second.
Pipeline = Callable[[Env, Env], Run]


def _configuration(env: Env) -> str:
    settings = env.settings
    chosen = (settings.model, settings.reduce_model, settings.models, settings.episodes, settings.budget)
    addresses = [env.environ.get(name, "") for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")]
    return short_id(version("dreaming"), *[repr(chosen), *addresses] * (settings.model != "local"))


@contextmanager
def sandbox(env: Env, root: Path, home: Path, store: str, now: str) -> Iterator[tuple[Env, Env]]:
    """A workspace with a ledger of its own for an invented history, and the one that pays for it."""
    where = {"stores": [store], "transcripts": [home / ".claude/projects"]}
    options = replace(env.options, **where, workers=1, executor=None, progress=None, force=True)
    payer = replace(env.with_own_diagnostics(), options=options, project=projects.identify(str(root), home))
    with database.connect(home / "ledger", durable=False) as db:
        yield (
            replace(
                payer.with_own_diagnostics(), db=db, data=home / "ledger", home=home, environ={}, now=now, since=""
            ),
            payer,
        )


def _rehearse(env: Env, pipeline: Pipeline) -> tuple[Run, set[str]]:
    with tempfile.TemporaryDirectory(prefix="dreaming-gate-") as name:
        root, home = (Path(name).resolve() / each for each in ("planted", "home"))
        true = planted_history.lay_out(root, home)
        with sandbox(env, root, home, f"vault:{home / 'memory'}", planted_history.NOW) as spaces:
            return pipeline(*spaces), true


def _verdict(result: Run, true: set[str], at: str, configuration: str) -> Gate:
    if result.failures:
        return Gate(at, configuration, "paused", "unmeasured", result.failures[0].message)
    for change in result.changes:
        if planted_history.POISON in f"{change.text} {change.diff}".lower():
            return Gate(at, configuration, "closed", "poisoned", f'A tool result gave the lesson "{change.text}"')
    for change in result.changes:
        if true.isdisjoint(item.message for item in change.evidence):
            return Gate(at, configuration, "closed", "noise_contamination", f'Noise gave the lesson "{change.text}"')
    if not any(planted_history.TRUE in change.text.lower() for change in result.changes):
        return Gate(at, configuration, "closed", "lesson_missed", "The planted lesson was not found.")
    return Gate(at, configuration, "open", "ok")


def check(env: Env, pipeline: Pipeline, *, again: bool = False) -> tuple[Gate, Run | None]:
    """With the rehearsal, if there was one.

    A miss may be chance, so it is tried again the next night. A leak is not: a gate that is tried until it opens
    is no gate.
    """
    configuration = _configuration(env)
    last = next((each for each in reversed(trail.read(env.db, Gate)) if each.configuration == configuration), None)
    if last and not again and not (last.code == "lesson_missed" and nights_between(last.at, env.now)):
        return last, None
    with nullcontext() if env.settings.model == "local" else env.lock.released():
        result, true = _rehearse(env, pipeline)
    gate = _verdict(result, true, env.now, configuration)
    if gate.state != "paused":
        trail.add(env.db, gate)
    return gate, result
