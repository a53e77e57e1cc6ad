"""What a verdict leads to: a verify, the next level of enforcement, or retirement."""

import json

import pytest
from support.measuring import PNPM, commit_rules, failed, first_verdict, save_installs, session_after

import dreaming


def changes_from_verdicts(machine, night, **options):
    """Run on a night, and return the open changes that verdicts have called for."""
    result = machine.at(night).run(**options)
    return [change for change in result.changes if change.finding == "verdict" and change.is_open]


def hook_output(machine, command, tool="Bash"):
    """Return what the hook tells the agent before a call."""
    event = {
        "cwd": str(machine.project),
        "session_id": command,
        "tool_name": tool,
        "tool_input": {"command": command},
    }
    printed = machine.cli("hook", "PreToolUse", input=json.dumps(event)).stdout
    if not printed:
        return {}
    return json.loads(printed).get("hookSpecificOutput", {})


@pytest.fixture
def learned_lesson(machine):
    save_installs(machine, range(-6, 0), with_npm=6, corrected=True)
    machine.at(0).run()
    machine.apply()


@pytest.fixture
def ignored_reminder(machine):
    commit_rules(machine, PNPM)
    machine.cli("init", "--hooks")
    save_installs(machine, range(5), with_npm=5, corrected=True)
    reminder = changes_from_verdicts(machine, 6)[0]
    machine.apply(reminder.id)
    save_installs(machine, range(6, 11), with_npm=5, corrected=True)


# A lesson that works


def test_an_avoided_lesson_is_verified_once(machine, learned_lesson):
    save_installs(machine, range(6), with_npm=0)
    (change,) = changes_from_verdicts(machine, 7)
    assert change.op == "verify"
    assert "0 of 6" in change.reason

    machine.apply(change.id)
    save_installs(machine, range(7, 14), with_npm=0)
    assert not changes_from_verdicts(machine, 15)
    assert first_verdict(machine, night=15).after.sessions == 13


def test_in_auto_a_fading_lesson_is_verified_again_after_five_more_sessions(machine):
    stores = [f"learnings:{machine.home}/learnings"]
    save_installs(machine, range(-6, 0), with_npm=6, corrected=True)
    machine.at(0).run(stores=stores)
    machine.apply()

    nights_verified = []
    for night in range(1, 12):
        save_installs(machine, [night - 1], with_npm=0)
        for change in machine.auto(night, stores=stores).changes:
            if change.op == "verify" and change.status == "applied":
                nights_verified.append(night)
    assert nights_verified == [5, 10]


# A lesson that is ignored


def test_an_ignored_lesson_climbs_every_rung_and_is_retired_last(machine, learned_lesson):
    machine.cli("init", "--hooks")
    steps = []
    for first_night in (0, 6, 12, 18):
        fifth_night = first_night + 4
        save_installs(machine, range(first_night, fifth_night), with_npm=4, corrected=True)
        assert not changes_from_verdicts(machine, fifth_night), "a verdict takes five sessions at this level"
        save_installs(machine, [fifth_night], with_npm=1, corrected=True)
        (change,) = changes_from_verdicts(machine, fifth_night + 2)
        assert [pending.id for pending in dreaming.pending(machine.options())] == [change.id]

        before = machine.snapshot()
        machine.apply(change.id)
        output = hook_output(machine, f"npm install a{first_night}")
        step = {
            "name": change.rung or change.op,
            "edits_files": machine.snapshot() != before,
            "hook_gives": output.keys() - {"hookEventName", "permissionDecisionReason"},
        }
        steps.append(step)

    assert steps == [
        {"name": "instruction", "edits_files": True, "hook_gives": set()},
        {"name": "reminder", "edits_files": False, "hook_gives": {"additionalContext"}},
        {"name": "guard", "edits_files": False, "hook_gives": {"permissionDecision"}},
        {"name": "archive", "edits_files": True, "hook_gives": set()},
    ]
    assert "pnpm" not in (machine.project / "CLAUDE.md").read_text()
    assert not machine.at(25).lessons(), "what was retired does not come straight back"


def test_a_proposed_guard_shows_every_call_that_it_would_have_blocked_and_needs_a_person(machine, ignored_reminder):
    session_after(machine, 11).runs("grep -r npm docs").runs("npm view zod").says("thanks").save(machine.home)
    (change,) = changes_from_verdicts(machine, 12, mode="auto")
    assert change.guard
    assert change.status == "pending"
    assert len(change.blocks) == 11
    assert [blocked.call for blocked in change.blocks if blocked.harmless] == ["Bash: npm view zod"]
    assert "harmless: Bash: npm view zod" in machine.cli("review", input="q\n").stdout
    assert "permissionDecision" not in hook_output(machine, "npm install x")

    machine.apply(change.id)
    assert hook_output(machine, "npm view zod")["permissionDecision"] == "deny"
    assert "permissionDecision" not in hook_output(machine, "grep -r npm docs")

    machine.undo()
    assert "permissionDecision" not in hook_output(machine, "npm install y")


def test_a_rung_that_was_turned_down_is_no_reason_to_retire_the_rule(machine, ignored_reminder):
    guard = changes_from_verdicts(machine, 12)[0]
    dreaming.reject([guard.id], machine.options())
    save_installs(machine, range(12, 20), with_npm=8, corrected=True)
    assert not changes_from_verdicts(machine, 21)


def test_calls_that_a_guard_stopped_are_not_its_failures(machine, ignored_reminder):
    guard = changes_from_verdicts(machine, 12)[0]
    machine.apply(guard.id)
    refusal = hook_output(machine, "npm install x")["permissionDecisionReason"]
    for night in range(12, 18):
        session = session_after(machine, night)
        session.runs("npm install x", refusal, failed=True)
        session.runs("pnpm add x")
        session.save(machine.home)

    assert first_verdict(machine, night=19).rung == "guard"
    assert failed(first_verdict(machine, night=19).after) == "0 of 6"


def test_without_hooks_a_reminder_has_not_been_tried(machine):
    commit_rules(machine, PNPM)
    save_installs(machine, range(5), with_npm=5)
    (change,) = changes_from_verdicts(machine, 6)
    assert "dreaming init --hooks" in change.reason

    machine.apply(change.id)
    save_installs(machine, range(6, 12), with_npm=6)
    assert not changes_from_verdicts(machine, 13)


def test_a_reminder_fires_on_an_mcp_tool_too(machine):
    tool = "mcp__tracker__create_issue"
    commit_rules(machine, "When filing an issue: put it in the Platform board.")
    machine.cli("init", "--hooks")
    for night in range(5):
        session_after(machine, night).calls(tool, {}).says("no, in the Platform board").save(machine.home)

    reminder = changes_from_verdicts(machine, 6)[0]
    machine.apply(reminder.id)
    assert "Platform" in hook_output(machine, "", tool)["additionalContext"]


def test_a_rule_that_may_yet_be_halving_its_failures_is_neither_ineffective_nor_retired(machine):
    commit_rules(machine, "Prefer named exports.")
    nights_with_a_repeat = (-9, -5, 2, 5, 8)
    for night in range(-13, 11):
        message = "prefer named exports" if night in nights_with_a_repeat else "thanks"
        session_after(machine, night).says(message).save(machine.home)
    assert first_verdict(machine).verdict == "too early"
    assert not changes_from_verdicts(machine, 12)
