"""`status` and `report`."""

import json
import os
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt
from support.doubles import ECHO

import dreaming
from dreaming.ledger import locks
from dreaming.pipeline import dream


def test_missed_nights_count_after_auto_and_never_for_someone_who_dreams_by_hand(machine):
    machine.hears_rules(1)
    assert machine.cli("status", "--short").output == "green\n"
    machine.at(0).run()
    assert machine.at(30).health() == {}
    machine.auto(30)
    seen = [machine.at(31, clock).health() for clock in ("04:59:00", "05:01:00", "15:01:00")]
    assert seen == [{}, {"success_aging": "yellow"}, {"no_recent_success": "red"}]
    status = machine.json("status")
    assert (status["last_success_at"], status["generated_at"]) == (
        "2026-05-01T03:00:00.000Z",
        "2026-05-02T15:01:00.000Z",
    )
    assert machine.cli("status", "--short").output == "red\n"
    assert machine.cli(*status["reasons"][0]["fix"].split()[1:]).exit_code == 0
    assert machine.health() == {}


def test_a_crash_is_red_at_once_and_a_good_run_clears_it(machine, monkeypatch):
    machine.hears_rules(1)
    with monkeypatch.context() as patch:
        patch.setattr(dream, "reflect", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            machine.run()
    assert json.loads((machine.ledger / "health.json").read_text())["reasons"][0]["code"] == "run_failed"
    machine.run()
    assert machine.health() == {}


def test_a_killed_run_is_red_and_one_that_is_still_at_work_is_not(machine):
    machine.hears_rules(1)
    killing = "import os, dreaming.ledger.changes as table\ntable.save = lambda *_: os._exit(9)"
    assert machine.at(0).process(code=f"{killing}\nimport dreaming\ndreaming.run()").returncode == 9
    with locks.lock(machine.ledger):
        assert machine.health() == {}
    assert machine.health() == {"run_failed": "red"}


def test_a_damaged_ledger_is_red(machine):
    machine.write(machine.ledger / "ledger.sqlite3", "x" * 200)
    assert [machine.health()["ledger_set_aside"] for _ in range(2)] == ["red", "red"]
    machine.cli("status", "--acknowledge")
    assert "ledger_set_aside" not in machine.health()


def test_a_ledger_that_cannot_be_opened_is_red(machine):
    (machine.ledger / "ledger.sqlite3").mkdir(parents=True)
    assert machine.health() == {"ledger_failed": "red"}


def test_memory_that_cannot_be_read_is_red_and_pauses_its_project(machine):
    machine.hears_rules(1)
    machine.auto(0)
    machine.write(machine.vault / "broken.md", b"caf\0\xe9")
    assert [each.status for each in machine.auto(1).changes] == ["dwelling"]
    assert machine.health() == {"memory_unreadable": "red"}


def test_a_drift_alarm_outlasts_its_cause_until_it_is_acknowledged(machine):
    (path,) = machine.hears("use pnpm, not npm")
    sound = path.read_text()
    path.write_text(sound.replace('"usage"', '"spent"'))
    machine.at(0).run()
    path.write_text(sound)
    machine.at(20).run()
    assert machine.health() == {"transcript_drift": "red"}
    assert machine.json("status", "--acknowledge")["status"] == "green"


@pytest.mark.parametrize(
    ("kept", "age", "warned"), [(None, 22, False), (None, 24, True), (90, 24, False), (4, 3, True)]
)
def test_it_warns_before_an_unread_transcript_is_deleted(machine, kept, age, warned):
    (path,) = machine.hears("use pnpm, not npm")
    machine.write(machine.home / ".claude/settings.json", json.dumps({"cleanupPeriodDays": kept}))
    written = datetime(2026, 4, 1, tzinfo=UTC).timestamp()
    os.utime(path, (written, written))
    assert machine.at(age).health() == ({"transcripts_expiring": "yellow"} if warned else {})
    machine.run()
    assert machine.health() == {}


def test_spending_turns_yellow_then_red_and_a_cap_says_when_it_lifts(machine, model):
    machine.hears_rules(1)
    model.will(ECHO)
    spent = sum(each.usd for each in machine.at(0).run(model=model.model).calls)
    for share, expected in ((0.5, {}), (0.7, {"spend_near_budget": "yellow"}), (0.9, {"spend_near_budget": "red"})):
        machine.configure(f"[caps]\nmonth = {spent / share}\n")
        assert machine.health() == expected
    machine.hears_rules(2)
    model.run()
    assert "free up on 2026-05-01" in dreaming.status(machine.options()).reasons[0].message
    machine.configure("[caps]\nday = 0\n")
    model.run()
    assert (machine.health(), machine.at(1).health()) == ({"daily_cap_reached": "yellow"}, {})


def test_a_backlog_counts_only_where_the_policy_is_in_use(machine):
    machine.hears_rules(1)
    machine.at(0).run()
    assert machine.at(9).health() == {}
    machine.configure('mode = "shadow"')
    assert [machine.at(night).health() for night in (2, 3, 7)] == [
        {},
        {"pending_backlog": "yellow"},
        {"no_terminal_outcomes": "red"},
    ]


def test_the_digest_has_the_night_and_the_scorecard_the_week(machine):
    machine.hears_rules(2)
    machine.auto(0)
    machine.hears("from now on, always sign the tags")
    _, undone = [each for each in machine.auto(1).changes if each.status == "applied"]
    machine.undo(undone.id)
    machine.cli("recall", "pnpm generated client")
    digest = machine.at(1, "09:00:00").json("report")
    assert [each["status"] for each in digest["projects"][0]["changes"]] == ["applied", "undone", "discarded"]
    assert (digest["runs"], digest["discards"], digest["net_tokens"] > 0) == (1, {"low_prevalence": 1}, True)
    assert "It stands on 1 session" in machine.cli("report").output
    week = machine.at(3).json("report", "--week")
    counts = {"captured": 3, "recalled": 1, "applied": 1, "unattended": 1, "undone": 1, "rejected": 0, "discarded": 1}
    assert week["tally"] == counts | {"dwelling": 0}
    assert [(each["store"], each["memories"]) for each in week["stores"]] == [(f"vault:{machine.vault}", 1)]
    assert machine.json("report")["projects"] == []


def test_a_users_words_stay_text_in_a_report(machine):
    machine.hears_rules(1)
    dreaming.edit(machine.auto(0).changes[0].id, "`` <img src=x> [a](http://b) \x1b[31m", machine.options())
    page = MarkdownIt().render(machine.cli("report", "--markdown").output)
    assert ("&lt;img" in page, "<img" in page, "<a " in page) == (True, False, False)
    assert "\x1b[31m" not in machine.cli("report", color=True).output
