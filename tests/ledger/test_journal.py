"""A write happens whole or not at all, and undo puts every byte back."""

from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pytest

import dreaming
from dreaming.ledger import locks

STORES = {"vault": [], "instructions": ["instructions:AGENTS.md"]}

KILLED_WHILE_READING = """
import os, dreaming, dreaming.pipeline.ingest.read_files
dreaming.pipeline.ingest.read_files._WORTH_A_POOL = 0
dreaming.run(dreaming.Options(workers=2, progress=lambda done, total: os._exit(9)))
"""


class Plan(NamedTuple):
    ids: list[str]  # Of three open changes.
    file: Path  # The file that they all touch.


@pytest.fixture(params=STORES)
def planned(machine, request):
    machine.hears_rules(3)
    run = machine.run(stores=STORES[request.param])
    ids = [change.id for change in run.changes]
    if request.param == "vault":
        return Plan(ids, machine.index)
    return Plan(ids, machine.project / "AGENTS.md")


def count_bullets(path):
    bullets = [line for line in path.read_text().split("\n") if line.startswith("- ")]
    return len(bullets)


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_changes_can_be_undone_in_any_order(machine, planned, order):
    before = machine.snapshot()
    machine.apply(planned.ids[0])
    machine.apply()
    remaining_count = 3
    for position in order:
        machine.undo(planned.ids[position])
        remaining_count -= 1
        lessons = [memory for memory in machine.mine().memories if memory.kind != "rule"]
        assert len(lessons) == remaining_count
        if remaining_count:  # The file goes with the last lesson.
            assert count_bullets(planned.file) == remaining_count
    assert machine.snapshot() == before


def test_undo_goes_back_one_apply_at_a_time_or_a_whole_run(machine, planned):
    snapshots = []
    for change_id in planned.ids:
        snapshots.append(machine.snapshot())
        run_id = machine.apply(change_id).changes[0].run

    machine.undo()
    assert machine.snapshot() == snapshots[2]

    assert len(machine.undo(run_id).changes) == 2
    assert machine.snapshot() == snapshots[0]
    assert machine.undo().changes == ()


def test_an_undone_change_can_be_applied_again_by_its_id(machine, planned):
    machine.env["DREAMING_NOW"] = "2026-04-01T10:00:00Z"
    change_id = planned.ids[0]
    entry = machine.apply(change_id)
    machine.undo(entry.id)
    machine.apply(change_id)
    applied = machine.snapshot()
    machine.undo()
    machine.apply(change_id)
    assert machine.snapshot() == applied


def test_a_line_that_was_added_since_the_plan_is_kept_and_stops_no_apply(machine, planned):
    machine.write(planned.file, "Mine.\n")
    for change_id in planned.ids:
        machine.apply(change_id)
        machine.write(planned.file, planned.file.read_text() + "Mine too.\n")
    assert count_bullets(planned.file) == 3
    assert planned.file.read_text().count("Mine") == 4


def test_an_edit_that_changes_what_a_plan_would_touch_is_left_alone_until_the_next_run(machine):
    machine.hears_rules(1)
    machine.run()
    for number in range(200):  # The index is full now, so other lines would have to give way.
        machine.note(f"fact{number}", f"Port {number} is taken.")
    before = machine.snapshot()
    result = machine.cli("apply", "--all")
    assert result.exit_code == 2
    assert machine.snapshot() == before
    assert f"{machine.index} changed since this plan was made" in result.stderr

    (lesson,) = [change for change in machine.run().changes if "pnpm" in change.text]
    assert machine.apply(lesson.id).files


def test_undo_keeps_what_was_written_by_hand_between_and_after(machine, planned):
    machine.apply(planned.ids[0])
    machine.write(planned.file, "Before.\n\n" + planned.file.read_text())
    run_id = machine.run().changes[0].run
    machine.apply()
    machine.write(planned.file, planned.file.read_text() + "After.\n")
    machine.undo(run_id)
    assert planned.file.read_text() == "Before.\n\nAfter.\n"


def test_undo_refuses_to_throw_away_an_edit_to_the_lesson_itself(machine, planned):
    entry = machine.apply(planned.ids[0])
    lesson_files = [Path(path) for path in entry.files if not path.endswith("MEMORY.md")]
    lesson_file = lesson_files[0]
    lesson_file.write_text(lesson_file.read_text().replace(".\n", ", as we agreed.\n"))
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


def apply_next_change_at(machine, now):
    """Run, apply the change at this time, and return its id."""
    change_id = machine.run().changes[0].id
    dreaming.apply(None, machine.options(environ=machine.env | {"DREAMING_NOW": now}))
    return change_id


def test_a_change_that_a_later_one_builds_on_is_undone_after_it(machine):
    machine.hears_rules(1)
    before = machine.snapshot()
    first_id = apply_next_change_at(machine, "2026-03-03T23:00")
    machine.hears_rules(1)
    second_id = apply_next_change_at(machine, "2026-03-05T23:00")

    with pytest.raises(dreaming.DreamingError, match=f"dreaming undo {second_id}"):
        machine.undo(first_id)
    machine.undo(second_id)
    machine.undo(first_id)
    assert machine.snapshot() == before


def test_a_read_only_file_is_respected(machine):
    machine.write(machine.index, "").chmod(0o444)
    machine.hears_rules(1)
    machine.run()
    with pytest.raises(dreaming.DreamingError, match="read-only"):
        machine.apply()


def test_a_second_writer_waits_and_then_exits_3_while_readers_go_on(machine, planned, monkeypatch):
    monkeypatch.setattr(locks, "WAIT", 0.1)
    with locks.lock(machine.ledger):
        assert machine.cli("apply", "--all").exit_code == 3
        assert machine.cli("run").exit_code == 3
        assert machine.cli("log").exit_code == 0
        assert machine.cli("mine").exit_code == 0
    assert machine.cli("apply", "--all").exit_code == 0


def test_a_run_that_is_killed_leaves_no_process_behind_to_hold_the_lock(machine):
    machine.hears_rules(2)
    result = machine.process(code=KILLED_WHILE_READING)  # It returns only when no child still has its pipes.
    assert result.returncode == 9
    assert len(machine.lessons()) == 2
