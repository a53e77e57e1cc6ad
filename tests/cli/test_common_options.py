"""Every command accepts the common options, lists those that act on it, and warns of the others."""

import re
import shutil

import pytest
import releasing

from dreaming.cli.common_options import ALL

IGNORED = "is ignored by this command"
LISTED_FLAG = re.compile(r"(?m)^  (--[a-z-]+)")  # A line of help: "  --since WHEN  Only what…"

ONE_PROJECTS_MEMORY = "--project --store --json"
READING = "--project --all-projects --transcripts --store --since --executor"
LISTED_IN_HELP = {
    "apply": "--project --all-projects --store --json",
    "auto close-backlog": "--project --all-projects --json",
    "auto explain": "--project --all-projects --store --json",
    "auto gate": "--model --json",
    "auto resume": "--json",
    "auto revert": "--json",
    "backtest": "--project --transcripts --store --since --executor --json",
    "catch-up": "--project --all-projects --transcripts --store --mode --executor",
    "check": f"{READING} --json",
    "convert": ONE_PROJECTS_MEMORY,
    "deepen": ONE_PROJECTS_MEMORY,
    "enforce": "--project --transcripts --store --json",
    "eval": "--store --model --json",
    "forget": ONE_PROJECTS_MEMORY,
    "gather": "--project --transcripts --store --since --executor --json",
    "init": "--project --all-projects --model --mode --json",
    "log": "--project --all-projects --store --since --json",
    "mcp": f"{READING} --model --mode",
    "measure": f"{READING} --model --json",
    "mine": f"{READING} --json",
    "night": "--all-projects --transcripts --store --since --model --mode --executor --json",
    "propose": f"{READING} --model --mode --json",
    "recall": ONE_PROJECTS_MEMORY,
    "reject": ONE_PROJECTS_MEMORY,
    "remember": ONE_PROJECTS_MEMORY,
    "reopen": ONE_PROJECTS_MEMORY,
    "report": f"{READING} --mode --json",
    "review": f"{READING} --mode --json",
    "run": f"{READING} --model --mode --json",
    "sessions": "--project --all-projects --transcripts --since --executor --json",
    "slim": "--project --transcripts --since --model --executor --json",
    "stats": ONE_PROJECTS_MEMORY,
    "status": "--project --all-projects --transcripts --mode --json",
    "undo": "--project --all-projects --store --json",
    "uninstall": "--json",
    "why": "--project --all-projects --store --json",
}

# Each of these would change the result of a command that obeyed it, or make it fail.
TRANSCRIPTS = "--transcripts nowhere"
STORE = "--store instructions:OTHER.md"
SINCE = "--since 2030-01-01"
MODEL = "--model replay:nowhere"
MODE = "--mode off"
EXECUTOR = "--executor no-such-scheme://"
NOT_READING = f"{TRANSCRIPTS} {SINCE} {MODEL} {MODE} {EXECUTOR}"


def test_the_table_above_has_every_command_that_accepts_the_common_options():
    accepting = set()
    for name, command in releasing.commands(hidden=True):
        if set(ALL) <= set(releasing.flags(command)):
            accepting.add(name.removeprefix("dreaming "))
    assert accepting == set(LISTED_IN_HELP)


@pytest.mark.parametrize("command", LISTED_IN_HELP)
def test_help_lists_only_the_common_options_that_act(machine, command):
    help_text = machine.cli(*command.split(), "--help").stdout
    listed = set(LISTED_FLAG.findall(help_text)) & set(ALL)
    assert listed == set(LISTED_IN_HELP[command].split())


@pytest.mark.parametrize(
    ("command", "ignored"),
    [
        ("apply --all", f"{NOT_READING} {STORE}"),
        ("auto close-backlog", f"{NOT_READING} {STORE}"),
        ("auto explain", NOT_READING),
        ("auto gate", f"--all-projects {TRANSCRIPTS} {STORE} {SINCE} {MODE} {EXECUTOR}"),
        ("auto resume", f"--project . {NOT_READING} {STORE}"),
        ("backtest", f"{STORE} {MODE}"),
        ("check", f"{MODEL} {MODE}"),
        ("convert vault instructions:AGENTS.md", NOT_READING),
        ("deepen OPEN", f"{NOT_READING} {STORE}"),
        ("eval --dry-run", f"--all-projects {TRANSCRIPTS} {SINCE} {MODE} {EXECUTOR}"),
        ("gather", f"{MODEL} {MODE}"),
        ("log", f"{TRANSCRIPTS} {STORE} {MODEL} {MODE} {EXECUTOR}"),
        ("measure --all", f"{MODEL} {MODE}"),
        ("mine", f"{MODEL} {MODE}"),
        ("recall", NOT_READING),
        ("reject OPEN", f"--all-projects {NOT_READING} {STORE}"),
        ("reopen OPEN", f"{NOT_READING} {STORE}"),
        ("report", f"{STORE} {MODEL} {EXECUTOR}"),
        ("review --json", f"{NOT_READING} {STORE}"),
        ("stats", NOT_READING),
        ("status", f"{STORE} {SINCE} {MODEL} {EXECUTOR}"),
        ("undo", f"{NOT_READING} {STORE}"),
        ("uninstall", f"--all-projects {NOT_READING} {STORE}"),
        ("why pnpm", NOT_READING),
    ],
)
def test_an_ignored_option_gets_a_warning_and_changes_nothing(machine, tmp_path_factory, command, ignored):
    machine.hears_rules(2)
    applied, still_open = machine.at(0).run().changes
    machine.apply(applied.id)
    arguments = command.replace("OPEN", still_open.id).split()
    backup = shutil.copytree(machine.folder, tmp_path_factory.mktemp("backup") / "machine", symlinks=True)

    without = machine.cli(*arguments)
    for folder in (machine.home, machine.ledger):
        shutil.rmtree(folder)
        shutil.copytree(backup / folder.name, folder)
    result = machine.cli(*arguments, *ignored.split())

    assert without.exit_code == 0
    assert result.exit_code == 0
    assert result.stdout == without.stdout
    assert IGNORED not in without.stderr
    for flag in set(ignored.split()) & set(ALL):
        assert f"Warning: {flag} {IGNORED}" in result.stderr


def test_apply_says_that_it_ignores_a_store_and_which_command_takes_one(machine):
    machine.hears_rules(1)
    machine.run()

    result = machine.cli("apply", "--all", "--store", "instructions:AGENTS.md")
    assert f"--store {IGNORED}" in result.stderr
    assert '"dreaming run" takes it' in result.stderr
    assert machine.index.exists()
    assert not (machine.project / "AGENTS.md").exists()


def test_a_vault_acts_on_a_row_number_and_not_on_an_id(machine):
    machine.hears_rules(2)
    _, second = machine.run(stores=["vault:notes"]).changes
    assert machine.cli("review", "--save", "--store", "vault:notes").stderr == ""

    by_row = machine.cli("apply", "1", "--store", "vault:notes")
    assert by_row.exit_code == 0
    assert by_row.stderr == ""

    by_id = machine.cli("apply", second.id, "--store", "vault:notes")
    assert f"--store {IGNORED} unless it is a vault and you give a row number" in by_id.stderr


@pytest.mark.parametrize(
    "command",
    [
        "backtest --store skills:.",
        "backtest --store vault:notes --since last",
        "log --store vault:notes --since last",
        "measure --derive --model local",
        "night --all-projects --since 14d --model local --mode shadow --json",
        "report --week --store vault:notes",
        "run --project . --store vault:notes --since 14d --model local --mode shadow --json",
    ],
)
def test_an_option_that_acts_gets_no_warning(machine, command):
    assert IGNORED not in machine.cli(*command.split()).stderr


@pytest.mark.parametrize(
    "command",
    [
        "backtest --all-projects",
        "backtest --model claude-cli",
        "convert vault instructions:AGENTS.md --all-projects",
        "forget note --all-projects",
        "gather --all-projects",
        "init --yes --since 14d",
        "init --yes --store vault:notes",
        "init --yes --transcripts .",
        "night --project .",
        "recall --all-projects",
        "remember Prices --all-projects",
        "stats --all-projects",
    ],
)
def test_a_refused_option_is_an_error_and_is_not_called_ignored(machine, command):
    result = machine.cli(*command.split())
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: ")
    assert IGNORED not in result.stderr
