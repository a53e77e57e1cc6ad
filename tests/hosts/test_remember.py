"""`remember` and `forget`, by which a person writes and removes a lesson without a run."""

import pytest
from support.formats import FORMATS

import dreaming


@pytest.mark.parametrize("kind", FORMATS)
def test_in_every_store_a_lesson_is_remembered_recalled_and_forgotten_for_good(machine, kind):
    store = kind(machine)
    store.put("cents", "Prices are integers, in cents.")
    machine.configure(f'stores = ["{store.name}"]\n')
    machine.hears_rules(1)

    machine.at(0).cli("remember", "Use pnpm, not npm")
    assert "says that already" in machine.json("remember", "use pnpm, not npm.")["error"]
    (hit,) = machine.json("recall", "pnpm")["hits"]

    assert machine.cli("forget", hit["memory"]["id"]).exit_code == 0
    assert machine.json("recall", "pnpm")["hits"] == []
    assert machine.lessons() == []

    machine.undo()
    assert len(machine.json("recall", "pnpm")["hits"]) == 1


@pytest.mark.parametrize(
    "words",
    [
        ("remember", " "),
        ("remember", "The token is ghp_" + "a1B2" * 9),
        ("remember", "Careful.", "--guard"),
        ("remember", "Careful.", "--path", "***"),
        ("forget", "nothing"),
        ("forget", "pinned"),
    ],
)
def test_bad_input_writes_nothing(machine, words):
    machine.note("pinned", "Prices are in cents.", pinned=True)
    before = machine.snapshot()
    assert machine.cli(*words).exit_code == 2
    assert machine.snapshot() == before
    assert dreaming.log(machine.options()) == ()
