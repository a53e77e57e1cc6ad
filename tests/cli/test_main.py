"""The table of commands, the help that lists them, and what the program loads as it starts."""

import re
from pathlib import Path

import pytest

from dreaming.cli import commands
from dreaming.cli.main import cli

LISTED_COMMAND = re.compile(r"(?m)^  ([a-z-]+)  ")  # A line of help: "  run        Read your…"


def test_each_command_has_a_file_under_its_name_and_each_file_is_in_the_table():
    files = {path.stem for path in Path(commands.__file__).parent.glob("*.py")}
    files.remove("__init__")
    assert files == {name.replace("-", "_") for name in cli.commands}


def test_listing_the_commands_loads_nothing_of_ours_below_the_command_line(machine):
    code = "import sys; from dreaming.cli.main import cli; list(cli.commands.values()); print(*sys.modules)"
    loaded = machine.process(code=code).stdout.split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("dreaming.")}
    assert packages == {"cli", "errors"}
    assert "msgspec" not in loaded


def test_help_lists_each_visible_command_once_under_one_of_three_headings(machine):
    *_, everyday, setting_up, others = machine.cli("--help").stdout.split("\n\n")
    assert everyday.startswith("Everyday use:\n  run ")
    assert setting_up.startswith("Setting up:\n")
    assert "init" in LISTED_COMMAND.findall(setting_up)
    assert others.startswith("Other commands:\n")

    listed = LISTED_COMMAND.findall("\n".join([everyday, setting_up, others]))
    assert sorted(listed) == sorted(set(cli.commands) - {"catch-up"})


@pytest.mark.parametrize("group", [[], ["auto"]])
def test_each_summary_is_a_whole_sentence_on_one_line_of_80_columns(machine, group):
    machine.env["COLUMNS"] = "80"
    help_text = machine.process(*group, "--help").stdout
    _, _, after_options = help_text.partition("Show this message and exit.\n")
    rows = [line for line in after_options.splitlines() if line.startswith(" ")]
    assert rows
    for row in rows:
        assert LISTED_COMMAND.match(row)
        assert row.endswith(".")
        assert not row.endswith("...")


def test_the_help_gives_the_first_line_of_each_commands_own_help(machine):
    help_text = " ".join(machine.process("--help").stdout.split())
    for command in cli.commands.values():
        if not command.hidden:
            assert command.help.splitlines()[0] in help_text
