"""The worktrees and the clones of a repository are one project. Nothing else is."""

import shutil

import pytest


@pytest.fixture(autouse=True)
def repository(machine):
    machine.git("init", "-b", "main")
    machine.git("commit", "--allow-empty", "-m", "Start")


def clone(machine, name, url):
    folder = machine.folder / name
    folder.mkdir()
    machine.git("init", cwd=folder)
    machine.git("remote", "add", "origin", url, cwd=folder)
    return folder


def save_session_in_deleted_folder(machine, folder, files_read):
    session = machine.session(cwd=machine.folder / folder)
    for file in files_read:
        session.reads(file)
    session.save(machine.home)


@pytest.mark.parametrize("place", ["src/deep", ".worktrees/gone", ".claude/worktrees/gone"])
def test_folders_inside_the_repository_belong_to_it_even_when_deleted(machine, place):
    machine.hears("hello", cwd=machine.project / place)
    assert machine.run().sessions == 1


@pytest.mark.parametrize(
    ("fate", "name"),
    [
        ("kept", "anywhere"),
        ("deleted", "anywhere"),
        ("removed after a run", "anywhere"),
        ("removed, with its branch left", "shop-coupons"),
    ],
)
def test_a_worktree_elsewhere_belongs_to_the_repository(machine, fate, name):
    worktree = machine.folder / name
    machine.git("worktree", "add", "-b", "coupons", worktree)
    session = machine.session(worktree)
    session.records[0]["gitBranch"] = "coupons"
    session.save(machine.home)

    if fate == "deleted":
        shutil.rmtree(worktree)
    elif fate == "removed after a run":
        machine.run()
        machine.git("worktree", "remove", worktree)
    elif fate == "removed, with its branch left":
        machine.git("worktree", "remove", worktree)
    assert machine.run().sessions == 1


def test_a_run_inside_a_worktree_writes_to_the_main_checkouts_vault(machine):
    worktree = machine.folder / "tree"
    machine.git("worktree", "add", worktree)
    machine.hears_rules(1)
    assert machine.run(project=worktree).changes[0].store == f"vault:{machine.vault}"


def test_clones_of_one_remote_share_evidence_and_decisions(machine):
    machine.git("remote", "add", "origin", "git@example.com:Acme/shop.git")
    second = clone(machine, "second", "https://user:hunter2secret@example.com/acme/shop")
    machine.hears("always use structlog")
    machine.hears("always use structlog", cwd=second)
    (change,) = machine.run().changes
    assert machine.cli("reject", change.id).exit_code == 0
    assert machine.lessons(project=second) == []
    shutil.rmtree(second)
    assert machine.run().sessions == 2
    assert b"hunter2secret" not in (machine.ledger / "ledger.sqlite3").read_bytes()


def test_a_rejection_survives_the_project_getting_a_remote(machine):
    machine.hears_rules(1)
    machine.cli("reject", machine.run().changes[0].id)
    machine.git("remote", "add", "origin", "https://example.com/acme/shop")
    assert machine.run().sessions == 2
    assert machine.lessons() == []


def test_projects_whose_folder_names_collide_do_not_mix(machine):
    first = clone(machine, "my_app", "https://example.com/acme/one")
    second = clone(machine, "my-app", "https://example.com/acme/two")
    (first_file,) = machine.hears("never edit src/schema.py", cwd=first)
    (second_file,) = machine.hears("never edit src/schema.py", cwd=second)
    assert first_file.parent == second_file.parent
    assert machine.run(project=first).sessions == 1
    changes = machine.run(project=None, all_projects=True).changes
    assert [change.sessions for change in changes] == [1, 1]


def test_a_deleted_folder_with_a_like_name_is_another_project(machine):
    machine.hears("hello", cwd=machine.folder / "shop-old")
    result = machine.run()
    assert result.sessions == 0
    assert f"There are sessions of {machine.folder}/shop-old" in result.warnings[-1]


def test_a_repository_of_dotfiles_does_not_swallow_the_folders_in_it(machine):
    machine.git("init", cwd=machine.home)
    notes = machine.home / "notes"
    notes.mkdir()
    machine.hears("hello", cwd=notes)
    assert machine.run(project=machine.home).sessions == 0
    assert machine.run(project=notes).sessions == 1


def test_another_projects_words_are_not_stored(machine):
    other_project = clone(machine, "other", "https://example.com/acme/other")
    machine.hears("the other project's business", cwd=other_project)
    machine.run()
    assert b"business" not in (machine.ledger / "ledger.sqlite3").read_bytes()


def test_all_projects_gives_each_its_own_lessons_and_store(machine):
    other_project = clone(machine, "other", "https://example.com/acme/other")
    machine.hears("use pnpm, not npm", "use pnpm, not npm")
    machine.hears("use npm, not pnpm", "use npm, not pnpm", cwd=other_project)
    result = machine.json("run", "--all-projects", "--store", "instructions:AGENTS.md")
    assert result["sessions"] == 4

    assert machine.cli("apply", "--all").exit_code == 0
    assert not (other_project / "AGENTS.md").exists()

    assert machine.cli("apply", "--all", "--all-projects").exit_code == 0
    assert "Use pnpm, not npm." in (machine.project / "AGENTS.md").read_text()
    assert "Use npm, not pnpm." in (other_project / "AGENTS.md").read_text()
    assert machine.cli("run", "--all-projects", "--store", f"vault:{machine.vault}").exit_code == 2


def test_deleted_worktrees_outside_the_repository_are_known_by_their_files(machine):
    files = [f"billing/part_{number}.py" for number in range(6)]
    for file in files:
        machine.write(file, "")
    save_session_in_deleted_folder(machine, "tool/worktrees/store/first", files[:3])
    save_session_in_deleted_folder(machine, "tool/worktrees/store/second", files[3:])
    save_session_in_deleted_folder(machine, "tool/worktrees/blog/first", ["posts/one.md", "posts/two.md"])
    bundle = machine.mine()
    assert bundle.sessions == 2
    assert bundle.warnings == ()

    save_session_in_deleted_folder(machine, "tool/worktrees/store/third", [])
    assert machine.mine().sessions == 3


def test_a_deleted_folder_that_only_has_the_projects_name_is_left_out_with_a_warning(machine):
    machine.hears("hello")
    files = ["cart/one.py", "cart/two.py", "cart/three.py"]
    save_session_in_deleted_folder(machine, "elsewhere/shop", files)
    bundle = machine.mine()
    assert bundle.sessions == 1
    (warning,) = bundle.warnings
    assert f"Left out 1 transcript from {machine.folder}/elsewhere/shop" in warning
