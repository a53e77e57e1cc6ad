"""Making a check a guard, and what hooks then do. `tests/real_agents/test_guards.py` has the real agents."""

import pytest
from support.checks import LINT_BODY, LINT_RULE, only_row, refusal_of, run_hook, save_commits, write_check

import dreaming

COMMIT = "git add -A && git commit -m 'Fix'"


@pytest.fixture
def shop(machine):
    """A project with the rule on line 3, its check, and hooks."""
    machine.commit({"CLAUDE.md": f"# Shop\n\n- {LINT_RULE}.\n"})
    write_check(machine, LINT_BODY)
    (machine.home / ".claude").mkdir()
    machine.cli("init", "--hooks")
    return machine


def edit_go(machine):
    arguments = {"file_path": str(machine.project / "cart.go"), "old_string": "a", "new_string": "b"}
    assert run_hook(machine, "PreToolUse", tool_name="Edit", tool_input=arguments) == {}


def test_enforce_shows_the_past_and_asks_and_the_guard_holds_until_it_is_ended(shop):
    save_commits(shop, linted=1, unlinted=2)
    declined = shop.cli("enforce", "CLAUDE.md:3", input="n\n").stdout
    assert "In 3 past sessions, it would have blocked 2 times" in declined
    assert "add --yes" in shop.cli("enforce", "CLAUDE.md:3").stderr
    edit_go(shop)
    assert not refusal_of(shop, COMMIT)  # The project's own check only counts.

    before = shop.snapshot()
    shop.at(20).cli("enforce", only_row(shop).id[:5], input="y\n")
    assert shop.snapshot() == before
    assert only_row(shop).is_enforced
    assert not refusal_of(shop, COMMIT)  # Nothing has been edited.
    edit_go(shop)
    assert "Run `make lint` first" in refusal_of(shop, COMMIT)
    assert not refusal_of(shop, COMMIT, session_id="another")
    assert not refusal_of(shop, f"golangci-lint run && {COMMIT}")

    edit_go(shop)
    shop.cli("enforce", "CLAUDE.md:3", "--off")
    assert not refusal_of(shop, COMMIT)
    shop.undo()
    assert refusal_of(shop, COMMIT)


def test_a_guard_keeps_the_check_that_was_approved_whatever_a_pull_brings(shop):
    shop.cli("enforce", "CLAUDE.md:3", "--yes")
    write_check(shop, 'must_not = { command = "ls" }')
    shop.run()
    edit_go(shop)
    assert not refusal_of(shop, "ls")
    assert refusal_of(shop, COMMIT)


def test_a_guard_gives_way_before_it_traps_the_agent(shop):
    shop.cli("enforce", "CLAUDE.md:3", "--yes")
    edit_go(shop)
    for _ in range(3):
        assert refusal_of(shop, COMMIT)
    answer = run_hook(shop, "PreToolUse", tool_name="Bash", tool_input={"command": COMMIT})
    assert list(answer) == ["systemMessage"]
    assert LINT_RULE in answer["systemMessage"]


def test_the_end_of_a_turn_is_blocked_once_and_not_after_an_interruption(shop):
    write_check(shop, LINT_BODY.replace('{ command = "git commit" }', '"turn-end"'))
    shop.cli("enforce", ".dreaming.toml:1", "--yes")
    assert run_hook(shop, "Stop") == {}
    edit_go(shop)
    blocked = run_hook(shop, "Stop")
    assert blocked["decision"] == "block"
    assert "Run `make lint` first, and then finish." in blocked["reason"]
    assert "decision" not in run_hook(shop, "Stop")

    edit_go(shop)
    run_hook(shop, "UserPromptSubmit", prompt="Never mind. What does this do?")
    assert run_hook(shop, "Stop") == {}


def test_a_guard_on_added_text_blocks_the_edit(shop):
    write_check(shop, "each = { edit = '*.py' }\nmust_not = { text = 'print\\(' }", rule="No print calls")
    shop.cli("enforce", ".dreaming.toml:1", "--yes")
    assert dreaming.recall("print calls", shop.options())  # The rule was in no memory, and is now.
    for content, is_blocked in (("print(1)", True), ("log(1)", False)):
        arguments = {"file_path": str(shop.project / "a.py"), "content": content}
        assert ("deny" in str(run_hook(shop, "PreToolUse", tool_name="Write", tool_input=arguments))) == is_blocked


def test_a_stored_trigger_blocks_the_command_in_any_order_and_no_message_about_it(shop):
    shop.cli("remember", "History is shared.", "--command", "git push --force", "--guard")
    assert refusal_of(shop, "git push origin main --force")
    assert not refusal_of(shop, "git commit -m 'Forbid git push --force'")

    (guard,) = [row for row in dreaming.verdicts(shop.options()).adherence if row.is_enforced]
    shop.cli("enforce", guard.id, "--off")
    assert not refusal_of(shop, "git push --force")


def test_run_proposes_a_guard_for_a_rule_that_is_often_broken_and_a_clones_check_needs_its_own_yes(shop):
    save_commits(shop, linted=2, unlinted=3)
    (change,) = shop.at(20).run(mode="auto").changes
    assert (change.status, change.guard, len(change.blocks)) == ("pending", True, 3)
    assert "Hooks block `git commit`" in shop.cli("review", input="q\n").stdout

    assert "was left open" in shop.cli("apply", "--all").stderr
    edit_go(shop)
    assert not refusal_of(shop, COMMIT)
    shop.apply(change.id)
    edit_go(shop)
    assert refusal_of(shop, COMMIT)

    shop.at(21).cli("enforce", change.id, "--off")
    assert not shop.at(22).run().new


@pytest.mark.parametrize(
    "command", [("enforce", "CLAUDE.md:1", "--yes"), ("remember", "No npm.", "--command", "npm", "--guard")]
)
def test_a_guard_that_is_made_with_no_hooks_says_so(machine, command):
    machine.commit({"CLAUDE.md": "- Never run `git push --force`.\n"})
    assert "blocks nothing yet" in machine.cli(*command).stderr


@pytest.mark.parametrize("words", [["CLAUDE.md:1"], ["nothing"], ["CLAUDE.md:3", "--off"], ["\0:1"]])
def test_a_rule_that_cannot_be_enforced_or_ended_gets_a_clear_error(shop, words):
    result = shop.cli("enforce", *words, "--yes")
    assert result.exit_code == 2
    assert "Nothing was done" in result.stderr


def test_a_rule_is_mended_before_it_is_proposed_as_a_guard(machine):
    rule = "Run `scripts/lint.sh` before each commit"
    machine.commit({"CLAUDE.md": f"- {rule}.\n", "scripts/lint.sh": "vet\n"})
    machine.commit({"scripts/lint.sh": None, "scripts/check.sh": "vet\n"})
    write_check(machine, LINT_BODY, rule)
    save_commits(machine, linted=2, unlinted=3)
    assert [change.op for change in machine.at(20).run().changes] == ["update"]


@pytest.mark.parametrize("command", ["check", "measure"])
def test_a_setting_that_was_added_below_a_check_is_named(machine, command):
    write_check(machine, f'{LINT_BODY}\nignore = ["over-budget"]')
    assert "Move it to the top" in machine.cli(command).stderr
