"""What a release promises. `python tests/releasing.py` adds what is new to `released/`, and takes nothing out."""

import inspect
import json
import os
import shlex
import shutil
import typing
from pathlib import Path

import click
import msgspec
from support import freezing
from support.machine import Machine

import dreaming
from dreaming.cli.main import cli
from dreaming.ledger import database
from dreaming.settings import Settings, dotted_keys
from dreaming.web.app import PATHS

FOLDER = Path(__file__).with_name("released")
SURFACE = FOLDER / "surface.txt"
READING = ("mine", "check", "review", "recall pnpm", "stats", "status", "report", "measure", "backtest", "log")

# For each frozen machine: the start of its zip's name, its folder under MADE_AT, and what makes it.
FROZEN = (
    ("schema", "stored", freezing.with_every_store),
    ("installed", "installed", freezing.with_everything_installed),
)


def commands(group=cli, path="dreaming", *, hidden=False):
    for name, command in group.commands.items():
        if hidden or not command.hidden:
            yield f"{path} {name}", command
            if isinstance(command, click.Group):
                yield from commands(command, f"{path} {name}", hidden=hidden)


def flags(command):
    found = []
    for option in command.params:
        found += [name for name in (*option.opts, *option.secondary_opts) if name.startswith("-")]
    return found


def _fields(kind, place, around=()):
    """A class that is not public may be renamed, so its fields are recorded by the way that leads to them."""
    for inner in typing.get_args(kind):
        yield from _fields(inner, place, around)
    if not inspect.isclass(kind) or not issubclass(kind, msgspec.Struct) or kind in around:
        return
    if kind.__name__ in dreaming.__all__ and place != kind.__name__:
        return
    for field in msgspec.structs.fields(kind):
        yield f"record {place}: {field.name}"
        yield from _fields(field.type, f"{place}.{field.name}", (*around, kind))


def _api():
    for name in dreaming.__all__:
        yield f"python {name}:"
        found = getattr(dreaming, name)
        if not inspect.isfunction(found):
            yield from _fields(found, name)
            continue
        for position, parameter in enumerate(inspect.signature(found).parameters.values()):
            place = "*" if parameter.kind is parameter.KEYWORD_ONLY else position
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"python {name}: {place}.{parameter.name}{default}"
        yield from _fields(typing.get_type_hints(found)["return"], f"{name}()")


def _documents(machine):
    """The keys at the top of each command's JSON. What is under them are the records."""
    machine.hears_rules(2)
    first, second = [change.id for change in machine.run().changes]
    deciding = (f"deepen {first}", f"reject {first}", f"reopen {first}", f"apply {second}", f"why {second}")
    for line in ("run", *deciding, *READING, "undo", "remember Prices", "undo nothing"):
        words = line.split()
        for key in machine.json(*words):
            yield f"json {words[0]}: {key}"


def installed_hooks(machine):
    """The command line of each hook in the agents' settings."""
    found = []
    for name in (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"):
        for line in (machine.home / name).read_text().splitlines():
            if '"command":' in line:
                found.append(shlex.split(json.JSONDecoder().raw_decode(line.partition('"command": ')[2])[0]))
    return found


def installed_job(machine):
    """The command line of our job in the crontab."""
    line = (machine.home / "crontab").read_text().splitlines()[-1]
    return shlex.split(line.partition(" >")[0])[5:]


def _installed_command_lines(machine):
    """What agents and schedulers go on starting, whatever release is there by then."""
    for folder in (".codex", ".gemini"):
        (machine.home / folder).mkdir()
    machine.write(machine.home / "crontab", "")
    freezing.install_crontab(machine)
    machine.json("init", "--hooks", "--schedule", "--scheduler", "cron")
    for words in (*installed_hooks(machine), installed_job(machine)):
        line = " ".join(words[1:]).replace(str(machine.ledger), "LEDGER")
        yield f"installed {line}:"


def surface(machine):
    found = set()
    for name, command in commands(hidden=True):
        found.add(f"{name}:")
        found.update(f"{name}: {flag}" for flag in flags(command))
    found.update(f"setting: {key}" for key in dotted_keys(Settings))
    found.update(f"route: {path}" for path in PATHS.values())
    found.update(_api(), _documents(machine), _installed_command_lines(machine))
    return found


def recorded():
    found = set()
    for line in SURFACE.read_text().splitlines():
        name, _, items = line.partition(":")
        found.update(f"{name}: {item}" for item in items.split())
        if name.startswith(("dreaming", "python", "installed")):
            found.add(f"{name}:")
    return found


def _machine(name):
    folder = Path(freezing.MADE_AT, name)
    folder.mkdir()
    return Machine(folder)


def _record_surface(machine):
    os.environ.clear()
    os.environ.update(machine.env)
    os.chdir(machine.project)
    lines = {}
    for name, _, item in sorted(entry.partition(":") for entry in surface(machine) | recorded()):
        lines[name] = lines.get(name, f"{name}:") + item
    SURFACE.write_text("".join(f"{line}\n" for line in lines.values()))


def main():
    Path(freezing.MADE_AT).mkdir()
    try:
        machines = {folder: _machine(folder) for _, folder, _ in FROZEN}
        _record_surface(_machine("surface"))
        for start, folder, make in FROZEN:
            path = FOLDER / f"{start}-{len(database.MIGRATIONS)}.zip"
            if not path.exists():
                freezing.pack(machines[folder], make, path)
    finally:
        shutil.rmtree(freezing.MADE_AT)


if __name__ == "__main__":
    main()
