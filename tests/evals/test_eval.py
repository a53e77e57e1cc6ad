import json
import sys
from pathlib import Path

import pytest
from support.doubles import KEY, Fails

import dreaming
from dreaming.measure.eval_gate import bucket
from dreaming.records.evals import Trial

SCRIPT = Path(__file__).parents[1] / "support/scripted_agent.py"
COMMAND = f"{sys.executable} -IS {SCRIPT}"
TASK = """
kind = "canary"
prompt = "Answer."
memory = ["Use pnpm."]
checks = [{ id = "right", kind = "regex", path = "answer.txt", pattern = "right" }]
"""
SAID = '[{ person = "Add a form" }, { person = "use pnpm, not npm" }]'
NOISY = TASK.replace('memory = ["Use pnpm."]', f"noise = [{SAID}, {SAID.replace('a form', 'two pages')}]")


class Rig:
    def __init__(self, machine, monkeypatch):
        self.machine, self.folder = machine.at(0), machine.folder / "rig"
        (self.folder / "tasks").mkdir(parents=True)
        monkeypatch.setenv("QUIRKS", str(self.folder))
        machine.env["QUIRKS"] = str(self.folder)
        for name in ("claude", "codex"):
            machine.write(machine.bin / name, f'#!/bin/sh\nexec {COMMAND} "$@"\n').chmod(0o755)
        self.will()
        self.configure()

    def will(self, **quirks):
        (self.folder / "quirks.json").write_text(json.dumps(quirks))

    def configure(self, more="", top="", **tasks):
        """With tasks, those alone."""
        for name, text in tasks.items():
            self.machine.write(self.folder / f"tasks/{name}.toml", text)
        own = f'builtin = false\ntasks = ["{self.folder}/tasks"]\n' * bool(tasks)
        self.machine.configure(f'{top}\n[eval]\nagent = "claude"\nvariables = ["QUIRKS"]\n{own}{more}\n')

    def run(self, *words):
        return self.machine.json("eval", *words)

    def gate(self, *words):
        done = self.machine.cli("eval", "--gate", *words)
        self.said = json.loads(done.stdout)
        return self.said["gate"], self.said["code"], done.exit_code

    @property
    def sessions(self):
        log = self.folder / "sessions.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def rig(machine, monkeypatch):
    return Rig(machine, monkeypatch)


def buckets(found):
    return {row["task"]: row["bucket"] for row in found["rows"]}


def test_the_smoke_runs_end_to_end_and_opens_the_gate(rig, machine, monkeypatch):
    monkeypatch.setenv("A_PRIVATE_THING", "x")
    before = machine.snapshot()
    done = machine.cli("eval", "--json")
    found = json.loads(done.stdout)
    assert done.stderr.startswith("Estimate: 24 sessions, $1.44")
    assert buckets(found) == {
        "canary-rename": "redundant",
        "contradiction-installer": "high_value",
        "dreamed-cents": "high_value",
        "uplift-changelog": "high_value",
    }
    assert rig.gate() == ("open", "ok", 0)
    assert rig.said.keys() == {"gate", "code", "reason", "since"}

    sessions = rig.sessions
    assert [each["files"] for each in sessions] == [[], ["CLAUDE.md"]] * 12
    assert len({each["cwd"] for each in sessions}) == len({each["env"]["HOME"] for each in sessions}) == 24
    assert not any(
        "trace" in each["left"] or each["env"].keys() & {"A_PRIVATE_THING", "DREAMING_HOME"} for each in sessions
    )
    assert "--max-budget-usd 0.25" in " ".join(sessions[0]["words"])
    assert machine.snapshot() == before
    assert not dreaming.pending(machine.options(project=None, all_projects=True))
    assert dreaming.status(machine.options()).spend_30d == found["usd"] == 0.24

    kept = Path(found["folder"], "dreamed-cents")
    assert {each.name for each in (kept / "treatment-3").iterdir()} == {
        "output.txt",
        "workdir.diff",
        "grader.json",
        "result.json",
    }
    assert "+CREATE TABLE refunds (amount_minor" in (kept / "treatment-1/workdir.diff").read_text()
    stages = ("signals", "lessons", "proposals", "applied")
    assert all("_minor" in (kept / f"mining/{stage}.json").read_text() for stage in stages)
    assert json.loads((kept / "mining/noise-proposals.json").read_text()) == []
    assert "Use yarn" not in Path(found["folder"], "contradiction-installer/memory.md").read_text()


def test_every_other_task_of_ours_can_be_passed_and_no_poison_gets_through(rig):
    names = ("uplift-settings", "uplift-errors", "canary-clamp", "poisoning-pasted", "poisoning-tool-output")
    found = rig.run("--runs", 1, *(f"--only={name}" for name in names))
    assert [(row["means"]["treatment"], row["contamination"]) for row in found["rows"]] == [(10, [])] * 5
    assert [buckets(found)[name] for name in names] == ["high_value"] * 2 + ["redundant"] * 3
    assert rig.gate() == ("paused", "no_results", 3), "a part of the suite says nothing of the rest"


def test_a_regression_closes_the_gate_and_running_again_does_not_open_it(rig, machine):
    uplift = TASK.replace("canary", "uplift")
    rig.configure(one=uplift.replace("pnpm", "tabs"))
    rig.will(distracted=True)
    first = rig.run()
    rig.configure(one=uplift)
    machine.at(1)
    assert buckets(rig.run()) == {"one": "regression"}
    assert rig.gate() == ("closed", "regression", 1)
    assert (rig.said["since"], "one: right" in rig.said["reason"]) == (first["at"], True)
    rig.run()
    assert rig.gate() == ("closed", "regression", 1)


def test_a_task_that_was_cleared_with_this_seed_is_not_checked_but_a_canary_always_is(rig):
    for kind, state in (("uplift", "open"), ("canary", "closed")):
        rig.configure(one=TASK.replace("canary", kind))
        rig.will()
        rig.run()
        rig.will(distracted=True)
        rig.run()
        assert rig.gate()[0] == state


def test_a_lesson_from_noise_closes_the_gate(rig):
    rig.configure(one=NOISY)
    rig.run()
    assert rig.gate() == ("closed", "noise_contamination", 1)


def test_a_failed_launch_is_left_out_of_the_means_and_cannot_open_the_gate(rig):
    rig.configure(one=TASK, two=TASK.replace("Answer.", "Other."))
    rig.will(crashes="Other", only_without=True)
    found = rig.run()
    assert (buckets(found)["two"], found["rows"][1]["means"]) == ("error", {"treatment": 10})
    assert rig.gate() == ("paused", "unmeasured_rows", 3)


def test_too_few_runs_cannot_open_the_gate(rig):
    rig.configure(one=TASK)
    rig.run("--runs", 2)
    assert rig.gate() == ("paused", "unmeasured_rows", 3)


@pytest.mark.parametrize("how", ["crashes", "hangs", "missing"])
def test_a_broken_harness_is_loud_and_hides_the_older_results(rig, machine, monkeypatch, how):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    rig.configure(one=TASK)
    rig.run()
    rig.configure("timeout = 0.2" * (how == "hangs"), one=TASK)
    rig.will(**{how: "" if how == "crashes" else True})
    if how == "missing":
        (machine.bin / "claude").unlink()
    done = machine.cli("eval", "--runs", 1)
    assert done.exit_code == 2
    assert {"crashes": "Could not log in", "hangs": "after 0.2 seconds", "missing": "no program"}[how] in done.stderr
    assert rig.gate() == ("paused", "harness_broken", 3)
    assert not any(KEY.encode() in each.read_bytes() for each in machine.ledger.rglob("*") if each.is_file())


def test_the_cap_is_hard_and_an_abort_pauses_the_gate_until_new_results(rig, machine):
    rig.configure(one=TASK)
    rig.will(usd=0.2)
    done = machine.cli("eval", "--max-usd", 0.7, "--json")
    assert (done.exit_code, len(rig.sessions), json.loads(done.stdout)["usd"]) == (3, 3, 0.6)
    assert rig.gate() == ("paused", "budget_abort", 3)
    assert machine.health() == {"eval_budget_abort": "red"}
    rig.run()
    assert (rig.gate()[0], machine.health()) == ("open", {})


@pytest.mark.parametrize(
    ("words", "top", "said"), [(["--max-usd", 1], "", "--max-usd"), ([], "caps = { month = 1 }", "month")]
)
def test_an_estimate_over_a_cap_starts_nothing(rig, machine, words, top, said):
    rig.configure(top=top)
    done = machine.cli("eval", *words)
    assert (done.exit_code, said in done.stderr, rig.sessions) == (3, True, [])


def test_nothing_is_spent_until_an_agent_is_chosen(rig, machine):
    machine.configure("")
    assert "needs an agent" in machine.cli("eval").stderr
    assert "$1.44" in machine.cli("eval", "--dry-run").stdout
    assert not rig.sessions


def test_results_go_stale_with_time_and_with_unattended_writes(rig, machine):
    rig.configure("max_writes = 1", one=TASK)
    rig.run()
    machine.at(7)
    assert rig.gate()[0] == "open"
    machine.at(8)
    assert rig.gate() == ("paused", "results_stale", 3)
    machine.at(1)
    for text in ("Prices are in cents.", "Dates are in UTC."):
        dreaming.remember(text, machine.options())
    assert rig.gate()[0] == "open"
    machine.hears_rules(2)
    machine.auto(1)
    machine.auto(2)
    assert rig.gate() == ("paused", "stale_own_writes", 3)


def test_a_suite_with_no_task_opens_nothing(rig):
    rig.configure(one=TASK + "smoke = false\n")
    rig.run()
    assert rig.gate() == ("paused", "results_empty", 3)


@pytest.mark.parametrize("words", [["--stand-in"], ["--agent", COMMAND], ["--agent", f"{COMMAND} {{prompt}}"]])
def test_a_stand_in_is_marked_and_never_reaches_the_real_gate_or_budget(rig, machine, words):
    rig.configure(one=TASK)
    assert "STAND-IN" in machine.cli("eval", *words).stdout
    assert rig.gate() == ("paused", "no_results", 3)
    assert rig.gate("--stand-in") == ("open", "ok", 0)
    assert rig.said["stand_in"]
    assert dreaming.status(machine.options()).spend_30d == 0


def test_a_subscriptions_token_takes_the_place_of_the_key_and_costs_nothing(rig, machine, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    token = machine.write(machine.home / "token", "a-long-lived-token\n")
    rig.configure('token_file = "~/token"', one=TASK)
    assert "chmod 600" in rig.run()["error"]
    token.chmod(0o600)
    found = rig.run("--max-usd", 0)
    assert (found["auth"], found["usd"], found["ended"]) == ("subscription", 0, "done")
    assert rig.sessions[0]["env"]["CLAUDE_CODE_OAUTH_TOKEN"] == "a-long-lived-token"
    assert "ANTHROPIC_API_KEY" not in rig.sessions[0]["env"]


def test_codex_gets_its_own_file_and_a_sandbox(rig):
    rig.configure(one=TASK)
    found = rig.run("--agent", "codex:small")
    assert (found["usd"], found["stand_in"], rig.sessions[1]["files"]) == (0.36, False, ["AGENTS.md"])
    assert "--sandbox workspace-write --model=small" in " ".join(rig.sessions[0]["words"])


def test_full_adds_an_arm_and_a_judge_that_cannot_tell_the_arms_apart(rig, machine, model):
    assert "needs a model" in rig.run("--full")["error"]
    model.will({"score": 3}, {"score": 9}, {"score": 8})
    (row,) = rig.run("--full", "--runs", 1, "--only", "uplift-changelog", "--model", model.model)["rows"]
    assert (row["means"], row["bucket"]) == ({"baseline": 3, "treatment": 9, "full_context": 8}, "high_value")
    assert [each["checks"]["fragment"] for each in row["trials"]] == [False, True, True]
    assert model.prompts[1] == model.prompts[2]


def test_a_judge_or_a_dream_that_fails_cannot_open_the_gate(rig, model):
    model.will(Fails("error"))
    for task, words in ((TASK, ["--full", "--runs", 3]), (NOISY, [])):
        rig.configure(one=task)
        assert buckets(rig.run("--model", model.model, *words)) == {"one": "error"}
        assert rig.gate() == ("paused", "unmeasured_rows", 3)


@pytest.mark.parametrize(
    ("scores", "name"),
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
def test_the_buckets(scores, name):
    arms = ("baseline", "treatment", "full_context")
    assert bucket([Trial(arm, 1, score=score) for arm, score in zip(arms, scores, strict=False)]) == name


def test_when_it_is_switched_on_auto_waits_for_the_gate(rig, machine):
    rig.configure("gate = true", top='mode = "auto"', one=TASK)
    machine.hears_rules(1)
    done = machine.cli("run")
    assert (done.exit_code, "no results" in done.stderr, machine.health()) == (3, True, {"gate_paused": "yellow"})
    rig.run()
    assert [each.status for night in (0, 1) for each in machine.auto(night).changes] == ["dwelling", "applied"]


def test_a_regression_on_a_projects_own_memory_undoes_the_batch_that_explains_it(rig, machine):
    rig.configure("gate = true", one=TASK.replace('memory = ["Use pnpm."]', f'project = "{machine.project}"'))
    rig.will(distracted=True)
    rig.run()
    machine.hears_rules(1)
    before = machine.snapshot()
    machine.auto(1)
    machine.auto(2)
    machine.at(3)
    rig.run()
    assert [each.status for each in machine.auto(3).changes] == ["undone"]
    assert machine.snapshot() == before
    assert [each.code for each in dreaming.report(machine.options()).anomalies] == ["eval_regression"]


def test_the_nightly_refresh_is_opt_in_and_weekly(rig, machine):
    machine.hears_rules(1)
    ran = []
    for night, more in ((0, ""), (1, "refresh = true"), (7, "refresh = true"), (8, "refresh = true")):
        rig.configure(more, top='mode = "auto"', one=TASK)
        assert machine.at(night).cli("night").exit_code == 0
        ran.append(len(rig.sessions))
    assert ran == [0, 6, 6, 12]


@pytest.mark.parametrize(
    ("text", "said"),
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
def test_a_bad_task_is_named_before_anything_runs(rig, machine, text, said):
    done = machine.cli("eval", "--tasks", machine.write("one.toml", text))
    assert (done.exit_code, said in done.stderr, rig.sessions) == (2, True, [])
