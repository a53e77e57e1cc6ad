"""Keeping watch: each run leaves a pulse, however it ends, and health is worked out from those."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.errors import DreamingError, describe_error
from dreaming.ledger import calls, changes, side_files, trail, transcripts
from dreaming.measure.health import HealthInput, assess, broken
from dreaming.pipeline.auto import eval_history
from dreaming.pipeline.env import Env
from dreaming.policy import breaker
from dreaming.records import hook_files
from dreaming.records.calls import Failure
from dreaming.records.changes import Run
from dreaming.records.health import Health
from dreaming.records.times import later
from dreaming.records.trail import Alarm, Anomaly, Gate, Resumption, RunRecord

_NOTICE = 7  # Days.


def _expiring(env: Env, pulses: Sequence[RunRecord], *, everywhere: bool) -> int:
    """Someone who dreams by hand hears only of the project that they are in."""
    claude = CLAUDE.folder(env.home, env.environ)
    days, top = claude_folders.days_kept(claude), os.path.realpath(claude / "projects")
    oldest, root = (
        later(env.now, days=min(_NOTICE, days / 2) - days),
        "" if everywhere or not env.project else env.project.root,
    )
    # A run since then has read whatever is that old.
    is_read = any(each.at > oldest and each.sessions and each.project in ("", root) for each in pulses)
    if is_read or env.options.transcripts or env.settings.transcripts or not os.path.isdir(top):
        return 0
    from dreaming.pipeline.ingest.attribution import unchanged
    from dreaming.transcripts.discovery import TranscriptSource, discover

    own, limit = (
        os.path.join(top, root and claude_folders.folder_name(root), ""),
        datetime.fromisoformat(oldest).timestamp(),
    )
    old = [each for each in discover(TranscriptSource(Path(top), CLAUDE), []) if each.modified / 1e9 < limit]
    heads = transcripts.heads(env.db) if old else {}
    return sum(each.path.startswith(own) and not unchanged(heads.get(each.path), each) for each in old)


def open_alarms(env: Env) -> list[Alarm]:
    return [each for each in {one.message: one for one in trail.read(env.db, Alarm)}.values() if not each.acknowledged]


def health(env: Env, *, running: bool = False) -> Health:
    """With `running`, a last pulse that has not ended belongs to a run that is still at work."""
    try:
        settings, schedule = env.settings, side_files.read_schedule(env.data / side_files.SCHEDULE)
    except DreamingError as error:
        return broken(env.now, "settings_invalid", str(error))
    pulses = trail.read(env.db, RunRecord)
    faults, resumptions = trail.read(env.db, Anomaly), trail.read(env.db, Resumption)
    needed = (schedule.program, *schedule.files) if schedule else ()
    facts = HealthInput(
        env.now,
        settings.mode if not env.options.mode else "",
        pulses[:-1] if running and pulses and not pulses[-1].ended else pulses,
        trail.read(env.db, Gate),
        [each.change for each in changes.proposals(env.db, None) if os.path.isdir(each.change.project)],
        calls.since(env.db, later(env.now, days=-30)),
        settings.caps.month,
        breaker.state(faults, resumptions, settings.auto, env.now),
        breaker.unresolved(faults, resumptions),
        open_alarms(env),
        schedule,
        [each for each in needed if not os.path.exists(each)],
        _expiring(env, pulses, everywhere=bool(schedule)),
        side_files.read_hook_fault(env.data),
        eval_history.history(env),
    )
    return assess(facts)


def publish(env: Env) -> None:
    side_files.save(env.data / hook_files.HEALTH, health(env))


@contextmanager
def starting(env: Env) -> Iterator[None]:
    """A night that fails before its run begins has failed all the same."""
    try:
        yield
    except DreamingError as error:
        trail.add(env.db, RunRecord(env.now, "", "", ended=True, failures=(Failure("crash", str(error)),)))
        publish(env)
        raise


def watched(env: Env, name: str, work: Callable[[], Run]) -> Run:
    pulse = RunRecord(env.now, name, env.project.root if env.project else "")
    position = trail.add(env.db, pulse)
    try:
        pulse = replace(pulse, mode=env.mode)
        trail.amend(env.db, position, pulse)
        result = work()
    except BaseException as error:
        pulse = replace(pulse, failures=(Failure("crash", describe_error(error)),))
        raise
    else:
        mode = "auto" if result.breaker and pulse.mode == "propose" else pulse.mode  # By a store's own setting.
        found = {"sessions": result.sessions, "failures": result.failures, "unread": result.incomplete}
        pulse = replace(pulse, mode=mode, gate=result.gate, verdicts=result.verdicts, **found)
        return result
    finally:
        trail.amend(env.db, position, replace(pulse, ended=True))
        for message in sorted(set(env.diagnostics.drift) - {each.message for each in trail.read(env.db, Alarm)}):
            trail.add(env.db, Alarm(env.now, message))
        with suppress(OSError):  # The ledger has it all, and `status` reads that.
            publish(env)
