"""The weekly report opens with the person's week."""

import pytest
from support.slimming import hear_releases

import dreaming


def week(machine, **options):
    (found,) = dreaming.report(machine.options(**options), week=True).weeks
    return found


@pytest.fixture
def _a_busy_week(machine):
    """Make up six sessions, from 2 to 7 March, and set the clock to the day after."""
    hear_releases(machine)
    for _ in range(3):
        session = machine.session().runs("make docs", "sphinx: not found", failed=True)
        session.runs("uv run make docs").says("use pnpm, not npm").save(machine.home)
    machine.at(-24)


@pytest.mark.usefixtures("_a_busy_week")
def test_it_shows_what_was_repeated_and_what_failed_and_leads_to_a_change(machine):
    found = week(machine)
    assert found.sessions == 6
    assert sorted((item.is_routine, item.sessions) for item in found.repeated) == [(False, 3), (True, 3)]
    (failure,) = found.failures
    assert (failure.error, failure.times, failure.sessions) == ("sphinx: not found", 3, 3)
    assert 0 < failure.seconds <= 3 * 300
    assert found.next.command.startswith("dreaming run")

    machine.run()
    step = week(machine).next
    assert step.change in {item.change for item in week(machine).repeated}
    machine.apply(step.change)
    assert [change.id for change in week(machine).learned] == [step.change]


@pytest.mark.usefixtures("_a_busy_week")
def test_the_persons_week_comes_before_the_tools_own_activity(machine):
    for arguments in (["--week"], ["--week", "--markdown"], ["--since", "2026-03-01"]):
        output = machine.cli("report", *arguments).stdout
        headings = ["What you had to repeat", "Rules that were broken", "Failures", "Do this next", "Health"]
        assert sorted(headings, key=output.index) == headings
    assert "weeks" not in machine.json("report")


@pytest.mark.usefixtures("_a_busy_week")
def test_since_chooses_the_period_and_earlier_sessions_still_make_a_repeat(machine):
    found = week(machine, since="2026-03-07")
    assert [(item.sessions, item.sessions_ever) for item in found.repeated] == [(1, 3)]
    assert found.failures == ()

    machine.at(60)
    assert "There were no sessions in this period" in machine.cli("report", "--week").stdout


def test_a_rule_that_was_broken_in_the_period_is_shown_with_its_evidence(machine):
    machine.at(-31).cli("remember", "Never force-push", "--command", "git push --force", "--guard")
    machine.session().runs("git push --force").save(machine.home)
    machine.at(-28)
    (rule,) = week(machine).broken
    assert rule.rule.startswith("Never force-push")
    assert rule.sessions == 1
    assert "git push --force" in f"{rule.evidence[0].quote} {rule.evidence[0].context}"
