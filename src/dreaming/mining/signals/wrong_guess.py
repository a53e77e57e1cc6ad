"""`wrong-guess`: the same missing path, flag, command or endpoint in several sessions, with what worked afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dreaming.mining.evidence import History, calls, quote, relative, signal
from dreaming.mining.signals.failed_calls import SessionPaths, guesses
from dreaming.records.events import Session
from dreaming.records.signals import Evidence, Signal, support
from dreaming.text.redaction import shorten

_AFTERWARDS = 12  # Calls. A success later than this is other work.


class _Attempt(Struct, frozen=True):
    evidence: Evidence
    fix: str  # Plainly the same thing under its right name. Whatever else came next is no replacement.


def _found_at(sessions: Sequence[Session]) -> dict[str, str]:
    """When something was last opened at each path, or under it."""
    times: dict[str, str] = {}
    for session in sessions:
        # Not searches: one may succeed by finding nothing, in a folder that is not there.
        opened = (call for call in calls(session) if call.outcome == "ok" and call.action in ("read", "edit"))
        for target, at in {call.target: call.at for call in opened}.items():
            path = relative(target, session)
            while path and times.get(path, "") < at:
                times[path] = at
                path = path.rpartition("/")[0]
    return times


def _attempts(scene: SessionPaths) -> Iterator[tuple[str, _Attempt]]:
    made = sorted(calls(scene.session), key=lambda call: call.delegated)
    for index, call in enumerate(made):
        if call.outcome != "failed":
            continue
        for guess in guesses(call, scene):
            later = [other for other in made[index + 1 : index + 1 + _AFTERWARDS] if other.outcome == "ok"]
            fix = relative(next(filter(None, map(guess.fix, later)), ""), scene.session)
            context = shorten(relative(call.describe(), scene.session), 110)
            if fix:
                context += f" → {fix}"
            yield guess.subject, _Attempt(quote(scene.session, call, call.error, context), fix)


def _commonest_fix(attempts: Sequence[_Attempt]) -> str:
    fixes = Counter(attempt.fix for attempt in attempts if attempt.fix)
    return max(fixes, key=lambda fix: (fixes[fix], -len(fix)), default="")


def wrong_guesses(history: History) -> list[Signal]:
    found_at = _found_at(history.sessions)
    by_subject: defaultdict[str, dict[str, _Attempt]] = defaultdict(dict)  # Each session's first attempt.
    for session in history.sessions:
        for subject, attempt in _attempts(SessionPaths(session, found_at)):
            by_subject[subject].setdefault(session.id, attempt)
    cited: set[str] = set()
    found = []
    # Where a file and its folder have the same evidence, the file says more.
    for subject in sorted(by_subject, key=lambda subject: (-len(by_subject[subject]), -len(subject))):
        attempts = list(by_subject[subject].values())
        evidence = [attempt.evidence for attempt in attempts]
        if support(item for item in evidence if item.mark not in cited) >= 2:
            found.append(signal("wrong-guess", evidence, subject, _commonest_fix(attempts)))
            cited.update(item.mark for item in evidence)
    return found
