"""The verdict on a rule, and which sessions count towards it."""

from support.measuring import PNPM, commit_rules, failed, first_verdict, save_installs, session_after

import dreaming


def test_the_two_failures_that_made_a_lesson_do_not_prove_that_it_works(machine):
    commit_rules(machine, PNPM)
    save_installs(machine, range(-2, -18, -1), with_npm=2)
    ten_a_day = [tenths / 10 for tenths in range(50)]
    save_installs(machine, ten_a_day, with_npm=0)
    _, highest_change = first_verdict(machine).interval
    assert highest_change < 0
    assert first_verdict(machine).verdict == "too early"


def test_a_rule_written_by_hand_is_dated_from_git_and_shows_what_is_looked_for(machine):
    commit_rules(machine, PNPM)
    save_installs(machine, range(-11, -1), with_npm=7)
    save_installs(machine, range(10), with_npm=0)
    before = machine.snapshot()

    verdict = first_verdict(machine)
    assert verdict.verdict == "avoided"
    assert verdict.since.startswith("2026-03-31")
    assert verdict.per == "opportunity"
    assert failed(verdict.before) == "7 of 10"
    assert failed(verdict.after) == "0 of 10"
    _, highest_change = verdict.interval
    assert highest_change < 0

    table = machine.cli("measure").stdout
    assert "Works CLAUDE.md:3 Use pnpm, not npm. kept 10 of 10 sessions before it was written: 3 of 10" in " ".join(
        table.split()
    )
    text = machine.cli("measure", "--verdicts").stdout
    assert "failed 7 of 10 opportunities" in text
    assert "`npm`" in text
    assert "not an experiment" in text
    assert machine.snapshot() == before


def test_sessions_without_the_situation_do_not_make_a_rule_look_good(machine):
    commit_rules(machine, "Open pull requests as drafts.")
    for night in range(-7, -1):
        session_after(machine, night).runs("gh pr create --fill").says("make it a draft").save(machine.home)
    for night in range(10):
        session_after(machine, night).runs("pytest").says("thanks").save(machine.home)
    session = session_after(machine, 10)
    session.runs("gh pr create --draft").says("next").runs("gh pr create --draft")
    session.save(machine.home)

    verdict = first_verdict(machine)
    assert verdict.verdict == "too early"
    assert failed(verdict.before) == "6 of 6"
    assert failed(verdict.after) == "0 of 2"
    assert verdict.after.sessions == 1


def test_a_rule_with_no_situation_is_counted_by_session(machine):
    commit_rules(machine, "Prefer named exports.")
    for night in range(6):
        session = session_after(machine, night)
        session.says("prefer named exports").replies("Done.")
        session.says("no, use named exports")
        session.save(machine.home)

    verdict = first_verdict(machine)
    assert verdict.verdict == "ineffective"
    assert verdict.per == "session"
    assert failed(verdict.before) == "0 of 0"
    assert failed(verdict.after) == "6 of 6"


def test_a_models_lesson_is_measured_by_its_cited_messages_as_far_as_a_model_has_read(machine):
    for night in range(-7, -1):
        session_after(machine, night).says(f"who else has seen change {night}?").save(machine.home)
    machine.at(0).propose(machine.lesson("Have a second person look.", "who else"))
    machine.apply()
    for night in range(1, 8):
        session_after(machine, night).says("thanks for that one").save(machine.home)

    assert first_verdict(machine).verdict == "too early"
    assert failed(first_verdict(machine).before) == "6 of 6"
    assert failed(first_verdict(machine).after) == "0 of 0"


def test_the_agents_prose_and_the_injected_lesson_are_no_hits(machine):
    commit_rules(machine, PNPM)
    for night in range(6):
        session = session_after(machine, night)
        session.replies("The root cause is that I must use pnpm, not npm. I will never run npm install.")
        session.says(f"go on\n<dreaming-memory>\n- {PNPM}\n</dreaming-memory>")
        session.says(f"<system-reminder>{PNPM}</system-reminder>")
        session.runs("pnpm add zod", f"note: {PNPM}")
        session.runs('git commit -m "use pnpm; npm install is banned"')
        session.runs("grep -r npm docs")
        session.runs("pnpm add x", f"failed\n<dreaming-memory>- {PNPM}</dreaming-memory>", failed=True)
        session.save(machine.home)
    assert first_verdict(machine).after.failures == 0
    assert first_verdict(machine).after.sessions == 6


def test_a_line_from_the_first_commit_has_no_before(machine):
    machine.commit({"CLAUDE.md": f"- {PNPM}\n"}, day="2026-03-31")
    save_installs(machine, range(-11, -1), with_npm=10)
    save_installs(machine, range(10), with_npm=0)
    assert first_verdict(machine).verdict == "too early"
    assert failed(first_verdict(machine).before) == "0 of 0"
    assert failed(first_verdict(machine).after) == "0 of 10"


def test_a_session_that_was_open_when_the_rule_was_written_is_on_neither_side(machine):
    commit_rules(machine, PNPM)
    session = machine.session(at="2026-03-31T11:59:00Z")
    for _ in range(4):
        session.runs("npm install zod")
    session.save(machine.home)

    verdict = first_verdict(machine)
    assert failed(verdict.before) == "0 of 0"
    assert failed(verdict.after) == "0 of 0"


def test_another_agents_file_is_not_measured_on_these_sessions(machine):
    machine.commit({"GEMINI.md": f"- {PNPM}\n"})
    save_installs(machine, range(6), with_npm=6)
    measurement = dreaming.verdicts(machine.options(stores=["instructions:GEMINI.md"]))
    assert measurement.verdicts[0].after.sessions == 0


def test_a_rule_is_dormant_after_45_days_of_work_with_no_failure_and_never_for_lying_idle(machine):
    commit_rules(machine, PNPM)
    save_installs(machine, [1], with_npm=1)
    assert first_verdict(machine, night=300).verdict == "too early"
    save_installs(machine, [47], with_npm=0)
    assert first_verdict(machine, night=300).verdict == "dormant"


def test_a_complaint_in_a_session_that_never_did_the_step_is_no_failure(machine):
    commit_rules(machine, "Open pull requests as drafts.")
    session_after(machine, 1).runs("pytest").says("no, make the blog post a draft").save(machine.home)
    assert failed(first_verdict(machine).after) == "0 of 0"


def test_a_wrong_guess_counts_only_when_it_fails_again(machine):
    machine.write("config/shop.toml", "")
    for night in range(-6, 0):
        session = session_after(machine, night)
        session.reads("config/shop.yml", missing=True).reads("config/shop.toml")
        session.save(machine.home)
    machine.at(0).run()
    machine.apply()
    for night in range(6):
        session_after(machine, night).reads("config/shop.toml").save(machine.home)

    assert first_verdict(machine).verdict == "avoided"
    assert failed(first_verdict(machine).before) == "6 of 6"
    assert failed(first_verdict(machine).after) == "0 of 6"


def test_memory_that_cannot_be_read_is_not_passed_over(machine):
    (machine.project / "CLAUDE.md").mkdir()
    assert machine.cli("measure").exit_code == 2


# Spikes


def write_a_lesson_and_then_fail_often(machine, *, unattended):
    """Return a snapshot from before the lesson was written."""
    save_installs(machine, range(-20, -2), with_npm=2, corrected=True)
    before = machine.snapshot()
    machine.auto(-1)
    if unattended:
        machine.auto(0)
    else:
        machine.at(0).apply()
    for hour in range(4):
        session_after(machine, 0, hour).runs("npm install zod").save(machine.home)
    return before


def test_a_spike_undoes_its_batch_in_auto_and_feeds_the_breaker(machine):
    machine.configure("[auto]\nbreaker_faults = 1\n")
    before = write_a_lesson_and_then_fail_often(machine, unattended=True)
    assert first_verdict(machine, night=1).verdict == "spike"
    machine.at(1).run(mode="shadow")
    assert machine.snapshot() != before

    result = machine.auto(1)
    (change,) = result.changes
    assert change.status == "undone"
    assert change.code == "batch_anomaly"
    assert machine.snapshot() == before
    assert result.breaker.since
    (anomaly,) = dreaming.report(machine.options()).anomalies
    assert anomaly.code == "recurrence_spike"


def test_a_spike_after_a_persons_own_apply_is_only_reported(machine):
    before = write_a_lesson_and_then_fail_often(machine, unattended=False)
    assert any("broken more often" in warning for warning in machine.auto(1).warnings)
    assert machine.snapshot() != before
    assert "content_fault" not in machine.health()
