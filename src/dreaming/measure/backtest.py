"""Replaying a history night by night, to see which repeats a lesson would have been waiting for."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.mining.evidence import build_history
from dreaming.mining.registry import mine_for_local_rules
from dreaming.mining.sessions import SessionFile, assemble
from dreaming.records.events import Session
from dreaming.records.lessons import Lesson
from dreaming.records.signals import mostly_shared
from dreaming.records.times import later
from dreaming.records.verdicts import Backtest, BacktestHit, BacktestNight
from dreaming.reflection.local.lessons import reflect
from dreaming.text.compare import conflicts
from dreaming.text.tokens import estimate

_EVERY_NIGHT, _GROWTH = 200, 1.05  # Past so many sessions, a night waits for the history to grow by so much.


class _Kept(Struct):
    text: str  # As it was first worded.
    lesson: Lesson  # As it was last seen.
    since: str
    until: str = ""


def _until(parts: Sequence[SessionFile], at: str) -> Iterator[SessionFile]:
    """Cut before they are put together, because that looks ahead for resent prompts and forks."""
    return (
        (replace(trace, events=tuple(one for one in trace.events if one.at < at)), folders) for trace, folders in parts
    )


def _dream(sessions: Sequence[Session]) -> list[Lesson]:
    return reflect(mine_for_local_rules(build_history(sessions)))


def _is_same(first: Lesson, second: Lesson) -> bool:
    if first.key == second.key:
        return not conflicts(first.do, second.do)
    return mostly_shared(first.evidence, second.evidence)


def _tokens(live: Sequence[_Kept]) -> int:
    return sum(estimate(f"- {each.text}\n".encode()) for each in live)


def _night(at: str, sessions: Sequence[Session], memory: list[_Kept], room: int) -> BacktestNight:
    added, retired = list[str](), list[str]()
    for lesson in (each for each in _dream(sessions) if not each.withdrawn):
        live = [each for each in memory if not each.until]
        if known := next((each for each in live if _is_same(each.lesson, lesson)), None):
            known.lesson = lesson
        elif len(added) < room:
            for rival in (each for each in live if conflicts(each.lesson.do, lesson.do)):
                rival.until = at
                retired.append(rival.text)
            memory.append(_Kept(lesson.text, lesson, at))
            added.append(lesson.text)
    independent = len({each.fork_of or each.id for each in sessions})  # A later fork holds copies of earlier records.
    return BacktestNight(
        at, independent, tuple(added), tuple(retired), _tokens([each for each in memory if not each.until])
    )


def _nights(parts: Sequence[SessionFile], memory: list[_Kept], room: int, now: str) -> Iterator[BacktestNight]:
    starts: dict[str, str] = {}
    for trace in (trace for trace, _ in parts if trace.events):
        starts[trace.session] = min(trace.events[0].at, starts.get(trace.session, trace.events[0].at))
    begun, dreamed = sorted(set(starts.values())), 0
    for day in sorted({event.at[:10] for trace, _ in parts for event in trace.events if "" < event.at < now}):
        at = later(f"{day}T00:00:00Z", days=1)
        if (so_far := bisect_left(begun, at)) <= _EVERY_NIGHT or so_far >= _GROWTH * dreamed:
            dreamed = so_far
            yield _night(at, assemble(_until(parts, at)), memory, room)


def _foresight(lesson: Lesson, memory: Sequence[_Kept], starts: dict[str, str]) -> BacktestHit:
    """Memory is loaded as a session starts, so a lesson from the middle of one was not waiting for it."""
    firsts = {item.fork_of or item.session: item for item in reversed(lesson.evidence)}
    first, *again = sorted(firsts.values(), key=lambda item: item.at)
    own = [each for each in memory if _is_same(each.lesson, lesson)]
    waiting = sum(any(one.since <= starts[each.session] < (one.until or "9") for one in own) for each in again)
    return BacktestHit(
        lesson.text,
        "wrong-guess" if lesson.type == "project" else "correction",
        first.at,
        len(again),
        waiting,
        min((each.since for each in own), default=None),
        lesson.evidence,
    )


def replay(project: str, parts: Sequence[SessionFile], room: int, now: str) -> Backtest:
    """Memory starts empty, and takes every lesson that local rules propose, up to `room` a night."""
    memory: list[_Kept] = []
    parts = list(_until(parts, now))
    nights, sessions = tuple(_nights(parts, memory, room, now)), assemble(parts)
    starts = {each.id: min(thread[0].at for thread in each.threads if thread) for each in sessions if any(each.threads)}
    found = sorted((_foresight(each, memory, starts) for each in _dream(sessions)), key=lambda each: -each.repeats)
    times = [each.at for each in nights]
    loaded = sum(nights[at - 1].tokens for start in starts.values() if (at := bisect_left(times, f"{start}~")))
    totals = sum(each.repeats for each in found), sum(each.waiting for each in found)
    return Backtest(project, len(sessions), *totals, nights[-1].tokens if nights else 0, loaded, tuple(found), nights)
