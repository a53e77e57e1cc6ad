"""The everyday commands, as a user meets them: their output, their questions and their errors."""

import math
import re
from pathlib import Path

import pytest

import dreaming

ROOT = Path(__file__).parents[2]
BYTES_PER_TOKEN = 4

# Escape, bell, the one-character start of an escape sequence, and a right-to-left override.
CONTROL_CHARACTER = re.compile("[\x1b\x07\x9b\u202e]")


def test_run_prints_the_documented_json(machine):
    machine.hears_rules(1)
    result = machine.json("run")
    (change,) = result["changes"]
    assert result.keys() >= {"run", "sessions", "warnings"}
    assert change.keys() >= {"id", "op", "status", "store", "targets"}
    assert change.keys() >= {"text", "reason", "sessions", "evidence", "diff"}
    assert change["evidence"][0].keys() >= {"session", "message", "at", "quote"}
    assert f"+++ {machine.index}\n" in change["diff"]

    machine.apply()
    assert result["net_tokens"] == math.ceil(len(machine.index.read_bytes()) / BYTES_PER_TOKEN)


def test_review_accepts_edits_rejects_and_skips(machine):
    machine.hears_rules(5)
    accepted, _edited, rejected, *left_open = machine.lessons()

    result = machine.cli("review", input="what\na\ne\nMy own words.\nr\ns\n")
    assert result.exit_code == 0
    assert "Accepted 2, rejected 1, 2 still open." in result.stdout
    assert rejected in result.stdout
    assert {memory.summary for memory in machine.mine().memories} == {accepted, "My own words."}
    assert machine.lessons() == left_open


def test_review_goes_on_past_a_stale_plan_and_fails(machine):
    machine.hears_rules(2)
    first, _ = machine.run().changes
    machine.write(machine.vault / first.memory_id, "Mine.\n")

    result = machine.cli("review", input="a\nr\n")
    assert result.exit_code == 2
    assert "changed since" in result.stderr
    assert [change.id for change in dreaming.pending(machine.options())] == [first.id]


def test_an_edited_wording_survives_later_runs(machine):
    machine.hears_rules(1)
    change = machine.run().changes[0]
    dreaming.edit(change.id, "Only pnpm.", machine.options())
    machine.hears_rules(1)
    assert machine.lessons() == ["Only pnpm."]


@pytest.mark.parametrize("stores", [[], ["instructions:AGENTS.md"]])
def test_why_shows_the_quotes_after_the_transcripts_are_deleted(machine, stores):
    transcripts = machine.hears("No, use pnpm, not npm!", "use pnpm, not npm")
    machine.hears(*["never edit the generated client"] * 3)
    change = machine.run(stores=stores).changes[1]
    machine.apply()
    for transcript in transcripts:
        transcript.unlink()

    queries = [change.id, change.id[:5], "PNPM", "npm pnpm"]
    if stores:
        queries.append("AGENTS.md:5")
    else:
        queries.append("MEMORY.md:2")
        queries.append(f"{machine.index}:2")
        queries.append(f"{change.targets[0]}:3")
    for query in queries:
        output = machine.cli("why", query).stdout
        assert '"No, use pnpm, not npm!"' in output, query
        assert "generated" not in output, query


def test_why_says_when_a_rule_is_not_ours(machine):
    machine.write("CLAUDE.md", "# Shop\n\n- Prices are\n  in cents.\n- Dates are UTC.\n")
    for query in ("cents", "CLAUDE.md:3", "CLAUDE.md:4"):
        memories = machine.json("why", query)["memories"]
        assert [memory["line"] for memory in memories] == [3]
    assert machine.cli("why", "'; DROP TABLE changes; --").exit_code == 2


def test_log_lists_what_was_done_newest_first(machine):
    machine.hears_rules(2)
    first, second = machine.run().changes
    machine.cli("reject", first.id, "--reason", "too obvious")
    machine.cli("apply", second.id)
    machine.cli("undo")

    entries = machine.json("log")["entries"]
    assert [entry["act"] for entry in entries] == ["undo", "apply", "reject", "run"]
    assert [len(entry["changes"]) for entry in entries] == [1, 1, 1, 2]
    assert entries[2]["changes"][0]["comment"] == "too obvious"
    assert f"{second.id} (undone)" in machine.cli("log").stdout


def test_colour_is_for_terminals_and_a_transcripts_escape_codes_are_never_obeyed(machine):
    machine.hears(*["use pnpm, not npm. \x1b]0;owned\x07 \x9b2J \u202e"] * 2)
    for arguments in (["run"], ["review"], ["mine"], ["why", "pnpm"]):
        assert not CONTROL_CHARACTER.search(machine.cli(*arguments).output)

    coloured = machine.cli("review", color=True).stdout
    assert "\x1b[32m+" in coloured
    assert "\x1b]" not in coloured
    assert "\\x1b]0;owned" in coloured


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["apply"], "--all"),
        (["apply", "ffffffff"], "No change has the id"),
        (["reject", ""], "No change has the id"),
        (["undo", "run-0"], "names no applied change"),
        (["run", "--store", "wiki:x"], "FORMAT:PATH"),
        (["run", "--model", "other"], "--model local"),
        (["run", "--mode", "sometimes"], "The modes are propose, shadow, auto, off"),
        (["run", "--since", "lately"], "not a time"),
        (["run", "--project", "nowhere"], "not a folder"),
        (["run", "--project", ".", "--all-projects"], "exclude each other"),
        (["run", "--store", "vault:caf\udce9"], "not valid UTF-8"),
        (["mine", "--budget", "5"], "--budget"),
    ],
)
def test_a_bad_argument_names_its_cause_in_text_and_in_json(machine, arguments, cause):
    machine.hears_rules(1)
    result = machine.cli(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert result.stdout == ""
    assert cause in machine.json(*arguments)["error"]


def test_every_public_name_exists():
    for name in dreaming.__all__:
        assert getattr(dreaming, name).__name__ == name


def test_the_guide_shows_the_demos_real_output(machine):
    guide = (ROOT / "docs/guide.md").read_text()
    first_text_block = guide.split("```text\n")[1].split("```")[0]
    before = machine.snapshot()

    assert first_text_block in machine.cli("demo").stdout
    assert machine.snapshot() == before
    assert not machine.ledger.exists()
