"""What a release promises. `python tests/releasing.py` adds what is new to `released/`, and takes nothing out."""

import inspect
import json
import os
import shutil
import typing
import zipfile
from pathlib import Path

import click
import doubles
import formats
import msgspec
from conftest import Machine

import dreaming
from dreaming.cli.main import cli
from dreaming.ledger import database
from dreaming.settings import Settings, _keys
from dreaming.web.app import PATHS

FOLDER = Path(__file__).with_name("released")
SURFACE = FOLDER / "surface.txt"
MADE_AT = "/tmp/released"  # A ledger holds absolute paths, which the test moves.
READING = ("mine", "check", "review", "recall pnpm", "stats", "status", "report", "measure", "backtest", "log")


def commands(group=cli, path="dreaming"):
    for name, command in group.commands.items():
        if not command.hidden:
            yield f"{path} {name}", command
            yield from commands(command, f"{path} {name}") if isinstance(command, click.Group) else ()


def flags(command):
    return [each for option in command.params for each in (*option.opts, *option.secondary_opts) if each[0] == "-"]


def _fields(kind, seen):
    for inner in typing.get_args(kind):
        yield from _fields(inner, seen)
    if inspect.isclass(kind) and issubclass(kind, msgspec.Struct) and kind not in seen:
        seen.add(kind)
        for field in msgspec.structs.fields(kind):
            yield f"record {kind.__name__}: {field.name}"
            yield from _fields(field.type, seen)


def _api():
    seen = set()
    for name in dreaming.__all__:
        yield f"python {name}:"
        if inspect.isfunction(found := getattr(dreaming, name)):
            for at, each in enumerate(inspect.signature(found).parameters.values()):
                place = "*" if each.kind is each.KEYWORD_ONLY else at
                yield f"python {name}: {place}.{each.name}{'' if each.default is each.empty else f'={each.default!r}'}"
            found = typing.get_type_hints(found)["return"]
        yield from _fields(found, seen)


def _documents(machine):
    """The keys at the top. What is under them are the records."""
    machine.hears_rules(2)
    first, second = (each.id for each in machine.run().changes)
    deciding = (f"deepen {first}", f"reject {first}", f"reopen {first}", f"apply {second}", f"why {second}")
    for words in ("run", *deciding, *READING, "undo", "remember Prices", "undo nothing"):
        yield from (f"json {words.split()[0]}: {key}" for key in machine.json(*words.split()))


def surface(machine):
    found = {f"{name}: {flag}" for name, command in commands() for flag in ("", *flags(command))}
    found |= {f"setting: {key}" for key in _keys(Settings)} | {f"route: {path}" for path in PATHS.values()}
    return {each.strip() for each in (*found, *_api(), *_documents(machine))}


def recorded():
    lines = (line.partition(":") for line in SURFACE.read_text().splitlines())
    return {f"{name}: {item}".strip() for name, _, items in lines for item in items.split()} | {
        f"{line.partition(':')[0]}:"
        for line in SURFACE.read_text().splitlines()
        if line.startswith(("dreaming", "python"))
    }


def memories(machine, store):
    return sorted(each.text for each in machine.mine(stores=[store]).memories)


def _stored(machine):
    """A project for each format, with changes applied, rejected and open, and its transcripts deleted."""
    expected, model = {}, doubles.Double(machine, "claude-cli")
    doubles.install(model, "claude", machine.bin)
    model.will(doubles.ECHO)
    machine.configure("max_lessons = 10\n")
    for make in formats.FORMATS:
        machine.project = machine.folder / make.__name__.lower() / "shop"
        machine.vault, machine.index = machine.project / "memory", machine.project / "memory/MEMORY.md"
        (machine.project / ".git").mkdir(parents=True)
        machine.days, made = 0, make(machine.at(0))
        if make is formats.Learnings:  # In its usual place, the other projects would find it too.
            formats.Format.__init__(made, machine, machine.folder / "rows")
        ids = [made.put(slug, text) for slug, text in formats.SEEDS.items()]
        before, how = memories(machine, made.name), {"stores": [made.name]}
        machine.hears_rules(3)
        asked = {"model": model.model} if make is formats.Vault else {}
        first, second, third = [each.id for each in machine.run(**how, **asked).changes if each.op == "add"]
        edit = {"op": "archive", "targets": ids[:1], "reason": "It has changed."}
        (archive,) = (each.id for each in machine.propose(edits=[edit], **how).changes if each.op == "archive")
        machine.apply(first, archive)
        dreaming.reject([second], machine.options(), reason="Not here.")
        statuses = {first: "applied", archive: "applied", second: "rejected", third: "pending"}
        expected[str(machine.project)] = [made.name, before, memories(machine, made.name), statuses]
    shutil.rmtree(machine.home / ".claude/projects")
    shutil.rmtree(model.folder)
    shutil.rmtree(machine.bin)
    machine.write(machine.folder / "expected.json", json.dumps(expected))


def main():
    Path(MADE_AT).mkdir()
    try:
        for name in ("surface", "stored"):
            Path(MADE_AT, name).mkdir()
        machine = Machine(Path(MADE_AT, "surface"))
        stored = Machine(Path(MADE_AT, "stored"))
        os.environ.clear()
        os.environ.update(machine.env)
        os.chdir(machine.project)
        lines = {}
        for name, _, item in sorted(each.partition(":") for each in surface(machine) | recorded()):
            lines[name] = lines.get(name, f"{name}:") + item
        SURFACE.write_text("".join(f"{line}\n" for line in lines.values()))
        if not (path := FOLDER / f"schema-{len(database.MIGRATIONS)}.zip").exists():
            _stored(stored)
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for each in sorted(stored.folder.rglob("*")):
                    archive.write(each, each.relative_to(stored.folder))
    finally:
        shutil.rmtree(MADE_AT)


if __name__ == "__main__":
    main()
