"""What a person who moves over from ccgm's nightly job keeps: its proposals, spending, log, settings and hooks."""

import gzip
import json

import pytest
from support.formats import NOW, Learnings
from support.machine import RULES
from support.readers import ccgm

import dreaming


@pytest.fixture
def store(machine):
    machine.at(0, "10:00:00")
    learnings = Learnings(machine)
    learnings.old_id = learnings.put("", "Staging is blue.")
    learnings.nightly = machine.home / ".claude/dreaming"
    return learnings


def as_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def proposal(name, kind="learning_add", **fields):
    return {"id": name, "kind": kind, "project": "shop", "status": "pending", "generated_at": NOW} | fields


def test_its_pending_proposals_wait_for_a_person_and_a_rejected_one_stays_out(machine, store):
    new = proposal("a", content="The feed arrives at dawn.", evidence=[{"excerpt": "it comes at dawn"}])
    others = [
        proposal("b", "learning_deprecate", target_id=store.old_id),
        proposal("c", content="Use pnpm, not npm.", status="rejected"),
        proposal("d", content="The blog is static.", project="blog"),
    ]
    machine.write(store.nightly / "proposals/2026-02-01.jsonl.gz", gzip.compress(as_lines(new).encode()))
    machine.write(store.nightly / "proposals/2026-03-30.jsonl", as_lines(*others))
    machine.hears_rules(1)
    changes = machine.run().changes
    assert sorted((change.op, change.by_hand) for change in changes) == [("add", True), ("archive", True)]
    machine.apply()
    assert ccgm(store) == ["The feed arrives at dawn."]
    assert machine.run().changes == ()


@pytest.mark.parametrize("name", ["cost.log", "proposals/a.jsonl", "proposals/a.jsonl.gz", "injection-log/a.jsonl"])
def test_a_damaged_record_is_named_and_the_run_goes_on(machine, store, name):
    machine.write(store.nightly / name, "{torn\n")
    machine.hears_rules(1)
    result = machine.run()
    assert name in " ".join(result.warnings)
    assert len(result.changes) == 1


@pytest.mark.parametrize(("spent", "code"), [(0.5, 0), (4.999, 3)])
def test_its_spending_counts_against_its_cap(machine, store, model, spent, code):
    machine.write(store.nightly / "config.json", '{"daily_cost_cap_usd": 5}')
    machine.write(store.nightly / "cost.log", f"2026-04-01\t900\t100\t{spent}\tsome-model\n")
    machine.hears_rules(1)
    assert model.run().exit_code == code
    assert bool(model.prompts) == (code == 0)


def test_a_session_that_was_not_given_an_entry_does_not_count_against_it(machine, store):
    memory_id = store.put("", "Use pnpm, not npm.")
    first, *_ = [machine.session().says("set it up").runs("npm install").save(machine.home) for _ in range(4)]

    def sessions_since():
        measured = dreaming.verdicts(machine.options())
        (measurement,) = [item for item in measured.verdicts if item.memory.id == memory_id]
        (row,) = measured.adherence
        assert row.after.broken == measurement.after.sessions
        return measurement.after.sessions

    assert sessions_since() == 4
    given = {"timestamp": "2026-03-02T09:00:00Z", "session_id": first.stem, "injected_ids": [memory_id]}
    machine.write(store.nightly / "injection-log/2026-03-02.jsonl", as_lines(given))
    assert sessions_since() == 1


def test_a_lesson_that_a_hook_says_already_is_set_aside(machine, store):
    source = '"""Never edit the generated client."""\nprint("Blocked. Use pnpm, not npm.")\n'
    machine.write(machine.home / ".claude/hooks/guard.py", source)
    machine.hears_rules(2)
    result = machine.run()
    assert [change.text for change in result.changes] == ["Never edit the generated client."]
    assert "guard.py says it already" in str(result.set_aside)


@pytest.mark.parametrize(("threshold", "waits"), [(0.1, True), (1, False)])
def test_the_prefilter_threshold_says_how_like_a_hook_a_lesson_may_be(machine, store, threshold, waits):
    machine.write(machine.home / ".claude/hooks/guard.py", 'print("The generated client comes from the schema.")')
    machine.configure(f"prefilter_threshold = {threshold}")
    machine.hears(RULES[1], RULES[1])
    assert [change.by_hand for change in machine.run().changes] == [waits]


def test_sessions_that_number_their_messages_alike_are_not_forks(machine, store):
    for path in machine.hears(RULES[0], RULES[0], RULES[0]):
        text = path.read_text()
        for number, line in enumerate(text.splitlines()):
            text = text.replace(json.loads(line)["uuid"], f"u{number}")
        path.write_text(text)
    assert [change.sessions for change in machine.run().changes] == [3]
