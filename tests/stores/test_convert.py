"""Copying memories from a store of one format to a store of another."""

import pytest
from support.formats import FORMATS, SEEDS, Skills, Tiers

import dreaming


@pytest.mark.parametrize("make", FORMATS)
def test_convert_copies_every_memory_to_any_other_format_as_a_plan(machine, store, make):
    target = make(machine)
    if target.name == store.name:
        with pytest.raises(dreaming.DreamingError, match="both the source and the target"):
            dreaming.convert(store.name, target.name, machine.options())
        return
    before = machine.snapshot()
    source_texts = store.texts()
    plan = dreaming.convert(store.name, target.name, machine.options())
    assert len(plan.changes) == 3
    assert machine.snapshot() == before
    assert len(machine.lessons()) == 3  # A run leaves the plan alone.

    machine.apply()
    for seed in SEEDS.values():
        copies = [text for text in target.texts().values() if seed in text]
        assert len(copies) == 1
    assert store.texts() == source_texts
    assert target.load().defects == ()
    assert dreaming.convert(store.name, target.name, machine.options()).changes == ()

    machine.undo()
    assert machine.snapshot() == before


def test_convert_keeps_what_the_target_can_hold_and_names_the_rest(machine):
    text = "No deploys in December. See [[rota]]."
    machine.note("freeze", text, pinned=True, importance=9, tags=["ops"], created="2025-11-02")
    machine.note("rota", "The rota changes on Mondays.")
    machine.note("login", "The token is ghp_" + "a1B2" * 9 + ".")
    tiers = Tiers(machine)
    warnings = machine.json("convert", "vault", tiers.name)["warnings"]
    assert any(warning.startswith("login.md was not copied: it holds a secret") for warning in warnings)

    machine.apply()
    freeze, rota = tiers.load().memories
    assert freeze.id == "freeze"
    assert freeze.pinned
    assert freeze.importance == 9
    assert freeze.tags == ("ops",)
    assert freeze.created == "2025-11-02"
    assert rota.cited

    changes = machine.json("convert", "vault", "learnings")["changes"]
    assert "cannot hold its title, links, pin, dates." in changes[0]["reason"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["vault", "tiers"], "tiers:PATH"),
        (["vault:nowhere", "tree"], "does not exist"),
        (["notes", "tree"], "is not a store"),
    ],
)
def test_convert_says_why_it_cannot_start(machine, words, cause):
    result = machine.cli("convert", *words)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_copies_bring_no_warning_that_the_old_systems_agent_will_not_load_them(machine):
    (machine.home / ".claude").mkdir(exist_ok=True)
    cards = Skills(machine)
    cards.put("blue", "Staging is blue.")
    cards.chat("a", "Load it.", "Done.")
    machine.run()
    machine.cli("convert", "skills", "vault")
    result = machine.cli("apply", "--all")
    assert "Applied 1 change" in result.stdout
    assert "will not load" not in result.stderr
