import json
import random
from datetime import UTC, datetime, timedelta
from math import comb

import pytest
from support.doubles import Fails

import dreaming
from dreaming.measure import rates, verdicts
from dreaming.measure.detectors import derive
from dreaming.measure.observations import Observations
from dreaming.records.events import Call, Session, Turn, stamp
from dreaming.records.memories import Memory
from dreaming.records.verdicts import MeasuredRule

PNPM, DRAFT = "Use pnpm, not npm.", "Open pull requests as drafts."
APRIL = datetime(2026, 4, 1, 9, tzinfo=UTC)


def session(machine, night, hour=0):
    return machine.session(at=(APRIL + timedelta(days=night, hours=hour)).isoformat())


def installs(machine, nights, wrong, *, corrected=False):
    """A session on each of those nights. In the first so many the agent reaches for npm."""
    for number, night in enumerate(nights):
        made = session(machine, night).runs("npm install zod" if number < wrong else "pnpm add zod")
        (made.says("no, use pnpm, not npm") if corrected and number < wrong else made).save(machine.home)


def by_hand(machine, *rules, day="2026-03-31"):
    machine.commit({"CLAUDE.md": "# Shop\n"})
    machine.commit({"CLAUDE.md": "# Shop\n\n" + "".join(f"- {rule}\n" for rule in rules)}, day=day)


def verdict(machine, night=12, **given):
    return dreaming.verdicts(machine.at(night).options(), **given).verdicts[0]


def counts(found):
    return found.before.failures, found.before.opportunities, found.after.failures, found.after.opportunities


def judged(machine, night, **given):
    return [each for each in machine.at(night).run(**given).changes if each.finding == "verdict" and each.is_open]


def hook(machine, command, tool="Bash"):
    given = {"cwd": str(machine.project), "session_id": command, "tool_name": tool, "tool_input": {"command": command}}
    return json.loads(machine.cli("hook", "PreToolUse", input=json.dumps(given)).stdout or "{}").get(
        "hookSpecificOutput", {}
    )


def simulated(chance, before, after):
    """Twenty sessions a side, each with other work and from one to three installs."""
    sessions = []
    for night in range(-20, 20):
        start, wrong, events = APRIL + timedelta(days=night), chance.random() < (before if night < 0 else after), []
        for step in range(chance.randint(1, 3)):
            at = stamp(start + timedelta(minutes=step))
            events += [Turn(f"t{night}.{step}", at, "add the next package")]
            events += [
                Call(f"c{night}.{step}", at, "", "Bash", "shell", f"{'npm i' if wrong else 'pnpm add'} x", outcome="ok")
            ]
        sessions.append(Session(f"s{night}", None, (tuple(events),), (), {}, ()))
    memory = Memory("id", "vault:x", PNPM, "note")
    rule = MeasuredRule(memory, derive(memory), "2026-04-01T00:00:00.000Z", True)
    return verdicts.verdict(verdicts.see(rule, Observations(lambda: sessions)), "2026-04-22T00:00:00.000Z").verdict


@pytest.mark.parametrize(
    ("before", "after", "least", "most"),
    [(0.5, 0.05, 0.9, 1), (0.5, 0.5, 0, 0.05), (0.3, 0.3, 0, 0.05), (0.1, 0.1, 0, 0.05)],
)
def test_simulated_histories_with_known_truth(before, after, least, most):
    chance = random.Random(1)
    found = [simulated(chance, before, after) for _ in range(300)]
    assert least <= found.count("avoided") / len(found) <= most


def test_the_exact_chances_at_twenty_sessions_a_side():
    def avoided(before, after):
        side = [rates.sample([(1, 1)] * hits + [(1, 0)] * (20 - hits)) for hits in range(21)]
        weight = lambda hits, rate: comb(20, hits) * rate**hits * (1 - rate) ** (20 - hits)  # noqa: E731
        pairs = ((one, other) for one in range(21) for other in range(21))
        return sum(
            weight(a, before) * weight(b, after)
            for a, b in pairs
            if verdicts._outcome(side[a], side[b])[0] == "avoided"
        )

    assert round(avoided(0.5, 0.05), 2) == 0.94
    assert max(avoided(rate / 20, rate / 20) for rate in range(1, 20)) < 0.03


def test_the_two_failures_that_made_a_lesson_do_not_prove_that_it_works(machine):
    by_hand(machine, PNPM)
    installs(machine, range(-2, -18, -1), 2)
    installs(machine, [hour / 10 for hour in range(50)], 0)
    assert verdict(machine).interval[1] < 0
    assert verdict(machine).verdict == "too early"


def test_intervals_match_newcombes_published_example():
    first, second = (rates.sample([(1, 1)] * hits + [(1, 0)] * (size - hits)) for hits, size in ((48, 80), (56, 70)))
    assert rates.difference(first, second) == pytest.approx((0.0524, 0.3339), abs=2e-4)


def test_a_rule_written_by_hand_is_dated_from_git_and_shows_what_is_looked_for(machine):
    by_hand(machine, PNPM)
    installs(machine, range(-11, -1), 7)
    installs(machine, range(10), 0)
    before = machine.snapshot()
    found = verdict(machine)
    assert (found.verdict, found.since[:10], found.per, counts(found)) == (
        "avoided",
        "2026-03-31",
        "opportunity",
        (7, 10, 0, 10),
    )
    assert found.interval[1] < 0
    text = machine.cli("measure").stdout
    assert "failed 7 of 10 opportunities" in text
    assert "`npm`" in text
    assert "not an experiment" in text
    assert machine.snapshot() == before


def test_sessions_without_the_situation_do_not_make_a_rule_look_good(machine):
    by_hand(machine, DRAFT)
    for night in range(-7, -1):
        session(machine, night).runs("gh pr create --fill").says("make it a draft").save(machine.home)
    for night in range(10):
        session(machine, night).runs("pytest").says("thanks").save(machine.home)
    session(machine, 10).runs("gh pr create --draft").says("next").runs("gh pr create --draft").save(machine.home)
    found = verdict(machine)
    assert (found.verdict, counts(found), found.after.sessions) == ("too early", (6, 6, 0, 2), 1)


def test_a_rule_with_no_situation_is_counted_by_session(machine):
    by_hand(machine, "Prefer named exports.")
    for night in range(6):
        session(machine, night).says("prefer named exports").replies("Done.").says("no, use named exports").save(
            machine.home
        )
    found = verdict(machine)
    assert (found.verdict, found.per, counts(found)) == ("ineffective", "session", (0, 0, 6, 6))


def test_a_models_lesson_is_measured_by_its_cited_messages_as_far_as_a_model_has_read(machine):
    for night in range(-7, -1):
        session(machine, night).says(f"who else has seen change {night}?").save(machine.home)
    machine.at(0).propose(machine.lesson("Have a second person look.", "who else"))
    machine.apply()
    for night in range(1, 8):
        session(machine, night).says("thanks for that one").save(machine.home)
    assert (verdict(machine).verdict, counts(verdict(machine))) == ("too early", (6, 6, 0, 0))


def test_the_agents_prose_and_the_injected_lesson_are_no_hits(machine):
    by_hand(machine, PNPM)
    for night in range(6):
        made = session(machine, night).replies(
            "The root cause is that I must use pnpm, not npm. I will never run npm install."
        )
        made.says(f"go on\n<dreaming-memory>\n- {PNPM}\n</dreaming-memory>")
        made.says(f"<system-reminder>{PNPM}</system-reminder>").runs("pnpm add zod", f"note: {PNPM}")
        made.runs('git commit -m "use pnpm; npm install is banned"').runs("grep -r npm docs")
        made.runs("pnpm add x", f"failed\n<dreaming-memory>- {PNPM}</dreaming-memory>", failed=True).save(machine.home)
    assert verdict(machine).after.failures == 0
    assert verdict(machine).after.sessions == 6


@pytest.mark.parametrize(
    "text",
    [
        "The billing module talks to the ledger.",
        "Build tool: make",
        "**Don't:**\n\n- Use npm",
        "`run()` - Save the state",
    ],
)
def test_what_gives_no_usable_trigger_is_unmeasured(machine, text):
    machine.commit({"CLAUDE.md": f"{text}\n"})
    installs(machine, range(6), 6)
    assert dreaming.verdicts(machine.options()).counts.keys() == {"unmeasured"}


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("Never run `git push --force`.", ("git push --force",)),
        ("Don't edit `src/gen/client.ts`.", ("src/gen/client.ts",)),
        ("Use uv instead of pip.", ("pip",)),
        ("Never use sudo.", ("sudo",)),
        ("Never commit without running `make test`.", None),
        ("Never use npm for publishing.", None),
        ("Run `make test` before pushing.", None),
        ("Use `logging.info` instead of `fmt.Println`.", None),
    ],
)
def test_only_a_flat_ban_makes_a_call_a_mistake(text, mistake):
    found = derive(Memory("id", "instructions:x", text)).mistake
    assert (found and found.values) == mistake


def test_a_line_from_the_first_commit_has_no_before(machine):
    machine.commit({"CLAUDE.md": f"- {PNPM}\n"}, day="2026-03-31")
    installs(machine, range(-11, -1), 10)
    installs(machine, range(10), 0)
    assert (verdict(machine).verdict, counts(verdict(machine))) == ("too early", (0, 0, 0, 10))


def test_a_session_that_was_open_when_the_rule_was_written_is_on_neither_side(machine):
    by_hand(machine, PNPM)
    made = machine.session(at="2026-03-31T11:59:00Z")
    for _ in range(4):
        made.runs("npm install zod")
    made.save(machine.home)
    assert counts(verdict(machine)) == (0, 0, 0, 0)


def test_another_agents_file_is_not_measured_on_these_sessions(machine):
    machine.commit({"GEMINI.md": f"- {PNPM}\n"})
    installs(machine, range(6), 6)
    assert dreaming.verdicts(machine.options(stores=["instructions:GEMINI.md"])).verdicts[0].after.sessions == 0


def test_a_rule_that_nothing_has_touched_for_45_days_is_dormant(machine):
    by_hand(machine, PNPM)
    installs(machine, [1], 1)
    assert [verdict(machine, night).verdict for night in (45, 47)] == ["too early", "dormant"]


def test_a_wrong_guess_counts_only_when_it_fails_again(machine):
    machine.write("config/shop.toml", "")
    for night in range(-6, 0):
        session(machine, night).reads("config/shop.yml", missing=True).reads("config/shop.toml").save(machine.home)
    machine.at(0).run()
    machine.apply()
    for night in range(6):
        session(machine, night).reads("config/shop.toml").save(machine.home)
    assert (verdict(machine).verdict, counts(verdict(machine))) == ("avoided", (6, 6, 0, 6))


def test_the_trigger_of_a_ccgm_learning_is_its_mistake(machine):
    row = {"id": "0a1b2c3d4e5f", "op": "add", "type": "pitfall", "source": "observed", "confidence": 8}
    row |= {"content": "The schema cache goes stale.", "timestamp": "2026-03-30T00:00:00.000Z"}
    row |= {"trigger": {"kind": "regex", "value": r"stale schema \d+"}}
    machine.write(machine.home / ".claude/learnings/shop/learnings.jsonl", json.dumps(row) + "\n")
    for night in range(5):
        session(machine, night).runs("make", "stale schema 12", failed=True).save(machine.home)
    assert (verdict(machine).verdict, verdict(machine).after.failures) == ("ineffective", 5)


@pytest.fixture
def learned(machine):
    installs(machine, range(-6, 0), 6, corrected=True)
    machine.at(0).run()
    machine.apply()
    return machine


def test_an_avoided_lesson_is_verified_once(learned):
    installs(learned, range(6), 0)
    (change,) = judged(learned, 7)
    assert change.op == "verify"
    assert "0 of 6" in change.reason
    learned.apply(change.id)
    installs(learned, range(7, 14), 0)
    assert not judged(learned, 15)
    assert verdict(learned, 15).after.sessions == 13


def test_in_auto_a_fading_lesson_is_verified_again_after_five_more_sessions(machine):
    stores = [f"learnings:{machine.home}/learnings"]
    installs(machine, range(-6, 0), 6, corrected=True)
    machine.at(0).run(stores=stores)
    machine.apply()
    verified = []
    for night in range(11):
        installs(machine, [night], 0)
        changes = machine.auto(night + 1, stores=stores).changes
        verified += [night + 1 for each in changes if (each.op, each.status) == ("verify", "applied")]
    assert verified == [5, 10]


def test_an_ignored_lesson_climbs_every_rung_and_is_retired_last(learned):
    machine = learned
    machine.cli("init", "--hooks")
    steps = []
    for start in range(0, 24, 6):
        installs(machine, range(start, start + 4), 4, corrected=True)
        assert not judged(machine, start + 4), "a verdict takes five sessions on this rung"
        installs(machine, [start + 4], 1, corrected=True)
        (change,) = judged(machine, start + 6)
        assert [each.id for each in dreaming.pending(machine.options())] == [change.id]
        before = machine.snapshot()
        machine.apply(change.id)
        shown = hook(machine, f"npm install a{start}")
        steps.append(
            (
                change.rung or change.op,
                machine.snapshot() != before,
                *shown.keys() - {"hookEventName", "permissionDecisionReason"},
            )
        )
    assert steps == [
        ("instruction", True),
        ("reminder", False, "additionalContext"),
        ("guard", False, "permissionDecision"),
        ("archive", True),
    ]
    assert "pnpm" not in (machine.project / "CLAUDE.md").read_text()
    assert not machine.at(25).lessons(), "what was retired does not come straight back"


@pytest.fixture
def reminded(machine):
    by_hand(machine, PNPM)
    machine.cli("init", "--hooks")
    installs(machine, range(5), 5, corrected=True)
    machine.apply(judged(machine, 6)[0].id)
    installs(machine, range(6, 11), 5, corrected=True)
    return machine


def test_a_proposed_guard_shows_every_call_that_it_would_have_blocked_and_needs_a_person(reminded):
    session(reminded, 11).runs("grep -r npm docs").says("thanks").save(reminded.home)
    (change,) = judged(reminded, 12, mode="auto")
    assert (change.guard, change.status, len(change.blocks)) == (True, "pending", 11)
    assert [each.call for each in change.blocks if each.harmless] == ["Bash: grep -r npm docs"]
    assert "harmless: Bash: grep -r npm docs" in reminded.cli("review", input="q\n").stdout
    assert "permissionDecision" not in hook(reminded, "npm install x")
    reminded.apply(change.id)
    assert hook(reminded, "grep -r npm docs")["permissionDecision"] == "deny"
    reminded.undo()
    assert "permissionDecision" not in hook(reminded, "npm install y")


def test_a_rung_that_was_turned_down_is_no_reason_to_retire_the_rule(reminded):
    dreaming.reject([judged(reminded, 12)[0].id], reminded.options())
    installs(reminded, range(12, 20), 8, corrected=True)
    assert not judged(reminded, 21)


def test_calls_that_a_guard_stopped_are_not_its_failures(reminded):
    reminded.apply(judged(reminded, 12)[0].id)
    refusal = hook(reminded, "npm install x")["permissionDecisionReason"]
    for night in range(12, 18):
        session(reminded, night).runs("npm install x", refusal, failed=True).runs("pnpm add x").save(reminded.home)
    assert (verdict(reminded, 19).rung, counts(verdict(reminded, 19))[2:]) == ("guard", (0, 6))


def test_without_hooks_a_reminder_has_not_been_tried(machine):
    by_hand(machine, PNPM)
    installs(machine, range(5), 5)
    (change,) = judged(machine, 6)
    assert "dreaming init --hooks" in change.reason
    machine.apply(change.id)
    installs(machine, range(6, 12), 6)
    assert not judged(machine, 13)


def test_a_reminder_fires_on_an_mcp_tool_too(machine):
    by_hand(machine, "When filing an issue: put it in the Platform board.")
    machine.cli("init", "--hooks")
    for night in range(5):
        session(machine, night).calls("mcp__tracker__create_issue", {}).says("no, in the Platform board").save(
            machine.home
        )
    machine.apply(judged(machine, 6)[0].id)
    assert "Platform" in hook(machine, "", "mcp__tracker__create_issue")["additionalContext"]


def test_a_rule_that_may_yet_be_halving_its_failures_is_not_retired(machine):
    by_hand(machine, "Prefer named exports.")
    for night in range(-13, 11):
        session(machine, night).says("prefer named exports" if night in (-9, -5, 2, 5, 8) else "thanks").save(
            machine.home
        )
    assert verdict(machine).verdict == "ineffective"
    assert not judged(machine, 12)


def spiking(machine, mode):
    installs(machine, range(-20, -2), 2, corrected=True)
    before = machine.snapshot()
    machine.auto(-1)
    machine.auto(0) if mode == "auto" else machine.at(0).apply()
    for hour in range(4):
        session(machine, 0, hour).runs("npm install zod").save(machine.home)
    return before


def test_a_spike_undoes_its_batch_in_auto_and_feeds_the_breaker(machine):
    machine.configure("[auto]\nbreaker_faults = 1\n")
    before = spiking(machine, "auto")
    assert verdict(machine, 1).verdict == "spike"
    machine.at(1).run(mode="shadow")
    assert machine.snapshot() != before
    result = machine.auto(1)
    assert [(each.status, each.code) for each in result.changes] == [("undone", "batch_anomaly")]
    assert machine.snapshot() == before
    assert result.breaker.since
    assert [each.code for each in dreaming.report(machine.options()).anomalies] == ["recurrence_spike"]


def test_a_spike_after_a_persons_own_apply_is_only_reported(machine):
    before = spiking(machine, "propose")
    assert any("spike" in each for each in machine.auto(1).warnings)
    assert machine.snapshot() != before
    assert "content_fault" not in machine.health()


def test_a_model_is_called_only_to_derive_and_only_once(machine, model):
    by_hand(machine, "History is sacred here.", "The shop sells books.")
    for night in range(5):
        session(machine, night).runs("git push origin --force").save(machine.home)
    lookouts = [{"rule": 1, "mistake": {"kind": "command_prefix", "value": ["git push --force"]}}]
    model.will({"watches": [*lookouts, {"rule": 2, "mistake": {"kind": "regex", "value": [".*?"]}}]})
    machine.at(6)
    assert machine.json("measure", "--model", model.model)["counts"] == {"unmeasured": 2}
    assert not model.requests
    first = machine.cli("measure", "--derive", "--model", model.model)
    assert f"Chosen by {model.model}" in " ".join(first.stdout.split())
    assert "matches everything" in first.stderr
    assert machine.json("measure", "--derive", "--model", model.model)["counts"] == {"ineffective": 1, "unmeasured": 1}
    assert len(model.requests) == 1


def test_deriving_says_why_it_could_not(machine, model):
    by_hand(machine, "History is sacred here.")
    assert "needs a model" in machine.cli("measure", "--derive").stderr
    model.will(Fails("rate-limit"))
    failed = machine.cli("measure", "--derive", "--model", model.model)
    assert (failed.exit_code, "429" in failed.stderr) == (2, True)


def test_memory_that_cannot_be_read_is_not_passed_over(machine):
    (machine.project / "CLAUDE.md").mkdir()
    assert machine.cli("measure").exit_code == 2
