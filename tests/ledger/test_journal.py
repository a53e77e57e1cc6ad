"""All of a write or none of it, and undo to the byte."""

import sqlite3
from contextlib import closing
from itertools import permutations

import pytest

import dreaming
from dreaming.ledger import database, journal

STORES = {"vault": [], "instructions": ["instructions:AGENTS.md"]}


@pytest.fixture(params=STORES)
def planned(machine, request):
    """Three open changes, and the file that they all touch."""
    machine.hears_rules(3)
    ids = [change.id for change in machine.run(stores=STORES[request.param]).changes]
    return ids, machine.index if request.param == "vault" else machine.project / "AGENTS.md"


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_changes_can_be_undone_in_any_order(machine, planned, order):
    ids, file = planned
    before = machine.snapshot()
    machine.apply(ids[0])
    machine.apply()
    for done, position in enumerate(order, 1):
        machine.undo(ids[position])
        lessons = [memory for memory in machine.mine().memories if memory.kind != "rule"]
        assert (
            len(lessons)
            == 3 - done
            == (file.read_text().count("\n- ") + file.read_text().startswith("- ") if done < 3 else 0)
        )
    assert machine.snapshot() == before


def test_undo_goes_back_one_apply_at_a_time_or_a_whole_run(machine, planned):
    states = []
    for name in planned[0]:
        states.append(machine.snapshot())
        run = machine.apply(name).changes[0].run
    machine.undo()
    assert machine.snapshot() == states[2]
    assert len(machine.undo(run).changes) == 2
    assert (machine.snapshot(), machine.undo().changes) == (states[0], ())


def test_an_undone_change_can_be_applied_again_by_its_id(machine, planned):
    machine.env["DREAMING_NOW"] = "2026-04-01T10:00:00Z"
    machine.undo(machine.apply(planned[0][0]).id)
    machine.apply(planned[0][0])
    applied = machine.snapshot()
    machine.undo()
    machine.apply(planned[0][0])
    assert machine.snapshot() == applied


def test_a_file_edited_since_the_plan_is_left_alone_until_the_next_run(machine, planned):
    machine.write(planned[1], "Mine.\n")
    before = machine.snapshot()
    result = machine.cli("apply", "--all")
    assert (result.exit_code, machine.snapshot()) == (2, before)
    assert f"{planned[1]} changed since this plan was made" in result.stderr
    machine.run()
    assert len(machine.apply().changes) == 3


def test_our_own_undo_does_not_hide_a_hand_edit_from_the_open_plans(machine, planned):
    ids, file = planned
    machine.apply(ids[0])
    machine.write(file, file.read_text() + "Mine.\n")
    machine.undo()
    with pytest.raises(dreaming.DreamingError, match="changed since"):
        machine.apply()


def test_undo_keeps_what_was_written_by_hand_between_and_after(machine, planned):
    ids, file = planned
    machine.apply(ids[0])
    machine.write(file, "Before.\n\n" + file.read_text())
    run = machine.run().changes[0].run
    machine.apply()
    machine.write(file, file.read_text() + "After.\n")
    machine.undo(run)
    assert file.read_text() == "Before.\n\nAfter.\n"


def test_undo_refuses_to_throw_away_an_edit_to_the_lesson_itself(machine, planned):
    file = next(path for path in machine.apply(planned[0][0]).files if not path.endswith("MEMORY.md"))
    with open(file, "r+") as lesson:
        text = lesson.read()
        lesson.seek(0)
        lesson.write(text.replace(".\n", ", as we agreed.\n"))
    before = machine.snapshot()
    with pytest.raises(dreaming.DreamingError, match="was edited after the change"):
        machine.undo()
    assert machine.snapshot() == before


def test_undo_finishes_a_removal_that_was_begun_by_hand(machine):
    machine.hears_rules(1)
    before = machine.snapshot()
    (change,) = machine.run().changes
    machine.apply()
    (machine.vault / change.targets[0]).unlink()
    machine.undo()
    assert machine.snapshot() == before


def test_a_change_that_a_later_one_builds_on_is_undone_after_it(machine):
    before, ids = None, []
    for day in (3, 5):
        machine.hears_rules(1)
        before = before or machine.snapshot()
        ids.append(machine.run().changes[0].id)
        dreaming.apply(None, machine.options(environ=machine.env | {"DREAMING_NOW": f"2026-03-0{day}T23:00"}))
    with pytest.raises(dreaming.DreamingError, match=f"dreaming undo {ids[1]}"):
        machine.undo(ids[0])
    machine.undo(ids[1])
    machine.undo(ids[0])
    assert machine.snapshot() == before


def test_a_read_only_file_is_respected(machine):
    machine.write(machine.index, "").chmod(0o444)
    machine.hears_rules(1)
    machine.run()
    with pytest.raises(dreaming.DreamingError, match="read-only"):
        machine.apply()


def test_a_second_writer_waits_and_then_exits_3_while_readers_go_on(machine, planned, monkeypatch):
    monkeypatch.setattr(journal, "WAIT", 0.1)
    with journal.lock(machine.ledger):
        assert [machine.cli(*words).exit_code for words in (["apply", "--all"], ["run"], ["log"], ["mine"])] == [
            3,
            3,
            0,
            0,
        ]
    assert machine.cli("apply", "--all").exit_code == 0


def test_the_ledger_is_private(machine):
    machine.run()
    assert [path.stat().st_mode & 0o777 for path in (machine.ledger, machine.ledger / database.FILE)] == [0o700, 0o600]


def test_a_migration_runs_once_keeps_the_data_and_is_all_or_nothing(machine, planned, monkeypatch):
    released, step = database.MIGRATIONS, "CREATE TABLE later (x)"
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (step, "NOT SQL")))
    assert machine.cli("log").exit_code == 2
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (step,)))
    assert [len(dreaming.pending(machine.options())) for _ in range(2)] == [3, 3]
    monkeypatch.setattr(database, "MIGRATIONS", released)
    assert "newer dreaming" in machine.cli("log").stderr


def test_traces_from_before_they_named_their_agent_are_migrated(machine):
    machine.hears_rules(2)
    lessons = machine.lessons()
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db:
        db.executescript("""
            DROP TABLE trail; DROP TABLE notebooks; DROP INDEX transcripts_by_project; PRAGMA user_version = 3;
            UPDATE transcripts SET head = CAST(json_remove(CAST(head AS TEXT), '$.outline') AS BLOB),
                trace = CAST(json_remove(CAST(trace AS TEXT), '$.agent') AS BLOB);
        """)
    assert (machine.lessons(), machine.mine().sessions, list(machine.ledger.glob("damaged-*"))) == (lessons, 4, [])


KILLED_WHILE_READING = """
import os, dreaming, dreaming.pipeline.ingest.read_files
dreaming.pipeline.ingest.read_files._WORTH_A_POOL = 0
dreaming.run(dreaming.Options(workers=2, progress=lambda done, total: os._exit(9)))
"""


def test_a_run_that_is_killed_leaves_no_process_behind_to_hold_the_lock(machine):
    machine.hears_rules(2)
    assert machine.process(code=KILLED_WHILE_READING).returncode == 9  # Returns only when no child has its pipes.
    assert len(machine.lessons()) == 2
