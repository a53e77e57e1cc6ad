"""From the occasions of a rule to its row in the table: the counts before and after, and what they say."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import get_args

from dreaming.adherence.check_files import as_toml
from dreaming.agents.claude import CLAUDE
from dreaming.measure import rates
from dreaming.records.adherence import Adherence, Counts, Occasion, Standing
from dreaming.records.packages import contains
from dreaming.records.verdicts import CheckedRule, Sample

# A rule is broken often if it is broken so many times, in so many sessions, and in such a share of its occasions.
_OFTEN_TIMES = 3
_OFTEN_SESSIONS = 2
_OFTEN_SHARE = 0.2
_FEWEST_TO_WORK = 5  # Occasions since a rule was written, before it is said to work.


def adherence(rule: CheckedRule, occasions: Sequence[Occasion]) -> Adherence:
    """Return a rule's row. It counts the sessions of the agents that load the rule, or all if none of them does."""
    measured = rule.measured
    if measured:
        occasions = [occasion for occasion in occasions if contains(measured.package, occasion.package)]
    is_unloaded = False
    if measured and measured.agents is not None:
        exposed = [occasion for occasion in occasions if (occasion.agent or CLAUDE.name) in measured.agents]
        is_unloaded = bool(occasions) and not exposed
        occasions = exposed or occasions

    before = [occasion for occasion in occasions if occasion.at < rule.since]
    after = [occasion for occasion in occasions if occasion.at >= rule.since]
    results = Counter(occasion.result for occasion in after)
    breaches = [occasion.breach for occasion in after if occasion.result == "broken" and occasion.breach]
    return Adherence(
        id=rule.id,
        rule=rule.check.rule,
        path=rule.path,
        line=rule.line,
        since=rule.since or None,
        before=_counts(before),
        after=_counts(after),
        breaches=tuple(sorted(breaches, key=lambda breach: breach.at)),
        standing="never loaded" if is_unloaded else _standing(_sample(before), _sample(after)),
        per="session" if rule.check.per_session else "occasion",
        unknown=results["unknown"],
        asked=results["asked"],
        check=as_toml(rule.check),
        origin=rule.origin,
        is_enforced=rule.is_enforced,
        can_be_enforced=rule.check.at_end != "session",
    )


def most_broken_first(row: Adherence) -> tuple[int, int, int]:
    """Return the key that the table is sorted by."""
    return -row.after.broken, get_args(Standing).index(row.standing), -row.after.kept


def _counts(occasions: Sequence[Occasion]) -> Counts:
    results = Counter(occasion.result for occasion in occasions)
    return Counts(kept=results["kept"], broken=results["broken"])


def _sample(occasions: Sequence[Occasion]) -> Sample:
    by_session = defaultdict(list)
    for occasion in occasions:
        by_session[occasion.session].append(occasion)
    counts = [_counts(in_session) for in_session in by_session.values()]
    return rates.sample([(count.total, count.broken) for count in counts if count.total])


def _standing(before: Sample, after: Sample) -> Standing:
    if not after.opportunities:
        return "not come up"
    is_repeated = after.failures >= _OFTEN_TIMES and after.failed_sessions >= _OFTEN_SESSIONS
    if after.rate >= _OFTEN_SHARE:
        if not is_repeated:
            return "sometimes broken"
        return "never kept" if after.rate == 1 else "broken often"
    was_broken_often = before.failures >= _OFTEN_TIMES and before.rate >= _OFTEN_SHARE
    if was_broken_often and after.opportunities >= _FEWEST_TO_WORK and after.rate <= before.rate / 2:
        _, highest_change = rates.difference(before, after)
        if highest_change < 0:
            return "works"
    return "mostly kept" if after.failures else "always kept"
