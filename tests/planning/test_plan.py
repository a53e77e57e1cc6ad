"""What is new, what is known, and what stays decided."""

import pytest

import dreaming

PNPM = "use pnpm, not npm"


def apply_in_march(machine, day):
    """Apply the open changes late on that day. The sessions are in March too, one each morning from the 2nd."""
    environ = machine.env | {"DREAMING_NOW": f"2026-03-{day:02}T23:00:00Z"}
    dreaming.apply(None, machine.options(environ=environ))


def proposed_ops(machine):
    return [change.op for change in machine.run().changes]


# From one run to the next


def test_a_second_run_adds_nothing(machine):
    machine.hears_rules(3)
    first = machine.run()
    second = machine.run()
    assert first.new == 3
    assert second.new == 0
    assert second.changes == first.changes
    machine.apply()
    assert machine.run().changes == ()


def test_an_open_change_keeps_its_id_as_its_evidence_grows_across_nights(machine):
    (transcript,) = machine.hears("always use structlog")
    (first,) = machine.run().changes
    assert first.sessions == 1

    transcript.unlink()
    machine.hears("please use structlog")
    (second,) = machine.run().changes
    assert second.id == first.id
    assert second.sessions == 2


@pytest.mark.parametrize("fate", ["rejected", "undone", "deleted by hand"])
def test_a_lesson_that_was_turned_down_does_not_come_back_in_any_wording_or_store(machine, fate):
    machine.hears_rules(1)
    (change,) = machine.run().changes
    if fate == "rejected":
        dreaming.reject([change.id], machine.options())
    elif fate == "undone":
        machine.apply()
        machine.undo()
    else:
        machine.apply()
        for file in machine.vault.glob("*.md"):
            file.unlink()

    machine.hears("we always use pnpm for installs", "No, use pnpm please", "we always use pnpm for installs")
    assert machine.lessons() == []
    assert machine.lessons(stores=["instructions:AGENTS.md"]) == []


def test_rejecting_one_rule_does_not_reject_another_from_the_same_messages(machine):
    machine.hears(*["Use pnpm, not npm. Never edit the generated client."] * 2)
    first, second = machine.run().changes
    dreaming.reject([first.id], machine.options())
    assert machine.lessons() == [second.text]


def test_at_most_twenty_are_new_best_first_and_the_rest_come_as_soon_as_there_is_room(machine):
    for number in range(23):
        machine.hears(*[f"never import legacy{number}"] * 2)
    machine.hears("never import legacy22")  # A third time, which makes it the best.
    first = machine.run()
    assert first.new == 20
    assert first.changes[0].text == "Never import legacy22."
    assert "No room for 3 weaker lessons" in first.warnings[0]
    assert machine.run().new == 0

    machine.apply(first.changes[0].id)
    dreaming.reject([first.changes[1].id], machine.options())
    assert machine.run().new == 2
    assert machine.run().new == 0

    machine.hears("hello")
    assert machine.run().new == 1


# Lessons that memory has already

# Each place from which a session loads a rule, and the files that put the rule there.
PLACES = {
    "the project's file": {"CLAUDE.md": "# Tools\n\n- Always install with pnpm.\n"},
    "a table": {"CLAUDE.md": "| Need | Tool |\n|---|---|\n| Packages | pnpm |\n"},
    "a folder above": {"../CLAUDE.md": "Use pnpm, never npm.\n"},
    "the user's file": {"../home/.claude/CLAUDE.md": "Package manager: pnpm\n"},
    "a rule file": {".claude/rules/js/tools.md": "---\npaths: ['*.ts']\n---\nUse pnpm.\n"},
    "AGENTS.md": {"AGENTS.md": "We use pnpm.\n"},
    "an import of an import": {
        "CLAUDE.md": "See @docs/a.md for more.\n",
        "docs/a.md": "@../CLAUDE.md\n@b.md\n",
        "docs/b.md": "Use pnpm.\n",
    },
}


@pytest.mark.parametrize("place", PLACES)
def test_a_rule_that_is_already_loaded_becomes_a_report_with_nothing_to_apply(machine, place):
    for name, text in PLACES[place].items():
        machine.write(name, text)
    machine.hears(PNPM, PNPM, PNPM)
    before = machine.snapshot()
    (change,) = machine.run().changes
    assert change.op == "escalate"
    assert change.diff == ""
    assert change.sessions == 3
    assert "pnpm" in change.text

    assert machine.apply().files == ()
    assert machine.snapshot() == before
    assert machine.run().changes == ()


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "Write `@docs/a.md` to import.\n", "docs/a.md": "Use structlog.\n"},
        {"CLAUDE.md": "<!-- Use structlog. -->\n"},
        {"CLAUDE.md": "The structlog upgrade broke the nightly export job last spring.\n"},
    ],
)
def test_what_is_not_loaded_or_only_mentions_the_subject_does_not_cover_it(machine, files):
    for name, text in files.items():
        machine.write(name, text)
    machine.hears("always use structlog")
    assert proposed_ops(machine) == ["add"]


@pytest.mark.parametrize(
    ("wish", "rule"),
    [
        ("always write the test first", "Write clean code at the first attempt."),
        ("always use subagents", "`save()` stores the result of a subagent task."),
        ("always add a test", "If the duplication is only test setup, add a comment."),
    ],
)
def test_a_rule_that_shares_a_word_or_two_with_a_lesson_does_not_state_it(machine, wish, rule):
    machine.write("CLAUDE.md", rule)
    machine.hears(wish, wish)
    assert proposed_ops(machine) == ["add"]


def test_an_import_or_a_link_cannot_pull_a_key_file_into_the_bundle(machine):
    key_file = machine.write("../home/.netrc", "machine example.com")
    (machine.project / "AGENTS.md").symlink_to(key_file)
    machine.write("CLAUDE.md", "@~/.netrc\n")
    assert [memory.text for memory in machine.mine().memories] == ["@~/.netrc"]


# Escalation


def test_a_rule_is_not_blamed_for_what_was_said_before_it_was_written(machine):
    machine.git("init")
    machine.git("commit", "--allow-empty", "-m", "Start")
    machine.hears(PNPM, PNPM)
    machine.write("CLAUDE.md", "Use pnpm.\n")
    machine.git("add", ".")
    machine.git("commit", "-m", "Add a rule", date="2026-03-03T23:00:00Z")
    assert machine.run().changes == ()

    machine.hears(PNPM, PNPM)
    (change,) = machine.run().changes
    assert change.op == "escalate"
    assert change.sessions == 2


@pytest.mark.parametrize("file_name", ["CLAUDE.md", "AGENTS.md"])
def test_a_note_that_is_still_repeated_moves_into_the_instruction_file(machine, file_name):
    instruction_file = machine.write(file_name, "# Shop\n")
    text = "---\nname: tools\ncreated: 2026-02-01\n---\n\nInstall with pnpm.\n\n**Why:** npm broke the lockfile.\n"
    note = machine.write(machine.vault / "tools.md", text)
    note.chmod(0o600)
    machine.write(machine.index, "# Index\n- [Tools](tools.md) — pnpm\n- [Wiki](https://wiki.test/a.md) — kept\n")
    machine.hears(PNPM, PNPM)
    before = machine.snapshot()
    assert proposed_ops(machine) == ["escalate"]

    machine.apply()
    assert "\n- Install with pnpm.\n" in instruction_file.read_text()
    assert not note.exists()
    assert (machine.vault / ".dream/archive/tools.md").read_text() == text
    assert machine.index.read_text() == "# Index\n- [Wiki](https://wiki.test/a.md) — kept\n"
    assert machine.run().changes == ()

    machine.undo()
    assert machine.snapshot() == before
    assert machine.run().changes == ()


def test_a_note_that_says_more_stays_when_one_of_its_points_is_escalated(machine):
    text = "Install with pnpm.\n\nThe database needs a restart after seeding.\n"
    note = machine.write(machine.vault / "setup.md", text)
    machine.hears(PNPM, PNPM)
    machine.run()
    machine.apply()
    assert note.exists()
    assert "Use pnpm, not npm." in (machine.project / "CLAUDE.md").read_text()


def test_our_own_lesson_climbs_the_ladder_only_on_later_evidence(machine):
    changes = []
    for day in (3, 5, 7):
        machine.hears(PNPM, PNPM)
        (change,) = machine.run().changes
        assert change.sessions == 2
        changes.append(change)
        apply_in_march(machine, day)
        assert machine.run().changes == ()

    added, moved, reported = changes
    assert added.op == "add"
    assert added.store.startswith("vault:")
    assert not added.report

    assert moved.op == "escalate"
    assert moved.store.startswith("instructions:")
    assert not moved.report

    assert reported.op == "escalate"
    assert reported.store.startswith("instructions:")
    assert reported.report


# Wishes that disagree


def test_a_later_wish_withdraws_an_open_change(machine):
    machine.hears("always use British spelling")
    machine.run()
    machine.hears("Actually, always use American spelling")
    assert {change.text: change.status for change in machine.run().changes} == {
        "Always use British spelling.": "discarded",
        "Always use American spelling.": "pending",
    }


@pytest.mark.parametrize("stores", [[], ["instructions:AGENTS.md"]])
def test_a_later_wish_supersedes_a_written_lesson(machine, stores):
    machine.hears("always use British spelling")
    machine.run(stores=stores)
    apply_in_march(machine, 3)
    before = machine.snapshot()

    machine.hears("Actually, always use American spelling")
    assert proposed_ops(machine) == ["supersede"]
    machine.apply()
    (memory,) = machine.mine().memories
    assert memory.text.splitlines()[0] == "Always use American spelling."
    assert machine.run().changes == ()

    machine.undo()
    assert machine.snapshot() == before


def test_a_wish_that_disagrees_with_a_hand_written_rule_says_so(machine):
    machine.write("CLAUDE.md", "# Tools\n\nUse npm, not pnpm.\n")
    machine.hears(PNPM, PNPM)
    (change,) = machine.run().changes
    assert change.op == "add"
    assert "disagrees with CLAUDE.md:3" in change.reason


def test_an_old_wish_does_not_overturn_a_newer_note(machine):
    machine.note("tools", "Use npm, not pnpm.", updated="2026-06-01")
    machine.hears(PNPM, PNPM)
    assert machine.run().changes == ()
