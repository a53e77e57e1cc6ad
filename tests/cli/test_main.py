"""The table of commands, and what the program loads as it starts."""

from pathlib import Path

from dreaming.cli import commands
from dreaming.cli.main import cli


def test_each_command_has_a_file_under_its_name_and_each_file_is_in_the_table():
    files = {path.stem for path in Path(commands.__file__).parent.glob("*.py")}
    files.remove("__init__")
    assert files == {name.replace("-", "_") for name in cli.commands}


def test_listing_the_commands_loads_nothing_of_ours_below_the_command_line(machine):
    loaded = machine.process(code="import sys, dreaming.cli.main; print(*sys.modules)").stdout.split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("dreaming.")}
    assert packages == {"cli", "errors"}
    assert "msgspec" not in loaded
