"""What `status` says of the installation's health, and what `report` says of its nights."""

import json
import os
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt
from support.doubles import ECHO

import dreaming
from dreaming.ledger import locks
from dreaming.pipeline import dream

# A program that dies, with no clean-up, just as its run saves the changes.
KILLED_RUN = """\
import os
import dreaming
import dreaming.ledger.changes

dreaming.ledger.changes.save = lambda *_: os._exit(9)
dreaming.run()
"""


def test_missed_nights_count_after_auto_and_never_for_someone_who_dreams_by_hand(machine):
    machine.hears_rules(1)
    assert machine.cli("status", "--short").output == "green\n"
    machine.at(0).run()
    assert machine.at(30).health() == {}

    machine.auto(30)  # At 03:00. It turns yellow after 26 hours, and red after 36.
    assert machine.at(31, "04:59:00").health() == {}
    assert machine.at(31, "05:01:00").health() == {"success_aging": "yellow"}
    assert machine.at(31, "15:01:00").health() == {"no_recent_success": "red"}
    status = machine.json("status")
    assert status["last_success_at"] == "2026-05-01T03:00:00.000Z"
    assert status["generated_at"] == "2026-05-02T15:01:00.000Z"
    assert machine.cli("status", "--short").output == "red\n"

    fix_arguments = status["reasons"][0]["fix"].removeprefix("dreaming ").split()
    assert machine.cli(*fix_arguments).exit_code == 0
    assert machine.health() == {}


def test_a_crash_is_red_at_once_and_a_good_run_clears_it(machine, monkeypatch):
    machine.hears_rules(1)
    with monkeypatch.context() as patch:
        patch.setattr(dream, "reflect", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            machine.run()
    saved_health = json.loads((machine.ledger / "health.json").read_text())
    assert saved_health["reasons"][0]["code"] == "run_failed"

    machine.run()
    assert machine.health() == {}


def test_a_killed_run_is_red_and_one_that_is_still_at_work_is_not(machine):
    machine.hears_rules(1)
    assert machine.at(0).process(code=KILLED_RUN).returncode == 9
    with locks.lock(machine.ledger):  # As a run that is still at work holds it.
        assert machine.health() == {}
    assert machine.health() == {"run_failed": "red"}


def test_a_damaged_ledger_is_red(machine):
    machine.write(machine.ledger / "ledger.sqlite3", "x" * 200)
    assert machine.health()["ledger_set_aside"] == "red"
    assert machine.health()["ledger_set_aside"] == "red", "it stays red with a new ledger in its place"
    machine.cli("status", "--acknowledge")
    assert "ledger_set_aside" not in machine.health()


def test_a_ledger_that_cannot_be_opened_is_red(machine):
    (machine.ledger / "ledger.sqlite3").mkdir(parents=True)
    assert machine.health() == {"ledger_failed": "red"}


def test_memory_that_cannot_be_read_is_red_and_pauses_its_project(machine):
    machine.hears_rules(1)
    machine.auto(0)
    machine.write(machine.vault / "broken.md", b"caf\0\xe9")
    (change,) = machine.auto(1).changes
    assert change.status == "dwelling"
    assert machine.health() == {"memory_unreadable": "red"}


def test_a_drift_alarm_outlasts_its_cause_until_it_is_acknowledged(machine):
    (transcript,) = machine.hears("use pnpm, not npm")
    original = transcript.read_text()
    transcript.write_text(original.replace('"usage"', '"spent"'))
    machine.at(0).run()

    transcript.write_text(original)
    machine.at(20).run()
    assert machine.health() == {"transcript_drift": "red"}
    assert machine.json("status", "--acknowledge")["status"] == "green"


@pytest.mark.parametrize(
    ("days_kept", "days_old", "warns"),
    [
        (None, 22, False),
        (None, 24, True),
        (90, 24, False),
        (4, 3, True),
    ],
)
def test_it_warns_before_an_unread_transcript_is_deleted(machine, days_kept, days_old, warns):
    (transcript,) = machine.hears("use pnpm, not npm")
    machine.write(machine.home / ".claude/settings.json", json.dumps({"cleanupPeriodDays": days_kept}))
    written_at = datetime(2026, 4, 1, tzinfo=UTC).timestamp()
    os.utime(transcript, (written_at, written_at))

    health = machine.at(days_old).health()
    if warns:
        assert health == {"transcripts_expiring": "yellow"}
    else:
        assert health == {}
    machine.run()
    assert machine.health() == {}


def test_spending_turns_yellow_then_red_and_a_cap_says_when_it_lifts(machine, model):
    machine.hears_rules(1)
    model.will(ECHO)
    result = machine.at(0).run(model=model.model)
    spent = sum(call.usd for call in result.calls)
    health_by_share_spent = {
        0.5: {},
        0.7: {"spend_near_budget": "yellow"},
        0.9: {"spend_near_budget": "red"},
    }
    for share, health in health_by_share_spent.items():
        machine.configure(f"[caps]\nmonth = {spent / share}\n")
        assert machine.health() == health

    machine.hears_rules(2)
    model.run()
    assert "free up on 2026-05-01" in dreaming.status(machine.options()).reasons[0].message

    machine.configure("[caps]\nday = 0\n")
    model.run()
    assert machine.health() == {"daily_cap_reached": "yellow"}
    assert machine.at(1).health() == {}


def test_a_backlog_counts_only_where_the_policy_is_in_use(machine):
    machine.hears_rules(1)
    machine.at(0).run()
    assert machine.at(9).health() == {}

    machine.configure('mode = "shadow"')
    assert machine.at(2).health() == {}
    assert machine.at(3).health() == {"pending_backlog": "yellow"}
    assert machine.at(7).health() == {"no_terminal_outcomes": "red"}


def test_the_digest_has_the_night_and_the_scorecard_the_week(machine):
    machine.hears_rules(2)
    machine.auto(0)
    machine.hears("from now on, always sign the tags")
    applied = [change for change in machine.auto(1).changes if change.status == "applied"]
    assert len(applied) == 2
    machine.undo(applied[1].id)
    machine.cli("recall", "pnpm generated client")

    digest = machine.at(1, "09:00:00").json("report")
    statuses = [change["status"] for change in digest["projects"][0]["changes"]]
    assert statuses == ["applied", "undone", "discarded"]
    assert digest["runs"] == 1
    assert digest["discards"] == {"low_prevalence": 1}
    assert digest["net_tokens"] > 0
    assert "It stands on 1 session" in machine.cli("report").output

    week = machine.at(3).json("report", "--week")
    assert week["tally"] == {
        "captured": 3,
        "recalled": 1,
        "applied": 1,
        "unattended": 1,
        "undone": 1,
        "rejected": 0,
        "discarded": 1,
        "dwelling": 0,
    }
    (store,) = week["stores"]
    assert store["store"] == f"vault:{machine.vault}"
    assert store["memories"] == 1
    assert machine.json("report")["projects"] == []


def test_a_users_words_stay_text_in_a_report(machine):
    machine.hears_rules(1)
    change = machine.auto(0).changes[0]
    dreaming.edit(change.id, "`` <img src=x> [a](http://b) \x1b[31m", machine.options())
    page = MarkdownIt().render(machine.cli("report", "--markdown").output)
    assert "&lt;img" in page
    assert "<img" not in page
    assert "<a " not in page
    assert "\x1b[31m" not in machine.cli("report", color=True).output
