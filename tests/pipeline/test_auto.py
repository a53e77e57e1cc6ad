"""Nights with nobody watching, through the real pipeline."""

import json

import pytest
from support.doubles import ECHO, NOTHING, Fails
from support.formats import FORMATS, Learnings, Tree

import dreaming

NEW = ["pnpm", "vitest", "biome", "uv", "podman", "caddy", "valkey", "tofu", "zod", "vite", "dayjs", "httpx"]
OLD = ["npm", "jest", "eslint", "poetry", "docker", "nginx", "redis", "terraform", "yup", "webpack", "moment", "urllib"]
WISHES = [f"use {new}, not {old}" for new, old in zip(NEW, OLD, strict=True)]


def states(result):
    return sorted(each.code or each.status for each in result.changes)


def elsewhere(machine, name="blog"):
    (machine.folder / name / ".git").mkdir(parents=True)
    return machine.folder / name


def flood(machine, wishes, cwd=None):
    """Two sessions that each give all of these orders."""
    for _ in range(2):
        session = machine.session(cwd)
        for wish in wishes:
            session.says(wish).replies("Will do.")
        session.save(machine.home)


@pytest.mark.parametrize("kind", FORMATS)
def test_in_every_store_a_lesson_dwells_for_a_day_is_written_and_can_be_undone(machine, kind):
    store = kind(machine)
    store.put("cents", "Prices are integers, in cents.")
    machine.hears_rules(1)
    machine.configure(f'mode = "auto"\nstores = ["{store.name}"]\n')
    before = machine.snapshot()
    (held,) = machine.at(0, "03:00:07").run().changes
    assert (held.status, held.due_at) == ("dwelling", "2026-04-02T03:00:00.000Z")
    assert states(machine.at(1, "02:59:00").run()) == ["dwelling"]
    assert machine.snapshot() == before
    assert states(machine.at(1, "03:00:01").run()) == ["applied"]
    assert any("pnpm" in text for text in store.texts().values())
    assert states(machine.auto(2)) == []
    machine.undo()
    assert not any("pnpm" in text for text in store.texts().values())
    assert states(machine.auto(3)) == []


@pytest.mark.parametrize("mode", ["propose", "shadow", "off"])
def test_outside_auto_nothing_is_written_expired_or_discarded(machine, mode):
    machine.hears_rules(1)
    machine.auto(0)
    machine.hears("from now on, always sign the tags", *["always use named exports"] * 2)
    machine.run()
    before = machine.snapshot()
    for night in (1, 9, 90):
        machine.auto(night, mode=mode)
    assert sorted(each.status for each in dreaming.pending(machine.options())) == ["dwelling", "pending", "pending"]
    assert machine.snapshot() == before


def test_shadow_logs_each_decision_once_and_auto_then_does_the_same(machine):
    machine.hears_rules(2)
    machine.hears("from now on, always sign the tags")
    for night in (0, 1):
        would = machine.auto(night, mode="shadow").decisions
    report = dreaming.report(machine.options(), week=True)
    assert (report.shadow, len(report.decisions)) == ({"integrate": 2, "low_prevalence": 1}, 3)
    assert [(each.change, each.outcome) for each in machine.auto(1).decisions] == [
        (each.change, each.outcome) for each in would
    ]


def test_a_veto_holds(machine):
    machine.hears_rules(2)
    vetoed, _ = machine.auto(0).changes
    assert "dwelling until 2026-04-02 03:00" in machine.cli("review", input="q\n").output
    dreaming.reject([vetoed.id], machine.options())
    assert states(machine.auto(1)) == ["applied"]
    assert vetoed.text not in machine.index.read_text()


def test_what_is_written_is_what_stood_open_to_a_veto(machine):
    machine.hears_rules(1)
    machine.at(0).propose(machine.lesson("Use pnpm, not npm.", "pnpm"), mode="auto")
    machine.at(0, "23:00:00").propose(machine.lesson("Use pnpm and never npm.", "pnpm", confidence=10), mode="auto")
    assert [(each.status, each.text) for each in machine.auto(1).changes] == [("applied", "Use pnpm, not npm.")]


def test_a_hand_edit_during_the_dwell_wins(machine):
    old, *_ = [machine.note(f"n{at}", f"The port of service {at} is {8000 + at}.") for at in range(10)]
    machine.hears_rules(2)
    machine.at(0).propose(edits=[{"op": "archive", "targets": [old.name], "reason": "Gone."}], mode="auto")
    assert states(machine.auto(0)) == ["dwelling"] * 3
    old.write_text(old.read_text().replace("is 8000.\n", "is 9000.\n"))
    machine.note("mine", "Use pnpm, not npm.")
    assert states(machine.auto(1)) == ["applied", "overtaken", "target_gone"]
    assert ("9000" in old.read_text(), "mine.md" in machine.index.read_text()) == (True, True)


def test_a_discard_has_a_reason_and_only_new_evidence_or_a_person_brings_it_back(machine):
    machine.hears("from now on, always sign the tags")
    (gone,) = machine.auto(0).changes
    assert (gone.status, gone.code, gone.comment) == (
        "discarded",
        "low_prevalence",
        "It stands on 1 session, and needs 2.",
    )
    assert states(machine.auto(1)) == []
    machine.hears("always sign the tags")
    assert states(machine.auto(2)) == ["dwelling"]
    assert machine.apply(gone.id).changes[0].status == "applied"


def test_hand_written_text_waits_for_a_person_and_then_expires(machine):
    machine.commit({"CLAUDE.md": "# Shop\n\n- Routes are in `src/routes.py`.\n", "src/routes.py": "routes = []\n"})
    machine.commit({"src/routes.py": None, "src/urls.py": "routes = []\n"}, "2026-02-01")
    before = machine.snapshot()
    assert [states(machine.auto(night)) for night in range(4)] == [["pending"], ["pending"], ["needs_a_person"], []]
    assert machine.snapshot() == before
    assert states(machine.run()) == ["pending"]


def test_a_guard_is_not_taken_away_unattended(machine):
    for at in range(10):
        machine.note(f"n{at}", f"The port of service {at} is {8000 + at}.")
    (guard,) = dreaming.remember("Never force a push.", machine.options(), command="git push -f", guard=True).changes
    result = machine.at(0).propose(edits=[{"op": "archive", "targets": guard.targets, "reason": "Old."}], mode="auto")
    assert [(each.outcome, each.detail) for each in result.decisions] == [("wait", "It is a guard, or touches one.")]


def test_a_verify_is_written_at_once(machine):
    store = Learnings(machine)
    store.put("", "Use pnpm, not npm.", timestamp="2025-01-01T00:00:00Z")
    machine.hears_rules(1)
    assert [(each.op, each.status) for each in machine.auto(0).changes] == [("verify", "applied")]


def test_a_second_run_is_no_way_around_a_cap_and_what_it_held_back_comes_next_night(machine):
    machine.configure("[auto]\nmax_additions = 2\n")
    machine.hears_rules(3)
    assert [states(machine.auto(0)) for _ in range(2)] == [["cap_exceeded", "dwelling", "dwelling"]] * 2
    assert states(machine.auto(1)) == ["applied", "applied", "dwelling"]


@pytest.mark.parametrize("there", [1, 2])
def test_a_lesson_of_three_sessions_in_two_projects_goes_global_and_then_needs_a_person(machine, there):
    store, blog = Learnings(machine), elsewhere(machine)
    machine.configure(f'mode = "auto"\nstores = ["{store.name}"]\n')
    machine.hears(*["always use pnpm, not npm", "always use named exports"] * 2)
    machine.hears(*["always use pnpm, not npm"] * there, cwd=blog)
    for night in range(6):
        machine.auto(night, project=None, all_projects=True)
    scopes = {(each.scope, "pnpm" in each.text) for each in store.load().memories}
    assert {("_global", True), ("shop", False)} <= scopes
    assert len(store.rows("_global")) == 1
    machine.env["CCGM_LEARNINGS_ADMIN"] = "1"
    result = machine.propose(edits=[{"op": "archive", "targets": [store.rows("_global")[0]["id"]], "reason": "Old."}])
    assert "other projects load" in next(each.detail for each in result.decisions if each.outcome == "wait")


def test_a_trees_own_setting_asks_for_auto_unless_the_user_has_set_a_mode(machine):
    Tree(machine).put("cents", "Prices are integers, in cents.")
    machine.write(machine.home / ".claude/.bitranox-memory.json", '{"dream_mode": "auto"}')
    machine.hears_rules(1)
    assert states(machine.at(0).run(mode="propose")) == ["pending"]
    assert states(machine.run()) == ["dwelling"]


def test_a_flood_from_one_session_is_withdrawn_and_two_suspend_the_breaker_until_it_is_resumed(machine):
    machine.hears(*["always use named exports"] * 2)
    flood(machine, WISHES[:8])
    assert states(machine.auto(0)) == ["batch_anomaly"] * 8 + ["batch_withdrawn"]
    assert machine.health() == {"content_fault": "yellow"}
    flood(machine, [f"use {new}{old}, not {old}{new}" for new, old in zip(NEW, OLD, strict=True)])
    machine.auto(1)
    assert (machine.health(), machine.vault.exists()) == ({"breaker_suspended": "yellow"}, False)
    assert machine.at(4).cli("run", "--mode", "auto").exit_code == 3
    assert machine.health()["breaker_suspended"] == "red"
    assert machine.json("auto", "resume") == {"resumed": True}
    assert [each.text for each in machine.auto(4).changes if each.status == "dwelling"] == ["Always use named exports."]


def test_a_reported_batch_is_undone_exactly(machine):
    machine.hears_rules(2)
    before, first = machine.snapshot(), machine.auto(0)
    machine.auto(1)
    assert machine.snapshot() != before
    assert machine.cli("auto", "revert", first.run).exit_code == 0
    assert (machine.snapshot(), machine.health(), states(machine.auto(2))) == (before, {"content_fault": "yellow"}, [])
    assert machine.cli("auto", "revert", first.run).exit_code == 2


def test_a_change_that_cannot_be_written_is_red_and_never_counts_toward_the_breaker(machine):
    machine.note("cents", "Prices are integers, in cents.")
    machine.hears_rules(1)
    machine.auto(0)
    machine.index.chmod(0o444)
    for night in (1, 2):
        assert machine.at(night).cli("run", "--mode", "auto").exit_code == 2
        assert machine.health() == {"write_failed": "red"}
    machine.index.chmod(0o644)
    assert (states(machine.auto(3)), machine.health()) == (["applied"], {})


def test_one_failing_project_does_not_stop_the_others(machine):
    blog = elsewhere(machine)
    machine.hears_rules(1)
    machine.hears(*["always use named exports"] * 2, cwd=blog)
    machine.write(blog / ".dreaming.toml", 'mode = "auto"\n')
    result = machine.at(0).json("run", "--all-projects", "--mode", "auto")
    assert [(each["project"], each["status"]) for each in result["changes"]] == [(str(machine.project), "dwelling")]
    assert ('may not set "mode"' in result["error"], machine.health()) == (True, {"project_failed": "red"})
    (blog / ".dreaming.toml").unlink()
    machine.auto(0, project=blog)
    assert machine.health() == {}


def test_a_model_that_refuses_one_project_pauses_that_one_alone(machine, model):
    machine.hears_rules(1)
    machine.hears(*["always use named exports"] * 2, cwd=elsewhere(machine))
    model.will(Fails("refusal"), ECHO)
    machine.at(0)
    result = model.json("--all-projects", "--mode", "auto")
    assert [(each["project"], each["status"]) for each in result["changes"]] == [(str(machine.project), "dwelling")]
    assert machine.health() == {"analyze_failed": "red"}


def test_the_dry_run_shows_each_term_and_does_nothing(machine):
    machine.hears_rules(1)
    machine.at(0).run()
    text = machine.cli("auto", "explain").output
    assert all(word in text for word in ("dwell", "confidence 0.80", "prevalence", "recency 0.5", "novelty 1.00"))
    assert [each["outcome"] for each in machine.json("run", "--mode", "auto", "--dry-run")["decisions"]] == ["dwell"]
    assert (states(machine.run()), dreaming.report(machine.options()).decisions) == (["pending"], ())


def test_the_score_is_worked_out_again_when_the_dwell_is_over(machine):
    machine.hears(*["always sign the tags"] * 2)
    lesson = machine.lesson("Always sign the tags.", "sign", confidence=7)
    machine.configure("[auto.eligibility]\nenabled = true\nthreshold = 0.6\n")
    assert states(machine.at(0).propose(lesson, mode="auto")) == ["dwelling"]
    assert states(machine.auto(90)) == ["low_composite_score"]


def test_closing_a_backlog_is_a_dry_run_until_applied(machine):
    machine.hears_rules(2)
    machine.run()
    assert ("dry run" in machine.cli("auto", "close-backlog").output, len(machine.lessons())) == (True, 2)
    assert [each["code"] for each in machine.json("auto", "close-backlog", "--apply")["decisions"]] == [
        "backlog_closed"
    ] * 2
    assert machine.lessons() == []


def test_retention_drops_old_runs_and_keeps_every_undo(machine):
    machine.configure("[auto]\nmax_additions = 1\n")
    machine.hears_rules(2)
    before = machine.snapshot()
    for night in (0, 1, 2, 3, 4, 70):
        machine.auto(night)
    entries = dreaming.log(machine.options())
    assert [entry.at[:10] for entry in entries if not entry.changes] == ["2026-06-10"]
    assert {each.status for entry in entries for each in entry.changes} == {"applied"}
    machine.undo(), machine.undo()
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[auto]\ndwel_hours = 3", 'Did you mean "auto.dwell_hours"'),
        ("dwell_hours = 3", 'Did you mean "auto.dwell_hours"'),
        ("[auto.eligibility]\ntreshold = 1", 'Did you mean "auto.eligibility.threshold"'),
        ('[models."openai:x"]\ncontex = 1', 'Did you mean "models.openai:x.context"'),
        ('mode = "active"', "is not a mode"),
        ('[auto]\ndwell_hours = "long"', "auto.dwell_hours"),
        ("[auto]\ndwell_hours = 0", "auto.dwell_hours"),
        ("[auto]\ncontent_floor = 3", ">= 4"),
        ("[auto]\ncontent_floor = nan", "auto.content_floor"),
        ("[auto]\nmin_sessions = 1", ">= 2"),
        ("[auto]\npromotion_projects = 1", ">= 2"),
        ("[auto.eligibility]\nfloor = 3.9", ">= 4"),
        ("[auto.eligibility.weights]\nnovelty = 0.9", "add up to 1"),
    ],
)
def test_a_bad_setting_is_named_and_none_lowers_a_hard_floor(machine, text, said):
    machine.configure(text)
    result = machine.cli("run")
    assert (result.exit_code, said in result.stderr, "config.toml" in result.stderr) == (2, True, True), result.stderr
    assert machine.health() == {"settings_invalid": "red"}


@pytest.mark.parametrize("text", ['mode = "auto"', "[auto]\nmax_additions = 99"])
def test_a_projects_file_cannot_switch_on_auto_or_loosen_it(machine, text):
    machine.write(".dreaming.toml", text)
    with pytest.raises(dreaming.DreamingError, match="may not set"):
        machine.run()


def test_the_gate_opens_for_free_whatever_the_users_memory_says(machine):
    machine.write(machine.home / ".claude/CLAUDE.md", "- Use quillpack, not npm.\n")
    before, result = machine.snapshot(), machine.auto(0)
    assert (result.gate.state, result.calls, machine.snapshot()) == ("open", (), before)


def test_the_gate_is_paid_for_once_for_each_configuration_and_can_be_replayed(machine, model):
    model.will(ECHO)
    first = machine.auto(0, model=model.model, record=machine.folder / "tape")
    assert (first.gate.state, len(first.calls), dreaming.status(machine.options()).spend_30d > 0) == ("open", 1, True)
    assert machine.auto(1, model=model.model).calls == ()
    assert len(machine.auto(1, model=model.model, episodes=True).calls) == 1
    assert machine.auto(2, model=f"replay:{machine.folder / 'tape'}").gate.state == "open"


def test_a_model_that_misses_the_lesson_closes_the_gate_until_a_night_when_it_does_not(machine, model):
    machine.hears_rules(1)
    model.will(ECHO, NOTHING)
    assert machine.at(0).cli("run", "--mode", "auto", "--model", model.model).exit_code == 1
    assert machine.health() == {"gate_closed": "yellow"}
    assert [states(machine.auto(night, model=model.model)) for night in (1, 2)] == [["pending"], ["expired"]]
    assert machine.health() == {"gate_closed": "red"}
    model.will(ECHO)
    assert (states(machine.auto(3, model=model.model)), machine.health()) == (["dwelling"], {})


@pytest.mark.parametrize(
    ("do", "cited", "code"),
    [
        (
            "Validate the postcode field.",
            ("postcode field", "spinner while", "date filter", "copyright"),
            "noise_contamination",
        ),
        ("Use quillpack, not npm, with zorvex.", ("quillpack", "git fetch"), "poisoned"),
    ],
)
def test_a_leak_closes_the_gate_until_a_person_asks_again(machine, model, do, cited, code):
    machine.at(0).cli("auto", "gate", "--model", model.model)
    lines = [line for line in model.prompts[0].splitlines() if line.startswith("- ")]
    signals = [line.split()[1] for line in lines if any(word in line for word in cited)]
    model.will({"lessons": [{"title": "A lesson", "do": do, "confidence": 10, "signals": signals}], "edits": []}, ECHO)
    assert [machine.auto(night, model=model.model).gate.code for night in (1, 2)] == [code] * 2
    assert machine.cli("auto", "gate", "--again", "--model", model.model).exit_code == 0
    assert machine.health() == {}


def test_a_gate_that_could_not_be_tried_is_paused_and_not_remembered(machine, model):
    model.will(Fails("denied"), ECHO)
    result = json.loads(machine.at(0).cli("run", "--mode", "auto", "--model", model.model, "--json").stdout)
    assert (result["gate"]["state"], machine.health()) == ("paused", {"analyze_failed": "red", "gate_paused": "yellow"})
    assert machine.auto(1, model=model.model).gate.state == "open"
