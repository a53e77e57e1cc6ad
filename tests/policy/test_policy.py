"""The policy by itself, on any sequence of changes."""

import re
from collections import Counter
from pathlib import Path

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
SCORING = AutoSettings(eligibility=Eligibility(enabled=True))


def note(name="n", **fields):
    return Memory(name, "vault:/v", f"Note {name}.", "note", **fields)


def said(sessions, at=NOW, **fields):
    return tuple(Evidence(str(each), str(each), at, "words", **fields) for each in sessions)


def change(op="add", sessions=2, **fields):
    made = Change("c", op, "pending", "vault:/v", ("t",), "Sign the tags.", "", 99, said(range(sessions)), project="p")
    return replace(made, **{"author": "m", "confidence": 9, "proposed_at": NOW} | fields)


def scene(rules=None, live=20, **fields):
    return replace(
        PolicyInput(rules or AutoSettings(), NOW, "run", tuple(note(str(each)) for each in range(live))), **fields
    )


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (change(confidence=8), "dwell"),
        (change(confidence=7.9), "low_confidence"),
        (change(sessions=1, confidence=10), "low_prevalence"),
        (change(sessions=0), "failed_corroboration"),
        (change(evidence=said("ab", fork_of="a")), "low_prevalence"),
        (change("supersede", 1, retires=(note(),)), "dwell"),
        (change("update", 0, revises=note()), "failed_corroboration"),
        (change("verify", confidence=7, revises=note()), "write"),
        (change("verify", confidence=6.9, revises=note()), "low_confidence"),
        (change("verify", revises=note(pinned=True)), "needs_a_person"),
        (change("update", revises=replace(note(), kind="rule")), "needs_a_person"),
        (change("archive", retires=(note(scope="_global"),)), "needs_a_person"),
        (change("archive", retires=tuple(map(note, "abcd"))), "needs_a_person"),
        (change(guard=True), "needs_a_person"),
        (change(by_hand=True), "needs_a_person"),
        (change(report=True), "needs_a_person"),
        (change(scope="_global", sessions=9), "failed_corroboration"),
        (change("move", moves=(note(),), scope="_global", evidence=said("abc", context="x")), "failed_corroboration"),
        (change("move", moves=(note(),), scope="_global", evidence=said("ab", context="x") + said("c")), "dwell"),
    ],
)
def test_each_floor_holds_at_its_edge(made, expected):
    decision = admit(made, scene(shared=frozenset({("vault:/v", "_global")})))
    assert (decision.code or decision.outcome) == expected


def test_the_score_is_the_weighted_sum_of_its_terms():
    made = change(confidence=6, evidence=said("ab", later(NOW, days=-30)))
    score = eligibility.score(made, scene(live=0))
    assert (score.terms.confidence, score.terms.prevalence, score.terms.recency, score.terms.novelty) == (
        0.6,
        0.5,
        0.5,
        1,
    )
    assert (score.total, score.refusal) == (0.59, "")
    known = eligibility.score(made, scene(memories=(replace(note(), text=made.text),)))
    assert (known.total, known.refusal) == (0.49, "low_composite_score")


def test_no_term_makes_up_for_the_floor_or_the_origin():
    codes = [
        admit(made, scene(SCORING, live=0)).code
        for made in (
            change(confidence=4.9, sessions=9),
            change(confidence=10, sessions=1),
            change(confidence=10, evidence=said("a", correction=True)),
            change(confidence=6, evidence=said("a", correction=True, typed=True)),
        )
    ]
    assert codes == ["low_confidence", "failed_corroboration", "failed_corroboration", ""]


def test_a_quote_dated_in_the_future_is_no_fresher_than_todays():
    assert eligibility.score(change(evidence=said("ab", later(NOW, days=900))), scene()).terms.recency == 1


@given(st.floats(1, 10), st.integers(0, 5), st.integers(0, 400), st.booleans())
def test_the_score_only_ever_admits_more(confidence, sessions, age, corrected):
    evidence = said(range(sessions), later(NOW, days=-age), correction=corrected, typed=True)
    made = change(confidence=confidence, evidence=evidence)
    assert admit(made, scene()).outcome != "dwell" or admit(made, scene(SCORING)).outcome == "dwell"


SHAPES = {  # Each with the additions and evictions that it comes to.
    "add": ({}, 1, 0),
    "update": ({"revises": note()}, 1, 0),
    "supersede": ({"retires": (note("a"), note("b"))}, 1, 1),
    "merge": ({"revises": note(), "retires": (note("a"), note("b"))}, 1, 2),
    "archive": ({"retires": (note(),)}, 0, 1),
    "contest": ({"revises": note()}, 0, 1),
    "verify": ({"revises": note()}, 0, 0),
}
RUNS = st.lists(
    st.tuples(st.sampled_from([0, 1, 5, 24, 25, 72]), st.lists(st.sampled_from(list(SHAPES)), max_size=16)), max_size=14
)


@given(RUNS, st.integers(0, 12), st.integers(0, 4), st.integers(0, 30), st.integers(5, 40))
def test_no_sequence_of_changes_passes_a_cap_and_each_comes_to_an_end(runs, additions, evictions, live, rolling):
    rules = AutoSettings(max_additions=additions, max_evictions=evictions, rolling_additions=rolling)
    changes, past, now = {}, [], NOW
    ends = {"dwell": "dwelling", "write": "applied", "discard": "discarded", "undo": "undone", "wait": "pending"}
    for number, (hours, ops) in enumerate([*runs, *[(24, [])] * 5]):
        now = later(now, hours=hours)
        for op in ops:
            name = str(len(changes))
            changes[name] = change(
                op, id=name, evidence=said([f"{name}a", f"{name}b"]), proposed_at=now, **SHAPES[op][0]
            )
        for step in (lambda *given: night.judge(*given)[0], night.release, night.expire):
            for each in list(
                step(list(changes.values()), scene(rules, live, now=now, run=str(number), past=tuple(past)))
            ):
                past.append(each)
                dwell = {"due_at": later(now, hours=24), "batch": str(number)} if each.outcome == "dwell" else {}
                changes[each.change] = replace(changes[each.change], status=ends[each.outcome], code=each.code, **dwell)
    for outcome in ("dwell", "write"):
        added, evicted = Counter(), Counter()
        for each in (each for each in past if each.outcome == outcome):
            added[each.at[:10]] += SHAPES[changes[each.change].op][1]
            evicted[each.at[:10]] += SHAPES[changes[each.change].op][2]
        assert max(added.values(), default=0) <= additions
        assert max(evicted.values(), default=0) <= min(evictions, live // 5)
        for day in added if outcome == "dwell" else ():
            assert (
                sum(count for other, count in added.items() if later(day + "T12:00Z", days=-14)[:10] < other <= day)
                <= rolling
            )
    assert all(each.status == "applied" or (each.code and not each.is_open) for each in changes.values())


def test_evictions_aimed_at_one_tag_take_their_batch_with_them():
    def batch(tags):
        found = [change("archive", 0, id=f"e{at}", retires=(note(tags=(tag,)),)) for at, tag in enumerate(tags)]
        decisions, fault = night.judge([*found, change()], scene())
        return fault and fault.code, [each.code for each in decisions]

    aimed = ["batch_anomaly"] * 3 + ["batch_withdrawn"] * 3
    assert batch("aaabc") == ("batch_eviction_concentration", aimed)
    assert batch("aabcd") == (None, ["", "", "", "cap_exceeded", "cap_exceeded", ""])
    assert batch("aa")[0] is None


@pytest.mark.parametrize(("number", "others", "fault"), [(8, 1, True), (7, 1, False), (8, 3, False)])
def test_many_changes_that_lean_on_one_session_are_a_fault(number, others, fault):
    batch = [
        change(id=str(at), evidence=said(["x", *(f"{at}-{each}" for each in range(others))])) for at in range(number)
    ]
    assert bool(night.judge(batch, scene())[1]) == fault


@pytest.mark.parametrize(
    ("nights", "cleared", "today", "suspended"),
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
def test_the_breaker_trips_on_two_faults_in_a_week_and_resumes_after_a_quiet_one(nights, cleared, today, suspended):
    faults = [Anomaly(later(NOW, days=each), "", "", "reported_by_hand", "") for each in nights]
    state = breaker.state(faults, [Resumption(NOW, cleared, True)], AutoSettings(), later(NOW, days=today))
    assert bool(state.since) == suspended


def test_each_test_that_the_threat_model_names_exists():
    here = Path(__file__).parents[1]
    named = set(re.findall(r"`(test_\w+)`", (here.parent / "docs/threats.md").read_text()))
    found = {name for file in here.rglob("test_*.py") for name in re.findall(r"def (test_\w+)", file.read_text())}
    assert set() < named <= found
