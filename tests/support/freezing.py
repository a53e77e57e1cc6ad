"""Machines as a release leaves them: making one, packing it as a zip, and unpacking it somewhere else."""

import json
import os
import shutil
import sqlite3
import sys
import zipfile
import zlib
from contextlib import closing

import msgspec

import dreaming
from dreaming.ledger import database
from support import doubles, formats

MADE_AT = "/tmp/released"  # A ledger holds absolute paths, which `unpack` changes.
PYTHON = f"{MADE_AT}/python"  # Stands for the interpreter, in hooks and jobs.

THEIR_SETTINGS = '{\n  // Mine.\n  "theme": "dark"\n}\n'
THEIR_RULES = "# Shop\r\n\r\n- Prices are in cents.  \r\n- History is sacred here."
THEIR_CRONTAB = "0 1 * * * backup --all\n"
CRONTAB = """#!/bin/sh
if [ "$1" = -l ]; then /bin/cat "$HOME/crontab"; else /bin/cat > "$HOME/crontab"; fi
"""


def memories(machine, store):
    return sorted(memory.text for memory in machine.mine(stores=[store]).memories)


def with_every_store(machine):
    """A project for each format, with changes applied, rejected and open, and its transcripts deleted."""
    expected = {}
    model = doubles.Double(machine, "claude-cli")
    doubles.install(model, "claude", machine.bin)
    model.will(doubles.ECHO)
    machine.configure("max_lessons = 10\n")
    for make in formats.FORMATS:
        machine.project = machine.folder / make.__name__.lower() / "shop"
        machine.vault = machine.project / "memory"
        machine.index = machine.project / "memory/MEMORY.md"
        (machine.project / ".git").mkdir(parents=True)
        machine.days = 0
        store = make(machine.at(0))
        if make is formats.Learnings:  # In its usual place, the other projects would find it too.
            formats.Format.__init__(store, machine, machine.folder / "rows")
        ids = [store.put(slug, text) for slug, text in formats.SEEDS.items()]
        before = memories(machine, store.name)
        machine.hears_rules(3)
        run = machine.run(stores=[store.name], model=model.model if make is formats.Vault else None)
        first, second, third = [change.id for change in run.changes if change.op == "add"]
        edit = {"op": "archive", "targets": ids[:1], "reason": "It has changed."}
        proposed = machine.propose(edits=[edit], stores=[store.name])
        (archive,) = [change.id for change in proposed.changes if change.op == "archive"]
        machine.apply(first, archive)
        dreaming.reject([second], machine.options(), reason="Not here.")
        statuses = {first: "applied", archive: "applied", second: "rejected", third: "pending"}
        expected[str(machine.project)] = [store.name, before, memories(machine, store.name), statuses]
    shutil.rmtree(model.folder)
    return expected


def install_crontab(machine):
    machine.write(machine.bin / "crontab", CRONTAB).chmod(0o755)


def with_everything_installed(machine):
    """Settings, hooks for three agents, a job, a guard, nights of auto, and a trail with a row of each kind."""
    machine.write(machine.home / ".claude/settings.json", THEIR_SETTINGS)
    (machine.home / ".codex").mkdir()
    (machine.home / ".gemini").mkdir()
    machine.write(machine.home / "crontab", THEIR_CRONTAB)
    machine.write("CLAUDE.md", THEIR_RULES)
    machine.configure('# Mine.\nstores = ["instructions:CLAUDE.md"]\n\n[eval]\nagent = "claude"\n')
    install_crontab(machine)
    machine.at(-1).json("init", "--hooks", "--schedule", "--scheduler", "cron", "--mode", "auto")
    _leave_a_row_of_each_kind(machine)

    machine.at(4).hears("never mock the database", "never mock the database")
    (rejected,) = [change.id for change in machine.run(mode="propose").changes if "mock" in change.text]
    machine.json("reject", rejected)
    machine.hears("always use named exports", "always use named exports")
    machine.run(mode="propose")
    first = machine.apply().id
    second = machine.json("remember", "Never force-push.", "--command", "git push --force", "--guard")["id"]
    return {"rejected": rejected, "applies": [first, second]}


def _leave_a_row_of_each_kind(machine):
    (transcript,) = machine.hears("thanks")
    transcript.write_text(transcript.read_text().replace('"usage"', '"spent"'))
    machine.run(mode="propose")
    transcript.unlink()
    machine.json("status", "--acknowledge")

    for night, rule in enumerate(["use pnpm, not npm", "never edit the generated client"]):
        machine.hears(rule, rule)
        run = machine.auto(night)
        machine.json("auto", "revert", run.run)  # Two of these suspend the breaker.
    machine.json("auto", "resume")
    machine.json("recall", "cents")

    model = doubles.Double(machine, "claude-cli")
    doubles.install(model, "claude", machine.bin)
    model.will({"watches": [{"rule": 2, "mistake": {"kind": "command_prefix", "value": ["git rebase"]}}]})
    machine.json("measure", "--derive", "--model", model.model)
    shutil.rmtree(model.folder)

    (machine.bin / "claude").unlink()
    machine.cli("eval")
    shutil.rmtree(machine.ledger / "evals")


def pack(machine, make, path):
    os.environ.clear()
    os.environ.update(machine.env)
    os.chdir(machine.project)
    expected = make(machine)
    machine.write(machine.folder / "expected.json", json.dumps(expected))
    shutil.rmtree(machine.home / ".claude/projects")
    shutil.rmtree(machine.bin)
    _replace_in_machine(machine, machine.folder.rglob("*"), {sys.executable: PYTHON})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(machine.folder.rglob("*")):
            archive.write(file, file.relative_to(machine.folder))


def unpack(path, machine, replacements):
    """Return what the release expected of this machine. `replacements` maps old text, such as a path, to new."""
    with zipfile.ZipFile(path) as archive:
        archive.extractall(machine.folder)
        files = [machine.folder / name for name in archive.namelist()]
    _replace_in_machine(machine, files, replacements)
    return json.loads((machine.folder / "expected.json").read_text())


def _replace_in_machine(machine, files, replacements):
    for file in files:
        if file.is_file() and not file.name.startswith(database.FILE):
            file.write_bytes(_replaced(file.read_bytes(), replacements))
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db, db:
        db.create_function("replaced", 1, lambda value: _replaced(value, replacements))
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                db.execute(f"UPDATE {table} SET {column} = replaced({column})")


def _replaced(value, replacements):
    if isinstance(value, list):
        return [_replaced(item, replacements) for item in value]
    if isinstance(value, dict):
        return {key: _replaced(item, replacements) for key, item in value.items()}
    if isinstance(value, bytes) and value.startswith(b"x\x9c"):  # As zlib starts.
        packed = msgspec.msgpack.decode(zlib.decompress(value))
        return zlib.compress(msgspec.msgpack.encode(_replaced(packed, replacements)))
    for old, new in replacements.items():
        if isinstance(value, bytes):
            value = value.replace(old.encode(), new.encode())
        elif isinstance(value, str):
            value = value.replace(old, new)
    return value
