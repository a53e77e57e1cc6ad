"""mhlavac's store of one subagent: its rules for each entry, and the record that a dream leaves."""

import re
import time

import pytest
from support.curating import answer, curate, edit
from support.formats import NOW, Tiers


@pytest.fixture
def store(machine, monkeypatch):
    machine.env["DREAMING_NOW"] = NOW
    monkeypatch.setenv("DREAMING_NOW", NOW)
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    tiers = Tiers(machine)
    tiers.fill()
    return tiers


def planned(machine, **options):
    changes = machine.run(**options).changes
    return sorted((change.op, *change.targets) for change in changes if change.status == "pending")


def markdown_files(folder, relative_to):
    return {path.relative_to(relative_to): path.read_bytes() for path in folder.rglob("*.md")}


def test_each_entry_meets_the_first_rule_that_fits(machine, store):
    store.put("old-way", "Poll the queue.", importance=9, superseded_by="new-way")
    store.put("new-way", "Subscribe to the topic.", importance=6)
    store.put("old-and-weighty", "Tell the owner first.", importance=7, captured="2024-01-01")
    store.put("stale-trifle", "The lobby has a plant.", importance="3  # hardly", captured="2025-12-31")
    store.put("young-trifle", "The lift is slow.", importance=3, captured="2026-01-01")
    store.put("fleeting", "It rained.", importance=1, captured="2026-03-01")
    store.put("cited-trifle", "The stairs creak.", importance=2, captured="2025-01-01")
    store.put("citer", "As in cited-trifle, tread lightly.", log="web/decisions.md")
    store.put("pinned-trifle", "The door is red.", importance=1, captured="2025-01-01", pinned="true")
    store.put("lost-successor", "Use the side gate.", superseded_by="no-such-entry")
    store.put(
        "warm-redis-cache", "Warm the redis cache before the demo.", captured="2026-02-10", importance=6, tags="[demo]"
    )
    store.put("redis-cache-warming", "Before a demo, warm the redis cache. It takes a minute.", captured="2026-01-10")
    store.put("redis-cache-flush", "Never warm the redis cache in tests.")
    assert planned(machine) == [
        ("archive", "fleeting"),
        ("archive", "stale-trifle"),
        ("merge", "redis-cache-warming", "warm-redis-cache"),
        ("supersede", "new-way", "old-way"),
    ]

    machine.apply()
    (kept,) = [memory for memory in store.load().memories if memory.id == "redis-cache-warming"]
    assert kept.created == "2026-01-10"
    assert kept.written == "2026-04-01"
    assert kept.importance == 6
    assert kept.tags == ("demo",)
    archive = (store.path / "archive/what-works.md").read_text()
    assert len(archive.split("\n## ")) == 4
    assert "superseded_by: redis-cache-warming\n" in archive


def test_entries_that_are_only_named_alike_are_left_to_a_model(machine, store, model):
    store.put("retry-hid-timeout", "A retry masked the real deadline.")
    store.put("retry-timeout-masked", "Looping on errors concealed how slow the call was.")
    assert planned(machine) == []
    assert model.run().exit_code == 0
    assert "Their names overlap." in model.prompts[-1]


def test_a_dream_leaves_one_snapshot_one_entry_and_one_line_however_it_is_accepted(machine, store):
    for name in ("plant", "lift"):
        store.put(f"{name}-trifle", f"There is a {name}.", importance=2, captured="2025-01-01")
    for name in ("dns", "cron", "lease"):
        store.put(f"{name}-race", f"The {name} fired too early.", log="failures.md", attribution="timing")
    diary = store.memory / "DREAMS.md"
    machine.write(diary, "# Dreams\n\n## 2026-02-01-2200 — consolidation\n- duration: 2m\n")
    log = machine.write(store.path / "log.md", "## [2026-03-01 09:00] session | work\n")
    before = markdown_files(store.path, relative_to=store.path)
    pattern = edit("summarize", "dns-race", "cron-race", "lease-race", text="Things fire before their turn.")
    pattern |= {"cause": "Nothing waits for the step before.", "remedy": "Wait for a sign that it is ready."}
    curate(machine, pattern, rationale="Most failures here are one race.")
    change_ids = [change.id for change in machine.run().changes]
    for change_id in change_ids:
        machine.apply(change_id)

    snapshots = store.path / "cache/snapshots"
    snapshot = snapshots / "dream-2026-04-01-100000"
    assert markdown_files(snapshots, relative_to=snapshot) == before
    entry = diary.read_text().partition("## 2026-04-01-1000 — consolidation\n")[2]
    assert re.search(r"- before: 15 entries / \d+ lines / avg importance 4.8\n- after: 13 entries", entry)
    headings = re.findall(r"(?m)^### .*", entry)
    assert headings[:3] == ["### dropped (-2)", "### merged (-0)", "### promoted episodic → semantic (+1)"]
    assert '- "plant-trifle" — Its importance is 2, it is 455 days old, and nothing refers to it.\n' in entry
    log_line = "## [2026-04-01 10:00] dream | consolidated 15 entries → 13, 1 promoted, 2 dropped"
    assert log.read_text().endswith(f"work\n\n{log_line}\n")
    assert "Most failures here are one race." in entry
    shared_note = (store.memory / "_shared/timing-patterns.md").read_text()
    assert "**Cause:** Nothing waits for the step before.\n\n**Remedy:** Wait for a sign" in shared_note
    assert "- cron-race (failures.md)\n" in shared_note
    assert (store.memory / "failures.md").read_text().count("promoted_to: _shared/timing-patterns.md\n") == 3
    assert planned(machine, force=True) == []
    assert machine.check() == []

    (stats,) = machine.json("stats")["stores"]
    (what_works,) = [diff for diff in stats["diffs"] if diff["file"] == "memory/what-works.md"]
    assert sorted(what_works["dropped"]) == ["lift-trifle", "plant-trifle"]
    assert what_works["before"]["entries"] == 12
    assert what_works["after"]["entries"] == 10
    assert "- Dropped: ` plant-trifle `, ` lift-trifle `" in machine.cli("stats").stdout

    store.append(log, "\n## [2026-04-02 09:00] session | more work\n")
    (undone,) = machine.undo(change_ids[0]).changes
    assert undone.targets[0] not in diary.read_text()
    assert "### dropped (-1)" in diary.read_text()
    assert re.search(r"15 entries → 14, 1 promoted, 1 dropped\n\n.*more work\n$", log.read_text())
    assert markdown_files(snapshots, relative_to=snapshot) == before


def test_the_first_dream_of_a_new_store_starts_from_nothing(machine, store):
    new = Tiers(machine, "new")
    machine.hears_rules(2)
    machine.run(stores=[new.name])
    machine.apply()
    assert "consolidated 0 entries → 2, " in (new.path / "log.md").read_text()


def test_the_inventory_counts_entries_and_no_samples(machine, store):
    log = store.memory / "what-works.md"
    store.append(log, "\n## [2026-01-01] a note\n\n## amber-lamp\n\nNo metadata.\n")
    store.append(log, "\n## Copied Sample\n\\`\\`\\`yaml\nimportance: 9\ntags:\n  - ui\n\\`\\`\\`\nText.\n")
    (stats,) = machine.json("stats")["stores"]
    assert stats["agent"] == "scout"
    assert stats["due"] is True
    assert stats["totals"] == {"files": 1, "entries": 12, "scored": 11, "duplicate_candidates": 1}
    assert stats["files"][0]["importance_histogram"] == {"4": 3, "5": 3, "6": 2, "7": 2, "9": 1}
    assert store.load().memories[-1].tags == ("ui",)


def test_a_log_with_an_open_fence_is_named_and_nothing_is_dropped_meanwhile(machine, store):
    store.put("trifle", "There is a plant.", importance=2, captured="2025-01-01")
    log = machine.write(store.memory / "decisions.md", "## one\n```yaml\nimportance: 5\n\nSee trifle.\n")
    result = machine.run()
    assert result.changes == ()
    assert result.incomplete == (str(log),)
    assert "never closed" in result.warnings[-1]


@pytest.mark.parametrize("why", ["fewer than 10", "under 7 days"])
def test_a_small_or_recently_dreamed_store_is_skipped_unless_forced(machine, store, why):
    if why == "fewer than 10":
        store = Tiers(machine, "small")
        diary = ""
    else:
        diary = "## 2026-03-26-2200 — consolidation\n"
    store.put("trifle", "There is a plant.", importance=2, captured="2025-01-01")
    machine.write(store.memory / "DREAMS.md", diary)
    result = machine.run()
    assert result.changes == ()
    assert any(why in warning for warning in result.warnings)

    forced = machine.json("run", "--force")
    assert [change["op"] for change in forced["changes"]] == ["archive"]
    assert planned(machine) == [("archive", "trifle")]


def test_one_agents_dream_never_touches_another_or_the_project(machine, store):
    critic = Tiers(machine, "critic")
    critic.fill()
    critic.put("trifle", "There is a plant.", importance=2, captured="2025-01-01")
    machine.write("CLAUDE.md", "- The amber board shows the rebma feed.\n")
    assert planned(machine, stores=[store.name]) == []
    assert planned(machine) == [("archive", "trifle")]

    store.put("plant", "There is a plant.")
    edit = {"op": "merge", "targets": ["plant", "trifle"], "text": "There is a plant."}
    (skipped,) = machine.propose(edits=[edit]).set_aside
    assert "never mixed" in skipped.reason


def test_an_entry_that_comes_up_again_is_rescored(machine, store):
    store.put("pnpm", "Use pnpm, not npm.", importance="4  # a guess")
    machine.hears_rules(1)
    assert planned(machine) == [("verify", "pnpm")]
    machine.apply()
    assert "importance: 6  # a guess\ncaptured: 2026-02-01\n" in (store.memory / "what-works.md").read_text()
    assert '- "pnpm" — 4 → 6, ' in (store.memory / "DREAMS.md").read_text()


def test_critical_facts_are_started_from_the_weightiest_and_kept_within_their_budget(machine, store):
    store.put("owner", "Ask the owner before any purchase.", importance=9)
    file = machine.write(store.memory / "critical_facts.md", "# Critical facts\n\n<!-- - A sample -->\n")
    machine.run()
    machine.apply()
    assert file.read_text().endswith("-->\n\n- Ask the owner before any purchase.\n")

    facts = []
    for word in ("north", "south", "east", "west", "ring"):
        padding = f"{word}s " * 30
        facts.append(f"The {word} line {padding}today.")
    store.append(file, "".join(f"- {fact}\n" for fact in facts))
    assert [op for op, *_ in planned(machine, force=True)] == ["fix-index", "move"]

    machine.apply()
    assert len(file.read_text().split()) <= 140
    for fact in facts:
        copies = [text for text in store.texts().values() if fact in text]
        assert len(copies) == 1
    assert "Ask the owner" in file.read_text()


def test_a_comment_gives_way_before_any_critical_fact_does(machine, store):
    facts = "".join(f"- The {word} gate opens at dawn.\n" for word in ("north", "south", "east", "west"))
    file = machine.write(store.memory / "critical_facts.md", f"# Facts\n\n<!-- {'Fill this in. ' * 45}-->\n\n{facts}")
    machine.run()
    machine.apply()
    assert file.read_text() == f"# Facts\n\n{facts}"


def test_with_no_model_a_pattern_is_reported_and_no_note_is_written(machine, store):
    for name in ("dns", "cron", "lease"):
        store.put(f"{name}-race", f"The {name} fired too early.", log="failures.md", attribution="timing")
    assert planned(machine) == []
    assert len(machine.check("pattern")) == 1
    assert "not done without a model" in machine.cli("run").output


def test_a_model_lowers_a_score_and_distils_the_critical_facts_again(machine, store, model):
    store.put("owner", "Ask the owner before any purchase.", importance=9)
    store.put("lobby", "The lobby has a plant.", importance=8)
    file = machine.write(store.memory / "critical_facts.md", "# Facts\n\n- The lobby has a plant.\n- Be brief.\n")
    distilled = edit("distil", text="Be brief.\nAsk the owner before any purchase.")
    model.will(answer(edit("rescore", "lobby", importance=2), distilled))
    model.run()
    machine.apply()
    assert sorted(file.read_text().splitlines()[2:]) == ["- Ask the owner before any purchase.", "- Be brief."]
    assert [memory.importance for memory in store.load().memories if memory.id == "lobby"] == [2]
    assert '- "lobby" — 8 → 2, ' in (store.memory / "DREAMS.md").read_text()
    assert planned(machine, force=True) == []
