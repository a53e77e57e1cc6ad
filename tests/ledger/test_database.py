"""The ledger's file is private, and its migrations keep what it holds."""

import sqlite3
import stat
from contextlib import closing

import pytest

import dreaming
from dreaming.ledger import database

STORES = {"vault": [], "instructions": ["instructions:AGENTS.md"]}

BACK_TO_VERSION_3 = """
    DROP TABLE trail;
    DROP TABLE notebooks;
    DROP INDEX transcripts_by_project;
    PRAGMA user_version = 3;
    UPDATE transcripts SET
        head = CAST(json_remove(CAST(head AS TEXT), '$.outline') AS BLOB),
        trace = CAST(json_remove(CAST(trace AS TEXT), '$.agent') AS BLOB);
"""


def test_the_ledger_is_private(machine):
    machine.run()
    assert stat.S_IMODE(machine.ledger.stat().st_mode) == 0o700
    assert stat.S_IMODE((machine.ledger / database.FILE).stat().st_mode) == 0o600


@pytest.mark.parametrize("store_kind", STORES)
def test_a_migration_runs_once_keeps_the_data_and_is_all_or_nothing(machine, monkeypatch, store_kind):
    machine.hears_rules(3)
    machine.run(stores=STORES[store_kind])
    released = database.MIGRATIONS
    create_table = "CREATE TABLE later (x)"  # It fails if the table is there already.

    broken_migration = (create_table, "NOT SQL")
    monkeypatch.setattr(database, "MIGRATIONS", (*released, broken_migration))
    assert machine.cli("log").exit_code == 2

    sound_migration = (create_table,)
    monkeypatch.setattr(database, "MIGRATIONS", (*released, sound_migration))
    for _ in range(2):
        assert len(dreaming.pending(machine.options())) == 3

    monkeypatch.setattr(database, "MIGRATIONS", released)
    assert "newer dreaming" in machine.cli("log").stderr


def test_traces_from_before_they_named_their_agent_are_migrated(machine):
    machine.hears_rules(2)
    lessons = machine.lessons()
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db:
        db.executescript(BACK_TO_VERSION_3)
    assert machine.lessons() == lessons
    assert machine.mine().sessions == 4
    assert list(machine.ledger.glob("damaged-*")) == []
