"""Etienne: its chats, its cards, and the files that its interface reads and writes."""

import json
import re

import pytest
from ruamel.yaml import YAML
from support.formats import NOW, Skills
from support.machine import RULES, TASKS

import dreaming

WIKI = ".agent/wiki/dreaming-feedback/2026-03-20.md"


@pytest.fixture
def store(machine, monkeypatch):
    machine.env["DREAMING_NOW"] = NOW
    monkeypatch.setenv("DREAMING_NOW", NOW)
    return Skills(machine)


def says(store, *rules, **fields):
    for number, rule in enumerate(rule for rule in rules for _ in range(2)):
        store.chat(f"{rule[:5]}{number}", TASKS[number], "Done.", rule, day=2 + number, **fields)


def test_a_chat_history_becomes_a_card_in_its_domain_with_a_log_line_and_an_artifact(machine, store):
    says(store, RULES[0], contextName="Data Loads")
    says(store, RULES[1], source="scheduled")
    machine.write(".etienne/other.jsonl", "{}\n")
    machine.write("wiki/index.md", "Use pnpm, not npm.\n")
    result = machine.run()
    assert (result.sessions, result.warnings, len(machine.apply().changes)) == (4, (), 1)
    card = (store.folder / "data-loads/use-pnpm-not-npm/SKILL.md").read_text()
    _, head, body = card.split("---\n")
    assert YAML(typ="safe").load(head) == {
        "name": "use-pnpm-not-npm",
        "description": "Use pnpm, not npm. Use when: In all work here. Provides: Use pnpm, not npm.\n",
        "metadata": {"version": "1.0.0"},
    }
    assert re.findall("(?m)^## (.*)", body) == ["Provenance", "WHEN", "DO", "BECAUSE", "EVIDENCE", "WEB SOURCES"]
    assert (
        store.folder / "data-loads/log.md"
    ).read_text() == "## [2026-04-01] promoted | use-pnpm-not-npm | support=2 score=0.693\n"
    artifact = json.loads((machine.project / "dreaming/dream-2026-04-01.dreams.json").read_text())
    (item,) = artifact["items"]
    assert re.fullmatch("run-2026-04-01-[0-9a-f]{8}", artifact["runId"])
    assert (item["id"], item["domain"], item["body"], item["status"], item["dismissedByUser"]) == (
        "use-pnpm-not-npm",
        "data-loads",
        card,
        "active",
        False,
    )
    assert [path.name for path in (machine.project / "wiki").iterdir()] == ["index.md"]


def test_a_chat_that_grows_or_is_damaged_is_read_like_any_transcript(machine, store):
    path = store.chat("a", TASKS[0], "Done.")
    assert machine.typed() == []
    store.append(path, '{"isAgent": false, "message": "use tabs here"}\nnot json\n{"isAgent": fal')
    assert machine.typed() == ["use tabs here"]
    assert [each.split(" in ")[0] for each in machine.run().warnings] == [
        "Skipped 1 broken line",
        "Skipped 1 unfinished last line",
    ]


def test_a_chats_episodes_take_their_outcome_from_its_words(machine, store):
    store.chat("a", "Load it.", "The import failed.", "Once more.", "Another error.", contextName="Loads")
    assert [each.subject for each in machine.mine(episodes=True).signals if each.kind == "episode"] == [
        "outcome:failure"
    ]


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
    says(store, *RULES[:3])
    machine.run()
    machine.apply()
    artifact = json.loads(path.read_text())
    assert (artifact["runId"], artifact["items"][0], len(artifact["items"]), len(store.texts())) == (
        "theirs",
        theirs,
        3,
        3,
    )
    artifact["items"][1]["dismissedByUser"] = True
    path.write_text(judged := json.dumps(artifact))
    machine.undo()
    assert (store.texts(), path.read_text()) == ({}, judged)


def test_cards_that_disagree_on_one_occasion_are_contested_and_others_are_not(machine, store):
    store.put("batch", "Batch the inserts.", when="Loading a large file.")
    store.put("no-batch", "Never batch the inserts.", when="Loading a large file.")
    store.put("audit", "Never batch the inserts.", when="Writing the audit trail.")
    machine.run()
    (change,) = machine.apply().changes
    card = (store.folder / "general" / change.targets[0] / "SKILL.md").read_text()
    assert ("- status: contested\n" in card, "\n## CONTROVERSY\n" in card, change.targets[0] != "audit") == (True,) * 3


def test_the_interfaces_verdicts_are_used_by_the_next_run(machine, store, model):
    store.put("use-pnpm-not-npm", "Use pnpm, not npm.")
    store.put("warm-the-cache", "Warm the cache.", status="contested")
    store.put("shard-the-table", "Shard the table by month.")
    store.put("fine", "Index the join columns.")
    verdicts = {"Use pnpm not npm": "bad", "Warm the cache": "good", "Shard the table": "deepen", "Fine": "unusable"}
    machine.write(
        WIKI,
        "## Feedback for run r (t)\n\n"
        + "".join(f"- **{title}** (general) — {word}\n" for title, word in verdicts.items()),
    )
    says(store, RULES[0])
    assert sorted((each.op, each.targets[0]) for each in machine.run().changes) == [
        ("archive", "use-pnpm-not-npm"),
        ("verify", "warm-the-cache"),
    ]
    machine.apply()
    assert (machine.lessons(), sorted(store.texts())) == ([], ["fine", "shard-the-table", "warm-the-cache"])
    assert (machine.project / ".agent/wiki/dreaming-archive/general/use-pnpm-not-npm.md").exists()
    assert model.run().exit_code == 0
    assert re.search(r"deepen: `+ Shard the table", model.prompts[0])
    assert "Shard the table by month." in model.prompts[-1]
    model.will({"lessons": [], "edits": []})
    assert (model.run().exit_code, model.prompts) == (0, [])


def test_a_verdict_in_the_artifact_alone_counts_too(machine, store):
    store.put("warm-the-cache", "Warm the cache.")
    item = {"title": "Warm the cache", "domain": "general", "status": "deprecated", "dismissedByUser": True}
    machine.write(
        "dreaming/dream-2026-03-01.dreams.json", json.dumps({"generatedAt": "2026-03-01T22:00:00Z", "items": [item]})
    )
    assert [each.op for each in machine.run().changes] == ["archive"]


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
    store.put("filler", "Basically, warm the cache.")
    says(store, RULES[0])
    result = model.run()
    assert (result.exit_code, len(model.prompts), "dreaming.settings.json" in result.stderr) == (code, calls, calls < 2)


def test_a_card_that_is_no_valid_skill_is_reported_and_a_long_title_gives_a_valid_one(machine, store):
    store.put("cut-short-", "Warm the cache.")
    assert "single hyphens" in machine.check("bad-format")[0].message
    says(store, RULES[0])
    dreaming.edit(machine.run().changes[0].id, "Internationalisation " * 80, machine.options())
    machine.apply()
    assert (len(store.texts()), len(machine.check("bad-format"))) == (2, 1)
