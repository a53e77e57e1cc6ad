"""A project's history follows its folder, and a command works on the clone that it runs in."""

import pytest
from support import checkouts
from support.checkouts import IN_CLAUDE_MD, THEIR_RULES

import dreaming
from dreaming.agents.claude_folders import folder_name

PNPM = "Use pnpm, not npm."


def vault_of(machine, root):
    return machine.home / ".claude/projects" / folder_name(str(root)) / "memory"


def follow_the_advice(machine, message):
    """Put the line that a message suggests into the settings."""
    line = message.partition("add the line ")[2].partition(" under [folders]")[0]
    machine.configure(f"[folders]\n{line}\n")


@pytest.fixture(params=["with a remote", "with a setting"])
def move(machine, request):
    """Start a repository, and return a function that renames its folder and returns the old path."""
    has_remote = request.param == "with a remote"
    checkouts.start_repository(machine, "https://example.com/acme/shop" if has_remote else "")

    def rename():
        old_folder = checkouts.rename_project(machine, "store")
        if not has_remote:
            machine.configure(f"[folders]\n'{old_folder}' = '{machine.project}'\n")
        return old_folder

    return rename


def test_apply_undo_and_rejections_follow_a_renamed_folder(machine, move):
    machine.hears_rules(3)
    applied, waiting, rejected = machine.run(stores=IN_CLAUDE_MD).changes
    machine.apply(applied.id)
    dreaming.reject([rejected.id], machine.options())
    old_folder = move()

    assert machine.apply(waiting.id).files == (str(machine.project / "CLAUDE.md"),)
    run = machine.run()
    assert (run.sessions, run.changes) == (6, ())
    machine.undo()
    machine.undo()
    assert (machine.project / "CLAUDE.md").read_text() == THEIR_RULES
    assert not old_folder.exists()


def test_a_waiting_note_goes_to_the_new_folders_vault(machine, move):
    machine.hears_rules(1)
    machine.run()
    move()
    machine.apply()
    assert "pnpm" in (vault_of(machine, machine.project) / "MEMORY.md").read_text()
    assert not machine.vault.exists()


@pytest.mark.parametrize("all_projects", [False, True])
def test_the_notes_are_offered_once_and_then_recalled(machine, move, all_projects):
    machine.hears_rules(1)
    machine.run()
    machine.apply()
    machine.note("prices", "Prices are whole cents.")
    machine.note("deploys", "Deploys take an hour.")
    old_notes = {file: file.read_bytes() for file in machine.vault.glob("*.md")}
    move()
    if all_projects:
        machine.hears("hello")
        run = machine.run(project=None, all_projects=True)
    else:
        run = machine.run()
    assert run.new == 3
    assert any("proposes to copy 3 notes" in warning for warning in run.warnings)
    assert machine.health() == {"notes_left_behind": "yellow"}
    assert machine.run().new == 0

    dreaming.reject([change.id for change in run.changes if "hour" in change.text], machine.options())
    machine.apply()
    assert machine.health() == {}
    assert machine.lessons() == []
    assert "whole cents" in machine.cli("recall", "prices", "--project", machine.project).stdout
    assert {file: file.read_bytes() for file in machine.vault.glob("*.md")} == old_notes


def test_a_note_that_is_undone_and_applied_again_goes_to_the_new_vault(machine, move):
    machine.note("prices", "Prices are whole cents.")
    (change,) = dreaming.remember(PNPM, machine.options()).changes
    move()
    machine.undo()
    machine.apply(change.id)
    assert "pnpm" in (vault_of(machine, machine.project) / "MEMORY.md").read_text()


def test_a_note_is_offered_with_its_guard_and_no_longer_once_it_is_undone(machine, move):
    machine.hears("hello")
    (guard,) = dreaming.remember("Never force a push.", machine.options(), command="git push -f", guard=True).changes
    move()
    (offer,) = machine.run().changes
    assert offer.guard
    assert offer.trigger == guard.trigger
    machine.undo(guard.id)
    assert dreaming.pending(machine.options()) == ()


def test_a_vault_that_was_moved_by_hand_is_followed_too(machine, move):
    machine.hears_rules(1)
    machine.run()
    machine.apply()
    move()
    assert machine.health() == {"notes_left_behind": "yellow"}
    new_vault = vault_of(machine, machine.project)
    machine.vault.parent.rename(new_vault.parent)
    assert machine.health() == {}
    machine.undo()
    assert list(new_vault.glob("*.md")) == []


def test_with_no_remote_nothing_makes_the_old_folder_again_and_status_gives_the_setting(machine):
    checkouts.start_repository(machine, remote="")
    machine.hears_rules(2)
    applied, waiting = machine.run(stores=["instructions:AGENTS.md"]).changes
    machine.apply(applied.id)
    old_folder = checkouts.rename_project(machine, "store")
    for words in (["apply", waiting.id], ["undo", applied.id]):
        assert "under [folders]" in machine.cli(*words, "--project", machine.project).stderr
    assert not old_folder.exists()

    (reason,) = dreaming.status(machine.options()).reasons
    assert reason.code == "project_moved"
    follow_the_advice(machine, reason.message)
    assert machine.health() == {}
    assert len(machine.apply().changes) == 1


@pytest.mark.parametrize("folder", [r"C:\Users\Ana\shop", r"\\wsl.localhost\Ubuntu\home\ana\shop", "/old/disk/shop"])
def test_the_advice_for_sessions_of_a_folder_that_is_not_here_yields_lessons(machine, folder):
    separator = folder[-len("/shop")]
    machine.hears("use pnpm, not npm", cwd=folder)
    machine.hears("use pnpm, not npm", cwd=f"{folder}{separator}web")
    run = machine.run()
    assert run.sessions == 0
    assert "--project" not in run.warnings[-1]
    follow_the_advice(machine, run.warnings[-1])
    run = machine.run()
    assert [change.sessions for change in run.changes] == [2]
    assert run.warnings == ()


def test_a_windows_folder_matches_in_any_case_and_a_longer_name_does_not(machine):
    machine.configure(f"[folders]\n'c:/users/ana/shop' = '{machine.project}'\n")
    machine.hears("hello", cwd=r"C:\Users\Ana\Shop\web")
    machine.hears("hello", cwd=r"C:\Users\Ana\Shopping")
    assert machine.run().sessions == 1


def test_a_bad_line_under_folders_is_named(machine):
    machine.configure("[folders]\n'/old/shop' = 'shop'\n")
    assert '"shop" under [folders] is not a whole path' in machine.cli("run").stderr
    machine.configure("[folders]\n'/old/shop' = '/old/store'\n'/old/store' = '/old/shop'\n")
    assert "which is not a folder" in machine.cli("run").stderr


# Clones


@pytest.fixture
def second_clone(machine):
    checkouts.start_repository(machine)
    folder = machine.folder / "second"
    machine.git("clone", machine.project, folder)
    machine.git("remote", "set-url", "origin", "git@example.com:acme/shop.git", cwd=folder)
    return folder


@pytest.mark.parametrize("stores", [IN_CLAUDE_MD, []])
def test_an_apply_writes_to_the_clone_that_it_runs_in(machine, second_clone, stores):
    machine.hears_rules(1)
    machine.run(stores=stores)
    machine.write(second_clone / "CLAUDE.md", "# Shop, further on\n")
    there = machine.options(project=second_clone)
    (change,) = dreaming.pending(there)
    assert "second" in change.store
    assert "shop/" not in change.diff

    entry = dreaming.apply([change.id], there)
    assert entry.files
    assert all("second" in file for file in entry.files)
    assert (machine.project / "CLAUDE.md").read_text() == THEIR_RULES
    assert f'"dreaming undo --project {second_clone}"' in machine.cli("undo").stderr
    assert dreaming.undo(None, there).files


def test_a_lesson_in_the_other_clone_is_named_until_it_is_pulled(machine, second_clone):
    machine.hears_rules(1)
    machine.run(stores=IN_CLAUDE_MD)
    machine.apply()
    there = machine.options(project=second_clone)
    (reason,) = dreaming.status(there).reasons
    assert f"in the clone {machine.project}" in reason.message
    machine.commit({})
    machine.git("pull", machine.project, cwd=second_clone)
    assert dreaming.status(there).status == "green"
