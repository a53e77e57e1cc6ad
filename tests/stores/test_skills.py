"""Etienne: its chats, its cards, and the files that its interface reads and writes."""

import json
import re

import pytest
from ruamel.yaml import YAML
from support.curating import answer, edit
from support.doubles import NOTHING
from support.formats import NOW, Skills
from support.machine import RULES, TASKS

import dreaming

WIKI = ".agent/wiki/dreaming-feedback/2026-03-20.md"


@pytest.fixture
def store(machine, monkeypatch):
    machine.env["DREAMING_NOW"] = NOW
    monkeypatch.setenv("DREAMING_NOW", NOW)
    return Skills(machine)


def say_twice(store, *rules, **fields):
    number = 0
    for rule in rules:
        for _ in range(2):
            store.chat(f"{rule[:5]}{number}", TASKS[number], "Done.", rule, day=2 + number, **fields)
            number += 1


def test_a_chat_history_becomes_a_card_in_its_domain_with_a_log_line_and_an_artifact(machine, store):
    say_twice(store, RULES[0], contextName="Data Loads")
    say_twice(store, RULES[1], source="scheduled")
    machine.write(".etienne/other.jsonl", "{}\n")
    machine.write("wiki/index.md", "Use pnpm, not npm.\n")
    result = machine.run()
    assert result.sessions == 4
    assert result.warnings == ()
    assert len(machine.apply().changes) == 1

    card = (store.folder / "data-loads/use-pnpm-not-npm/SKILL.md").read_text()
    _, head, body = card.split("---\n")
    assert YAML(typ="safe").load(head) == {
        "name": "use-pnpm-not-npm",
        "description": "Use pnpm, not npm. Use when: In all work here. Provides: Use pnpm, not npm.\n",
        "metadata": {"version": "1.0.0"},
    }
    assert re.findall("(?m)^## (.*)", body) == ["Provenance", "WHEN", "DO", "BECAUSE", "EVIDENCE", "WEB SOURCES"]
    log = (store.folder / "data-loads/log.md").read_text()
    assert log == "## [2026-04-01] promoted | use-pnpm-not-npm | support=2 score=0.783\n"

    artifact = json.loads((machine.project / "dreaming/dream-2026-04-01.dreams.json").read_text())
    assert re.fullmatch("run-2026-04-01-[0-9a-f]{8}", artifact["runId"])
    (item,) = artifact["items"]
    assert item["id"] == "use-pnpm-not-npm"
    assert item["domain"] == "data-loads"
    assert item["body"] == card
    assert item["status"] == "active"
    assert item["dismissedByUser"] is False
    assert [path.name for path in (machine.project / "wiki").iterdir()] == ["index.md"]


def test_a_chat_that_grows_or_is_damaged_is_read_like_any_transcript(machine, store):
    path = store.chat("a", TASKS[0], "Done.")
    assert machine.typed() == []
    store.append(path, '{"isAgent": false, "message": "use tabs here"}\nnot json\n{"isAgent": fal')
    assert machine.typed() == ["use tabs here"]
    warnings = [warning.split(" in ")[0] for warning in machine.run().warnings]
    assert warnings == ["Skipped 1 broken line", "Skipped 1 unfinished last line"]


def test_a_chats_episodes_take_their_outcome_from_its_words(machine, store):
    store.chat("a", "Load it.", "The import failed.", "Once more.", "Another error.", contextName="Loads")
    signals = machine.mine(episodes=True).signals
    assert [signal.subject for signal in signals if signal.kind == "episode"] == ["outcome:failure"]


def test_the_artifact_holds_the_top_items_and_keeps_what_the_interface_wrote(machine, store):
    theirs = {
        "id": "x",
        "domain": "d",
        "title": "X",
        "compositeScore": 0.9,
        "status": "active",
        "dismissedByUser": True,
        "kind": "k",
    }
    path = machine.write("dreaming/dream-2026-04-01.dreams.json", json.dumps({"runId": "theirs", "items": [theirs]}))
    machine.write(".etienne/dreaming.settings.json", '{"enabled": true, "maxItems": 3}')
    say_twice(store, *RULES[:3])
    machine.run()
    machine.apply()
    artifact = json.loads(path.read_text())
    assert artifact["runId"] == "theirs"
    assert artifact["items"][0] == theirs
    assert len(artifact["items"]) == 3
    assert len(store.texts()) == 3

    artifact["items"][1]["dismissedByUser"] = True
    with_a_verdict = json.dumps(artifact)
    path.write_text(with_a_verdict)
    machine.undo()
    assert store.texts() == {}
    assert path.read_text() == with_a_verdict


def test_cards_that_disagree_on_one_occasion_are_contested_and_others_are_not(machine, store):
    store.put("batch", "Batch the inserts.", when="Loading a large file.")
    store.put("no-batch", "Never batch the inserts.", when="Loading a large file.")
    store.put("audit", "Never batch the inserts.", when="Writing the audit trail.")
    machine.run()
    (change,) = machine.apply().changes
    card = (store.folder / "general" / change.targets[0] / "SKILL.md").read_text()
    assert "- status: contested\n" in card
    assert "\n## CONTROVERSY\n" in card
    assert change.targets[0] != "audit"


def test_the_interfaces_verdicts_are_used_by_the_next_run(machine, store, model):
    store.put("use-pnpm-not-npm", "Use pnpm, not npm.")
    store.put("warm-the-cache", "Warm the cache.", status="contested")
    store.put("shard-the-table", "Shard the table by month.")
    store.put("fine", "Index the join columns.")
    machine.write(
        WIKI,
        "## Feedback for run r (t)\n\n"
        "- **Use pnpm not npm** (general) — bad\n"
        "- **Warm the cache** (general) — good\n"
        "- **Shard the table** (general) — deepen\n"
        "- **Fine** (general) — unusable\n",
    )
    say_twice(store, RULES[0])
    planned = sorted((change.op, change.targets[0]) for change in machine.run().changes)
    assert planned == [("archive", "use-pnpm-not-npm"), ("verify", "warm-the-cache")]

    machine.apply()
    assert machine.lessons() == []
    assert sorted(store.texts()) == ["fine", "shard-the-table", "warm-the-cache"]
    assert (machine.project / ".agent/wiki/dreaming-archive/general/use-pnpm-not-npm.md").exists()

    assert model.run().exit_code == 0
    assert re.search(r"deepen: `+ Shard the table", model.prompts[0])
    assert "Shard the table by month." in model.prompts[-1]
    model.will({"lessons": [], "edits": []})
    assert model.run().exit_code == 0
    assert model.prompts == []


def test_a_verdict_in_the_artifact_alone_counts_too(machine, store):
    store.put("warm-the-cache", "Warm the cache.")
    item = {"title": "Warm the cache", "domain": "general", "status": "deprecated", "dismissedByUser": True}
    artifact = {"generatedAt": "2026-03-01T22:00:00Z", "items": [item]}
    machine.write("dreaming/dream-2026-03-01.dreams.json", json.dumps(artifact))
    assert [change.op for change in machine.run().changes] == ["archive"]


@pytest.mark.parametrize(
    ("settings", "code", "calls"),
    [({"enabled": False}, 0, 0), ({"maxBudget": 2}, 3, 0), ({"maxBudget": 4}, 0, 2), ({"maxLlmCalls": 1}, 3, 1)],
)
def test_its_settings_and_spending_limit_a_run(machine, store, model, settings, code, calls):
    machine.write(".etienne/dreaming.settings.json", json.dumps(settings))
    costs = [
        {"timestamp": "2026-04-01T01:00:00Z", "requestCosts": 2},
        {"timestamp": "2026-03-31T23:00:00Z", "requestCosts": 9},
    ]
    machine.write(".etienne/costs.json", json.dumps(costs))
    store.put("stale", "The cache rewrite is in progress.")
    say_twice(store, RULES[0])
    result = model.run()
    assert result.exit_code == code
    assert len(model.prompts) == calls
    was_limited = calls < 2
    assert ("dreaming.settings.json" in result.stderr) == was_limited


def test_a_card_that_is_no_valid_skill_is_reported_and_a_long_title_gives_a_valid_one(machine, store):
    store.put("cut-short-", "Warm the cache.")
    assert "single hyphens" in machine.check("bad-format")[0].message
    say_twice(store, RULES[0])
    dreaming.edit(machine.run().changes[0].id, "Internationalisation " * 80, machine.options())
    machine.apply()
    assert len(store.texts()) == 2
    assert len(machine.check("bad-format")) == 1


def test_a_lesson_under_the_gate_waits_until_it_comes_up_again(machine, store):
    store.chat("a", TASKS[0], "Done.", "From now on, never edit the generated client.")
    result = machine.run()
    assert result.changes == ()
    assert "a card needs 0.78" in str(result.set_aside)
    store.chat("b", TASKS[1], "Done.", "From now on, never edit the generated client.", day=3)
    assert len(machine.lessons()) == 1


def test_strategies_are_said_to_need_a_model_until_an_agent_has_answered(machine, store):
    store.chat("orders", "The load is slow.", "Sorting made it fast.", "Good.", "Noted.")
    assert "strategies" in machine.cli("run").stdout
    dreaming.propose(NOTHING, machine.options())
    assert "strategies" not in machine.cli("run").stdout


def test_a_strategy_is_drawn_from_whole_chats_once(machine, store, model):
    long_reply = "The rows look sound. " * 60 + "Sorting by the key first made the load fast."
    for day, table in enumerate(("orders", "refunds", "stock"), 2):
        store.chat(table, f"The load of {table} is slow.", long_reply, f"Good, {table} is in.", "Noted.", day=day)
    model.will(NOTHING)
    pages = machine.cli("mine").stdout + machine.cli("mine", "--part", 2).stdout
    conversations = pages.partition("## Conversations")[2]
    assert conversations.count("Sorting by the key first") == 3

    strategy = {"title": "Sort before loading", "when": "When a load is slow", "type": "project", "confidence": 9}
    strategy["do"] = "sorting by the key first makes the load fast"
    strategy["because"] = "It made three slow loads fast."
    strategy["signals"] = re.findall(r"(?m)^- (\w{10}) ", conversations)
    model.will(NOTHING, {"lessons": [strategy], "edits": []})
    assert model.run().exit_code == 0
    assert "Sorting by the key first" in model.prompts[1]
    (change,) = machine.apply().changes
    assert "sorting by the key first" in store.texts()[change.targets[0]].lower()

    model.will(NOTHING)
    model.run()
    assert not any("## Conversations" in prompt for prompt in model.prompts)


def test_cards_that_say_one_thing_in_other_words_are_merged_on_a_models_word(machine, store, model):
    store.put("both-codes", "Check the design against both codes.", when="Reviewing a design.", domain="review")
    store.put("every-standard", "Hold it to each standard that applies.", when="Choosing a part.", domain="parts")
    assert machine.run().changes == ()
    model.will(answer(edit("merge", "both-codes", "every-standard")))
    model.run()
    machine.apply()
    (text,) = store.texts().values()
    assert "both codes" in text
    assert "each standard" in text
