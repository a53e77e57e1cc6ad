"""Each kind of signal is found where it should be, and nowhere else."""

import pytest

FINDING = "The root cause is that the fixture shares one connection between threads."


@pytest.mark.parametrize(
    "text",
    [
        "No, that's the wrong file",
        "don't touch the parser",
        "use a set instead",
        "I told you to keep it",
        "stop",
    ],
)
def test_a_correction_is_a_redirection(machine, text):
    machine.hears(text)
    (signal,) = machine.signals("redirection")
    assert signal.evidence[0].quote == text
    assert signal.evidence[0].context == "Done."


@pytest.mark.parametrize(
    "text",
    [
        "No problem",
        "no worries, carry on",
        "never mind",
        "Never mind, I found it",
        "I don't know",
        "why not use a set instead?",
    ],
)
def test_politeness_and_questions_are_not_corrections(machine, text):
    machine.hears(text)
    assert machine.signals("redirection") == []
    assert machine.typed() == [text]


def test_a_routine_request_is_a_repeat_although_it_is_no_lesson(machine):
    machine.hears("commit and push", "commit and push")
    assert [signal.sessions for signal in machine.signals("repeat")] == [2]


def test_failing_tests_are_friction_and_no_lesson(machine):
    for _ in range(4):
        session = machine.session()
        session.runs("pytest -q", "Exit code 1\n2 failed", failed=True)
        session.runs("pytest -q")
        session.save(machine.home)
    (signal,) = machine.signals("friction")
    assert signal.subject == "tool:Bash pytest"
    assert signal.sessions == 4
    assert machine.lessons() == []


def test_a_failing_hook_is_friction(machine):
    session = machine.session()
    session.record("system", hookErrors=["formatter not found"])
    session.record("system", hookErrors=[])
    session.save(machine.home)
    (signal,) = machine.signals("friction")
    assert signal.evidence[0].quote == "formatter not found"


def test_a_command_over_several_lines_is_clustered_by_its_program(machine):
    session = machine.session()
    session.runs("cd web && \\\n  pnpm \\\n  test", "Exit code 1", failed=True)
    session.save(machine.home)
    assert [signal.subject for signal in machine.signals("friction")] == ["tool:Bash pnpm test"]


@pytest.mark.parametrize(("failures", "last_quotes"), [(2, []), (3, [FINDING])])
def test_a_struggle_is_three_failures_and_then_a_success(machine, failures, last_quotes):
    session = machine.session()
    for _ in range(failures):
        session.runs("pytest -k test_refund", "Exit code 1", failed=True)
        session.reads("refund.py")
    session.runs("pytest -x -k test_refund")
    session.replies(f"Passing now.\n\n{FINDING}")
    session.save(machine.home)
    assert [signal.evidence[-1].quote for signal in machine.signals("struggle_arc")] == last_quotes


def test_a_conclusion_counts_only_soon_after_trouble_and_only_once(machine):
    untroubled = machine.session().replies(FINDING)
    untroubled.save(machine.home)
    troubled = machine.session().runs("pytest", "Exit code 1", failed=True)
    troubled.replies(FINDING).replies(FINDING)
    troubled.save(machine.home)
    (signal,) = machine.signals("conclusion")
    assert signal.evidence[0].session == troubled.id


def test_reverts_are_abandoned_work_but_syncing_is_not(machine):
    session = machine.session()
    session.runs("git reset --hard origin/main")
    session.runs("git fetch && git reset --hard HEAD~1")
    session.runs("git revert abc", "conflict", failed=True)
    session.says("please undo that")
    session.says("don't revert it")
    session.save(machine.home)
    quotes = {signal.evidence[0].quote for signal in machine.signals("abandoned_work")}
    assert quotes == {"git fetch && git reset --hard HEAD~1", "please undo that"}


def test_reading_one_file_in_two_sessions_is_rediscovery(machine):
    machine.session().reads("db/schema.sql").reads("once.py").reads("once.py").save(machine.home)
    machine.session(machine.project / ".worktrees/x").reads("db/schema.sql").save(machine.home)
    assert [signal.subject for signal in machine.signals("rediscovery")] == ["read:db/schema.sql"]


def test_since_leaves_out_older_evidence(machine):
    machine.hears_rules(2)
    assert machine.lessons(since="2026-03-04") == ["Never edit the generated client."]
    environ = machine.env | {"DREAMING_NOW": "2026-03-07T00:00:00Z"}
    assert machine.run(since="2d", environ=environ).sessions == 1
