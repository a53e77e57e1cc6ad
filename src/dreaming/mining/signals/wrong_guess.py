"""The `wrong-guess` signal: the same missing path, flag, command or endpoint in several sessions.

It comes with what worked afterwards, where that is plain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dreaming.mining.evidence import History, calls_in, make_signal, quote, with_relative_paths
from dreaming.mining.signals.failed_calls import Guess, guesses
from dreaming.records.events import Call, Session
from dreaming.records.signals import Evidence, Signal, support
from dreaming.text.redaction import shorten

_MIN_SESSIONS = 2
_CALLS_AFTERWARDS = 12  # A success later than this is other work.
_MAX_DESCRIPTION = 110  # Characters of the failed call, which leaves room in the context for the fix.


class _Attempt(Struct, frozen=True):
    """One wrong guess in one session."""

    subject: str
    evidence: Evidence
    # Plainly the same thing under its right name. Whatever else came next is no replacement.
    fix: str


def wrong_guesses(history: History) -> list[Signal]:
    """Return a signal for each wrong guess that recurs, those of the most sessions first."""
    last_opened = _last_opened(history.sessions)
    # For each subject, each session's first attempt.
    first_attempts: defaultdict[str, dict[str, _Attempt]] = defaultdict(dict)
    for session in history.sessions:
        for attempt in _attempts_in(session, last_opened):
            first_attempts[attempt.subject].setdefault(session.id, attempt)

    def strongest_first(subject: str) -> tuple[int, int]:
        # Where a file and its folder have the same evidence, the file says more.
        return -len(first_attempts[subject]), -len(subject)

    signals = []
    cited: set[str] = set()
    for subject in sorted(first_attempts, key=strongest_first):
        attempts = list(first_attempts[subject].values())
        evidence = [attempt.evidence for attempt in attempts]
        not_yet_cited = [item for item in evidence if item.mark not in cited]
        if support(not_yet_cited) < _MIN_SESSIONS:
            continue
        fix = _commonest_fix(attempts)
        signals.append(make_signal("wrong-guess", evidence, subject=subject, worked=fix))
        cited.update(item.mark for item in evidence)
    return signals


def _last_opened(sessions: Sequence[Session]) -> dict[str, str]:
    """Return the last time that something was opened at each path, or under it."""
    times: dict[str, str] = {}
    for session in sessions:
        times_by_target = {}
        for call in calls_in(session):
            # Not searches: one may succeed by finding nothing, in a folder that is not there.
            if call.outcome == "ok" and call.action in ("read", "edit"):
                times_by_target[call.target] = call.at

        for target, opened_at in times_by_target.items():
            path = with_relative_paths(target, session)
            while path and times.get(path, "") < opened_at:
                times[path] = opened_at
                path = path.rpartition("/")[0]
    return times


def _attempts_in(session: Session, last_opened: dict[str, str]) -> Iterator[_Attempt]:
    # The agent's own calls come first, so that a subagent's do not stand between a guess and its fix.
    session_calls = sorted(calls_in(session), key=lambda call: call.delegated)
    for index, call in enumerate(session_calls):
        if call.outcome != "failed":
            continue
        for guess in guesses(call, session, last_opened):
            later_calls = session_calls[index + 1 : index + 1 + _CALLS_AFTERWARDS]
            fix = with_relative_paths(_first_fix(guess, later_calls), session)
            context = shorten(with_relative_paths(call.describe(), session), _MAX_DESCRIPTION)
            if fix:
                context += f" → {fix}"
            yield _Attempt(guess.subject, quote(session, call, call.error, context), fix)


def _first_fix(guess: Guess, later_calls: Sequence[Call]) -> str:
    """Return the first thing that a successful call used in place of the guess, if any."""
    for call in later_calls:
        if call.outcome == "ok":
            fix = guess.fix(call)
            if fix:
                return fix
    return ""


def _commonest_fix(attempts: Sequence[_Attempt]) -> str:
    """Return the fix that most attempts found, the shortest in a tie, or "" if none found one."""
    fixes = Counter(attempt.fix for attempt in attempts if attempt.fix)
    return max(fixes, key=lambda fix: (fixes[fix], -len(fix)), default="")
