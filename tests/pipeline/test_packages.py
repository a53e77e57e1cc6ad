"""A lesson gets the scope of its evidence: the packages of one repository do not mix."""

import shutil

import pytest
from support.formats import Tree
from support.results import pending_texts, skip_reasons

import dreaming

JEST = "use jest, not vitest"
VITEST = "use vitest, not jest"
JEST_IN_LEGACY = "When working in `apps/legacy/`: use jest, not vitest."
VITEST_IN_WEB = "When working in `apps/web/`: use vitest, not jest."


@pytest.fixture
def web(machine):
    return machine.write("apps/web/package.json", "{}").parent


@pytest.fixture
def legacy(machine):
    return machine.write("apps/legacy/package.json", "{}").parent


def open_changes(run):
    return [change for change in run.changes if change.is_open]


def test_opposite_rules_of_two_packages_both_stand_and_stay_settled(machine, web, legacy):
    machine.hears(VITEST, VITEST, cwd=web)
    machine.hears(JEST, JEST, cwd=legacy)
    assert sorted(machine.lessons()) == [JEST_IN_LEGACY, VITEST_IN_WEB]
    assert "only in apps/web" in machine.cli("run").stdout
    machine.apply()
    assert machine.run().changes == ()
    assert machine.check() == []


def test_a_rule_of_another_package_does_not_replace_a_written_lesson(machine, web, legacy):
    machine.hears(VITEST, cwd=web)
    machine.run()
    machine.apply()
    machine.hears(JEST, cwd=legacy)
    (change,) = machine.run().changes
    assert (change.op, change.text, change.retires) == ("add", JEST_IN_LEGACY, ())


@pytest.mark.parametrize("is_written", [False, True])
def test_a_package_can_take_back_its_own_rule(machine, web, is_written):
    machine.at(-40).hears(JEST, cwd=web)
    machine.run()
    if is_written:
        machine.apply()
    machine.hears(VITEST, cwd=web)
    (change,) = open_changes(machine.at(0).run())
    assert change.text == VITEST_IN_WEB
    assert len(change.retires) == is_written


def test_a_lesson_goes_to_the_packages_own_file_and_can_be_undone_or_forgotten(machine, web):
    file = machine.write(web / "CLAUDE.md", "# Web\n")
    machine.write(web / "src/app.ts", "")
    machine.hears(VITEST, VITEST, cwd=web / "src")
    (change,) = machine.run().changes
    assert "Claude Code will read this in apps/web/CLAUDE.md" in machine.cli("apply", "--all").stdout
    assert "- Use vitest, not jest.\n" in file.read_text()
    assert machine.run().changes == ()
    machine.undo()
    assert file.read_text() == "# Web\n"

    machine.apply(change.id)
    assert machine.cli("forget", change.id).exit_code == 0
    assert "vitest" not in file.read_text()
    assert machine.run().changes == ()


def test_a_reset_that_takes_a_packages_lesson_is_noticed(machine, web):
    machine.commit({"apps/web/CLAUDE.md": "# Web\n"})
    machine.hears(VITEST, cwd=web)
    machine.run()
    machine.apply()
    assert machine.health() == {}
    machine.git("reset", "--hard")
    assert machine.health() == {"lesson_missing": "yellow"}
    machine.hears(VITEST, cwd=web)
    assert machine.lessons() == ["Use vitest, not jest."]


def test_a_file_that_the_agent_does_not_load_or_that_is_a_link_is_not_used(machine, web, legacy):
    root_file = machine.write("CLAUDE.md", "# Shop\n")  # It hides every AGENTS.md from Claude Code.
    machine.write(web / "AGENTS.md", "# Web\n")
    (legacy / "CLAUDE.md").symlink_to(root_file)
    machine.hears(VITEST, cwd=web)
    machine.hears(JEST, cwd=legacy)
    assert sorted(machine.lessons()) == [JEST_IN_LEGACY, VITEST_IN_WEB]


def test_a_named_store_takes_the_lesson_with_the_folder_in_its_words(machine, web):
    machine.write(web / "CLAUDE.md", "# Web\n")
    machine.hears(VITEST, cwd=web)
    (change,) = machine.run(stores=["instructions:AGENTS.md"]).changes
    assert (change.store, change.text) == (f"instructions:{machine.project / 'AGENTS.md'}", VITEST_IN_WEB)


def test_in_a_tree_the_lesson_goes_to_the_packages_level(machine, web):
    tree = Tree(machine)
    tree.level(machine.project)
    tree.level(web)
    machine.hears(VITEST, cwd=web)
    (change,) = [change for change in machine.run().changes if not change.finding]
    assert change.scope == str(web)
    machine.apply(change.id)
    assert not [change for change in machine.run().changes if not change.finding]


@pytest.mark.parametrize("folder", ["src", "docs", ".claude", "node_modules/left-pad", "gone"])
def test_an_ordinary_subfolder_narrows_nothing(machine, folder):
    for name in (
        "package.json",
        "src/app.ts",
        "docs/Makefile",
        ".claude/CLAUDE.md",
        "node_modules/left-pad/package.json",
    ):
        machine.write(name, "")
    machine.hears(JEST, cwd=machine.project / folder)
    assert machine.lessons() == ["Use jest, not vitest."]


def test_a_session_in_a_worktree_has_the_same_package(machine, web):
    machine.commit({})
    worktree = machine.folder / "shop-coupons"
    machine.git("worktree", "add", worktree)
    machine.hears(VITEST, cwd=worktree / "apps/web")
    machine.hears("never mock the database", cwd=worktree)
    assert sorted(machine.lessons()) == ["Never mock the database.", VITEST_IN_WEB]


def test_the_rule_of_a_deleted_package_does_not_spread(machine, web, legacy):
    machine.hears(JEST, JEST, cwd=legacy)
    shutil.rmtree(legacy)
    assert machine.lessons() == []


def test_a_nested_rule_is_known_only_for_evidence_from_under_it(machine, web, legacy):
    machine.write(web / "CLAUDE.md", "- Use jest, not vitest.\n")
    machine.hears(JEST, cwd=web)
    assert machine.run().changes == ()
    machine.hears(JEST, cwd=legacy)
    assert machine.lessons() == [JEST_IN_LEGACY]


@pytest.mark.parametrize("is_written", [False, True])
def test_a_lesson_goes_up_on_evidence_from_a_second_package(machine, web, legacy, is_written):
    machine.hears(JEST, cwd=legacy)
    machine.run()
    if is_written:
        machine.apply()
    machine.hears(JEST, cwd=web)
    assert machine.lessons() == ["Use jest, not vitest."]
    machine.apply()
    assert machine.index.read_text().count("\n") == 1
    assert "apps/legacy" not in machine.index.read_text()
    assert machine.run().changes == ()


def test_a_wish_that_one_of_two_packages_takes_back_stays_for_the_other(machine, web, legacy):
    machine.hears(JEST, cwd=legacy)
    machine.hears(JEST, VITEST, cwd=web)
    assert sorted(machine.lessons()) == [JEST_IN_LEGACY, VITEST_IN_WEB]


def test_a_packages_wish_is_an_exception_to_the_projects_note(machine, legacy):
    machine.at(-40).hears(VITEST)
    machine.run()
    machine.apply()
    machine.hears(JEST, cwd=legacy)
    (change,) = machine.at(0).run().changes
    assert (change.text, change.retires) == (JEST_IN_LEGACY, ())
    assert "exception" in change.reason
    machine.apply()
    assert machine.run().changes == ()


def test_a_projects_lesson_is_not_archived_as_a_copy_of_one_packages_rule(machine, web):
    machine.commit({"apps/web/CLAUDE.md": "- Always use named exports.\n"})
    machine.hears("always use named exports")
    machine.run()
    machine.apply()
    assert machine.run().changes == ()


def test_other_packages_cannot_break_a_packages_rule(machine, web, legacy):
    machine.at(-29).hears(JEST, cwd=legacy)
    machine.run()
    machine.apply()
    for _ in range(6):
        machine.session(web).runs("npx vitest").save(machine.home)
    (verdict,) = dreaming.verdicts(machine.at(0).options()).verdicts
    assert verdict.after.failures == 0


# Lessons from a model.


def test_a_models_lessons_get_their_packages_and_may_name_them(machine, web, legacy):
    machine.hears(VITEST, cwd=web)
    machine.hears(JEST, cwd=legacy)
    run = machine.propose(
        machine.lesson("use vitest, not jest", VITEST, when="When writing tests"),
        machine.lesson("use jest, not vitest", JEST, when="When testing `apps/legacy/`"),
    )
    assert sorted(pending_texts(run)) == [
        "When testing `apps/legacy/`: use jest, not vitest.",
        "When writing tests in `apps/web/`: use vitest, not jest.",
    ]


def test_a_model_cannot_drop_a_lesson_for_another_packages_sake(machine, web, legacy):
    machine.hears(VITEST, cwd=web)
    machine.hears(JEST, cwd=legacy)
    lessons = [machine.lesson(VITEST, VITEST), machine.lesson(JEST, JEST)]
    run = machine.propose(*lessons, edits=[{"op": "drop", "lessons": [1], "reason": "Taken back."}])
    assert sorted(pending_texts(run)) == [JEST_IN_LEGACY, VITEST_IN_WEB]
    assert "takes back no lesson outside" in skip_reasons(run)


def test_a_model_cannot_replace_the_projects_note_on_one_packages_wish(machine, legacy):
    machine.note("runner", "Use vitest, not jest.")
    machine.hears(JEST, cwd=legacy)
    edit = {"op": "supersede", "lessons": [1], "targets": ["runner.md"], "reason": "Later."}
    (change,) = machine.propose(machine.lesson(JEST, JEST), edits=[edit]).changes
    assert (change.text, change.retires) == (JEST_IN_LEGACY, ())


def test_a_model_finds_a_lesson_known_only_in_its_own_package(machine, web, legacy):
    machine.commit({"apps/web/CLAUDE.md": "- The test runner here is jest.\n"})
    machine.hears(JEST, cwd=web)
    assert machine.propose(machine.lesson(JEST, JEST, known="CLAUDE.md:1")).changes == ()
    machine.hears(JEST, cwd=legacy)
    assert pending_texts(machine.propose(machine.lesson(JEST, JEST, known="CLAUDE.md:1"))) == [JEST_IN_LEGACY]


def test_a_model_is_told_the_package_of_each_session(machine, web, model):
    machine.hears(VITEST, cwd=web)
    run = dreaming.run(machine.options(model=model.model), dry_run=True)
    assert "in the package ` apps/web `" in run.requests[0].prompt
