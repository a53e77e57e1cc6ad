"""Rare things that happen to a machine: a wrong clock, a lost ledger, hard links, too little RAM, and old files."""

import os
import sqlite3
import sys
import unicodedata
from contextlib import closing

import pytest

from dreaming.ledger import store_locks

OWN_FILE = ["instructions:AGENTS.md"]


def test_a_dwell_that_began_under_a_clock_that_was_ahead_starts_again(machine):
    machine.configure("[auto]\nmax_additions = 1")
    machine.hears_rules(1)
    machine.auto(365)
    assert machine.at(1).health() == {"clock_ahead": "yellow"}
    (change,) = machine.auto(1).changes
    assert change.due_at.startswith("2026-04-03")
    assert machine.health() == {}
    (change,) = machine.auto(2).changes
    assert change.status == "applied"


def test_a_run_from_the_future_does_not_hide_missed_nights(machine):
    machine.auto(365)
    machine.auto(1)
    assert machine.at(5).health() == {"no_recent_success": "red"}


def test_a_change_that_was_proposed_in_the_future_can_grow_overdue(machine):
    machine.hears_rules(1)
    machine.at(365).run()
    (change,) = machine.at(1).run().changes
    assert change.proposed_at.startswith("2026-04-02")


def test_an_empty_ledger_is_said_and_stays_red_until_acknowledged(machine):
    machine.cli("remember", "Sign every tag.")
    (machine.ledger / "ledger.sqlite3").write_bytes(b"")
    assert "is an empty file" in machine.cli("log").stderr
    assert machine.health() == {"ledger_set_aside": "red"}
    assert machine.cli("log").stderr == ""


def test_a_damaged_row_is_the_ledgers_fault_under_all_projects_too(machine):
    machine.hears_rules(1)
    machine.run()
    with closing(sqlite3.connect(machine.ledger / "ledger.sqlite3")) as db, db:
        db.execute("UPDATE transcripts SET trace = x'00ff'")
    result = machine.cli("run", "--all-projects")
    assert "was set aside" in result.stderr
    assert "left out" not in result.stderr
    assert machine.json("run", "--all-projects")["sessions"] == 2


@pytest.mark.parametrize("mirrors", [[], ["instructions:CLAUDE.md"]])
def test_apply_and_undo_keep_a_hard_link(machine, mirrors):
    file = machine.write("AGENTS.md", "# Shop\n")
    link = machine.project / "CLAUDE.md"
    os.link(file, link)
    machine.configure("mirror = true")
    machine.hears_rules(1)
    machine.run(stores=OWN_FILE + mirrors)
    machine.apply()
    assert link.read_text().count("pnpm") == 1
    assert machine.run(stores=OWN_FILE + mirrors).changes == ()
    machine.undo()
    assert link.samefile(file)
    assert link.read_text() == "# Shop\n"


def test_no_fix_takes_a_rule_out_of_a_file_as_a_copy_of_itself(machine):
    file = machine.write("CLAUDE.md", "# Shop\n\n- Always sign the release tags.\n")
    os.link(file, machine.project / "CLAUDE.local.md")
    assert machine.run().changes == ()


def test_a_hard_linked_file_that_was_left_half_written_is_put_back(machine, monkeypatch):
    file = machine.write("AGENTS.md", "# Shop\n")
    os.link(file, machine.folder / "other-name.md")
    machine.hears_rules(1)
    machine.run(stores=OWN_FILE)
    rewrite = store_locks.rewrite_in_place

    def fill_the_disk(edit):
        monkeypatch.setattr(store_locks, "rewrite_in_place", rewrite)
        file.write_bytes(edit.after[:-20])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(store_locks, "rewrite_in_place", fill_the_disk)
    assert "No space left" in machine.cli("apply", "--all").stderr
    assert (machine.folder / "other-name.md").read_text() == "# Shop\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit.")
def test_running_out_of_ram_is_an_error_with_advice(machine):
    machine.session().says("x " * 30_000_000).save(machine.home)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (150 << 20, 150 << 20))"
    result = machine.process("run", code=f"{limit}; from dreaming.cli.main import main; main()")
    assert result.returncode == 2
    assert result.stderr.startswith("Error: The system ran out of RAM.")


@pytest.mark.parametrize("title", ["Pré-requis déjà-vu", "Café-bar", "हिंदी-pnpm"])
def test_an_accent_or_a_vowel_sign_does_not_start_a_command(machine, title):
    machine.hears("always use pnpm, not npm")
    decomposed = unicodedata.normalize("NFD", title)
    run = machine.propose(machine.lesson("Use pnpm, not npm.", "pnpm", title=decomposed))
    assert run.changes[0].title == decomposed
    assert run.set_aside == ()


@pytest.mark.parametrize(("said", "answered"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_lesson_is_grounded_however_its_accents_are_written(machine, said, answered):
    machine.hears(unicodedata.normalize(said, "never edit données/résumé.csv by hand"))
    do = unicodedata.normalize(answered, "Never edit `données/résumé.csv` by hand.")
    machine.write("données/résumé.csv", "")
    machine.write(unicodedata.normalize("NFD", "données/résumé.csv"), "")
    assert [change.text for change in machine.propose(machine.lesson(do, "by hand")).changes] == [do]


def test_a_run_removes_old_logs_of_what_hooks_showed(machine):
    old = machine.write(machine.ledger / "shown/old.jsonl", "")
    recent = machine.write(machine.ledger / "shown/recent.jsonl", "")
    ninety_days_ago = recent.stat().st_mtime - 90 * 24 * 3600
    os.utime(old, (ninety_days_ago, ninety_days_ago))
    machine.cli("run", "--dry-run")
    assert old.exists()
    machine.run()
    assert list(old.parent.iterdir()) == [recent]
