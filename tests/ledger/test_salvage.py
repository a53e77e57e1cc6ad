"""A damaged ledger is set aside, what can be read from it is kept, and memory is never touched."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import dreaming
from dreaming.ledger import database

PAGE_SIZE = 4096
HEADER_SIZE = 100  # Of the file. As much of each page is left whole.


@pytest.fixture
def ledger(machine):
    """Return the path of a ledger that has one change applied, one rejected and one open."""
    machine.hears_rules(3)
    first, second, _ = machine.run().changes
    machine.apply(first.id)
    dreaming.reject([second.id], machine.options())
    return machine.ledger / database.FILE


def test_a_ledger_that_is_no_database_is_set_aside_and_the_command_goes_on(machine, ledger):
    before = machine.snapshot()
    junk = b"not a database" * 100
    ledger.write_bytes(junk)
    (machine.ledger / "lock").write_bytes(junk)

    result = machine.cli("run")
    (damaged_file,) = machine.ledger.glob("damaged-*.sqlite3")
    assert result.exit_code == 0
    assert f"set aside as {damaged_file}" in result.stderr
    assert damaged_file.read_bytes() == junk
    assert machine.snapshot() == before
    assert len(machine.lessons()) == 2


@pytest.mark.parametrize(
    ("column", "command", "undoable_count"),
    [
        pytest.param("transcripts SET head", "run", 1, id="transcripts SET head"),
        pytest.param("steps SET edits", "undo", 0, id="steps SET edits"),
    ],
)
def test_a_damaged_row_costs_only_itself(machine, ledger, column, command, undoable_count):
    with closing(sqlite3.connect(ledger, isolation_level=None)) as db:
        db.execute(f"UPDATE {column} = CAST('[]' AS BLOB)")
    before = machine.snapshot()

    result = machine.cli(command)  # The command that reads the damaged column.
    assert result.exit_code == 2
    assert f"the undo of {undoable_count} of" in result.stderr
    assert machine.snapshot() == before
    assert len(machine.lessons()) == 1

    result = machine.cli("undo")
    if undoable_count:
        assert result.exit_code == 0
        assert not machine.index.exists()
    else:
        assert result.exit_code == 2
        assert machine.index.exists()


def damaged_copies(data):
    """Yield an offset and a damaged copy of a database: each page overwritten, and a cut in every fifth page."""
    for page_number, offset in enumerate(range(0, len(data), PAGE_SIZE)):
        junk = b"\xa5" * (PAGE_SIZE - HEADER_SIZE)
        yield offset, data[: offset + HEADER_SIZE] + junk + data[offset + PAGE_SIZE :]
        if page_number % 5 == 0:
            yield offset, data[: offset + 1]


def test_no_damaged_page_takes_a_store_with_it(machine, ledger):
    before = machine.snapshot()
    for offset, damaged_data in damaged_copies(ledger.read_bytes()):
        shutil.rmtree(machine.ledger)
        machine.write(ledger, damaged_data)
        for command in ("run", "log", "status"):  # Any of these may be the one to meet the damage, and fail.
            machine.cli(command)
        assert machine.cli("run").exit_code == 0, offset
        assert machine.cli("log").exit_code == 0, offset
        assert machine.snapshot() == before, offset
