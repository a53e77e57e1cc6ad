"""The verdict on each rule, from how often it failed before and after. The numbers are ccgm's, with a test added."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.measure import rates
from dreaming.measure.observations import Observations
from dreaming.records.times import later
from dreaming.records.verdicts import DayCount, MeasuredRule, Observation, Sample, Verdict, VerdictKind
from dreaming.text.display import count

MINIMUM = 5  # Sessions.
_BASELINE_DAYS, _BASELINE_SESSIONS = 30, 20  # Whichever reaches further back.
_FEW = 3  # Sessions with a failure.
_DORMANT_DAYS = 45
_SPIKE_DAYS, _SPIKE_LEAST, _SPIKE_CHANCE = 7, 3, 0.05


class RuleHistory(Struct, frozen=True):
    rule: MeasuredRule
    sightings: Sequence[Observation]
    is_unseen: bool = False  # It applied in some sessions, but only with agents that do not load it.

    def before(self, at: str) -> list[Observation]:
        """A session that was open at that time is on neither side."""
        ended = [each for each in self.sightings if each.end < at]
        first = later(at, days=-_BASELINE_DAYS)
        recent = sum(each.start >= first for each in ended)
        return sorted(ended, key=lambda each: each.start)[-max(recent, _BASELINE_SESSIONS) :]

    def after(self, at: str) -> list[Observation]:
        return [each for each in self.sightings if each.start >= at]


class Spike(Struct, frozen=True):
    batch: str
    changes: tuple[str, ...]
    detail: str


def see(rule: MeasuredRule, sightings: Observations) -> RuleHistory:
    found = sightings.of(rule.watch, guarded=rule.rung == "guard") if rule.watch.is_usable else []
    if rule.read_until:
        found = [sighting for sighting in found if sighting.start <= rule.read_until]
    if rule.agents is None:
        return RuleHistory(rule, found)
    exposed = [sighting for sighting in found if (sighting.agent or CLAUDE.name) in rule.agents]
    return RuleHistory(rule, exposed, is_unseen=bool(found) and not exposed)


def sample(sightings: Iterable[Observation], *, whole: bool = False) -> Sample:
    """A session and its forks are one. With `whole`, they are also one opportunity."""
    families: defaultdict[str, list[Observation]] = defaultdict(list)
    for each in sightings:
        families[each.family].append(each)
    totals = [(sum(one.opportunities for one in own), sum(one.failures for one in own)) for own in families.values()]
    return rates.sample([(1, min(1, failed)) for _, failed in totals] if whole else totals)


def _has_fallen(before: Sample, after: Sample) -> bool:
    """A rule is written just after a failure. Where there were few, the fall must hold without that one."""
    if before.failed_sessions < 2 or after.rate > before.rate / 2 or rates.difference(before, after)[1] >= 0:
        return False
    rest = [(1, 1)] * (before.failed_sessions - 1) + [(1, 0)] * (before.sessions - before.failed_sessions)
    return before.failed_sessions > _FEW or rates.difference(rates.sample(rest), after)[1] < 0


def _outcome(before: Sample, after: Sample) -> tuple[VerdictKind, str]:
    if after.sessions < MINIMUM:
        return "too early", f"It has applied in {count(after.sessions, 'session')}, and a verdict takes {MINIMUM}."
    if _has_fallen(before, after):
        return "avoided", "It fails at most half as often as before, by more than chance explains."
    is_compared = before.sessions >= MINIMUM
    if after.failed_sessions >= 2 and not (is_compared and before.failures) and after.rate >= 0.5:
        return "ineffective", "It fails at least half of the time."
    if not is_compared:
        return "too early", f"There are under {MINIMUM} sessions from before it to compare with."
    if after.failed_sessions >= 2 and (after.rate >= before.rate > 0 or rates.difference(before, after)[0] > 0):
        return "ineffective", "It fails at least as often as before."
    if after.rate < before.rate:
        return "too early", "It fails less often than before, but not yet by half and beyond chance."
    return "too early", "It has failed too seldom to tell."


def _timeline(sightings: Sequence[Observation]) -> tuple[DayCount, ...]:
    days: defaultdict[str, list[Observation]] = defaultdict(list)
    for each in sightings:
        days[each.start[:10]].append(each)
    return tuple(
        DayCount(day, sum(each.opportunities for each in own), sum(each.failures for each in own))
        for day, own in sorted(days.items())
    )


def verdict(seen: RuleHistory, now: str) -> Verdict:
    rule = seen.rule
    base = Verdict(rule.memory, "unmeasured", "Nothing in it can be looked for in a session.", rule.rung, rule.watch)
    if not rule.watch.is_usable:
        return base
    if seen.is_unseen:
        return replace(base, reason="The agents in these sessions do not load it.")
    whole, exposed = not rule.watch.situation, seen.after(rule.rung_since or rule.since)
    before, after = sample(seen.before(rule.since) if rule.dated else (), whole=whole), sample(exposed, whole=whole)
    evidence = tuple(sorted((item for each in exposed for item in each.evidence), key=lambda item: item.at))
    outcome, reason = _outcome(before, after)
    last = max([rule.rung_since or rule.since, *(item.at for item in evidence)])
    # A project that lay idle has not outgrown a rule that was failing when work stopped.
    until = max(each.start for each in exposed) if outcome == "ineffective" else now
    if outcome != "avoided" and last <= later(until, days=-_DORMANT_DAYS):
        outcome, reason = "dormant", f"It has not failed since {last[:10]}."
    return replace(
        base,
        verdict=outcome,
        reason=reason,
        since=rule.since,
        rung_since=rule.rung_since,
        per="session" if whole else "opportunity",
        before=before,
        after=after,
        interval=rates.difference(before, after) if before.sessions and after.sessions else None,
        evidence=evidence,
        timeline=_timeline(seen.sightings),
    )


def _surge(seen: Sequence[RuleHistory], at: str, start: str) -> tuple[float, str]:
    """The chance of so many failures after a batch, across the rules that stood then, and the figures."""
    standing = {each.rule.watch: each for each in seen if each.rule.since <= at}.values()
    sides = [(sample(each.before(at), whole=True), sample(each.after(start), whole=True)) for each in standing]
    sides = [(before, after) for before, after in sides if before.sessions >= MINIMUM and after.sessions]
    hits, expected = sum(after.failures for _, after in sides), sum(one.rate * other.sessions for one, other in sides)
    sessions = max((after.sessions for _, after in sides), default=0)
    if min(sessions, hits) < _SPIKE_LEAST or hits < 2 * expected:
        return 1, ""
    # If the batch changed nothing, each failure falls after it as often as a session does.
    total = hits + sum(before.failures for before, _ in sides)
    share = sum(
        (one.failures + other.failures) * other.sessions / (one.sessions + other.sessions) for one, other in sides
    )
    figures = f"Rules failed {hits} times since {start[:10]}, where the time before predicts {expected:.1f}."
    return rates.chance_of(hits, total, share / total), figures


def spike(seen: Sequence[RuleHistory], now: str, last: str) -> Spike | None:
    """The batch of the past week that best explains a surge. What came before the `last` spike is accounted for."""
    batches: defaultdict[str, list[MeasuredRule]] = defaultdict(list)
    for rule in (each.rule for each in seen):
        if rule.batch and later(now, days=-_SPIKE_DAYS) <= (rule.rung_since or rule.since) <= now:
            batches[rule.batch].append(rule)
    found = []
    for batch, rules in batches.items():
        at = max(each.rung_since or each.since for each in rules)
        chance, figures = _surge(seen, at, max(at, last))
        found.append((chance, batch, Spike(batch, tuple(each.change for each in rules), figures)))
    return min(found)[2] if found and min(found)[0] < _SPIKE_CHANCE else None
