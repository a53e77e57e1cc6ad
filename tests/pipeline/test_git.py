"""Git changes an instruction file behind our back. Every command goes by what the file holds now."""

import pytest
from support import checkouts
from support.checkouts import IN_CLAUDE_MD, THEIR_RULES

import dreaming
from dreaming.stores.editing.markdown import rule_id

PNPM = "Use pnpm, not npm."


@pytest.fixture(autouse=True)
def rules(machine):
    return checkouts.start_repository(machine)


def apply_pnpm(machine):
    machine.hears_rules(1)
    (change,) = machine.run(stores=IN_CLAUDE_MD).changes
    machine.apply()
    return change.id


def remember(machine, text):
    return dreaming.remember(text, machine.options(stores=IN_CLAUDE_MD)).changes[0].id


def delete_line(file, words):
    file.write_text("".join(line for line in file.read_text().splitlines(keepends=True) if words not in line))


def only_reason(machine):
    (reason,) = dreaming.status(machine.options()).reasons
    return reason


# A lesson that git sweeps away


@pytest.mark.parametrize(
    ("git_words", "code", "said"),
    [(["reset", "--hard"], "lesson_missing", "No commit has it"), (["stash"], "lesson_elsewhere", "stash@{0}")],
)
def test_a_swept_lesson_is_reported_and_comes_back_when_it_is_repeated(machine, rules, git_words, code, said):
    apply_pnpm(machine)
    machine.git(*git_words)
    assert machine.health() == {code: "yellow"}
    run = machine.run(stores=IN_CLAUDE_MD)
    assert run.changes == ()
    assert any(PNPM in warning and said in warning for warning in run.warnings)

    machine.hears("use pnpm, not npm")
    assert machine.lessons(stores=IN_CLAUDE_MD) == [PNPM]
    machine.apply()
    assert rules.read_text().count(PNPM) == 1
    assert machine.health() == {}

    machine.git("reset", "--hard")
    assert machine.lessons(stores=IN_CLAUDE_MD) == []
    assert machine.health() == {code: "yellow"}


def test_a_models_swept_lesson_comes_back_too(machine):
    machine.hears(*["we deploy from the release branch only"] * 2)
    answer = machine.lesson("Deploy from the release branch only.", "deploy")
    machine.propose(answer, stores=IN_CLAUDE_MD)
    machine.apply()
    machine.git("reset", "--hard")
    machine.hears("we deploy from the release branch only")
    assert "accepted" not in [item.verdict for item in machine.mine().feedback]
    run = machine.propose(machine.lesson("Deploy from the release branch only.", "deploy"), stores=IN_CLAUDE_MD)
    assert [change.status for change in run.changes] == ["pending"]


def test_the_fix_that_status_gives_writes_the_lesson_again_and_that_can_be_undone(machine, rules):
    apply_pnpm(machine)
    applied = rules.read_text()
    machine.git("reset", "--hard")
    _, *words = only_reason(machine).fix.split()
    assert machine.cli(*words).exit_code == 0
    assert rules.read_text() == applied
    assert machine.health() == {}
    assert "is applied" in machine.cli(*words).stderr
    machine.undo()
    assert rules.read_text() == THEIR_RULES


def test_undo_of_a_swept_lesson_claims_no_write_and_drops_it_for_good(machine):
    apply_pnpm(machine)
    machine.git("reset", "--hard")
    result = machine.cli("undo")
    assert "No file had to be changed" in result.stdout
    assert "Undid" not in result.stdout
    assert machine.health() == {}
    machine.hears_rules(1)
    assert machine.lessons() == []


def test_an_acknowledgement_lasts_until_the_lesson_is_back(machine):
    apply_pnpm(machine)
    machine.git("stash")
    assert machine.json("status", "--acknowledge")["status"] == "green"
    assert machine.run().warnings == ()
    machine.git("stash", "pop")
    assert machine.health() == {}
    machine.git("reset", "--hard")
    assert machine.health() == {"lesson_missing": "yellow"}


@pytest.mark.parametrize("git_words", [["stash", "--include-untracked"], ["clean", "-f"]])
def test_a_new_file_that_git_takes_away_is_noticed(machine, git_words):
    dreaming.remember(PNPM, machine.options(stores=["instructions:docs/AGENTS.md"]))
    machine.git(*git_words, "docs" if git_words[0] == "clean" else "--quiet")
    assert ("stash@{0}" in only_reason(machine).message) == (git_words[0] == "stash")


def test_a_store_of_another_format_in_the_checkout_is_watched_too(machine):
    machine.git("switch", "-c", "coupons")
    dreaming.remember(PNPM, machine.options(stores=["vault:notes"]))
    machine.commit({})
    machine.git("switch", "main")
    assert "on the branch coupons" in only_reason(machine).message
    assert "on the branch coupons" in machine.cli("undo").stderr


# A lesson that a person takes out


@pytest.mark.parametrize("is_lesson_committed", [True, False])
@pytest.mark.parametrize("is_removal_committed", [True, False])
def test_a_lesson_that_was_deleted_by_hand_stays_out(machine, rules, is_lesson_committed, is_removal_committed):
    apply_pnpm(machine)
    if is_lesson_committed:
        machine.commit({})
    delete_line(rules, "pnpm")
    if is_removal_committed:
        machine.commit({})
    assert machine.health() == {}
    machine.hears_rules(1)
    assert machine.lessons(stores=IN_CLAUDE_MD) == []


@pytest.mark.parametrize("words", ["pnpm", "generated", "squash"])
def test_deleting_one_of_several_new_lessons_is_no_accident(machine, rules, words):
    machine.hears_rules(3)
    machine.run(stores=IN_CLAUDE_MD)
    machine.apply()
    delete_line(rules, words)
    assert machine.health() == {}


def test_a_lesson_in_a_persons_words_or_in_another_file_is_not_missing_and_is_not_undone(machine, rules):
    reworded = remember(machine, "Prices are whole cents.")
    moved = remember(machine, PNPM)
    rules.write_text(rules.read_text().replace("whole cents", "always whole euro cents"))
    delete_line(rules, "pnpm")
    machine.write("AGENTS.md", f"* {PNPM}\n")
    assert machine.health() == {}
    assert "in other words" in machine.cli("undo", reworded).stderr
    assert f"to {machine.project / 'AGENTS.md'}" in machine.cli("undo", moved).stderr


def test_an_edit_to_a_similar_lesson_does_not_hide_a_swept_one(machine, rules):
    remember(machine, "Never mock the database.")
    machine.git("reset", "--hard")
    remember(machine, "Never mock the network.")
    rules.write_text(rules.read_text().replace("network", "network in CI"))
    assert "database" in only_reason(machine).message


# Branches


def test_a_lesson_on_another_branch_is_named_and_stays_undoable(machine, rules):
    machine.git("switch", "-c", "coupons")
    change_id = apply_pnpm(machine)
    machine.commit({"CLAUDE.md": checkouts.prettier(rules.read_text(), width=12)})
    machine.git("switch", "main")

    assert "on the branch coupons" in only_reason(machine).message
    assert any("on the branch coupons" in warning for warning in machine.run().warnings)
    result = machine.cli("undo")
    assert result.exit_code == 2
    assert f"{change_id} are on the branch coupons" in result.stderr

    machine.git("switch", "coupons")
    assert machine.health() == {}
    machine.undo()
    assert rules.read_text() == checkouts.prettier(THEIR_RULES, width=12)


def test_a_merge_brings_the_lesson_and_deleting_the_branch_loses_it(machine):
    machine.git("switch", "-c", "coupons")
    apply_pnpm(machine)
    machine.commit({})
    machine.git("switch", "main")
    machine.git("merge", "coupons")
    assert machine.health() == {}
    machine.git("reset", "--hard", "HEAD~1")
    machine.git("branch", "-D", "coupons")
    assert machine.health() == {"lesson_missing": "yellow"}


def test_each_branch_undoes_its_own_lesson(machine, rules):
    machine.git("switch", "-c", "coupons")
    on_the_branch = remember(machine, PNPM)
    machine.commit({})
    machine.git("switch", "main")
    on_main = remember(machine, "Prices are whole cents.")
    machine.commit({})
    for branch, change_id in (("coupons", on_the_branch), ("main", on_main)):
        machine.git("switch", branch)
        machine.undo(change_id)
        assert rules.read_text() == THEIR_RULES
        machine.commit({})


def test_a_fix_on_another_branch_is_not_undone_here(machine, rules):
    machine.git("switch", "-c", "coupons")
    dreaming.forget(rule_id("Keep the *cart* small."), machine.options())
    machine.commit({})
    machine.git("switch", "main")
    assert "on the branch coupons" in machine.cli("undo").stderr
    machine.git("switch", "coupons")
    machine.undo()
    assert rules.read_text() == THEIR_RULES


def test_a_line_that_git_has_brought_back_is_not_written_twice(machine, rules):
    change_id = apply_pnpm(machine)
    machine.commit({})
    machine.undo()
    machine.git("reset", "--hard")
    assert "already" in machine.cli("apply", change_id).stderr
    assert rules.read_text().count(PNPM) == 1


# A note that moves to an instruction file


def escalate_a_note(machine):
    """Apply a note, have it ignored, and apply its move to CLAUDE.md. Return the note's file."""
    machine.hears_rules(1)
    machine.at(-28).run()
    note = machine.vault / machine.apply().changes[0].memory_id
    machine.hears_rules(1)
    machine.hears_rules(1)
    (change,) = machine.at(-20).run().changes
    assert change.op == "escalate"
    machine.apply()
    return note


def test_a_note_stays_until_its_copy_is_committed(machine, rules):
    note = escalate_a_note(machine)
    assert PNPM in rules.read_text()
    assert note.exists()
    assert machine.lessons() == []
    assert [finding.kind for finding in machine.check()] == ["duplicate"]

    machine.commit({})
    (change,) = machine.run().changes
    assert [memory.file for memory in change.retires] == [str(note)]
    machine.apply()
    assert not note.exists()
    assert PNPM in rules.read_text()
    assert machine.health() == {}


def test_a_swept_move_keeps_its_note_and_is_proposed_again_when_the_lesson_is_repeated(machine, rules):
    note = escalate_a_note(machine)
    machine.git("reset", "--hard")
    assert note.exists()
    assert machine.health() == {"lesson_missing": "yellow"}
    machine.hears("use pnpm, not npm")
    assert [change.op for change in machine.run().changes] == ["escalate"]
    machine.apply()
    assert PNPM in rules.read_text()
    assert machine.health() == {}


@pytest.fixture
def archived_at_once(machine, rules):
    """Move a note to a file that git ignores, which archives the note at once. Then have git clean the file away."""
    machine.commit({"CLAUDE.md": None, ".gitignore": "CLAUDE.local.md\n"})
    machine.write("CLAUDE.local.md", "# Mine\n")
    note = escalate_a_note(machine)
    assert not note.exists()
    machine.git("clean", "-fx")
    return note


def test_a_swept_lesson_whose_note_was_archived_can_be_written_again_and_undone(machine, archived_at_once):
    _, *words = only_reason(machine).fix.split()
    assert machine.cli(*words).exit_code == 0
    assert PNPM in (machine.project / "CLAUDE.local.md").read_text()
    machine.undo()
    assert archived_at_once.exists()
    assert not (machine.project / "CLAUDE.local.md").exists()


@pytest.mark.usefixtures("archived_at_once")
def test_a_swept_lesson_whose_note_was_archived_comes_back_when_it_is_repeated(machine):
    assert machine.lessons() == []
    machine.hears("use pnpm, not npm")
    assert machine.lessons() == [PNPM]
    machine.apply()
    assert machine.health() == {}
