"""Lines that a fix would make wrong. `apply --all` must leave each as it is."""

import pytest
from support.tidying import places, tidy_and_undo

CODE = "".join(f"line {number}\n" for number in range(20))


def assert_left_alone(machine):
    before = machine.snapshot()
    assert [change.op for change in machine.run().changes] == []
    machine.cli("apply", "--all")
    assert machine.snapshot() == before


@pytest.mark.parametrize("is_written_first", [True, False])
def test_a_line_that_names_the_old_path_and_the_new(machine, is_written_first):
    rules = {"CLAUDE.md": "- `src/old.py` → `src/new.py`\n"}
    machine.commit({"src/old.py": CODE} | (rules if is_written_first else {}))
    machine.commit({"src/old.py": None, "src/new.py": CODE} | rules)
    machine.note("moved", "`src/old.py` is now `src/new.py`.", created="2025-12-01")
    assert_left_alone(machine)
    assert machine.check("dead-path") == []


@pytest.mark.parametrize(
    "steps",
    [
        "1. Run the tests.\n2. Bump the version.\n3. Run the tests.\n",
        "- [ ] Run the tests.\n- [ ] Bump the version.\n- [ ] Run the tests.\n",
    ],
)
def test_a_step_that_comes_twice(machine, steps):
    machine.commit({"CLAUDE.md": f"## Release\n\n{steps}"})
    assert_left_alone(machine)
    assert machine.check() == []


def test_a_paragraph_that_is_repeated_further_down(machine):
    machine.commit({"CLAUDE.md": "Run the tests.\n\nBump the version.\n\nRun the tests.\n"})
    assert_left_alone(machine)


@pytest.mark.parametrize("others", [{}, {"jobs/done/b.txt": "b"}])
def test_a_folder_whose_last_file_moved_across(machine, others):
    machine.commit({"jobs/todo/a.txt": CODE, "CLAUDE.md": "Jobs are in `jobs/todo/` or `jobs/done/`.\n"} | others)
    machine.commit({"jobs/todo/a.txt": None, "jobs/done/a.txt": CODE})
    assert_left_alone(machine)
    assert machine.check() == []


def test_a_folder_that_was_emptied_into_an_older_one_was_not_renamed(machine):
    machine.commit({"jobs/todo/a.txt": CODE, "jobs/done/b.txt": "b", "CLAUDE.md": "New jobs are in `jobs/todo/`.\n"})
    machine.commit({"jobs/todo/a.txt": None, "jobs/done/a.txt": CODE})
    assert_left_alone(machine)


def test_a_warning_about_the_old_path(machine):
    warning = "Entries often get `a/cv.html` as a dangling reference."
    machine.commit({"a/cv.html": CODE})
    machine.commit({"a/cv.html": None, "b/cv.html": CODE})
    machine.commit({"CLAUDE.md": f"{warning}\n"})
    machine.note("dangling", f"Check each entry. {warning} It is a fault.")
    assert_left_alone(machine)


def test_a_table_in_which_a_later_row_names_the_old_path(machine):
    table = "| File | Use |\n|---|---|\n| `src/old.py` | The app |\n"
    machine.commit({"src/old.py": CODE, "CLAUDE.md": table})
    machine.commit({"src/old.py": None, "src/new.py": CODE, "CLAUDE.md": table + "| `src/old.py` | 旧名 |\n"})
    assert_left_alone(machine)
    assert places(machine.check()) == [("dead-path", "CLAUDE.md", 3)]


def test_a_file_that_was_split(machine):
    machine.commit({"src/all.py": CODE, "CLAUDE.md": "- `src/all.py`: every command\n- Be brief.\n"})
    machine.commit({"src/all.py": None, "src/first.py": CODE[:100], "src/second.py": CODE[100:]})
    assert_left_alone(machine)
    assert "Most of what it held is in `src/first.py`" in machine.check()[0].message


def test_an_item_about_a_file_that_was_rewritten_as_a_folder(machine):
    machine.commit({"src/config.rs": CODE, "CLAUDE.md": "- `src/config.rs`: the settings\n- Be brief.\n"})
    machine.commit({"src/config.rs": None, "src/config/mod.rs": "new"})
    assert_left_alone(machine)


@pytest.mark.parametrize("private_file", ["../home/.claude/CLAUDE.md", "CLAUDE.local.md"])
@pytest.mark.parametrize("private_rule", ["Always sign the tags.", "Never sign the tags."])
def test_the_teams_rule_beside_a_private_one(machine, private_file, private_rule):
    rules = "- Always sign the tags.\n- Be brief.\n"
    machine.commit({"CLAUDE.md": rules, ".gitignore": "CLAUDE.local.md\n"})
    machine.write(private_file, f"- {private_rule}\n")
    machine.note("tags", private_rule, created="2026-03-01")
    machine.run()
    machine.cli("apply", "--all")
    assert (machine.project / "CLAUDE.md").read_text() == rules


@pytest.mark.parametrize("above", ["## Tags\n\n", "## Web\n\nBe brief.\n\n**Tags:**\n\n"])
def test_the_only_passage_under_a_heading_or_a_label(machine, above):
    nested = f"{above}- Sign the tags.\n\n## Style\n\n- Indent by two.\n"
    machine.commit({"CLAUDE.md": "- Sign the tags.\n", "web/CLAUDE.md": nested})
    assert_left_alone(machine)
    assert places(machine.check()) == [("already-covered", "CLAUDE.md", above.count("\n") + 1)]


def test_two_fixes_do_not_empty_a_section_between_them(machine):
    rules = "- Sign the tags.\n- Squash the commits.\n"
    machine.commit({"CLAUDE.md": rules, "web/CLAUDE.md": f"## Git\n\n{rules}"})
    machine.run()
    machine.apply()
    assert (machine.project / "web/CLAUDE.md").read_text().count("- ") == 1


def test_the_last_item_about_a_removed_file_stays_under_its_heading(machine):
    machine.commit({"src/old.py": CODE, "src/a.py": "", "CLAUDE.md": "## Files\n\n- `src/old.py`: the app\n"})
    machine.commit({"src/old.py": None})
    assert_left_alone(machine)


def test_a_committed_note_is_mended_only_by_a_person(machine):
    note = "---\nname: app\ndescription: The app\ntype: reference\n---\n\nStart at `src/old.py`.\n"
    machine.commit({"src/old.py": CODE, "notes/app.md": note, "notes/MEMORY.md": "- [app](app.md) — The app\n"})
    machine.commit({"src/old.py": None, "src/new.py": CODE})
    (change,) = machine.run(stores=[f"vault:{machine.project / 'notes'}"]).changes
    assert change.op == "update"
    assert change.by_hand


def test_a_links_text_is_mended_with_its_target(machine):
    machine.commit({"docs/a.md": CODE, "web/CLAUDE.md": "Read [docs/a.md](../docs/a.md).\n"})
    machine.commit({"docs/a.md": None, "docs/guide/a.md": CODE})
    assert len(machine.check()) == 1
    assert tidy_and_undo(machine, ["update"])["CLAUDE.md"] == "Read [docs/guide/a.md](../docs/guide/a.md).\n"


def test_an_item_that_explains_a_file_which_later_steps_make_again(machine):
    rules = "- `notes/plan.md`: the plan\n- Be brief.\n\n1. Start `notes/plan.md`.\n"
    machine.commit({"notes/plan.md": CODE, "CLAUDE.md": rules})
    machine.commit({"notes/plan.md": None})
    assert_left_alone(machine)


@pytest.mark.parametrize(
    "text",
    [
        "Split work by folder (wall/systems/*).",
        "Name the folder, for example `src/wall/systems/`.",
        "## Plan of 2026-01-01\n\nStart in `src/wall/systems/`.",
        "A plan reads:\n\n```\nDomain: src/wall/systems/\n```",
    ],
)
def test_a_path_that_may_only_illustrate(machine, text):
    machine.commit({"src/wall/systems/a.py": CODE, "CLAUDE.md": f"{text}\n"})
    machine.commit({"src/wall/systems/a.py": None, "src/node/steps/a.py": CODE})
    assert_left_alone(machine)
    assert len(machine.check()) == 1


def test_a_rule_that_two_guides_each_need(machine):
    guide = "## Types\n\n- Enable strict mode.\n- Use {}.\n"
    machine.commit({".claude/rules/web.md": guide.format("props"), ".claude/rules/api.md": guide.format("schemas")})
    assert_left_alone(machine)
    assert machine.check() == []


def test_an_item_about_a_kind_of_folder(machine):
    rules = "Each module has:\n\n- `listener/`: its event listeners\n- `service/`: its logic\n"
    machine.commit({"shop/listener/A.java": CODE, "shop/service/B.java": "b", "CLAUDE.md": rules})
    machine.commit({"shop/listener/A.java": None})
    assert_left_alone(machine)
    assert machine.check() == []


def test_a_folder_that_was_taken_apart_over_several_commits(machine):
    files = {"src/game/a.ts": "a", "src/game/b.ts": "b", "src/ui.ts": "ui"}
    machine.commit(files | {"CLAUDE.md": "The game is in `src/`.\n"})
    machine.commit({"src/game/a.ts": None, "src/game/b.ts": None, "game/a.ts": "a", "game/b.ts": "b"})
    machine.commit({"src/ui.ts": None, "web/ui.ts": "ui"})
    assert_left_alone(machine)
    assert len(machine.check()) == 1
