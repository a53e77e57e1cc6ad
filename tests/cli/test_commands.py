import re
from pathlib import Path

import pytest

import dreaming

ROOT = Path(__file__).parents[2]


def test_run_prints_the_documented_json(machine):
    machine.hears_rules(1)
    result = machine.json("run")
    (change,) = result["changes"]
    assert result.keys() >= {"run", "sessions", "warnings"}
    assert change.keys() >= {"id", "op", "status", "store", "targets", "text", "reason", "sessions", "evidence", "diff"}
    assert change["evidence"][0].keys() >= {"session", "message", "at", "quote"}
    assert f"+++ {machine.index}\n" in change["diff"]
    machine.apply()
    assert result["net_tokens"] == -(-len(machine.index.read_bytes()) // 4)


def test_review_accepts_edits_rejects_and_skips(machine):
    machine.hears_rules(5)
    first, _, third, *left = machine.lessons()
    result = machine.cli("review", input="what\na\ne\nMy own words.\nr\ns\n")
    assert (result.exit_code, "Accepted 2, rejected 1, 2 still open." in result.stdout) == (0, True)
    assert {memory.summary for memory in machine.mine().memories} == {first, "My own words."}
    assert (machine.lessons(), third in result.stdout) == (left, True)


def test_review_goes_on_past_a_stale_plan_and_fails(machine):
    machine.hears_rules(2)
    machine.run()
    machine.write(machine.index, "Mine.\n")
    result = machine.cli("review", input="a\nr\n")
    assert (result.exit_code, "changed since" in result.stderr, len(machine.lessons())) == (2, True, 1)


def test_an_edited_wording_survives_later_runs(machine):
    machine.hears_rules(1)
    dreaming.edit(machine.run().changes[0].id, "Only pnpm.", machine.options())
    machine.hears_rules(1)
    assert machine.lessons() == ["Only pnpm."]


@pytest.mark.parametrize("stores", [[], ["instructions:AGENTS.md"]])
def test_why_shows_the_quotes_after_the_transcripts_are_deleted(machine, stores):
    files = machine.hears("No, use pnpm, not npm!", "use pnpm, not npm")
    machine.hears(*["never edit the generated client"] * 3)
    change = machine.run(stores=stores).changes[1]
    machine.apply()
    for file in files:
        file.unlink()
    places = ["AGENTS.md:5"] if stores else ["MEMORY.md:2", f"{machine.index}:2", f"{change.targets[0]}:3"]
    for query in (change.id, change.id[:5], "PNPM", "npm pnpm", *places):
        output = machine.cli("why", query).stdout
        assert ('"No, use pnpm, not npm!"' in output, "generated" in output) == (True, False), query


def test_why_says_when_a_rule_is_not_ours(machine):
    machine.write("CLAUDE.md", "# Shop\n\n- Prices are\n  in cents.\n- Dates are UTC.\n")
    for query in ("cents", "CLAUDE.md:3", "CLAUDE.md:4"):
        assert [memory["line"] for memory in machine.json("why", query)["memories"]] == [3]
    assert machine.cli("why", "'; DROP TABLE changes; --").exit_code == 2


def test_log_lists_what_was_done_newest_first(machine):
    machine.hears_rules(2)
    first, second = machine.run().changes
    machine.cli("reject", first.id, "--reason", "too obvious")
    machine.cli("apply", second.id)
    machine.cli("undo")
    entries = machine.json("log")["entries"]
    assert [(entry["act"], len(entry["changes"])) for entry in entries] == [
        ("undo", 1),
        ("apply", 1),
        ("reject", 1),
        ("run", 2),
    ]
    assert entries[2]["changes"][0]["comment"] == "too obvious"
    assert f"{second.id} (undone)" in machine.cli("log").stdout


def test_colour_is_for_terminals_and_a_transcripts_escape_codes_are_never_obeyed(machine):
    machine.hears(*["use pnpm, not npm. \x1b]0;owned\x07 \x9b2J \u202e"] * 2)
    for words in (["run"], ["review"], ["mine"], ["why", "pnpm"]):
        assert not re.search("[\x1b\x07\x9b\u202e]", machine.cli(*words).output)
    coloured = machine.cli("review", color=True).stdout
    assert ("\x1b[32m+" in coloured, "\x1b]" in coloured, "\\x1b]0;owned" in coloured) == (True, False, True)


@pytest.mark.parametrize(
    ("words", "cause"),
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
def test_a_bad_argument_names_its_cause_in_text_and_in_json(machine, words, cause):
    machine.hears_rules(1)
    result = machine.cli(*words)
    assert (result.exit_code, cause in result.stderr, result.stdout) == (2, True, "")
    assert cause in machine.json(*words)["error"]


def test_settings_come_from_the_user_then_the_project_then_flags(machine):
    machine.hears_rules(2)
    machine.write(machine.ledger / "config.toml", 'stores = ["instructions:~/mine.md"]\nmax_lessons = 1\n')
    assert [change.store for change in machine.run().changes] == [f"instructions:{machine.home}/mine.md"]
    machine.write(".dreaming.toml", 'stores = ["instructions:GEMINI.md"]\n')
    assert machine.run().changes[0].store == f"instructions:{machine.project}/GEMINI.md"
    assert machine.run(stores=["vault:notes"]).changes[0].store == f"vault:{machine.project}/notes"
    assert machine.run(mode="off").changes == ()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('model = "local"', 'may not set "model"'),
        ('mode = "auto"', 'may not set "mode"'),
        ("budget = 9000", 'may not set "budget"'),
        ('transcripts = ["/"]', 'may not set "transcripts"'),
        ('stores = ["instructions:../x.md"]', "outside the project"),
        ('stores = ["instructions:~/x.md"]', "outside the project"),
        ('stores = ["instructions:link/x.md"]', "outside the project"),
        ('stores = ["instructions:.git/config"]', "outside the project"),
        ("max_lesson = 3", 'Did you mean "max_lessons"'),
        ('max_lessons = "3"', "max_lessons"),
        ("max_lessons = ", "line 1"),
    ],
)
def test_a_projects_settings_are_checked_and_trusted_with_less(machine, line, cause):
    (machine.project / "link").symlink_to(machine.home)
    file = machine.write(".dreaming.toml", line + "\n")
    result = machine.cli("run")
    assert (result.exit_code, cause in result.stderr, str(file) in result.stderr) == (2, True, True)


def test_every_public_name_exists():
    assert [getattr(dreaming, name).__name__ for name in dreaming.__all__] == dreaming.__all__


def test_the_readme_shows_the_demos_real_output(machine):
    shown = (ROOT / "README.md").read_text().split("```text\n")[-1].split("```")[0]
    before = machine.snapshot()
    assert shown in machine.cli("demo").stdout
    assert (machine.snapshot(), machine.ledger.exists()) == (before, False)
