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
from dreaming.records.signals import Evidence, mostly_shared
from dreaming.records.times import later
from dreaming.records.verdicts import Backtest, BacktestHit, BacktestNight
from dreaming.reflection.local.lessons import certain_lessons
from dreaming.text.compare import conflicts
from dreaming.text.tokens import estimate

# Each night mines the whole history again. So past this many sessions, a night is replayed only once
# the history has grown by this factor.
_MAX_SESSIONS_FOR_EVERY_NIGHT = 200
_GROWTH_BETWEEN_NIGHTS = 1.05


class _Entry(Struct):
    """A lesson in the replay's memory."""

    text: str  # As it was first worded.
    lesson: Lesson  # As it was last seen.
    added_at: str
    retired_at: str = ""

    def was_loaded_at(self, at: str) -> bool:
        return self.added_at <= at and (not self.retired_at or at < self.retired_at)


def replay(project: str, files: Sequence[SessionFile], room: int, now: str, drawn: Sequence[Lesson] = ()) -> Backtest:
    """Return what dreaming every night would have foreseen.

    Memory starts empty, and takes every lesson that the local rules propose, up to `room` a night.
    `drawn` are a model's lessons, which cannot be replayed for free.
    """
    files = _cut_off(files, now)
    memory: list[_Entry] = []
    nights = []
    for midnight in _midnights(files, now):
        nights.append(_replay_night(midnight, assemble(_cut_off(files, midnight)), memory, room))

    sessions = assemble(files)
    start_by_session = _start_times(sessions)
    hits = [_foresight(lesson, memory, start_by_session) for lesson in _local_lessons(sessions)]
    hits += _hindsight(drawn, hits, start_by_session)
    hits.sort(key=lambda hit: -hit.repeats)
    return Backtest(
        project=project,
        sessions=len(sessions),
        repeats=sum(hit.repeats for hit in hits if not hit.hindsight),
        waiting=sum(hit.waiting for hit in hits if not hit.hindsight),
        tokens=nights[-1].tokens if nights else 0,
        tokens_loaded=_tokens_loaded(nights, start_by_session),
        lessons=tuple(hits),
        nights=tuple(nights),
    )


# The nights


def _cut_off(files: Sequence[SessionFile], at: str) -> list[SessionFile]:
    """Return the files with only their events before a time.

    They are cut before they are assembled, because that looks ahead for resent prompts and forks.
    """
    cut_files = []
    for trace, folders in files:
        events = tuple(event for event in trace.events if event.at < at)
        cut_files.append((replace(trace, events=events), folders))
    return cut_files


def _midnights(files: Sequence[SessionFile], now: str) -> Iterator[str]:
    """Yield the time of each night to replay: the end of a day on which something happened."""
    start_by_session: dict[str, str] = {}
    days = set()
    for trace, _ in files:
        if trace.events:
            start = trace.events[0].at
            start_by_session[trace.session] = min(start, start_by_session.get(trace.session, start))
        for event in trace.events:
            if event.at and event.at < now:
                days.add(event.at[:10])
    starts = sorted(set(start_by_session.values()))

    sessions_at_last_night = 0
    for day in sorted(days):
        midnight = later(f"{day}T00:00:00Z", days=1)
        sessions_so_far = bisect_left(starts, midnight)
        has_grown = sessions_so_far >= _GROWTH_BETWEEN_NIGHTS * sessions_at_last_night
        if sessions_so_far <= _MAX_SESSIONS_FOR_EVERY_NIGHT or has_grown:
            sessions_at_last_night = sessions_so_far
            yield midnight


def _replay_night(at: str, sessions: Sequence[Session], memory: list[_Entry], room: int) -> BacktestNight:
    """Dream on these sessions, bring `memory` up to date, and return what changed."""
    added: list[str] = []
    retired = []
    for lesson in _local_lessons(sessions):
        if lesson.withdrawn:
            continue
        known = _live_entry_for(lesson, memory)
        if known:
            known.lesson = lesson
        elif len(added) < room:
            for entry in _live(memory):
                if conflicts(entry.lesson.do, lesson.do):
                    entry.retired_at = at
                    retired.append(entry.text)
            memory.append(_Entry(text=lesson.text, lesson=lesson, added_at=at))
            added.append(lesson.text)

    # A later fork holds copies of earlier records.
    independent_sessions = {session.fork_of or session.id for session in sessions}
    return BacktestNight(
        at=at,
        sessions=len(independent_sessions),
        added=tuple(added),
        retired=tuple(retired),
        tokens=sum(estimate(f"- {entry.text}\n".encode()) for entry in _live(memory)),
    )


def _local_lessons(sessions: Sequence[Session]) -> list[Lesson]:
    return certain_lessons(mine_for_local_rules(build_history(sessions)))


def _live(memory: Sequence[_Entry]) -> list[_Entry]:
    return [entry for entry in memory if not entry.retired_at]


def _live_entry_for(lesson: Lesson, memory: Sequence[_Entry]) -> _Entry | None:
    for entry in _live(memory):
        if _is_same_lesson(entry.lesson, lesson):
            return entry
    return None


def _is_same_lesson(first: Lesson, second: Lesson) -> bool:
    if first.key == second.key:
        return not conflicts(first.do, second.do)
    return mostly_shared(first.evidence, second.evidence)


# What they foresaw, and what it cost


def _start_times(sessions: Sequence[Session]) -> dict[str, str]:
    """Return, by its id, the start of each session that has any events."""
    starts = {}
    for session in sessions:
        if any(session.threads):
            starts[session.id] = min(thread[0].at for thread in session.threads if thread)
    return starts


def _foresight(lesson: Lesson, memory: Sequence[_Entry], start_by_session: dict[str, str]) -> BacktestHit:
    """Return how often a lesson was repeated, and how often memory had it by then."""
    first, *repeats = _first_quote_of_each_session(lesson)
    entries = [entry for entry in memory if _is_same_lesson(entry.lesson, lesson)]
    waiting = 0
    for repeat in repeats:
        # Memory is loaded as a session starts, so a lesson from the middle of one was not waiting for it.
        if any(entry.was_loaded_at(start_by_session[repeat.session]) for entry in entries):
            waiting += 1
    return BacktestHit(
        text=lesson.text,
        kind="wrong-guess" if lesson.type == "project" else "correction",
        first_at=first.at,
        repeats=len(repeats),
        waiting=waiting,
        waiting_since=min((entry.added_at for entry in entries), default=None),
        evidence=lesson.evidence,
    )


def _hindsight(
    drawn: Sequence[Lesson], hits: Sequence[BacktestHit], start_by_session: dict[str, str]
) -> list[BacktestHit]:
    """Return a hit for each of a model's lessons, as if it had been written on the night after its second session."""
    found = []
    for lesson in drawn:
        evidence = tuple(item for item in lesson.evidence if item.session in start_by_session)
        is_known = any(mostly_shared(evidence, hit.evidence) for hit in hits)
        is_a_lesson = lesson.do and lesson.action and not lesson.withdrawn
        if not evidence or is_known or not is_a_lesson:
            continue
        cited = replace(lesson, evidence=evidence)
        entries = []
        for second in _first_quote_of_each_session(cited)[1:2]:
            entries.append(_Entry(lesson.text, cited, added_at=later(f"{second.at[:10]}T00:00:00Z", days=1)))
        found.append(replace(_foresight(cited, entries, start_by_session), hindsight=True))
    return found


def _first_quote_of_each_session(lesson: Lesson) -> list[Evidence]:
    """Return them oldest first. A session and its forks are one."""
    first_quotes = {}
    for item in reversed(lesson.evidence):
        first_quotes[item.fork_of or item.session] = item
    return sorted(first_quotes.values(), key=lambda item: item.at)


def _tokens_loaded(nights: Sequence[BacktestNight], start_by_session: dict[str, str]) -> int:
    """Return the tokens that memory would have put into all the sessions together."""
    night_times = [night.at for night in nights]
    total = 0
    for start in start_by_session.values():
        # A tilde sorts after anything in a time, so a night at the very start of a session counts.
        nights_before = bisect_left(night_times, f"{start}~")
        if nights_before:
            total += nights[nights_before - 1].tokens
    return total
