"""The verdict on each rule, from how often it failed before and after it was written.

The numbers are those of ccgm, the system behind the `learnings` store format. The tests against chance
are ours.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from dreaming.agents.claude import CLAUDE
from dreaming.measure import rates
from dreaming.measure.observations import Observations
from dreaming.records.packages import contains
from dreaming.records.signals import Evidence
from dreaming.records.times import later
from dreaming.records.verdicts import DayCount, MeasuredRule, Observation, Sample, Verdict, VerdictKind
from dreaming.text.display import count

MIN_SESSIONS = 5  # On each side of a comparison.

# The time before a rule is so many days or so many sessions, whichever reaches further back.
_BASELINE_DAYS = 30
_BASELINE_SESSIONS = 20
# In sessions with a failure.
_MIN_FAILED_SESSIONS = 2
_FEW_FAILED_SESSIONS = 3

_DORMANT_DAYS = 45

_SPIKE_DAYS = 7  # For so long, a batch can be blamed for a spike.
_SPIKE_MINIMUM = 3  # Of sessions, and of failures.
_SPIKE_FACTOR = 2  # Times the failures that the time before predicts.
_SPIKE_MAX_CHANCE = 0.05


class RuleHistory(Struct, frozen=True):
    """A rule, with what the sessions show of it."""

    rule: MeasuredRule
    observations: Sequence[Observation]
    is_unseen: bool = False  # No agent in use loads it, or none of those in whose sessions it applied.

    def before(self, at: str) -> list[Observation]:
        """Return the baseline for a time. A session that was open at that time is on neither side."""
        ended = [observation for observation in self.observations if observation.end < at]
        ended.sort(key=lambda observation: observation.start)
        baseline_start = later(at, days=-_BASELINE_DAYS)
        recent = [observation for observation in ended if observation.start >= baseline_start]
        if len(recent) >= _BASELINE_SESSIONS:
            return recent
        return ended[-_BASELINE_SESSIONS:]

    def after(self, at: str) -> list[Observation]:
        """Return the sessions that began at a time or later."""
        return [observation for observation in self.observations if observation.start >= at]


class Spike(Struct, frozen=True):
    """A batch of changes after which the rules failed more often than chance explains."""

    batch: str
    changes: tuple[str, ...]  # Their ids.
    detail: str


class _Outcome(NamedTuple):
    kind: VerdictKind
    reason: str


class _Surge(Struct, frozen=True):
    """More failures than the time before predicts."""

    chance: float  # Of so many, if nothing had changed.
    detail: str


def history_of(rule: MeasuredRule, observations: Observations) -> RuleHistory:
    """Return a rule's history, from the sessions that can say something of it."""
    if not rule.watch.is_usable:
        return RuleHistory(rule, [])
    observed = observations.of(rule.watch, guarded=rule.rung == "guard")
    observed = [observation for observation in observed if contains(rule.package, observation.package)]
    if rule.read_until:
        observed = [observation for observation in observed if observation.start <= rule.read_until]
    if rule.agents is None:
        return RuleHistory(rule, observed)
    exposed = []
    for observation in observed:
        agent = observation.agent or CLAUDE.name
        if agent in rule.agents:
            exposed.append(observation)
    is_unseen = not rule.agents or (bool(observed) and not exposed)
    return RuleHistory(rule, exposed, is_unseen)


def sample_of(observations: Iterable[Observation], *, per_session: bool = False) -> Sample:
    """Return the rate of failure. A session and its forks are one, and with `per_session` one opportunity too."""
    opportunities: defaultdict[str, int] = defaultdict(int)
    failures: defaultdict[str, int] = defaultdict(int)
    for observation in observations:
        opportunities[observation.family] += observation.opportunities
        failures[observation.family] += observation.failures
    if per_session:
        return rates.sample([(1, min(1, failed)) for failed in failures.values()])
    return rates.sample([(opportunities[family], failures[family]) for family in opportunities])


def verdict(history: RuleHistory) -> Verdict:
    """Return the verdict on one rule, with the figures behind it."""
    rule = history.rule
    if not rule.watch.is_usable:
        return _unmeasured(rule, "Nothing in it can be looked for in a session.")
    if history.is_unseen:
        return _unmeasured(rule, "The agents in these sessions do not load it.")

    per_session = rule.watch.counts_sessions
    baseline = history.before(rule.since) if rule.dated else []
    exposed = history.after(_at_its_level_since(rule))
    before = sample_of(baseline, per_session=per_session)
    after = sample_of(exposed, per_session=per_session)
    failures = _failures_in(exposed)

    outcome = _outcome(before, after)
    last_failed_at = max([_at_its_level_since(rule), *(item.at for item in failures)])
    if _is_dormant(outcome.kind, last_failed_at, exposed):
        outcome = _Outcome("dormant", f"It has not failed since {last_failed_at[:10]}.")
    interval = None
    if before.sessions and after.sessions:
        interval = rates.difference(before, after)
    return Verdict(
        memory=rule.memory,
        verdict=outcome.kind,
        reason=outcome.reason,
        rung=rule.rung,
        watch=rule.watch,
        since=rule.since,
        rung_since=rule.rung_since,
        per="session" if per_session else "opportunity",
        before=before,
        after=after,
        interval=interval,
        evidence=failures,
        timeline=_counts_by_day(history.observations),
    )


def spike(histories: Sequence[RuleHistory], now: str, last_spike_at: str) -> Spike | None:
    """Return the batch of the past week that best explains a surge of failures, or None.

    Whatever came before the last spike has been accounted for.
    """
    week_ago = later(now, days=-_SPIKE_DAYS)
    rules_by_batch: defaultdict[str, list[MeasuredRule]] = defaultdict(list)
    for history in histories:
        rule = history.rule
        if rule.batch and week_ago <= _at_its_level_since(rule) <= now:
            rules_by_batch[rule.batch].append(rule)

    likeliest = None
    lowest_chance = _SPIKE_MAX_CHANCE
    for batch in sorted(rules_by_batch):
        rules = rules_by_batch[batch]
        written_at = max(map(_at_its_level_since, rules))
        surge = _surge_after(histories, written_at, count_from=max(written_at, last_spike_at))
        if surge and surge.chance < lowest_chance:
            lowest_chance = surge.chance
            likeliest = Spike(batch, tuple(rule.change for rule in rules), surge.detail)
    return likeliest


def _at_its_level_since(rule: MeasuredRule) -> str:
    return rule.rung_since or rule.since


def _unmeasured(rule: MeasuredRule, reason: str) -> Verdict:
    return Verdict(memory=rule.memory, verdict="unmeasured", reason=reason, rung=rule.rung, watch=rule.watch)


def _failures_in(observations: Sequence[Observation]) -> tuple[Evidence, ...]:
    """Return the quotes that show failures, oldest first."""
    failures: list[Evidence] = []
    for observation in observations:
        failures += observation.evidence
    return tuple(sorted(failures, key=lambda item: item.at))


def _outcome(before: Sample, after: Sample) -> _Outcome:
    if after.sessions < MIN_SESSIONS:
        sessions = count(after.sessions, "session")
        return _Outcome("too early", f"It has applied in {sessions}, and a verdict takes {MIN_SESSIONS}.")
    if _has_halved(before, after):
        return _Outcome("avoided", "It fails at most half as often as before, by more than chance explains.")

    keeps_failing = after.failed_sessions >= _MIN_FAILED_SESSIONS
    has_baseline = before.sessions >= MIN_SESSIONS
    has_failures_to_compare = has_baseline and before.failures > 0
    if keeps_failing and not has_failures_to_compare and after.rate >= 0.5:
        return _Outcome("ineffective", "It fails at least half of the time.")
    if not has_baseline:
        return _Outcome("too early", f"There are under {MIN_SESSIONS} sessions from before it to compare with.")
    if keeps_failing and _is_no_better(before, after):
        if _may_have_halved(before, after):
            return _Outcome(
                "too early", "It fails as often as before, but in too few sessions to rule out that it helps."
            )
        return _Outcome("ineffective", "It fails at least as often as before.")
    if after.rate < before.rate:
        return _Outcome("too early", "It fails less often than before, but not yet by half and beyond chance.")
    return _Outcome("too early", "It has failed too seldom to tell.")


def _has_halved(before: Sample, after: Sample) -> bool:
    """Return whether the rate has fallen by half or more, and by more than chance explains."""
    if before.failed_sessions < _MIN_FAILED_SESSIONS or after.rate > before.rate / 2:
        return False
    if not _has_surely_fallen(before, after):
        return False
    if before.failed_sessions > _FEW_FAILED_SESSIONS:
        return True
    # A rule is written just after a failure. Where there were few, the fall must hold without that one.
    failed_count = before.failed_sessions - 1
    clean_count = before.sessions - before.failed_sessions
    without_that_one = rates.sample([(1, 1)] * failed_count + [(1, 0)] * clean_count)
    return _has_surely_fallen(without_that_one, after)


def _has_surely_fallen(before: Sample, after: Sample) -> bool:
    _, highest_change = rates.difference(before, after)
    return highest_change < 0


def _may_have_halved(before: Sample, after: Sample) -> bool:
    """Return whether the interval of the change allows that the rate has fallen by half."""
    lowest_change, _ = rates.difference(before, after)
    return lowest_change <= -before.rate / 2


def _is_no_better(before: Sample, after: Sample) -> bool:
    if before.rate > 0 and after.rate >= before.rate:
        return True
    lowest_change, _ = rates.difference(before, after)
    return lowest_change > 0


def _is_dormant(kind: VerdictKind, last_failed_at: str, exposed: Sequence[Observation]) -> bool:
    """Return whether work has gone on for a long time with no failure. Time since the last session does not count."""
    if kind == "avoided" or not exposed:
        return False
    last_session_at = max(observation.start for observation in exposed)
    return last_failed_at <= later(last_session_at, days=-_DORMANT_DAYS)


def _counts_by_day(observations: Sequence[Observation]) -> tuple[DayCount, ...]:
    opportunities: defaultdict[str, int] = defaultdict(int)
    failures: defaultdict[str, int] = defaultdict(int)
    for observation in observations:
        day = observation.start[:10]
        opportunities[day] += observation.opportunities
        failures[day] += observation.failures
    return tuple(DayCount(day, opportunities[day], failures[day]) for day in sorted(opportunities))


def _surge_after(histories: Sequence[RuleHistory], written_at: str, *, count_from: str) -> _Surge | None:
    """Return the surge in failures after a batch, across all the rules that stood then, or None if there is none."""
    by_detector = {}  # Rules with one detector would count the same failures twice.
    for history in histories:
        if history.rule.since <= written_at:
            by_detector[history.rule.watch] = history

    failures_before = 0
    failures_after = 0
    most_sessions = 0
    # For each rule, how many failures would come after the batch:
    predicted = []  # At its old rate.
    fair_shares = []  # If all its failures were spread evenly over the sessions of both sides.
    for history in by_detector.values():
        before = sample_of(history.before(written_at), per_session=True)
        after = sample_of(history.after(count_from), per_session=True)
        if before.sessions < MIN_SESSIONS or not after.sessions:
            continue
        failures_before += before.failures
        failures_after += after.failures
        most_sessions = max(most_sessions, after.sessions)
        predicted.append(before.rate * after.sessions)
        fair_shares.append((before.failures + after.failures) * after.sessions / (before.sessions + after.sessions))

    expected = sum(predicted)
    if most_sessions < _SPIKE_MINIMUM or failures_after < _SPIKE_MINIMUM:
        return None
    if failures_after < _SPIKE_FACTOR * expected:
        return None
    # If the batch changed nothing, each rule has its fair share.
    all_failures = failures_before + failures_after
    chance = rates.chance_of_at_least(failures_after, all_failures, sum(fair_shares) / all_failures)
    detail = (
        f"Rules failed {failures_after} times since {count_from[:10]}, where the time before predicts {expected:.1f}."
    )
    return _Surge(chance, detail)
