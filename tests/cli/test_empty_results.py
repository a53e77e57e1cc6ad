"""A result that is empty because of --since or the project is not reported as nothing at all."""

import shutil

import pytest


@pytest.fixture
def blog(machine):
    """Another project, with a run that left one change open."""
    folder = machine.folder / "blog"
    (folder / ".git").mkdir(parents=True)
    machine.hears("use pnpm, not npm", "use pnpm, not npm", cwd=folder)
    machine.run(project=folder)
    return folder


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("log", "Nothing has happened yet."),
        ("log --since 2030-01-01", "Nothing has happened yet."),
        ("log --all-projects", "Nothing has happened yet."),
        ("apply --all", "Nothing is waiting."),
        ("review", "Nothing is waiting."),
        ("review --save", "Nothing is waiting."),
        ("undo", "Nothing is applied, so"),
        ("auto explain", "No change is open."),
    ],
)
def test_with_nothing_anywhere_a_command_says_so(machine, command, message):
    assert machine.cli(*command.split()).stdout.startswith(message)


@pytest.mark.parametrize("since", ["2030-01-01", "1d"])
def test_log_says_when_it_is_since_that_leaves_nothing(machine, since):
    machine.hears_rules(1)
    machine.at(0).run()
    machine.apply()

    result = machine.at(5).cli("log", "--since", since)
    assert result.exit_code == 0
    assert f"in the period of --since {since}." in result.stdout
    assert '"dreaming log" shows what came before.' in result.stdout
    assert machine.json("log", "--since", since) == {"entries": []}


@pytest.mark.parametrize(
    "command",
    [
        "log",
        "log --since last",
        "apply --all",
        "review",
        "review --save",
        "auto explain",
        "auto close-backlog",
    ],
)
def test_a_command_says_when_only_other_projects_have_something(machine, blog, command):
    result = machine.cli(*command.split())
    assert result.exit_code == 0
    assert "in this project" in result.stdout
    assert "--all-projects" in result.stdout


def test_undo_says_when_only_other_projects_have_something_applied(machine, blog):
    assert "in this project" not in machine.cli("undo").stdout

    machine.cli("apply", "--all", "--project", blog)
    assert "Nothing is applied in this project" in machine.cli("undo").stdout


def test_auto_explain_says_when_the_open_changes_have_lost_their_project(machine, blog):
    shutil.rmtree(blog)
    assert "folders are gone" in machine.cli("auto", "explain", "--all-projects").stdout


def test_the_page_says_when_its_period_leaves_out_every_run(machine):
    page = machine.folder / "report.html"
    machine.cli("report", "--html", page)
    assert "Nothing has run yet" in page.read_text()

    machine.hears_rules(1)
    machine.at(0).run()
    machine.cli("report", "--html", page, "--since", "2030-01-01")
    assert "Nothing has run yet" not in page.read_text()
    assert "No run is in the project and period" in page.read_text()


@pytest.mark.parametrize("command", ["run", "mine", "measure", "backtest"])
def test_a_command_that_reads_sessions_names_the_date_that_left_none(machine, command):
    machine.hears_rules(1)
    assert "since 2030-01-01" in machine.cli(command, "--since", "2030-01-01").stderr
