"""Programs written against a release keep working, and what it stored opens whole."""

import json
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
import releasing

import dreaming
from dreaming.ledger import database

STORED = sorted(releasing.FOLDER.glob("*.zip"))


def test_no_command_flag_key_setting_route_or_name_has_gone(machine):
    found = releasing.surface(machine)
    assert releasing.recorded() - found == set()
    assert found - releasing.recorded() == set(), "Run: python tests/releasing.py"
    assert releasing.FOLDER / f"schema-{len(database.MIGRATIONS)}.zip" in STORED, "Run: python tests/releasing.py"


def moved(value, place):
    old = f"{releasing.MADE_AT}/stored"
    if isinstance(value, list):
        return [moved(each, place) for each in value]
    if isinstance(value, dict):
        return {key: moved(each, place) for key, each in value.items()}
    if isinstance(value, bytes) and value.startswith(b"x\x9c"):
        return zlib.compress(msgspec.msgpack.encode(moved(msgspec.msgpack.decode(zlib.decompress(value)), place)))
    if isinstance(value, bytes):
        return value.replace(old.encode(), place.encode())
    return value.replace(old, place) if isinstance(value, str) else value


def unpack(path, machine):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(machine.folder)
        names = [name for name in archive.namelist() if not name.endswith(("/", ".sqlite3"))]
    for file in (machine.folder / name for name in names):
        file.write_bytes(moved(file.read_bytes(), str(machine.folder)))
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db, db:
        db.create_function("moved", 1, lambda value: moved(value, str(machine.folder)))
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                db.execute(f"UPDATE {table} SET {column} = moved({column})")
    return json.loads((machine.folder / "expected.json").read_text())


@pytest.mark.parametrize("path", STORED, ids=lambda each: each.stem)
def test_the_ledger_and_stores_of_a_release_open_whole(machine, path):
    calls = []
    for project, (store, before, after, statuses) in unpack(path, machine).items():
        machine.at(0, "09:00:00").project = Path(project)
        entries = dreaming.log(machine.options())
        calls += (call for entry in entries for call in entry.calls)
        assert statuses.items() <= {each.id: each.status for entry in entries for each in entry.changes}.items()
        assert (releasing.memories(machine, store), machine.mine().sessions) == (after, 6)
        assert dreaming.why(next(iter(statuses)), machine.options()).changes[0].evidence
        assert dreaming.report(machine.options(stores=[store])).runs
        machine.undo()
        assert releasing.memories(machine, store) == before
        (left,) = (each for each in machine.run(stores=[store]).changes if each.op == "add")
        machine.apply(left.id)
        assert (statuses[left.id], len(releasing.memories(machine, store))) == ("pending", len(before) + 1)
    assert (bool(calls), list(machine.ledger.glob("damaged-*"))) == (True, [])


def test_every_name_that_a_store_writes_is_one_that_windows_allows():
    with zipfile.ZipFile(STORED[-1]) as archive:
        assert not [name for name in archive.namelist() if re.search(r'[<>:"|?*\\]|[ .](?:/|$)', name)]
