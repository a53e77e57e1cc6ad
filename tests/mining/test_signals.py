import json
from pathlib import Path

import jsonschema
import pytest

SCHEMA = Path(__file__).parents[2] / "docs/bundle.schema.json"


@pytest.mark.parametrize(
    "text",
    ["No, that's the wrong file", "don't touch the parser", "use a set instead", "I told you to keep it", "stop"],
)
def test_a_correction_is_a_redirection(machine, text):
    machine.hears(text)
    (signal,) = machine.signals("redirection")
    assert (signal.evidence[0].quote, signal.evidence[0].context) == (text, "Done.")


@pytest.mark.parametrize(
    "text",
    [
        "No problem",
        "no worries, carry on",
        "never mind",
        "Never mind, I found it",
        "I don't know",
        "why not use a set instead?",
    ],
)
def test_politeness_and_questions_are_not_corrections(machine, text):
    machine.hears(text)
    assert (machine.signals("redirection"), machine.typed()) == ([], [text])


def test_a_routine_request_is_a_repeat_although_it_is_no_lesson(machine):
    machine.hears("commit and push", "commit and push")
    assert [signal.sessions for signal in machine.signals("repeat")] == [2]


GUESSES = {
    "a file's name": (
        lambda s: s.reads("app.yml", missing=True).reads("README.md").reads("app.yaml"),
        "There is no `app.yml`; what worked was `app.yaml`.",
    ),
    "a folder": (
        lambda s: s.reads(f"src/views/{s.id}.py", missing=True).reads(f"src/pages/{s.id}.py"),
        "There is no `src/views`; what worked was `src/pages`.",
    ),
    "a flag": (
        lambda s: s.runs("cd web && vitest run --ci", "error: unknown option '--ci'", failed=True).runs(
            "vitest run --silent"
        ),
        "`vitest run` has no `--ci` option; what worked was `vitest run --silent`.",
    ),
    "a program": (
        lambda s: s.runs("python x.py", "bash: python: command not found", failed=True).runs("python3 x.py"),
        "There is no `python`; what worked was `python3`.",
    ),
    "a task": (
        lambda s: s.runs("make test", "make: *** No rule to make target 'test'.", failed=True).runs("make tests"),
        "There is no `make test`; what worked was `make tests`.",
    ),
    "an endpoint": (
        lambda s: s.runs(f"curl -f localhost:4000/api/orders/{s.id}", "returned error: 404", failed=True).runs(
            "curl -f localhost:4000/api/v2/orders/17"
        ),
        "There is no endpoint `localhost:4000/api/orders/{order_id}`; "
        "what worked was `localhost:4000/api/v2/orders/{order_id}`.",
    ),
}


@pytest.mark.parametrize("case", GUESSES)
def test_the_same_wrong_guess_in_two_checkouts_gives_a_lesson_with_what_worked(machine, case):
    script, text = GUESSES[case]
    machine.write("app.yaml", "")
    machine.write("src/pages/index.py", "")
    script(machine.session()).save(machine.home)
    assert machine.lessons() == []
    script(machine.session(machine.project / ".worktrees/team/x")).save(machine.home)
    assert (machine.lessons(), len(machine.signals("wrong-guess"))) == ([text], 1)


UNPROVEN = {
    "the next file read": lambda s: s.reads("settings.py", missing=True).reads("conf/base.toml"),
    "a replacement that is gone too": lambda s: s.reads("app.yml", missing=True).reads("app.yaml"),
    "no replacement": lambda s: s.runs("cat -A notes", "cat: illegal option -- A", failed=True),
    "a wrapper's error": lambda s: s.runs(
        "git log --graph", "error: unexpected argument '--graph' found\n\nUsage: trim git [OPTIONS]", failed=True
    ).runs("git log --oneline"),
    "a file's name after two dashes": lambda s: s.runs("git show --no-x", "unknown option --no-x", failed=True).runs(
        "git show -- a.py"
    ),
}


@pytest.mark.parametrize("case", UNPROVEN)
def test_a_wrong_guess_needs_a_cause_and_a_replacement_that_exists(machine, case):
    machine.write("conf/base.toml", "")
    for _ in range(3):
        UNPROVEN[case](machine.session()).save(machine.home)
    assert (machine.lessons(), len(machine.signals("wrong-guess"))) == ([], 1)


def test_a_path_that_exists_by_now_is_no_lesson(machine):
    machine.write("app.yaml", "")
    for _ in range(3):
        machine.session().reads("app.yml", missing=True).reads("app.yaml").save(machine.home)
    assert len(machine.lessons()) == 1
    machine.write("app.yml", "")
    assert machine.lessons() == []


def test_failing_tests_are_friction_and_no_lesson(machine):
    for _ in range(4):
        machine.session().runs("pytest -q", "Exit code 1\n2 failed", failed=True).runs("pytest -q").save(machine.home)
    assert [(signal.subject, signal.sessions) for signal in machine.signals("friction")] == [("tool:Bash pytest", 4)]
    assert machine.lessons() == []


def test_a_failing_hook_is_friction(machine):
    machine.session().record("system", hookErrors=["formatter not found"]).record("system", hookErrors=[]).save(
        machine.home
    )
    assert [signal.evidence[0].quote for signal in machine.signals("friction")] == ["formatter not found"]


FINDING = "The root cause is that the fixture shares one connection between threads."


@pytest.mark.parametrize(("failures", "arcs"), [(2, 0), (3, 1)])
def test_a_struggle_is_three_failures_and_then_a_success(machine, failures, arcs):
    session = machine.session()
    for _ in range(failures):
        session.runs("pytest -k test_refund", "Exit code 1", failed=True).reads("refund.py")
    session.runs("pytest -x -k test_refund").replies(f"Passing now.\n\n{FINDING}").save(machine.home)
    assert [signal.evidence[-1].quote for signal in machine.signals("struggle_arc")] == [FINDING] * arcs


def test_a_conclusion_counts_only_soon_after_trouble_and_only_once(machine):
    machine.session().replies(FINDING).save(machine.home)
    troubled = machine.session().runs("pytest", "Exit code 1", failed=True).replies(FINDING).replies(FINDING)
    troubled.save(machine.home)
    assert [signal.evidence[0].session for signal in machine.signals("conclusion")] == [troubled.id]


def test_reverts_are_abandoned_work_but_syncing_is_not(machine):
    session = machine.session().runs("git reset --hard origin/main").runs("git fetch && git reset --hard HEAD~1")
    session.runs("git revert abc", "conflict", failed=True).says("please undo that").says("don't revert it")
    session.save(machine.home)
    found = {signal.evidence[0].quote for signal in machine.signals("abandoned_work")}
    assert found == {"git fetch && git reset --hard HEAD~1", "please undo that"}


def test_reading_one_file_in_two_sessions_is_rediscovery(machine):
    machine.session().reads("db/schema.sql").reads("once.py").reads("once.py").save(machine.home)
    machine.session(machine.project / ".worktrees/x").reads("db/schema.sql").save(machine.home)
    assert [signal.subject for signal in machine.signals("rediscovery")] == ["read:db/schema.sql"]


def test_the_budget_is_kept_the_weakest_goes_first_and_the_loss_is_reported(machine):
    machine.hears_rules(1)
    machine.hears(*(f"what is the meaning of code{number} in table{number}?" for number in range(60)))
    output = machine.cli("mine", "--json", "--budget", 3500).stdout
    bundle = json.loads(output)
    assert len(output) / 4 <= bundle["tokens"] + 1 <= 3501
    assert bundle["dropped"]["turn"] > 15
    assert "use pnpm, not npm" in output
    assert machine.json("mine")["dropped"] == {}


def test_the_bundle_holds_the_memories_and_follows_its_published_schema(machine):
    machine.hears_rules(2)
    machine.write("CLAUDE.md", "# Rules\n\n- Prices are in cents.\n- Dates are UTC.\n")
    machine.write(machine.vault / "ci.md", "CI runs on two cores.")
    bundle, schema = machine.json("mine"), json.loads(SCHEMA.read_text())
    assert schema == json.loads(machine.cli("mine", "--schema").stdout), 'Run "make schema".'
    jsonschema.validate(bundle, schema)
    assert [memory["text"] for memory in bundle["memories"]] == [
        "CI runs on two cores.",
        "Prices are in cents.\nDates are UTC.",
    ]
    assert len({signal["id"] for signal in bundle["signals"]}) == len(bundle["signals"])


def test_mining_has_no_effect_on_what_a_run_proposes(machine):
    machine.hears_rules(2)
    machine.session().says("always use bun").save(machine.folder / "elsewhere")
    machine.mine()
    machine.mine(transcripts=[machine.folder / "elsewhere"])
    untouched = machine.lessons(environ=machine.env | {"DREAMING_HOME": str(machine.folder / "other")})
    assert (machine.lessons(), len(untouched)) == (untouched, 2)


def test_since_leaves_out_older_evidence(machine):
    machine.hears_rules(2)
    assert machine.lessons(since="2026-03-04") == ["Never edit the generated client."]
    assert machine.run(since="2d", environ=machine.env | {"DREAMING_NOW": "2026-03-07T00:00:00Z"}).sessions == 1


def test_a_command_over_several_lines_is_clustered_by_its_program(machine):
    machine.session().runs("cd web && \\\n  pnpm \\\n  test", "Exit code 1", failed=True).save(machine.home)
    assert [signal.subject for signal in machine.signals("friction")] == ["tool:Bash pnpm test"]
