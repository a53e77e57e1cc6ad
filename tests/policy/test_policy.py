"""The policy by itself, on any sequence of changes."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dreaming.policy import breaker, eligibility, night
from dreaming.policy.admission import admit
from dreaming.policy.inputs import PolicyInput
from dreaming.records.auto_settings import AutoSettings, Eligibility
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.records.times import later
from dreaming.records.trail import Anomaly, Resumption

NOW = "2026-04-01T03:00:00.000Z"
STORE = "vault:/v"
SCORING = AutoSettings(eligibility=Eligibility(enabled=True))


def note(name="n", **fields):
    return Memory(name, STORE, f"Note {name}.", "note", **fields)


def quotes(sessions, at=NOW, **fields):
    """Return one quote from each session. In a string, each letter names a session."""
    return tuple(Evidence(str(session), str(session), at, "words", **fields) for session in sessions)


def make_change(op="add", sessions=2, **fields):
    change = Change(
        id="c",
        op=op,
        status="pending",
        store=STORE,
        targets=("t",),
        text="Sign the tags.",
        reason="",
        sessions=99,  # The policy must count the sessions in the evidence, and not trust this.
        evidence=quotes(range(sessions)),
        project="p",
        author="m",
        confidence=9,
        proposed_at=NOW,
    )
    return replace(change, **fields)


def make_inputs(rules=None, memory_count=20, **fields):
    memories = tuple(note(str(number)) for number in range(memory_count))
    inputs = PolicyInput(rules=rules or AutoSettings(), now=NOW, run="run", memories=memories)
    return replace(inputs, **fields)


def promotion(evidence):
    """Return a move to where all projects load it. Each quote's context names its project."""
    return make_change("move", moves=(note(),), scope="_global", evidence=evidence)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (make_change(confidence=8), "dwell"),
        (make_change(confidence=7.9), "low_confidence"),
        (make_change(sessions=1, confidence=10), "low_prevalence"),
        (make_change(sessions=0), "failed_corroboration"),
        (make_change(evidence=quotes("ab", fork_of="a")), "low_prevalence"),
        (make_change("supersede", sessions=1, retires=(note(),)), "dwell"),
        (make_change("update", sessions=0, revises=note()), "failed_corroboration"),
        (make_change("verify", confidence=7, revises=note()), "write"),
        (make_change("verify", confidence=6.9, revises=note()), "low_confidence"),
        (make_change("verify", revises=note(pinned=True)), "needs_a_person"),
        (make_change("update", revises=replace(note(), kind="rule")), "needs_a_person"),
        (make_change("archive", retires=(note(scope="_global"),)), "needs_a_person"),
        (make_change("archive", retires=tuple(map(note, "abcd"))), "needs_a_person"),
        (make_change(guard=True), "needs_a_person"),
        (make_change(by_hand=True), "needs_a_person"),
        (make_change(report=True), "needs_a_person"),
        (make_change(scope="_global", sessions=9), "needs_a_person"),
        (promotion(quotes("abc", context="x")), "failed_corroboration"),
        (promotion(quotes("ab", context="x") + quotes("c")), "needs_a_person"),
    ],
)
def test_each_floor_holds_at_its_edge(change, expected):
    decision = admit(change, make_inputs(shared=frozenset({(STORE, "_global")})))
    assert (decision.code or decision.outcome) == expected


def test_the_score_is_the_weighted_sum_of_its_terms():
    change = make_change(confidence=6, evidence=quotes("ab", at=later(NOW, days=-30)))
    score = eligibility.score(change, make_inputs(memory_count=0))
    assert score.terms.confidence == 0.6
    assert score.terms.prevalence == 0.5
    assert score.terms.recency == 0.5
    assert score.terms.novelty == 1
    assert score.total == 0.59
    assert score.refusal == ""

    same_memory = replace(note(), text=change.text)
    score_if_known = eligibility.score(change, make_inputs(memories=(same_memory,)))
    assert score_if_known.total == 0.49
    assert score_if_known.refusal == "low_composite_score"


def test_no_term_makes_up_for_the_floor_or_the_origin():
    def code_for(**fields):
        return admit(make_change(**fields), make_inputs(SCORING, memory_count=0)).code

    untyped_correction = quotes("a", correction=True)
    typed_correction = quotes("a", correction=True, typed=True)
    assert code_for(confidence=4.9, sessions=9) == "low_confidence"
    assert code_for(confidence=10, sessions=1) == "failed_corroboration"
    assert code_for(confidence=10, evidence=untyped_correction) == "failed_corroboration"
    assert code_for(confidence=6, evidence=typed_correction) == ""


def test_a_quote_dated_in_the_future_is_no_fresher_than_todays():
    change = make_change(evidence=quotes("ab", at=later(NOW, days=900)))
    assert eligibility.score(change, make_inputs()).terms.recency == 1


@given(
    confidence=st.floats(1, 10),
    sessions=st.integers(0, 5),
    age_in_days=st.integers(0, 400),
    corrected=st.booleans(),
)
def test_the_score_only_ever_admits_more(confidence, sessions, age_in_days, corrected):
    said_at = later(NOW, days=-age_in_days)
    evidence = quotes(range(sessions), at=said_at, correction=corrected, typed=True)
    change = make_change(confidence=confidence, evidence=evidence)
    if admit(change, make_inputs()).outcome == "dwell":
        assert admit(change, make_inputs(SCORING)).outcome == "dwell"


class Shape(NamedTuple):
    """The fields of a change with some op, and what it should count toward the caps."""

    fields: dict
    additions: int
    evictions: int


SHAPES = {
    "add": Shape({}, additions=1, evictions=0),
    "update": Shape({"revises": note()}, additions=1, evictions=0),
    "supersede": Shape({"retires": (note("a"), note("b"))}, additions=1, evictions=1),
    "merge": Shape({"revises": note(), "retires": (note("a"), note("b"))}, additions=1, evictions=2),
    "archive": Shape({"retires": (note(),)}, additions=0, evictions=1),
    "contest": Shape({"revises": note()}, additions=0, evictions=1),
    "verify": Shape({"revises": note()}, additions=0, evictions=0),
}
STATUS_AFTER = {
    "dwell": "dwelling",
    "write": "applied",
    "discard": "discarded",
    "undo": "undone",
    "wait": "pending",
}
HOURS_SINCE_LAST_RUN = st.sampled_from([0, 1, 5, 24, 25, 72])
PROPOSED_OPS = st.lists(st.sampled_from(list(SHAPES)), max_size=16)


class Simulation:
    """Runs the policy time after time, and carries out its decisions as the pipeline would."""

    def __init__(self, rules, memory_count):
        self.rules = rules
        self.memory_count = memory_count
        self.now = NOW
        self.run_count = 0
        self.changes = {}
        self.decisions = []

    def run(self, hours_later, ops):
        self.now = later(self.now, hours=hours_later)
        self.run_count += 1
        for op in ops:
            self.propose(op)
        decisions, _ = night.judge(list(self.changes.values()), self.inputs())
        self.carry_out(decisions)
        self.carry_out(night.release(list(self.changes.values()), self.inputs()))
        self.carry_out(night.expire(list(self.changes.values()), self.inputs()))

    def inputs(self):
        run = str(self.run_count)
        past = tuple(self.decisions)
        return make_inputs(self.rules, self.memory_count, now=self.now, run=run, past=past)

    def propose(self, op):
        change_id = str(len(self.changes))
        self.changes[change_id] = make_change(
            op,
            id=change_id,
            evidence=quotes([f"{change_id}a", f"{change_id}b"]),
            proposed_at=self.now,
            **SHAPES[op].fields,
        )

    def carry_out(self, decisions):
        for decision in decisions:
            self.decisions.append(decision)
            change = self.changes[decision.change]
            change = replace(change, status=STATUS_AFTER[decision.outcome], code=decision.code)
            if decision.outcome == "dwell":
                change = replace(change, due_at=later(self.now, hours=24), batch=str(self.run_count))
            self.changes[change.id] = change

    def load_by_day(self, outcome):
        """Return the additions and the evictions with this outcome, each counted by day."""
        additions = Counter()
        evictions = Counter()
        for decision in self.decisions:
            if decision.outcome == outcome:
                day = decision.at[:10]
                shape = SHAPES[self.changes[decision.change].op]
                additions[day] += shape.additions
                evictions[day] += shape.evictions
        return additions, evictions


@given(
    runs=st.lists(st.tuples(HOURS_SINCE_LAST_RUN, PROPOSED_OPS), max_size=14),
    rules=st.builds(
        AutoSettings,
        max_additions=st.integers(0, 12),
        max_evictions=st.integers(0, 4),
        rolling_additions=st.integers(5, 40),
    ),
    memory_count=st.integers(0, 30),
)
def test_no_sequence_of_changes_passes_a_cap_and_each_comes_to_an_end(runs, rules, memory_count):
    simulation = Simulation(rules, memory_count)
    for hours_later, ops in runs:
        simulation.run(hours_later, ops)
    for _ in range(5):  # Quiet nights, in which whatever is still open must come to an end.
        simulation.run(hours_later=24, ops=[])

    for outcome in ("dwell", "write"):
        additions, evictions = simulation.load_by_day(outcome)
        assert max(additions.values(), default=0) <= rules.max_additions
        assert max(evictions.values(), default=0) <= min(rules.max_evictions, memory_count // 5)

    additions, _ = simulation.load_by_day("dwell")
    for last_day in additions:
        two_weeks_before = later(f"{last_day}T12:00Z", days=-14)[:10]
        total = sum(count for day, count in additions.items() if two_weeks_before < day <= last_day)
        assert total <= rules.rolling_additions

    for change in simulation.changes.values():
        if change.status != "applied":
            assert change.code
            assert not change.is_open


def judge_evictions(tags):
    """Judge a batch that archives one memory for each of these tags, and then adds a lesson."""
    batch = []
    for number, tag in enumerate(tags):
        memory = note(tags=(tag,))
        batch.append(make_change("archive", sessions=0, id=f"e{number}", retires=(memory,)))
    batch.append(make_change())
    decisions, fault = night.judge(batch, make_inputs())
    return [decision.code for decision in decisions], fault


def test_evictions_aimed_at_one_tag_take_their_batch_with_them():
    codes, fault = judge_evictions("aaabc")
    assert fault.code == "batch_eviction_concentration"
    assert codes == ["batch_anomaly"] * 3 + ["batch_withdrawn"] * 3

    codes, fault = judge_evictions("aabcd")
    assert fault is None
    assert codes == ["", "", "", "cap_exceeded", "cap_exceeded", ""]

    _, fault = judge_evictions("aa")
    assert fault is None


@pytest.mark.parametrize(
    ("change_count", "other_sessions", "is_fault"),
    [(8, 1, True), (7, 1, False), (8, 3, False)],
)
def test_many_changes_that_lean_on_one_session_are_a_fault(change_count, other_sessions, is_fault):
    batch = []
    for number in range(change_count):
        own_sessions = [f"{number}-{index}" for index in range(other_sessions)]
        batch.append(make_change(id=str(number), evidence=quotes(["x", *own_sessions])))
    _, fault = night.judge(batch, make_inputs())
    assert bool(fault) == is_fault


@pytest.mark.parametrize(
    ("fault_nights", "cleared", "today", "suspended"),
    [
        ([0], 0, 0, False),
        ([0, 6], 0, 6, True),
        ([0, 7], 0, 7, False),
        ([0, 1], 0, 7, True),
        ([0, 1], 0, 8, False),
        ([0, 1, 5], 0, 11, True),
        ([0, 1, 8], 0, 8, False),
        ([0, 1], 2, 1, False),
        ([0, 1, 1], 2, 1, False),
    ],
)
def test_the_breaker_trips_on_two_faults_in_a_week_and_resumes_after_a_quiet_one(
    fault_nights, cleared, today, suspended
):
    faults = []
    for days in fault_nights:
        at = later(NOW, days=days)
        faults.append(Anomaly(at=at, run="", project="", code="reported_by_hand", detail=""))
    resumption = Resumption(at=NOW, faults=cleared, by_hand=True)
    state = breaker.state(faults, [resumption], AutoSettings(), later(NOW, days=today))
    assert bool(state.since) == suspended


def test_each_test_that_the_threat_model_names_exists():
    tests_folder = Path(__file__).parents[1]
    threat_model = (tests_folder.parent / "docs/threats.md").read_text()
    named = set(re.findall(r"`(test_\w+)`", threat_model))
    defined = set()
    for file in tests_folder.rglob("test_*.py"):
        defined.update(re.findall(r"def (test_\w+)", file.read_text()))
    assert named
    assert named <= defined
