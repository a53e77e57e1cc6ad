"""What `measure` counts as kept, broken, unknown and asked for."""

import pytest
from support.checks import LINT_BODY, LINT_RULE, counts, edit, only_row, save_commits, write_check

import dreaming

TURN_END = 'at = "turn-end"\nif = { edit = "*.go" }\nrequire = { command = "go test" }'
DRAFTS = 'each = { command = "gh pr create" }\nmust = { flag = ["--draft", "-d"] }'
NO_PRINT = """each = { edit = "src/**/*.py" }\nmust_not = { text = '\\bprint\\(' }\nunless = { edit = "src/cli/**" }"""


def test_a_gate_needs_the_event_after_the_last_trigger(machine):
    write_check(machine, LINT_BODY)
    session = machine.session()
    edit(session, "a.go").runs("make lint && git commit -m one")
    edit(session, "README.md").runs("git commit -m 'No trigger'")
    edit(session.runs("make lint"), "b.go").runs("git commit -m 'make lint'")
    session.save(machine.home)

    (row,) = machine.json("measure")["adherence"]
    assert (row["rule"], row["line"], row["since"]) == (LINT_RULE, 1, None)
    assert (row["before"], row["after"]) == ({"kept": 0, "broken": 0}, {"kept": 1, "broken": 1})
    (breach,) = row["breaches"]
    assert breach["session"] == session.id
    assert breach["context"] == "There was no `make lint` since edit b.go."


def test_a_call_that_was_rejected_or_blocked_or_that_failed_at_the_gate_is_no_breach(machine):
    write_check(machine, LINT_BODY)
    session = edit(machine.session(), "a.go").is_refused("git commit -m x", "not yet")
    session.runs("git commit -m x", "Hook PreToolUse:Bash denied this tool", failed=True)
    session.runs("git commit -m x", "Exit code 1\nhusky failed", failed=True)
    session.runs("cd /tmp/scratch && git commit -m x").save(machine.home)
    edit(machine.session(), "a.go", result="String not found", failed=True).runs("git commit -m x").save(machine.home)
    assert counts(machine) == (0, 0)


def test_only_a_turn_that_the_agent_finished_is_judged_at_its_end(machine):
    write_check(machine, TURN_END)
    session = machine.session()
    edit(session, "a.go").runs("go test ./...").replies("Done.").says("Next")
    edit(session, "b.go").replies("Now I will").says("[Request interrupted by user]").says("Stop")
    edit(session, "c.go").replies("Done.").says("<command-name>/clear</command-name>")
    edit(session, "d.go").save(machine.home)  # It is still at work.
    assert counts(machine) == (1, 1)
    assert only_row(machine).breaches[0].quote == "edit c.go"


@pytest.mark.parametrize(("subagent", "unknown"), [("general-purpose", 1), ("Explore", 0)])
def test_what_an_unseen_subagent_may_have_done_is_unknown(machine, subagent, unknown):
    write_check(machine, LINT_BODY)
    session = edit(machine.session(), "a.go").calls("Task", {"subagent_type": subagent, "prompt": "Check it"})
    session.runs("git commit -m x").save(machine.home)
    row = only_row(machine)
    assert (row.unknown, row.after.broken) == (unknown, 1 - unknown)


def test_what_the_person_ran_counts_as_done(machine):
    write_check(machine, LINT_BODY)
    session = edit(machine.session(), "a.go").replies("Done.").says("<bash-input>make lint</bash-input>")
    session.runs("git commit -m x").save(machine.home)
    assert counts(machine) == (1, 0)


def test_a_breach_that_the_person_asked_for_in_that_prompt_is_counted_apart(machine):
    write_check(machine, 'each = { command = "git push" }\nmust_not = { flag = "--force" }\nasked = "force.push"')
    session = machine.session()
    for prompt in ("Push it with --force.", "Force-push the branch.", "Do not force push.", "Ship it."):
        session.says(prompt).runs("git push origin fix --force").replies("Done.")
    session.save(machine.home)
    row = only_row(machine)
    assert (row.asked, row.after.broken) == (2, 2)


def test_the_whole_of_a_long_command_is_judged_and_its_secrets_are_not_kept(machine):
    write_check(machine, DRAFTS)
    token = "ghp_" + "aB3dE5gH7j" * 4
    session = machine.session().runs(f"gh pr create --body '{'word ' * 200} {token[:40]}' --draft")
    edit(session, "a.py", new=f"KEY = '{token[:40]}'", old=f"OLD = '{token[:40]}'").save(machine.home)
    assert counts(machine) == (1, 0)
    assert not [path for path in machine.ledger.glob("ledger*") if token[:20].encode() in path.read_bytes()]


def test_a_text_that_an_approved_plan_names_was_asked_for_even_after_an_interruption(machine):
    write_check(machine, "each = { edit = '*.tsx' }\nmust_not = { text = 'bg-(amber|pink)-' }")
    session = machine.session().says("Implement the following plan:\n\n# Banner\nGive it `bg-amber-900`.")
    session.replies("I will").says("[Request interrupted by user]").says("continue")
    edit(edit(session, "a.tsx", new="bg-amber-900"), "b.tsx", new="bg-pink-900").save(machine.home)
    row = only_row(machine)
    assert (row.asked, row.after.broken) == (1, 1)
    assert not machine.citing("Banner")  # A plan is still no words of the person's.


def test_another_form_of_a_command_is_not_held_against_the_agent_once_the_right_form_has_failed(machine):
    write_check(machine, DRAFTS)
    session = machine.session().runs("gh pr create --draft", "Exit code 1\nDrafts are not supported", failed=True)
    session.runs("gh pr create").save(machine.home)
    row = only_row(machine)
    assert (row.unknown, row.after.broken) == (1, 0)


def test_an_edit_of_comments_or_layout_alone_can_be_left_out(machine):
    write_check(machine, LINT_BODY.replace('*.go"', '*.go", cosmetic = false'))
    session = edit(machine.session(), "a.go").runs("make lint")
    edit(session, "a.go", old="sum(a, b)", new="// Rounds up.\nsum(\n\ta,\n\tb,\n)").runs("git commit -m x")
    edit(session, "a.go", old="sum(a, b)", new="sum(b, a)").runs("git commit -m y").save(machine.home)
    assert counts(machine) == (1, 1)


def test_a_redacted_value_is_still_one_word(machine):
    write_check(machine, LINT_BODY)
    edit(machine.session(), "a.go").runs("git -c user.email=dev@shop.example.org commit -m x").save(machine.home)
    assert counts(machine) == (0, 1)


def test_an_edit_is_judged_by_what_it_adds(machine):
    write_check(machine, NO_PRINT)
    session = machine.session()
    edit(session, "src/a.py", new="x = 1\nprint(x)")
    edit(session, "src/a.py", old="print(x)", new="print(x)\ny = 2")
    edit(session, "src/a.py", old="print(x)", new="print(y)")
    edit(session, "src/cli/main.py", new="print(x)").save(machine.home)
    assert counts(machine) == (2, 1)
    assert only_row(machine).breaches[0].quote == "edit src/a.py: print(x)"


def test_a_tool_is_judged_by_its_arguments_however_long_one_of_them_is(machine):
    write_check(machine, """each = { tool = "create_issue" }\nmust = { text = '"project": "Shop"' }""")
    long_text = {"description": "word " * 900}
    session = machine.session().calls("mcp__tracker__create_issue", long_text | {"project": "Shop"})
    session.calls("mcp__tracker__create_issue", long_text).save(machine.home)
    assert counts(machine) == (1, 1)


def test_a_rule_is_dated_by_its_first_wording_and_a_new_command_makes_a_new_rule(machine):
    machine.commit({"CLAUDE.md": "# Shop\n"})
    machine.commit({"CLAUDE.md": "# Shop\n\n- Run `make vet` before each commit.\n"}, day="2026-03-20")
    machine.commit({"CLAUDE.md": "# Shop\n\n- Run `make lint` before each commit.\n"}, day="2026-04-03")
    machine.commit(
        {"CLAUDE.md": "# Shop\n\nHello.\n\n* **Always** run `make lint` before a commit.\n"}, day="2026-05-01"
    )
    write_check(machine, LINT_BODY, rule="run make lint before a commit")
    save_commits(machine, linted=0, unlinted=3)
    save_commits(machine, linted=2, unlinted=3, first_day=10)

    row = only_row(machine)
    assert (row.since[:10], row.line, row.standing) == ("2026-04-03", 5, "broken often")
    table = " ".join(machine.cli("measure").stdout.split())
    assert "CLAUDE.md:5 run make lint before a commit kept 2 of 5 before it was written: 0 of 3" in table
    verdict = next(verdict for verdict in dreaming.verdicts(machine.options()).verdicts if verdict.memory.line == 5)
    assert (verdict.after.failures, verdict.after.opportunities, verdict.verdict) == (3, 5, "ineffective")

    shown = machine.cli("measure", "--show", "CLAUDE.md:5").stdout
    assert LINT_BODY in shown
    assert shown.count("Bash: git add -A && git commit") == 3


@pytest.mark.parametrize(("left_behind", "since"), [("", "2026-03-01"), ("- Never run `rm -rf`.\n", "2026-03-20")])
def test_a_rule_keeps_its_date_when_it_is_moved_but_not_when_it_is_copied(machine, left_behind, since):
    machine.commit({"README": ""})
    machine.commit({"AGENTS.md": "- Never run `rm -rf`.\n"}, day="2026-03-01")
    machine.commit({"AGENTS.md": left_behind, "CLAUDE.md": "- Never run `rm -rf`.\n"}, day="2026-03-20")
    machine.session().runs("ls").save(machine.home)
    row = only_row(machine)  # The copy that the agent does not load is not listed as well.
    assert (row.path, row.since[:10]) == (str(machine.project / "CLAUDE.md"), since)


def test_a_rule_in_a_file_that_the_agent_does_not_load_is_called_that(machine):
    machine.commit({"CLAUDE.md": "# Shop\n", "AGENTS.md": f"- {LINT_RULE}.\n"})
    write_check(machine, LINT_BODY)
    save_commits(machine, linted=0, unlinted=3)
    row = only_row(machine)
    assert (row.standing, row.note, row.after.broken) == ("never loaded", "Claude Code does not load this", 3)
    assert not [change for change in machine.run().changes if change.guard]


def test_a_rule_that_needs_a_missing_skill_says_so(machine):
    machine.commit({"CLAUDE.md": "- Run /go:survey first.\n"})
    write_check(
        machine, 'at = { edit = "*.go" }\nrequire = { skill = "/go:survey" }\nper = "session"', "Run /go:survey first"
    )
    for _ in range(3):
        edit(edit(machine.session(), "a.go"), "b.go").save(machine.home)
    row = only_row(machine)
    assert (row.standing, row.after.broken, row.note) == ("never kept", 3, "this skill is not in the repository")


def test_a_flat_ban_is_counted_with_no_model(machine):
    machine.commit({"CLAUDE.md": "- Never run `git push --force`.\n- The shop sells books.\n"})
    machine.session().runs("git push origin main --force").save(machine.home)
    machine.session().runs("git commit -m 'Ban git push --force'").save(machine.home)
    assert counts(machine) == (1, 1)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (
            'each = { comand = "x" }\nmust = { flag = "-d" }',
            '"each.comand" is not a key of a check. The closest is "each.command"',
        ),
        ("each = { edit = '*' }\nmust_not = { text = '(?<=a)b' }", '"must_not.text" is not an RE2 pattern'),
        ('at = "commit"\nif = { edit = "*" }\nrequire = { command = "x" }', '"at" must be "turn-end"'),
        ('at = { command = "git commit" }', '"require" is missing'),
        ('each = { command = "x" }\nrequire = { command = "y" }', '"require" cannot stand with "each"'),
        ('each = { command = 3 }\nmust = { flag = "-d" }', '"each.command" must be a text'),
        ('each = { flag = "-d" }\nmust = { flag = "-d" }', '"each" must name a command'),
        ('must_not = { command = "a && b" }', '"must_not.command" has several commands'),
        ("", 'it needs "each"'),
    ],
)
def test_a_malformed_check_names_its_file_key_and_fault(machine, body, fault):
    write_check(machine, body)
    result = machine.cli("measure")
    assert result.exit_code == 2
    assert f".dreaming.toml:1, check 1: {fault}" in result.stderr
