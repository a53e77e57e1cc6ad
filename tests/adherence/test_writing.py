"""Checks that a model or an agent writes, and confirms."""

import json
import re

import pytest
from support.checks import LINT_BODY, LINT_RULE, edit, only_row, save_commits, write_check
from support.doubles import NOTHING, Fails

import dreaming
from dreaming.pipeline.checked_rules import rule_id

RULES = (
    "# Shop\n\nThe shop sells books.\n\nBefore each commit:\n\n```sh\nmake fmt\nmake lint\n```\n\n- Keep names short.\n"
)
WRONG_BODY = LINT_BODY.replace("make lint", "make vet")


@pytest.fixture
def shop(machine):
    machine.commit({"CLAUDE.md": RULES})
    save_commits(machine, linted=2, unlinted=3)
    return machine.at(20)


def entry_with(machine, words):
    """Return the id that the request for checks gives the memory with these words."""
    return re.search(rf"(?m)^- (\w{{8}}) .*{words}", machine.cli("mine", "--checks").stdout)[1]


def first_answer(machine, body=LINT_BODY):
    lint = {"entry": entry_with(machine, "make lint"), "rule": LINT_RULE, "quote": "make lint", "check": body}
    names = {"entry": entry_with(machine, "names short"), "rule": "Keep names short", "quote": "", "check": ""}
    return {"rules": [lint, names], "descriptions": [entry_with(machine, "sells books")]}


def check_id(machine):
    """Return the id that the check will have."""
    memory = next(
        verdict.memory for verdict in dreaming.verdicts(machine.options()).verdicts if "lint" in verdict.memory.text
    )
    return rule_id(memory, LINT_RULE)


def confirmation(machine, verdict, check=""):
    return {"confirmations": [{"id": check_id(machine), "verdict": verdict, "check": check}]}


def test_a_run_has_checks_written_once_and_corrected_and_counts_for_free_after(shop, model):
    model.writes_checks()
    turns = [first_answer(shop, WRONG_BODY), confirmation(shop, "corrected", LINT_BODY), confirmation(shop, "right")]
    model.will(NOTHING, *turns)
    assert "checks" in [request["step"] for request in model.json("--dry-run")["requests"]]
    (change,) = model.json()["changes"]
    assert change["guard"]

    _, writing, first_confirming, second_confirming = model.prompts
    assert "2 ` make lint `" in writing
    assert "Kept 0 times, and broken 5" in first_confirming
    assert "Kept 2 times, and broken 3" in second_confirming
    measurement = dreaming.verdicts(shop.options())
    (row,) = measurement.adherence
    assert (row.line, row.after.kept, row.after.broken, row.origin) == (9, 2, 3, "model")
    assert [(rule.rule, rule.standing) for rule in measurement.unchecked] == [("Keep names short", "cannot be checked")]
    assert "sells books" not in str(measurement.verdicts)

    model.will(NOTHING)
    model.run()
    assert not model.requests


def test_a_check_that_cannot_be_read_goes_back_with_its_fault_and_may_be_given_up(shop, model):
    model.writes_checks()
    model.will(
        first_answer(shop, "at = { comand = 'git commit' }\nrequire = 1"), confirmation(shop, "cannot be checked")
    )
    measurement = shop.json("measure", "--derive", "--model", model.model)
    assert "at.comand" in model.prompts[1]
    assert not measurement["adherence"]
    assert {rule["standing"] for rule in measurement["unchecked"]} == {"cannot be checked"}


def test_a_run_keeps_its_lessons_when_checks_fail_but_deriving_is_an_error(shop, model):
    assert "needs a model" in shop.cli("measure", "--derive").stderr
    model.writes_checks()
    model.will(NOTHING, Fails("error"))
    result = model.run()
    assert result.exit_code == 0
    assert "Some rules have no check yet" in result.stderr
    assert shop.cli("measure", "--derive", "--model", model.model).exit_code == 2


def test_an_agents_check_counts_only_once_it_is_confirmed_and_a_person_can_correct_it(shop):
    right = confirmation(shop, "right")
    answer = first_answer(shop)
    answer["descriptions"].append("unknown1")
    warnings = " ".join(dreaming.propose(answer, shop.options()).warnings)
    assert "unknown1" in warnings
    assert "1 check will count once you confirm" in warnings
    assert not shop.json("measure")["adherence"]
    assert "Not confirmed" in shop.cli("measure").stdout

    assert "Kept 2 times" in shop.cli("mine", "--checks").stdout
    dreaming.propose(right, shop.options())
    assert "nothing to answer" in shop.cli("mine", "--checks").stdout

    shop.write(".dreaming.toml", only_row(shop).check.replace("golangci-lint run", "git add"))
    row = only_row(shop)
    assert (row.origin, row.line, row.after.broken) == ("file", 9, 0)


def test_a_breach_names_the_persons_own_hook_that_may_have_rewritten_the_command(machine):
    write_check(machine, 'each = { command = "git diff" }\nmust = { line = "^quiet " }')
    transcript = machine.session().says("what changed?").runs("git diff").save(machine.home)
    *before, call, result = transcript.read_text().splitlines()
    hook = {"type": "hook_progress", "hookName": "PreToolUse:Bash", "command": "~/hooks/add-quiet.sh"}
    progress = {"type": "progress", "toolUseID": json.loads(call)["message"]["content"][0]["id"], "data": hook}
    transcript.write_text("\n".join([*before, call, json.dumps(progress), result, ""]))
    (breach,) = dreaming.rule_details(only_row(machine).id, machine.options()).breaches
    assert "own hook ~/hooks/add-quiet.sh" in breach.steps[-1]


def test_the_text_of_edits_is_kept_only_once_there_is_a_check_and_is_then_read_again(machine):
    edit(machine.session().says("log it"), "cart.go", new="println(basketTotal)").save(machine.home)
    machine.run()
    assert b"basketTotal" not in ledger_bytes(machine)

    write_check(machine, 'each = { edit = "*.go" }\nmust_not = { text = "println" }')
    assert only_row(machine).after.broken == 1
    assert b"basketTotal" in ledger_bytes(machine)


def ledger_bytes(machine):
    return b"".join(path.read_bytes() for path in machine.folder.rglob("ledger.sqlite3*"))
