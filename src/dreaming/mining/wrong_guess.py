"""`wrong-guess`: the same missing path, flag, command or endpoint in several sessions, with what worked afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dreaming.language.redaction import shorten
from dreaming.mining.evidence import History, calls, quote, relative, signal
from dreaming.mining.missing import Scene, guesses
from dreaming.records.events import Session
from dreaming.records.signals import Evidence, Signal, support

_AFTERWARDS = 12  # Calls. A success later than this is other work.
_AT_ONCE = 3


class _Attempt(Struct, frozen=True):
    evidence: Evidence
    fix: str  # Plainly the same thing under its right name.
    next_try: str  # Whatever came next.


class Record(Struct, frozen=True):
    found_at: dict[str, str] = {}
    attempts: dict[str, dict[str, _Attempt]] = {}  # By subject, each session's first.


def _found_at(sessions: Sequence[Session], earlier: dict[str, str]) -> dict[str, str]:
    times = dict(earlier)
    for session in sessions:
        # Not searches: one may succeed by finding nothing, in a folder that is not there.
        opened = (call for call in calls(session) if call.outcome == "ok" and call.action in ("read", "edit"))
        for target, at in {call.target: call.at for call in opened}.items():
            path = relative(target, session)
            while path and times.get(path, "") < at:
                times[path] = at
                path = path.rpartition("/")[0]
    return times


def _attempts(scene: Scene) -> Iterator[tuple[str, _Attempt]]:
    made = sorted(calls(scene.session), key=lambda call: call.delegated)
    for index, call in enumerate(made):
        for guess in guesses(call, scene) if call.outcome == "failed" else ():
            later = [other for other in made[index + 1 : index + 1 + _AFTERWARDS] if other.outcome == "ok"]
            fix = relative(next(filter(None, map(guess.fix, later)), ""), scene.session)
            next_try = next(filter(None, map(guess.used, later[:_AT_ONCE])), "")
            context = shorten(relative(call.describe(), scene.session), 110) + f" → {fix}" * bool(fix)
            yield guess.subject, _Attempt(quote(scene.session, call, call.error, context), fix, next_try)


def _what_worked(attempts: Sequence[_Attempt]) -> str:
    """Something with a like name, or else whatever most of the sessions turned to next."""
    fixes = Counter(attempt.fix for attempt in attempts if attempt.fix)
    tries = Counter(attempt.next_try for attempt in attempts if attempt.next_try)
    agreed = [name for name, count in tries.items() if count >= 2 and 2 * count > len(attempts)]
    return max(fixes, key=lambda fix: (fixes[fix], -len(fix))) if fixes else next(iter(agreed), "")


def record(sessions: Sequence[Session], earlier: Record | None = None) -> Record:
    earlier, names = earlier or Record(), {each.id for each in sessions}
    found_at = _found_at(sessions, earlier.found_at)
    by_subject: defaultdict[str, dict[str, _Attempt]] = defaultdict(dict)
    for subject, attempts in earlier.attempts.items():
        since = found_at.get(subject.removeprefix("path:"), "")
        by_subject[subject] = {
            name: each for name, each in attempts.items() if name not in names and each.evidence.at >= since
        }
    for session in sessions:
        for subject, attempt in _attempts(Scene(session, found_at)):
            by_subject[subject].setdefault(session.id, attempt)
    return Record(found_at, dict(by_subject))


def wrong_guesses(history: History) -> list[Signal]:
    return signals(record(history.sessions))


def signals(guessed: Record) -> list[Signal]:
    cited: set[str] = set()
    found: list[Signal] = []
    # Where a file and its folder have the same evidence, the file says more.
    for subject, attempts in sorted(guessed.attempts.items(), key=lambda item: (-len(item[1]), -len(item[0]))):
        evidence = [attempt.evidence for attempt in attempts.values()]
        if support(item for item in evidence if item.mark not in cited) >= 2:
            found.append(signal("wrong-guess", evidence, subject, _what_worked(list(attempts.values()))))
            cited.update(item.mark for item in evidence)
    return found
