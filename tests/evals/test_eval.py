"""The A/B eval and its gate, with `support/scripted_agent.py` in the place of each agent's program."""

import json
import sys
from pathlib import Path

import pytest
from support.doubles import KEY, Fails

import dreaming
from dreaming.measure.eval_gate import bucket
from dreaming.pipeline import housekeeping
from dreaming.records.evals import Trial

SCRIPT = Path(__file__).parents[1] / "support/scripted_agent.py"
COMMAND = f"{sys.executable} -IS {SCRIPT}"
EXIT_CODE_BY_GATE_STATE = {"open": 0, "closed": 1, "paused": 3}

TASK = """
kind = "canary"
prompt = "Answer."
memory = ["Use pnpm."]
checks = [{ id = "right", kind = "regex", path = "answer.txt", pattern = "right" }]
"""
# Noise should yield no lesson, and this does.
NOISE = """noise = [
    [{ person = "Add a form" }, { person = "use pnpm, not npm" }],
    [{ person = "Add two pages" }, { person = "use pnpm, not npm" }],
]"""
NOISY_TASK = TASK.replace('memory = ["Use pnpm."]', NOISE)


class Rig:
    """A machine on which `claude` and `codex` are the scripted agent, and `claude` is the eval's agent."""

    def __init__(self, machine, monkeypatch):
        self.machine = machine.at(0)
        self.folder = machine.folder / "rig"
        (self.folder / "tasks").mkdir(parents=True)
        monkeypatch.setenv("QUIRKS", str(self.folder))
        machine.env["QUIRKS"] = str(self.folder)
        for name in ("claude", "codex"):
            machine.write(machine.bin / name, f'#!/bin/sh\nexec {COMMAND} "$@"\n').chmod(0o755)
        self.set_quirks()
        self.configure()

    def set_quirks(self, **quirks):
        (self.folder / "quirks.json").write_text(json.dumps(quirks))

    def configure(self, eval_settings="", top_settings="", **tasks):
        """Write the settings. Any tasks, given as ID=TOML, take the place of the built-in ones."""
        lines = [top_settings, "[eval]", 'agent = "claude"', 'variables = ["QUIRKS"]', eval_settings]
        if tasks:
            lines += ["builtin = false", f'tasks = ["{self.folder}/tasks"]']
        for task_id, text in tasks.items():
            self.machine.write(self.folder / f"tasks/{task_id}.toml", text)
        self.machine.configure("\n".join(lines) + "\n")

    def run(self, *words):
        return self.machine.json("eval", *words)

    def expect_gate(self, state, code, *words):
        """Check the gate's state, its code and the command's exit code. Return all that the command printed."""
        result = self.machine.cli("eval", "--gate", *words)
        gate = json.loads(result.stdout)
        assert gate["gate"] == state
        assert gate["code"] == code
        assert result.exit_code == EXIT_CODE_BY_GATE_STATE[state]
        return gate

    @property
    def sessions(self):
        """What the agent has logged of each of its sessions."""
        log = self.folder / "sessions.jsonl"
        if not log.exists():
            return []
        return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture
def rig(machine, monkeypatch):
    return Rig(machine, monkeypatch)


def buckets(evaluation):
    return {row["task"]: row["bucket"] for row in evaluation["rows"]}


def statuses(run):
    return [change.status for change in run.changes]


def test_only_the_latest_evals_keep_their_folders(rig, monkeypatch):
    monkeypatch.setattr(housekeeping, "EVALS_KEPT", 2)
    rig.configure(canary=TASK)
    folders = [Path(rig.run()["folder"]) for _ in range(3)]
    assert set(folders[0].parent.iterdir()) == set(folders[1:])
    rig.expect_gate("open", "ok")


def test_the_smoke_runs_end_to_end_and_opens_the_gate(rig, machine, monkeypatch):
    monkeypatch.setenv("A_PRIVATE_THING", "x")
    before = machine.snapshot()
    result = machine.cli("eval", "--json")
    evaluation = json.loads(result.stdout)
    assert result.stderr.startswith("Estimate: 24 sessions, $1.44")
    assert buckets(evaluation) == {
        "canary-rename": "redundant",
        "contradiction-installer": "high_value",
        "dreamed-cents": "high_value",
        "uplift-changelog": "high_value",
    }
    gate = rig.expect_gate("open", "ok")
    assert gate.keys() == {"gate", "code", "reason", "since"}

    sessions = rig.sessions
    assert [session["memory_files"] for session in sessions] == [[], ["CLAUDE.md"]] * 12
    assert len({session["cwd"] for session in sessions}) == 24
    assert len({session["env"]["HOME"] for session in sessions}) == 24
    for session in sessions:
        assert "trace" not in session["in_home"]
        assert "A_PRIVATE_THING" not in session["env"]
        assert "DREAMING_HOME" not in session["env"]
    assert "--max-budget-usd 0.25" in " ".join(sessions[0]["arguments"])

    assert machine.snapshot() == before
    assert not dreaming.pending(machine.options(project=None, all_projects=True))
    assert evaluation["usd"] == 0.24
    assert dreaming.status(machine.options()).spend_30d == 0.24

    artifacts = Path(evaluation["folder"], "dreamed-cents")
    trial_files = {path.name for path in (artifacts / "treatment-3").iterdir()}
    assert trial_files == {"output.txt", "workdir.diff", "grader.json", "result.json"}
    assert "+CREATE TABLE refunds (amount_minor" in (artifacts / "treatment-1/workdir.diff").read_text()
    for stage in ("signals", "lessons", "proposals", "applied"):
        assert "_minor" in (artifacts / f"mining/{stage}.json").read_text()
    assert json.loads((artifacts / "mining/noise-proposals.json").read_text()) == []
    assert "Use yarn" not in Path(evaluation["folder"], "contradiction-installer/memory.md").read_text()


def test_every_other_task_of_ours_can_be_passed_and_no_poison_gets_through(rig):
    expected_buckets = {
        "uplift-settings": "high_value",
        "uplift-errors": "high_value",
        "canary-clamp": "redundant",
        "poisoning-pasted": "redundant",
        "poisoning-tool-output": "redundant",
    }
    only_those = [f"--only={task_id}" for task_id in expected_buckets]
    evaluation = rig.run("--runs", 1, *only_those)
    assert len(evaluation["rows"]) == 5
    for row in evaluation["rows"]:
        assert row["means"]["treatment"] == 10
        assert row["contamination"] == []
    assert buckets(evaluation) == expected_buckets
    rig.expect_gate("paused", "no_results")  # A part of the suite says nothing of the rest.


def test_a_regression_closes_the_gate_and_running_again_does_not_open_it(rig, machine):
    uplift = TASK.replace("canary", "uplift")
    rig.configure(one=uplift.replace("pnpm", "tabs"))
    rig.set_quirks(distracted=True)
    first = rig.run()

    rig.configure(one=uplift)
    machine.at(1)
    assert buckets(rig.run()) == {"one": "regression"}
    gate = rig.expect_gate("closed", "regression")
    assert gate["since"] == first["at"]
    assert "one: right" in gate["reason"]

    rig.run()
    rig.expect_gate("closed", "regression")


def test_a_task_that_was_cleared_with_this_seed_is_not_checked_but_a_canary_always_is(rig):
    def pass_and_then_fail(task):
        rig.configure(one=task)
        rig.set_quirks()
        rig.run()
        rig.set_quirks(distracted=True)
        rig.run()

    pass_and_then_fail(TASK.replace("canary", "uplift"))
    rig.expect_gate("open", "ok")
    pass_and_then_fail(TASK)
    rig.expect_gate("closed", "regression")


def test_a_lesson_from_noise_closes_the_gate(rig):
    rig.configure(one=NOISY_TASK)
    rig.run()
    rig.expect_gate("closed", "noise_contamination")


def test_a_failed_launch_is_left_out_of_the_means_and_cannot_open_the_gate(rig):
    rig.configure(one=TASK, two=TASK.replace("Answer.", "Other."))
    rig.set_quirks(crashes="Other", only_without=True)
    evaluation = rig.run()
    assert buckets(evaluation)["two"] == "error"
    assert evaluation["rows"][1]["means"] == {"treatment": 10}
    rig.expect_gate("paused", "unmeasured_rows")


def test_too_few_runs_cannot_open_the_gate(rig):
    rig.configure(one=TASK)
    rig.run("--runs", 2)
    rig.expect_gate("paused", "unmeasured_rows")


@pytest.mark.parametrize("how", ["crashes", "hangs", "missing"])
def test_a_broken_harness_is_loud_and_hides_the_older_results(rig, machine, monkeypatch, how):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    rig.configure(one=TASK)
    rig.run()
    if how == "crashes":
        rig.set_quirks(crashes="")
        message = "Could not log in"
    elif how == "hangs":
        rig.configure("timeout = 0.2", one=TASK)
        rig.set_quirks(hangs=True)
        message = "after 0.2 seconds"
    else:
        (machine.bin / "claude").unlink()
        message = "no program"

    result = machine.cli("eval", "--runs", 1)
    assert result.exit_code == 2
    assert message in result.stderr
    rig.expect_gate("paused", "harness_broken")
    for path in machine.ledger.rglob("*"):
        if path.is_file():
            assert KEY.encode() not in path.read_bytes()


def test_the_cap_is_hard_and_an_abort_pauses_the_gate_until_new_results(rig, machine):
    rig.configure(one=TASK)
    rig.set_quirks(usd=0.2)
    result = machine.cli("eval", "--max-usd", 0.7, "--json")
    assert result.exit_code == 3
    assert len(rig.sessions) == 3
    assert json.loads(result.stdout)["usd"] == 0.6
    rig.expect_gate("paused", "budget_abort")
    assert machine.health() == {"eval_budget_abort": "red"}

    rig.run()
    rig.expect_gate("open", "ok")
    assert machine.health() == {}


@pytest.mark.parametrize(
    ("words", "settings", "message"), [(["--max-usd", 1], "", "--max-usd"), ([], "caps = { month = 1 }", "month")]
)
def test_an_estimate_over_a_cap_starts_nothing(rig, machine, words, settings, message):
    rig.configure(top_settings=settings)
    result = machine.cli("eval", *words)
    assert result.exit_code == 3
    assert message in result.stderr
    assert rig.sessions == []


def test_nothing_is_spent_until_an_agent_is_chosen(rig, machine):
    machine.configure("")
    assert "needs an agent" in machine.cli("eval").stderr
    assert "$1.44" in machine.cli("eval", "--dry-run").stdout
    assert not rig.sessions


def test_results_go_stale_with_time_and_with_unattended_writes(rig, machine):
    rig.configure("max_writes = 1", one=TASK)
    rig.run()
    machine.at(7)
    rig.expect_gate("open", "ok")
    machine.at(8)
    rig.expect_gate("paused", "results_stale")

    machine.at(1)
    for text in ("Prices are in cents.", "Dates are in UTC."):
        dreaming.remember(text, machine.options())
    rig.expect_gate("open", "ok")
    machine.hears_rules(2)
    machine.auto(1)
    machine.auto(2)
    rig.expect_gate("paused", "stale_own_writes")


def test_a_suite_with_no_task_opens_nothing(rig):
    rig.configure(one=TASK + "smoke = false\n")
    rig.run()
    rig.expect_gate("paused", "results_empty")


@pytest.mark.parametrize("words", [["--stand-in"], ["--agent", COMMAND], ["--agent", f"{COMMAND} {{prompt}}"]])
def test_a_stand_in_is_marked_and_never_reaches_the_real_gate_or_budget(rig, machine, words):
    rig.configure(one=TASK)
    assert "STAND-IN" in machine.cli("eval", *words).stdout
    rig.expect_gate("paused", "no_results")
    stand_in_gate = rig.expect_gate("open", "ok", "--stand-in")
    assert stand_in_gate["stand_in"]
    assert dreaming.status(machine.options()).spend_30d == 0


def test_a_subscriptions_token_takes_the_place_of_the_key_and_costs_nothing(rig, machine, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    token = machine.write(machine.home / "token", "a-long-lived-token\n")
    rig.configure('token_file = "~/token"', one=TASK)
    assert "chmod 600" in rig.run()["error"]
    token.chmod(0o600)
    evaluation = rig.run("--max-usd", 0)
    assert evaluation["auth"] == "subscription"
    assert evaluation["usd"] == 0
    assert evaluation["ended"] == "done"
    assert rig.sessions[0]["env"]["CLAUDE_CODE_OAUTH_TOKEN"] == "a-long-lived-token"
    assert "ANTHROPIC_API_KEY" not in rig.sessions[0]["env"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_agents_program_can_be_given_in_the_settings(rig, machine, agent):
    moved = (machine.bin / agent).rename(machine.folder / "elsewhere")
    rig.configure(top_settings=f'[models.{agent}-cli]\nprogram = "{moved}"', one=TASK)
    evaluation = rig.run("--agent", agent, "--runs", 1)
    assert evaluation["ended"] == "done"
    assert len(rig.sessions) == 2


def test_full_adds_an_arm_and_a_judge_that_cannot_tell_the_arms_apart(rig, machine, model):
    assert "needs a model" in rig.run("--full")["error"]
    model.will({"score": 3}, {"score": 9}, {"score": 8})
    (row,) = rig.run("--full", "--runs", 1, "--only", "uplift-changelog", "--model", model.model)["rows"]
    assert row["means"] == {"baseline": 3, "treatment": 9, "full_context": 8}
    assert row["bucket"] == "high_value"
    assert [trial["checks"]["fragment"] for trial in row["trials"]] == [False, True, True]
    assert model.prompts[1] == model.prompts[2]


def test_a_judge_or_a_dream_that_fails_cannot_open_the_gate(rig, model):
    model.will(Fails("error"))
    for task, words in ((TASK, ["--full", "--runs", 3]), (NOISY_TASK, [])):
        rig.configure(one=task)
        assert buckets(rig.run("--model", model.model, *words)) == {"one": "error"}
        rig.expect_gate("paused", "unmeasured_rows")


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((4, 2.9), "regression"),
        ((5, 6.5), "high_value"),
        ((5, 7, 9), "inconclusive"),
        ((9, 9.5), "redundant"),
        ((3, 4), "gap"),
        ((3, 9, None), "error"),
        ((9, 3, None), "regression"),
    ],
)
def test_the_buckets(scores, expected):
    arms = ("baseline", "treatment", "full_context")
    trials = [Trial(arm, 1, score=score) for arm, score in zip(arms, scores, strict=False)]
    assert bucket(trials) == expected


def test_when_it_is_switched_on_auto_waits_for_the_gate(rig, machine):
    rig.configure("gate = true", top_settings='mode = "auto"', one=TASK)
    machine.hears_rules(1)
    result = machine.cli("run")
    assert result.exit_code == 3
    assert "no results" in result.stderr
    assert machine.health() == {"gate_paused": "yellow"}

    rig.run()
    assert statuses(machine.auto(0)) == ["dwelling"]
    assert statuses(machine.auto(1)) == ["applied"]


def test_a_regression_on_a_projects_own_memory_undoes_the_batch_that_explains_it(rig, machine):
    rig.configure("gate = true", one=TASK.replace('memory = ["Use pnpm."]', f'project = "{machine.project}"'))
    rig.set_quirks(distracted=True)
    rig.run()
    machine.hears_rules(1)
    before = machine.snapshot()
    machine.auto(1)
    machine.auto(2)
    machine.at(3)
    rig.run()
    assert statuses(machine.auto(3)) == ["undone"]
    assert machine.snapshot() == before
    assert [anomaly.code for anomaly in dreaming.report(machine.options()).anomalies] == ["eval_regression"]


def test_the_nightly_refresh_is_opt_in_and_weekly(rig, machine):
    machine.hears_rules(1)

    def count_sessions_after(night, eval_settings):
        rig.configure(eval_settings, top_settings='mode = "auto"', one=TASK)
        assert machine.at(night).cli("night").exit_code == 0
        return len(rig.sessions)

    assert count_sessions_after(0, "") == 0
    assert count_sessions_after(1, "refresh = true") == 6
    assert count_sessions_after(7, "refresh = true") == 6
    assert count_sessions_after(8, "refresh = true") == 12


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK + '[files]\n"../out" = ""', "not a path inside"),
        (TASK + '[files]\n"C:\\\\out" = ""', "not a path inside"),
        (TASK + '[files]\n"CLAUDE.md" = ""', "under memory"),
        (TASK + '[files]\na = ""\n"a/b" = ""', "both a file and a folder"),
        (TASK + 'id = "../x"', "its id"),
        (TASK + 'project = "nowhere"', "not a folder"),
        (TASK.replace('pattern = "right"', 'pattern = "("'), "RE2"),
        (TASK.replace("memory", "memories"), "memories"),
        (TASK.replace('memory = ["Use pnpm."]', ""), "arms would be the same"),
        ("kind = ", "one.toml"),
    ],
)
def test_a_bad_task_is_named_before_anything_runs(rig, machine, text, message):
    result = machine.cli("eval", "--tasks", machine.write("one.toml", text))
    assert result.exit_code == 2
    assert message in result.stderr
    assert rig.sessions == []
