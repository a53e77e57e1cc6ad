"""How often the statistics are right, where the true rates of failure are known."""

import random
from datetime import timedelta
from math import comb

import pytest
from support.measuring import FIRST_OF_APRIL, PNPM

from dreaming.measure import rates, verdicts
from dreaming.measure.detectors import derive
from dreaming.measure.observations import Observations
from dreaming.records.events import Call, Session, Turn, stamp
from dreaming.records.memories import Memory
from dreaming.records.verdicts import MeasuredRule

SESSIONS_A_SIDE = 20
SIMULATIONS = 300


def simulate_session(generator, night, failure_rate):
    """Return a session with one to three installs, which all break the rule or all keep it."""
    start = FIRST_OF_APRIL + timedelta(days=night)
    breaks_the_rule = generator.random() < failure_rate
    command = "npm i x" if breaks_the_rule else "pnpm add x"
    events = []
    for step in range(generator.randint(1, 3)):
        at = stamp(start + timedelta(minutes=step))
        turn = Turn(id=f"t{night}.{step}", at=at, text="add the next package")
        call = Call(id=f"c{night}.{step}", at=at, ref="", tool="Bash", action="shell", target=command, outcome="ok")
        events += [turn, call]
    return Session(id=f"s{night}", fork_of=None, threads=(tuple(events),), folders=(), usage={}, pull_requests=())


def simulate_verdict(generator, rate_before, rate_after):
    sessions = []
    for night in range(-SESSIONS_A_SIDE, 0):
        sessions.append(simulate_session(generator, night, rate_before))
    for night in range(SESSIONS_A_SIDE):
        sessions.append(simulate_session(generator, night, rate_after))

    memory = Memory(id="id", store="vault:x", text=PNPM, kind="note")
    rule = MeasuredRule(memory, derive(memory), since="2026-04-01T00:00:00.000Z", dated=True)
    history = verdicts.history_of(rule, Observations(lambda: sessions))
    return verdicts.verdict(history).verdict


@pytest.mark.parametrize(
    ("rate_before", "rate_after", "least_share", "most_share"),
    [
        (0.5, 0.05, 0.9, 1),
        (0.5, 0.5, 0, 0.05),
        (0.3, 0.3, 0, 0.05),
        (0.1, 0.1, 0, 0.05),
    ],
)
def test_simulated_histories_with_known_truth(rate_before, rate_after, least_share, most_share):
    generator = random.Random(1)
    outcomes = [simulate_verdict(generator, rate_before, rate_after) for _ in range(SIMULATIONS)]
    share_avoided = outcomes.count("avoided") / SIMULATIONS
    assert least_share <= share_avoided <= most_share


def sample_with(failure_count, session_count):
    """Return the sample of sessions that have one opportunity each."""
    clean_count = session_count - failure_count
    return rates.sample([(1, 1)] * failure_count + [(1, 0)] * clean_count)


def chance_of_exactly(failure_count, rate):
    clean_count = SESSIONS_A_SIDE - failure_count
    return comb(SESSIONS_A_SIDE, failure_count) * rate**failure_count * (1 - rate) ** clean_count


def chance_of_avoided(rate_before, rate_after):
    """Return the chance of the verdict "avoided", summed over every number of failures on each side."""
    samples = [sample_with(failure_count, SESSIONS_A_SIDE) for failure_count in range(SESSIONS_A_SIDE + 1)]
    total = 0
    for before in samples:
        for after in samples:
            if verdicts._outcome(before, after).kind == "avoided":
                total += chance_of_exactly(before.failures, rate_before) * chance_of_exactly(after.failures, rate_after)
    return total


def test_the_exact_chances_at_twenty_sessions_a_side():
    assert round(chance_of_avoided(0.5, 0.05), 2) == 0.94
    for percent in range(5, 100, 5):
        unchanged_rate = percent / 100
        assert chance_of_avoided(unchanged_rate, unchanged_rate) < 0.03


def test_intervals_match_newcombes_published_example():
    interval = rates.difference(sample_with(48, 80), sample_with(56, 70))
    assert interval == pytest.approx((0.0524, 0.3339), abs=2e-4)
