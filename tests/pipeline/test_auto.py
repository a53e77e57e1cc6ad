"""Nights with nobody watching, through the real pipeline."""

import pytest
from support.doubles import ECHO, NOTHING, Fails
from support.formats import FORMATS, Learnings, Tree

import dreaming

NAMED_EXPORTS = "always use named exports"
# Each tool to use, and the one that it replaces.
REPLACEMENTS = {
    "pnpm": "npm",
    "vitest": "jest",
    "biome": "eslint",
    "uv": "poetry",
    "podman": "docker",
    "caddy": "nginx",
    "valkey": "redis",
    "tofu": "terraform",
    "zod": "yup",
    "vite": "webpack",
    "dayjs": "moment",
    "httpx": "urllib",
}


def outcomes(result):
    """Return, sorted, the status of each of a run's changes, or else the code for why it was discarded."""
    return sorted(change.code or change.status for change in result.changes)


def second_project(machine):
    (machine.folder / "blog/.git").mkdir(parents=True)
    return machine.folder / "blog"


def write_ten_notes(machine):
    """Write enough notes that archiving one is within the limits, and return their paths."""
    paths = []
    for number in range(10):
        paths.append(machine.note(f"n{number}", f"The port of service {number} is {8000 + number}."))
    return paths


def flood(machine, orders):
    """Save two sessions that each give all of these orders."""
    for _ in range(2):
        session = machine.session()
        for order in orders:
            session.says(order).replies("Will do.")
        session.save(machine.home)


# Modes, and the day for which a change dwells.


@pytest.mark.parametrize("store_format", FORMATS)
def test_in_every_store_a_lesson_dwells_for_a_day_is_written_and_can_be_undone(machine, store_format):
    store = store_format(machine)
    store.put("cents", "Prices are integers, in cents.")
    machine.hears_rules(1)
    machine.configure(f'mode = "auto"\nstores = ["{store.name}"]\n')
    before = machine.snapshot()

    (change,) = machine.at(0, "03:00:07").run().changes
    assert change.status == "dwelling"
    assert change.due_at == "2026-04-02T03:00:00.000Z"
    assert outcomes(machine.at(1, "02:59:00").run()) == ["dwelling"]
    assert machine.snapshot() == before

    assert outcomes(machine.at(1, "03:00:01").run()) == ["applied"]
    assert any("pnpm" in text for text in store.texts().values())
    assert outcomes(machine.auto(2)) == []

    machine.undo()
    assert not any("pnpm" in text for text in store.texts().values())
    assert outcomes(machine.auto(3)) == []


@pytest.mark.parametrize("mode", ["propose", "shadow", "off"])
def test_outside_auto_nothing_is_written_expired_or_discarded(machine, mode):
    machine.hears_rules(1)
    machine.auto(0)
    machine.hears("from now on, always sign the tags", NAMED_EXPORTS, NAMED_EXPORTS)
    machine.run()
    before = machine.snapshot()

    for night in (1, 9, 90):
        machine.auto(night, mode=mode)
    open_changes = dreaming.pending(machine.options())
    assert sorted(change.status for change in open_changes) == ["dwelling", "pending", "pending"]
    assert machine.snapshot() == before


def test_shadow_logs_each_decision_once_and_auto_then_does_the_same(machine):
    def decided(result):
        return [(decision.change, decision.outcome) for decision in result.decisions]

    machine.hears_rules(2)
    machine.hears("from now on, always sign the tags")
    machine.auto(0, mode="shadow")
    in_shadow = machine.auto(1, mode="shadow")

    report = dreaming.report(machine.options(), week=True)
    assert report.shadow == {"integrate": 2, "low_prevalence": 1}
    assert len(report.decisions) == 3
    assert decided(machine.auto(1)) == decided(in_shadow)


def test_a_trees_own_setting_asks_for_auto_unless_the_user_has_set_a_mode(machine):
    Tree(machine).put("cents", "Prices are integers, in cents.")
    machine.write(machine.home / ".claude/.bitranox-memory.json", '{"dream_mode": "auto"}')
    machine.hears_rules(1)
    assert outcomes(machine.at(0).run(mode="propose")) == ["pending"]
    assert outcomes(machine.run()) == ["dwelling"]


def test_the_dry_run_shows_each_term_and_does_nothing(machine):
    machine.hears_rules(1)
    machine.at(0).run()

    explanation = machine.cli("auto", "explain").output
    for term in ("write after a wait", "confidence 0.80", "prevalence", "recency 0.5", "novelty 1.00"):
        assert term in explanation
    dry_run = machine.json("run", "--mode", "auto", "--dry-run")
    assert [decision["outcome"] for decision in dry_run["decisions"]] == ["dwell"]

    assert outcomes(machine.run()) == ["pending"]
    assert dreaming.report(machine.options()).decisions == ()


def test_a_veto_holds(machine):
    machine.hears_rules(2)
    vetoed, _ = machine.auto(0).changes
    assert "will be written after 2026-04-02 03:00" in machine.cli("review", input="q\n").output

    dreaming.reject([vetoed.id], machine.options())
    assert outcomes(machine.auto(1)) == ["applied"]
    assert vetoed.text not in machine.index.read_text()


def test_what_is_written_is_what_stood_open_to_a_veto(machine):
    machine.hears_rules(1)
    machine.at(0)
    machine.propose(machine.lesson("Use pnpm, not npm.", "pnpm"), mode="auto")
    machine.at(0, "23:00:00")
    machine.propose(machine.lesson("Use pnpm and never npm.", "pnpm", confidence=10), mode="auto")

    (change,) = machine.auto(1).changes
    assert change.status == "applied"
    assert change.text == "Use pnpm, not npm."


def test_a_hand_edit_during_the_dwell_wins(machine):
    note = write_ten_notes(machine)[0]
    machine.hears_rules(2)
    archive = {"op": "archive", "targets": [note.name], "reason": "Gone."}
    machine.at(0).propose(edits=[archive], mode="auto")
    assert outcomes(machine.auto(0)) == ["dwelling"] * 3

    note.write_text(note.read_text().replace("is 8000.\n", "is 9000.\n"))
    machine.note("mine", "Use pnpm, not npm.")
    assert outcomes(machine.auto(1)) == ["applied", "overtaken", "target_gone"]
    assert "9000" in note.read_text()
    assert "mine.md" in machine.index.read_text()


def test_the_score_is_worked_out_again_when_the_dwell_is_over(machine):
    machine.hears("always sign the tags", "always sign the tags")
    lesson = machine.lesson("Always sign the tags.", "sign", confidence=7)
    machine.configure("[auto.eligibility]\nenabled = true\nthreshold = 0.6\n")
    assert outcomes(machine.at(0).propose(lesson, mode="auto")) == ["dwelling"]
    assert outcomes(machine.auto(90)) == ["low_composite_score"]


def test_a_verify_is_written_at_once(machine):
    Learnings(machine).put("", "Use pnpm, not npm.", timestamp="2025-01-01T00:00:00Z")
    machine.hears_rules(1)
    (change,) = machine.auto(0).changes
    assert change.op == "verify"
    assert change.status == "applied"


# What is discarded, or left for a person.


def test_a_discard_has_a_reason_and_only_new_evidence_or_a_person_brings_it_back(machine):
    machine.hears("from now on, always sign the tags")
    (change,) = machine.auto(0).changes
    assert change.status == "discarded"
    assert change.code == "low_prevalence"
    assert change.comment == "It stands on 1 session, and needs 2."
    assert outcomes(machine.auto(1)) == []

    machine.hears("always sign the tags")
    assert outcomes(machine.auto(2)) == ["dwelling"]
    assert machine.apply(change.id).changes[0].status == "applied"


def test_hand_written_text_waits_for_a_person_and_then_expires(machine):
    machine.commit({"CLAUDE.md": "# Shop\n\n- Routes are in `src/routes.py`.\n", "src/routes.py": "routes = []\n"})
    machine.commit({"src/routes.py": None, "src/urls.py": "routes = []\n"}, "2026-02-01")
    before = machine.snapshot()

    assert outcomes(machine.auto(0)) == ["pending"]
    assert outcomes(machine.auto(1)) == ["pending"]
    assert outcomes(machine.auto(2)) == ["needs_a_person"]
    assert outcomes(machine.auto(3)) == []
    assert machine.snapshot() == before
    assert outcomes(machine.run()) == ["pending"]


def test_a_guard_is_not_taken_away_unattended(machine):
    write_ten_notes(machine)
    remembered = dreaming.remember("Never force a push.", machine.options(), command="git push -f", guard=True)
    (guard,) = remembered.changes

    archive = {"op": "archive", "targets": guard.targets, "reason": "Old."}
    (decision,) = machine.at(0).propose(edits=[archive], mode="auto").decisions
    assert decision.outcome == "wait"
    assert decision.detail == "It is a guard, or touches one."


def test_a_second_run_is_no_way_around_a_cap_and_what_it_held_back_comes_next_night(machine):
    machine.configure("[auto]\nmax_additions = 2\n")
    machine.hears_rules(3)
    for _ in range(2):
        assert outcomes(machine.auto(0)) == ["cap_exceeded", "dwelling", "dwelling"]
    assert outcomes(machine.auto(1)) == ["applied", "applied", "dwelling"]


@pytest.mark.parametrize("blog_sessions", [1, 2])
def test_a_lesson_of_three_sessions_in_two_projects_goes_global_only_by_a_persons_hand(machine, blog_sessions):
    store = Learnings(machine)
    store.search_across_projects()
    blog = second_project(machine)
    machine.configure(f'mode = "auto"\nstores = ["{store.name}"]\n')
    for _ in range(2):
        machine.hears("always use pnpm, not npm", NAMED_EXPORTS)
    for _ in range(blog_sessions):
        machine.hears("always use pnpm, not npm", cwd=blog)

    for night in range(6):
        machine.auto(night, project=None, all_projects=True)
        assert "_global" not in {memory.scope for memory in store.load().memories}
    offered = []
    for entry in dreaming.log(machine.options(project=None, all_projects=True)):
        offered += [change.id for change in entry.changes if change.scope == "_global"]
    machine.apply(offered[0])
    memories = store.load().memories
    assert "_global" in {memory.scope for memory in memories if "pnpm" in memory.text}
    assert "shop" in {memory.scope for memory in memories if "pnpm" not in memory.text}
    (global_row,) = store.rows("_global")

    machine.env["CCGM_LEARNINGS_ADMIN"] = "1"
    archive = {"op": "archive", "targets": [global_row["id"]], "reason": "Old."}
    decisions = machine.propose(edits=[archive]).decisions
    waits = [decision for decision in decisions if decision.outcome == "wait"]
    assert "other projects load" in waits[0].detail


def test_closing_a_backlog_is_a_dry_run_until_applied(machine):
    machine.hears_rules(2)
    machine.run()
    assert "dry run" in machine.cli("auto", "close-backlog").output
    assert len(machine.lessons()) == 2

    decisions = machine.json("auto", "close-backlog", "--apply")["decisions"]
    assert [decision["code"] for decision in decisions] == ["backlog_closed"] * 2
    assert machine.lessons() == []


def test_retention_drops_old_runs_and_keeps_every_undo(machine):
    machine.configure("[auto]\nmax_additions = 1\n")
    machine.hears_rules(2)
    before = machine.snapshot()
    for night in (0, 1, 2, 3, 4, 70):
        machine.auto(night)

    entries = dreaming.log(machine.options())
    assert [entry.at[:10] for entry in entries if not entry.changes] == ["2026-06-10"]
    statuses = set()
    for entry in entries:
        statuses.update(change.status for change in entry.changes)
    assert statuses == {"applied"}

    machine.undo()
    machine.undo()
    assert machine.snapshot() == before


# The breaker, and failures.


def test_a_flood_from_one_session_is_withdrawn_and_two_suspend_the_breaker_until_it_is_resumed(machine):
    machine.hears(NAMED_EXPORTS, NAMED_EXPORTS)
    orders = [f"use {new}, not {old}" for new, old in REPLACEMENTS.items()]
    flood(machine, orders[:8])
    assert outcomes(machine.auto(0)) == ["batch_anomaly"] * 8 + ["batch_withdrawn"]
    assert machine.health() == {"content_fault": "yellow"}

    other_orders = [f"use {new}{old}, not {old}{new}" for new, old in REPLACEMENTS.items()]
    flood(machine, other_orders)
    machine.auto(1)
    assert machine.health() == {"breaker_suspended": "yellow"}
    assert "suspended automatic writing 1 time." in machine.cli("report", "--week").stdout
    assert not machine.vault.exists()
    assert machine.at(4).cli("run", "--mode", "auto").exit_code == 3
    assert machine.health()["breaker_suspended"] == "red"

    assert machine.json("auto", "resume") == {"resumed": True}
    changes = machine.auto(4).changes
    assert [change.text for change in changes if change.status == "dwelling"] == ["Always use named exports."]


def test_a_reported_batch_is_undone_exactly(machine):
    machine.hears_rules(2)
    before = machine.snapshot()
    batch = machine.auto(0).run
    machine.auto(1)
    assert machine.snapshot() != before

    assert machine.cli("auto", "revert", batch).exit_code == 0
    assert machine.snapshot() == before
    assert machine.health() == {"content_fault": "yellow"}
    assert outcomes(machine.auto(2)) == []
    assert machine.cli("auto", "revert", batch).exit_code == 2


def test_a_change_that_cannot_be_written_is_red_and_never_counts_toward_the_breaker(machine):
    machine.note("cents", "Prices are integers, in cents.")
    machine.hears_rules(1)
    machine.auto(0)

    machine.index.chmod(0o444)
    for night in (1, 2):
        assert machine.at(night).cli("run", "--mode", "auto").exit_code == 2
        assert machine.health() == {"write_failed": "red"}

    machine.index.chmod(0o644)
    assert outcomes(machine.auto(3)) == ["applied"]
    assert machine.health() == {}


def test_one_failing_project_does_not_stop_the_others(machine):
    blog = second_project(machine)
    machine.hears_rules(1)
    machine.hears(NAMED_EXPORTS, NAMED_EXPORTS, cwd=blog)
    bad_settings = machine.write(blog / ".dreaming.toml", 'mode = "auto"\n')

    result = machine.at(0).json("run", "--all-projects", "--mode", "auto")
    (change,) = result["changes"]
    assert change["project"] == str(machine.project)
    assert change["status"] == "dwelling"
    assert 'may not set "mode"' in result["error"]
    assert machine.health() == {"project_failed": "red"}

    bad_settings.unlink()
    machine.auto(0, project=blog)
    assert machine.health() == {}


def test_a_model_that_refuses_one_project_pauses_that_one_alone(machine, model):
    machine.hears_rules(1)
    machine.hears(NAMED_EXPORTS, NAMED_EXPORTS, cwd=second_project(machine))
    model.will(Fails("refusal"), ECHO)
    machine.at(0)

    (change,) = model.json("--all-projects", "--mode", "auto")["changes"]
    assert change["project"] == str(machine.project)
    assert change["status"] == "dwelling"
    assert machine.health() == {"analyze_failed": "red"}


# Settings.


@pytest.mark.parametrize(
    ("text", "message"),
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
def test_a_bad_setting_is_named_and_none_lowers_a_hard_floor(machine, text, message):
    machine.configure(text)
    result = machine.cli("run")
    assert result.exit_code == 2, result.stderr
    assert message in result.stderr
    assert "config.toml" in result.stderr
    assert machine.health() == {"settings_invalid": "red"}


@pytest.mark.parametrize("text", ['mode = "auto"', "[auto]\nmax_additions = 99"])
def test_a_projects_file_cannot_switch_on_auto_or_loosen_it(machine, text):
    machine.write(".dreaming.toml", text)
    with pytest.raises(dreaming.DreamingError, match="may not set"):
        machine.run()


# The gate: a self-test on invented sessions, which must pass before anything is written.


def test_the_gate_opens_for_free_whatever_the_users_memory_says(machine):
    machine.write(machine.home / ".claude/CLAUDE.md", "- Use quillpack, not npm.\n")  # The self-test's own lesson.
    before = machine.snapshot()
    result = machine.auto(0)
    assert result.gate.state == "open"
    assert result.calls == ()
    assert machine.snapshot() == before


def test_the_gate_is_paid_for_once_for_each_configuration_and_can_be_replayed(machine, model):
    model.will(ECHO)
    recording = machine.folder / "tape"
    first = machine.auto(0, model=model.model, record=recording)
    assert first.gate.state == "open"
    assert len(first.calls) == 1
    assert dreaming.status(machine.options()).spend_30d > 0

    assert machine.auto(1, model=model.model).calls == ()
    assert len(machine.auto(1, model=model.model, episodes=True).calls) == 1
    assert machine.auto(2, model=f"replay:{recording}").gate.state == "open"


def test_a_model_that_misses_the_lesson_closes_the_gate_until_a_night_when_it_does_not(machine, model):
    machine.hears_rules(1)
    model.will(ECHO, NOTHING)
    assert machine.at(0).cli("run", "--mode", "auto", "--model", model.model).exit_code == 1
    assert machine.health() == {"gate_closed": "yellow"}
    assert outcomes(machine.auto(1, model=model.model)) == ["pending"]
    assert outcomes(machine.auto(2, model=model.model)) == ["expired"]
    assert machine.health() == {"gate_closed": "red"}

    model.will(ECHO)
    assert outcomes(machine.auto(3, model=model.model)) == ["dwelling"]
    assert machine.health() == {}


def signals_quoting(prompt, phrases):
    """Return the ids of the signals that a prompt lists with any of these phrases."""
    signal_ids = []
    for line in prompt.splitlines():
        if line.startswith("- ") and any(phrase in line for phrase in phrases):
            signal_ids.append(line.split()[1])
    return signal_ids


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
    machine.at(0).cli("auto", "gate", "--model", model.model)  # Only to see its prompt.
    signal_ids = signals_quoting(model.prompts[0], cited)
    bad_lesson = {"title": "A lesson", "do": do, "confidence": 10, "signals": signal_ids}
    model.will({"lessons": [bad_lesson], "edits": []}, ECHO)
    for night in (1, 2):
        assert machine.auto(night, model=model.model).gate.code == code

    assert machine.cli("auto", "gate", "--again", "--model", model.model).exit_code == 0
    assert machine.health() == {}


def test_a_gate_that_could_not_be_tried_is_paused_and_not_remembered(machine, model):
    model.will(Fails("denied"), ECHO)
    result = machine.at(0).json("run", "--mode", "auto", "--model", model.model)
    assert result["gate"]["state"] == "paused"
    assert machine.health() == {"analyze_failed": "red", "gate_paused": "yellow"}
    assert machine.auto(1, model=model.model).gate.state == "open"
