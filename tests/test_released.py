"""Programs written against a release keep working, and what it stored or installed opens whole."""

import json
import re
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import releasing
from support import freezing

import dreaming
from dreaming.ledger import database, trail
from dreaming.records.hook_files import name_for
from dreaming.records.signals import short_id

STORED = sorted(releasing.FOLDER.glob("schema-*.zip"))
INSTALLED = sorted(releasing.FOLDER.glob("installed-*.zip"))


def test_no_command_flag_key_setting_route_or_name_has_gone(machine):
    found = releasing.surface(machine)
    assert releasing.recorded() - found == set()
    assert found - releasing.recorded() == set(), "Run: python tests/releasing.py"
    assert releasing.FOLDER / f"schema-{len(database.MIGRATIONS)}.zip" in STORED, "Run: python tests/releasing.py"


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_the_ledger_and_stores_of_a_release_open_whole(machine, path):
    expected = freezing.unpack(path, machine, {f"{freezing.MADE_AT}/stored": str(machine.folder)})
    calls = []
    for project, (store, before, after, statuses) in expected.items():
        machine.at(0, "09:00:00").project = Path(project)
        logged = {}
        for entry in dreaming.log(machine.options()):
            calls += entry.calls
            logged.update({change.id: change.status for change in entry.changes})
        assert statuses.items() <= logged.items()
        assert freezing.memories(machine, store) == after
        assert machine.mine().sessions == 6
        assert dreaming.why(next(iter(statuses)), machine.options()).changes[0].evidence
        assert dreaming.report(machine.options(stores=[store])).runs
        machine.undo()
        assert freezing.memories(machine, store) == before
        (left,) = [change for change in machine.run(stores=[store]).changes if change.op == "add"]
        machine.apply(left.id)
        assert statuses[left.id] == "pending"
        assert len(freezing.memories(machine, store)) == len(before) + 1
    assert calls
    assert not list(machine.ledger.glob("damaged-*"))


def test_every_name_that_a_store_writes_is_one_that_windows_allows():
    with zipfile.ZipFile(STORED[-1]) as archive:
        assert not [name for name in archive.namelist() if re.search(r'[<>:"|?*\\]|[ .](?:/|$)', name)]


@pytest.fixture(params=INSTALLED, ids=lambda path: path.stem)
def expected(machine, request):
    """Turns the machine into one that a release set up. Its job and its hook index are named after their folders."""
    old = f"{freezing.MADE_AT}/installed"
    replacements = {
        old: str(machine.folder),
        freezing.PYTHON: sys.executable,
        f"dreaming-{short_id(f'{old}/ledger')[:6]}": f"dreaming-{short_id(str(machine.ledger))[:6]}",
    }
    found = freezing.unpack(request.param, machine.at(5, "09:00:00"), replacements)
    (index,) = machine.ledger.glob(f"*/{name_for(f'{old}/shop')}.json")
    index.rename(index.with_stem(name_for(str(machine.project))))
    freezing.install_crontab(machine)
    return found


def start(machine, words, given=""):
    done = subprocess.run(words, input=given, env=machine.env, cwd=machine.project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_row_of_a_releases_trail_is_still_read(machine, expected):
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db:
        stored = dict(db.execute("SELECT kind, count(*) FROM trail GROUP BY kind"))
        read = {name: len(trail.read(db, kind)) for kind, name in trail.STORED_NAMES.items()}
    assert len(stored) == 9
    assert stored.items() <= read.items()


def test_a_releases_rejection_holds(machine, expected):
    machine.days = 30
    machine.hears("never mock the database", "Never mock the database!", "do not ever mock the database")
    assert machine.lessons(mode="propose") == []
    assert dreaming.why(expected["rejected"], machine.options()).changes[0].status == "rejected"


def test_a_releases_applies_undo_to_the_byte(machine, expected):
    rules = machine.project / "CLAUDE.md"
    assert b"named exports" in rules.read_bytes()
    for entry in expected["applies"]:
        machine.undo(entry)
    assert rules.read_bytes() == freezing.THEIR_RULES.encode()


def test_a_releases_hooks_all_answer_and_its_guard_still_blocks(machine, expected):
    given = {"cwd": str(machine.project), "tool_name": "Bash", "tool_input": {"command": "git push --force"}}
    hooks = releasing.installed_hooks(machine)
    answers = [start(machine, words, json.dumps(given)) for words in hooks]
    assert len(hooks) == 18
    assert sum('"deny"' in answer for answer in answers) == 3
    assert "hook_failed" not in machine.health()


def test_a_releases_job_runs_with_its_settings(machine, expected):
    machine.days = 30
    machine.hears(*["always squash migrations before merging"] * 2)
    start(machine.at(6, "09:00:00"), releasing.installed_job(machine))
    (change,) = dreaming.pending(machine.options())
    assert change.status == "dwelling"
    assert change.store == f"instructions:{machine.project / 'CLAUDE.md'}"


def test_what_a_release_installed_comes_out_to_the_byte(machine, expected):
    assert machine.cli("uninstall").exit_code == 0
    assert (machine.home / ".claude/settings.json").read_text() == freezing.THEIR_SETTINGS
    assert (machine.home / "crontab").read_text() == freezing.THEIR_CRONTAB
    assert not [*machine.home.glob(".codex/*"), *machine.home.glob(".gemini/*")]
