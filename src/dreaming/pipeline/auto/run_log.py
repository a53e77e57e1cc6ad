"""Keeping watch: each run leaves a pulse, however it ends, and health is worked out from those."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.errors import DreamingError, described
from dreaming.ledger import calls, changes, side_files, trail, transcripts
from dreaming.measure.health import HealthInput, assess, broken
from dreaming.pipeline.auto import eval_history
from dreaming.pipeline.workspace import Workspace
from dreaming.policy import breaker
from dreaming.records import hook_files
from dreaming.records.calls import Failure
from dreaming.records.changes import Run
from dreaming.records.health import Health
from dreaming.records.times import later
from dreaming.records.trail import Alarm, Anomaly, Gate, Resumption, RunRecord

_NOTICE = 7  # Days.


def _expiring(space: Workspace, pulses: Sequence[RunRecord], *, everywhere: bool) -> int:
    """Someone who dreams by hand hears only of the project that they are in."""
    claude = claude_folders.config_folder(space.home, space.environ)
    days, top = claude_folders.days_kept(claude), os.path.realpath(claude / "projects")
    oldest, root = (
        later(space.now, days=min(_NOTICE, days / 2) - days),
        "" if everywhere or not space.project else space.project.root,
    )
    # A run since then has read whatever is that old.
    is_read = any(each.at > oldest and each.sessions and each.project in ("", root) for each in pulses)
    if is_read or space.options.transcripts or space.settings(None).transcripts or not os.path.isdir(top):
        return 0
    from dreaming.pipeline.ingest.attribution import unchanged
    from dreaming.transcripts.discovery import TranscriptSource, discover

    own, limit = (
        os.path.join(top, root and claude_folders.folder_name(root), ""),
        datetime.fromisoformat(oldest).timestamp(),
    )
    old = [each for each in discover(TranscriptSource(Path(top), named=False), []) if each.modified / 1e9 < limit]
    heads = transcripts.heads(space.db) if old else {}
    return sum(each.path.startswith(own) and not unchanged(heads.get(each.path), each) for each in old)


def open_alarms(space: Workspace) -> list[Alarm]:
    return [
        each for each in {one.message: one for one in trail.read(space.db, Alarm)}.values() if not each.acknowledged
    ]


def health(space: Workspace, *, running: bool = False) -> Health:
    """With `running`, a last pulse that has not ended belongs to a run that is still at work."""
    try:
        settings, schedule = space.settings(None), side_files.schedule(space.data / side_files.SCHEDULE)
    except DreamingError as error:
        return broken(space.now, "settings_invalid", str(error))
    pulses = trail.read(space.db, RunRecord)
    faults, resumptions = trail.read(space.db, Anomaly), trail.read(space.db, Resumption)
    needed = (schedule.program, *schedule.files) if schedule else ()
    facts = HealthInput(
        space.now,
        settings.mode if not space.options.mode else "",
        pulses[:-1] if running and pulses and not pulses[-1].ended else pulses,
        trail.read(space.db, Gate),
        [each.change for each in changes.proposals(space.db, None) if os.path.isdir(each.change.project)],
        calls.since(space.db, later(space.now, days=-30)),
        settings.caps.month,
        breaker.state(faults, resumptions, settings.auto, space.now),
        breaker.unresolved(faults, resumptions),
        open_alarms(space),
        schedule,
        [each for each in needed if not os.path.exists(each)],
        _expiring(space, pulses, everywhere=bool(schedule)),
        side_files.hook_fault(space.data),
        eval_history.history(space),
    )
    return assess(facts)


def publish(space: Workspace) -> None:
    side_files.save(space.data / hook_files.HEALTH, health(space))


@contextmanager
def starting(space: Workspace) -> Iterator[None]:
    """A night that fails before its run begins has failed all the same."""
    try:
        yield
    except DreamingError as error:
        trail.add(space.db, RunRecord(space.now, "", "", ended=True, failures=(Failure("crash", str(error)),)))
        publish(space)
        raise


def watched(space: Workspace, name: str, work: Callable[[], Run]) -> Run:
    pulse = RunRecord(space.now, name, space.project.root if space.project else "")
    position = trail.add(space.db, pulse)
    try:
        pulse = replace(pulse, mode=space.mode(None))
        trail.amend(space.db, position, pulse)
        result = work()
    except BaseException as error:
        pulse = replace(pulse, failures=(Failure("crash", described(error)),))
        raise
    else:
        mode = "auto" if result.breaker and pulse.mode == "propose" else pulse.mode  # By a store's own setting.
        found = {"sessions": result.sessions, "failures": result.failures, "unread": result.incomplete}
        pulse = replace(pulse, mode=mode, gate=result.gate, verdicts=result.verdicts, **found)
        return result
    finally:
        trail.amend(space.db, position, replace(pulse, ended=True))
        for message in sorted(set(space.drift) - {each.message for each in trail.read(space.db, Alarm)}):
            trail.add(space.db, Alarm(space.now, message))
        with suppress(OSError):  # The ledger has it all, and `status` reads that.
            publish(space)
