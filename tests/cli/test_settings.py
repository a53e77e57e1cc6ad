"""Where a command's settings come from, and how little a project's own file may set."""

import pytest


def test_settings_come_from_the_user_then_the_project_then_flags(machine):
    machine.hears_rules(2)

    machine.configure('stores = ["instructions:~/mine.md"]\nmax_lessons = 1\n')
    (change,) = machine.run().changes
    assert change.store == f"instructions:{machine.home}/mine.md"

    machine.write(".dreaming.toml", 'stores = ["instructions:GEMINI.md"]\n')
    change = machine.run().changes[0]
    assert change.store == f"instructions:{machine.project}/GEMINI.md"

    change = machine.run(stores=["vault:notes"]).changes[0]
    assert change.store == f"vault:{machine.project}/notes"
    assert machine.run(mode="off").changes == ()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('model = "local"', 'may not set "model"'),
        ('mode = "auto"', 'may not set "mode"'),
        ("budget = 9000", 'may not set "budget"'),
        ('transcripts = ["/"]', 'may not set "transcripts"'),
        ('stores = ["instructions:../x.md"]', "outside the project"),
        ('stores = ["instructions:~/x.md"]', "outside the project"),
        ('stores = ["instructions:link/x.md"]', "outside the project"),
        ('stores = ["instructions:.git/config"]', "outside the project"),
        ("max_lesson = 3", 'Did you mean "max_lessons"'),
        ('max_lessons = "3"', "max_lessons"),
        ("max_lessons = ", "line 1"),
    ],
)
def test_a_projects_settings_are_checked_and_trusted_with_less(machine, line, cause):
    (machine.project / "link").symlink_to(machine.home)
    file = machine.write(".dreaming.toml", line + "\n")

    result = machine.cli("run")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert str(file) in result.stderr
