"""`dreaming slim` with a model: what is asked, and what code makes of the answer."""

import pytest
from support.doubles import Fails
from support.slimming import BILLING, BILLING_FACT, ERROR_FACT, ERRORS, GENERAL, INSTRUCTIONS, places, shop, slim

import dreaming

DEPLOYS = "## Deploys\n\nYou must run `make check` first.\n\n" + "The script is `ship.sh`, and it is old. " * 20 + "\n"
WITH_DEPLOYS = f"{INSTRUCTIONS}\n{DEPLOYS}"


def change(heading, action, **fields):
    """Return what a model wants for a section, which it names by the number of its heading's line."""
    lines = WITH_DEPLOYS.splitlines()
    return {"section": lines.index(heading.partition("\n")[0]) + 1, "action": action} | fields


def test_a_model_moves_condenses_and_drops_and_the_diff_lists_what_goes(machine, model):
    file = shop(machine, WITH_DEPLOYS)
    before = machine.snapshot()
    answer = [
        change(BILLING, "scope", paths=["src/billing/**", "no/such"], when="before you bill", text="Round each line."),
        change(ERRORS, "drop", drops=["What each error code means"]),
        change(DEPLOYS, "condense", text="Run `make check` first.", drops=["The script is old"]),
    ]
    model.will({"changes": answer})
    run = slim(machine, model=model.model)
    diffs = "".join(change.diff for change in run.changes)
    assert "Dropped: What each error code means\n" in diffs
    assert "Dropped: The script is old\nDropped: the mention of `ship.sh`\n" in diffs

    machine.apply()
    assert "before you bill.\n\nRound each line.\n" in file.read_text()
    assert ERROR_FACT not in file.read_text()
    assert file.read_text().endswith("## Deploys\n\nRun `make check` first.\n")
    assert BILLING_FACT in (machine.project / ".claude/rules/billing.md").read_text()
    machine.undo()
    assert machine.snapshot() == before


@pytest.mark.parametrize("answer", [change(DEPLOYS, "drop"), change(DEPLOYS, "condense", text="Be careful.")])
def test_a_section_whose_rule_would_go_moves_whole_instead(machine, model, answer):
    shop(machine, WITH_DEPLOYS)
    model.will({"changes": [answer]})
    run = slim(machine, model=model.model)
    assert places(run) == {"Deploys": "docs/agents/deploys.md"}
    assert run.set_aside[0].status == "reworded"


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ({"section": 999, "action": "drop"}, "no section starts"),
        (change(DEPLOYS, "condense", text="Run `make check` and `make deploy`."), "which the section does not"),
        (change(DEPLOYS, "condense", text="# Rules\n\nRun `make check`."), "has a heading"),
        (change(DEPLOYS, "condense", text="Run `make check`.\n```"), "not closed"),
        (change(GENERAL, "condense", text="Never push to main. " * 9), "no shorter"),
    ],
)
def test_an_unsafe_answer_is_refused_with_the_reason(machine, model, answer, fault):
    shop(machine, WITH_DEPLOYS)
    model.will({"changes": [answer]})
    run = slim(machine, model=model.model)
    assert run.changes == ()
    assert fault in run.warnings[-1]


def test_a_dry_run_shows_the_request_and_an_unchanged_file_is_not_sent_twice(machine, model):
    machine.at(0)
    shop(machine, WITH_DEPLOYS)
    model.will({"changes": [change(ERRORS, "page", when="when you see an error code")]})
    preview = machine.json("slim", "--model", model.model, "--dry-run")
    assert preview["estimate"]["calls"] == 1
    assert model.requests == []

    first = slim(machine, model=model.model)
    second = slim(machine, model=model.model)
    assert model.prompts == [preview["requests"][0]["prompt"]]
    assert second.changes == first.changes


def test_when_the_model_fails_that_is_an_error_and_the_plain_moves_are_still_proposed(machine, model):
    shop(machine)
    model.will(Fails("denied"))
    with pytest.raises(dreaming.IncompleteError) as raised:
        slim(machine, model=model.model)
    assert len(raised.value.run.changes) == 2
