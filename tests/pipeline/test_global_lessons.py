"""What every project loads: one lesson for a wish that several projects share, and never a write by `auto`."""

import pytest
from support.agents import Codex
from support.formats import Learnings, Tree

import dreaming

WISH = "never mock the database"
LESSON = "Never mock the database."
EVERYWHERE = {"project": None, "all_projects": True}


@pytest.fixture
def projects(machine):
    """Return four projects, in each of which the wish was said twice."""
    folders = [machine.folder / "code" / name for name in ("blog", "chat", "docs", "mail")]
    for folder in folders:
        (folder / ".git").mkdir(parents=True)
        machine.hears(WISH, WISH, cwd=folder)
    return folders


def open_lessons(machine, **options):
    changes = machine.run(**(EVERYWHERE | options)).changes
    return [change for change in changes if change.is_open and not change.finding]


def pending(machine):
    return dreaming.pending(machine.options(**EVERYWHERE))


def test_one_wish_in_four_projects_is_one_lesson_in_the_users_own_file(machine, projects):
    machine.hears("always use named exports", cwd=projects[0])
    before = machine.snapshot()
    run = machine.run(**EVERYWHERE)
    assert run.new == len(run.changes) == len(pending(machine)) == 2
    (change,) = [change for change in run.changes if change.projects]
    user_file = machine.home / ".claude/CLAUDE.md"
    assert (change.text, change.store, change.sessions) == (LESSON, f"instructions:{user_file}", 8)
    assert "for all projects" in machine.cli("run", "--all-projects").stdout
    assert {other.id for other in pending(machine)} == {other.id for other in run.changes}

    machine.apply(change.id)
    assert LESSON in user_file.read_text()
    assert [other.text for other in open_lessons(machine)] == ["Always use named exports."]
    machine.undo(run.run)
    assert machine.snapshot() == before


def test_a_dry_run_shows_it_and_saves_nothing(machine, projects):
    (change,) = dreaming.run(machine.options(**EVERYWHERE), dry_run=True).changes
    assert len(change.projects) == 4
    assert pending(machine) == ()


def test_it_takes_the_place_of_open_proposals_and_a_run_in_one_project_points_to_it(machine, projects):
    assert machine.lessons(project=projects[0]) == [LESSON]
    (change,) = open_lessons(machine)
    run = machine.run(project=projects[0])
    assert run.changes == ()
    assert change.id in run.warnings[0]
    assert [other.id for other in machine.run(project=projects[-1]).changes] == [change.id]
    assert [other.id for other in pending(machine)] == [change.id]


def test_it_replaces_the_notes_that_were_written_for_single_projects(machine, projects):
    for project in projects:
        (note,) = machine.run(project=project).changes
        machine.apply(note.id)
    before = machine.snapshot()
    (change,) = open_lessons(machine)
    assert len(change.retires) == 4
    machine.apply(change.id)
    assert not any("mock" in index.read_text() for index in machine.home.glob(".claude/projects/*/memory/MEMORY.md"))
    assert machine.run(**EVERYWHERE).changes == ()
    assert machine.health() == {}
    machine.undo(change.id)
    assert machine.snapshot() == before


def test_each_agent_in_use_gets_it_in_its_own_file(machine, projects):
    Codex(machine).save(("says", WISH), cwd=projects[0])
    (change,) = open_lessons(machine)
    machine.apply(change.id)
    for file in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        assert LESSON in (machine.home / file).read_text()
    assert machine.run(**EVERYWHERE).changes == ()


def test_a_line_in_a_projects_instruction_file_stays_for_the_team(machine, projects):
    (line,) = machine.run(project=projects[0], stores=[f"instructions:{projects[0] / 'CLAUDE.md'}"]).changes
    machine.apply(line.id)
    (change,) = open_lessons(machine)
    machine.apply(change.id)
    assert machine.run(**EVERYWHERE).changes == ()
    assert LESSON in (projects[0] / "CLAUDE.md").read_text()


def test_a_models_lessons_are_joined_too_and_no_quote_crosses_to_another_project(machine, projects):
    for project in projects[:2]:
        signals = machine.citing("mock", project=project)
        machine.propose(machine.lesson("Never mock the database in tests.", signals=signals), project=project)
    machine.propose(**EVERYWHERE)
    (change,) = pending(machine)
    assert (change.text, change.sessions, len(change.projects)) == ("Never mock the database in tests.", 4, 2)

    dreaming.reject([change.id], machine.options())
    lesson = machine.lesson("Never mock the database in tests.", signals=signals)
    (own,) = machine.propose(lesson, project=projects[1]).changes
    assert own.sessions == 2
    assert "rejected" not in [item.verdict for item in machine.mine(project=projects[1]).feedback]


def test_one_projects_opposite_wish_is_an_exception_to_the_written_lesson(machine, projects):
    (change,) = open_lessons(machine)
    machine.apply(change.id)
    machine.hears("always mock the database", cwd=projects[0])
    (exception,) = open_lessons(machine)
    assert (exception.op, exception.project) == ("add", str(projects[0]))
    machine.apply(exception.id)
    assert machine.run(**EVERYWHERE).changes == ()
    assert LESSON in (machine.home / ".claude/CLAUDE.md").read_text()


def test_once_it_is_rejected_each_project_gets_its_own_lesson(machine, projects):
    (change,) = open_lessons(machine)
    dreaming.reject([change.id], machine.options())
    assert sorted(other.project for other in open_lessons(machine)) == [str(project) for project in projects]


def test_a_persons_wording_is_kept(machine, projects):
    (change,) = open_lessons(machine)
    dreaming.edit(change.id, "Tests run against a real database.", machine.options())
    (again,) = open_lessons(machine)
    assert (again.id, again.text) == (change.id, "Tests run against a real database.")
    machine.apply(change.id)
    assert open_lessons(machine) == []


def test_the_opposite_wish_in_any_project_keeps_it_down(machine, projects):
    open_lessons(machine)
    machine.hears("always mock the database")
    changes = open_lessons(machine)
    assert len(changes) == 5
    assert not any(change.projects for change in changes)


@pytest.mark.parametrize("wish", ["never edit src/schema.py", "never use lodash in this repo"])
def test_a_wish_that_names_something_of_the_project_stays_there(machine, projects, wish):
    for project in projects[:2]:
        machine.hears(wish, cwd=project)
    assert len([change for change in open_lessons(machine) if not change.projects]) == 2


@pytest.mark.parametrize("was_written", [False, True])
@pytest.mark.parametrize("store_format", [Learnings, Tree])
def test_a_store_with_a_global_level_takes_it_there(machine, projects, store_format, was_written):
    if store_format is Tree:
        store = Tree(machine, machine.folder / "code")
        for folder in (store.path, *projects):
            store.level(folder)
        scope = str(store.path)
    else:
        store = Learnings(machine)
        store.search_across_projects()
        scope = "_global"
    machine.configure(f'stores = ["{store.name}"]')
    if was_written:
        machine.apply(*[change.id for change in machine.run(project=projects[0]).changes if not change.finding])

    (change,) = open_lessons(machine)
    machine.apply(change.id)
    assert [memory.scope for memory in store.load().memories] == [scope]
    assert open_lessons(machine) == []


def test_auto_waits_for_a_person_and_then_falls_back_to_each_projects_own_note(machine, projects):
    (decision,) = machine.auto(0, **EVERYWHERE).decisions
    assert decision.code == "needs_a_person"
    for night in range(1, 7):
        machine.auto(night, **EVERYWHERE)
    assert not (machine.home / ".claude/CLAUDE.md").exists()
    assert len(list(machine.home.glob(".claude/projects/*/memory/*mock*.md"))) == 4
    assert pending(machine) == ()


@pytest.mark.parametrize("file", [".claude/CLAUDE.md", "CLAUDE.md", ".codex/AGENTS.md", "notes/imported.md"])
def test_auto_never_writes_a_file_that_every_project_loads(machine, file):
    machine.write(machine.home / ".claude/CLAUDE.md", "@~/notes/imported.md\n")
    machine.write(machine.home / "notes/imported.md", "# Mine\n")
    machine.hears(WISH, WISH, cwd=machine.home)
    before = machine.snapshot()
    options = {"project": machine.home, "stores": [f"instructions:{machine.home / file}"]}
    (decision,) = machine.auto(0, **options).decisions
    assert (decision.outcome, decision.code) == ("wait", "needs_a_person")
    machine.auto(1, **options)
    assert machine.snapshot() == before


def test_sessions_at_home_do_not_make_auto_edit_the_users_own_file(machine):
    user_file = machine.write(machine.home / ".claude/CLAUDE.md", "# Me\n")
    machine.write(machine.home / ".claude/settings.json", '{"autoMemoryEnabled": false}')
    machine.hears(WISH, WISH, cwd=machine.home)
    machine.auto(0, **EVERYWHERE)
    (change,) = machine.auto(1, **EVERYWHERE).changes
    assert user_file.read_text() == "# Me\n"
    machine.apply(change.id)
    assert LESSON in user_file.read_text()


def test_nor_does_auto_write_the_file_of_a_folder_that_holds_projects(machine, projects):
    parent = projects[0].parent
    machine.run(**EVERYWHERE)
    machine.hears("use pnpm, not npm", "use pnpm, not npm", cwd=parent)
    (decision,) = machine.auto(0, project=parent, stores=[f"instructions:{parent / 'CLAUDE.md'}"]).decisions
    assert decision.code == "needs_a_person"
