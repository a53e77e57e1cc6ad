"""The contract with each store's own system: after any change, its reader shows what the change meant."""

import pytest
from support.formats import SEEDS
from support.readers import READERS

STAGING, REPORTS, INVOICES = SEEDS.values()
REWORDED = "Staging is still on the blue host."
REVERSED = "Staging is not on the blue host."
SUMMARY = "Staging, reports and invoices."
LESSON = "Use pnpm, not npm."

# For each operation: how many memories it targets, its new text, and the sentences that are then on show.
OPERATIONS = {
    "update": (1, REWORDED, [REWORDED, REPORTS, INVOICES]),
    "merge": (2, f"{STAGING} {REPORTS}", [STAGING, REPORTS, INVOICES]),
    "supersede": (1, REVERSED, [REVERSED, REPORTS, INVOICES]),
    "verify": (1, "", [STAGING, REPORTS, INVOICES]),
    "contest": (1, "", [STAGING, REPORTS, INVOICES]),
    "archive": (1, "", [REPORTS, INVOICES]),
    "summarize": (3, SUMMARY, [STAGING, REPORTS, INVOICES, SUMMARY]),
}


def on_show(store):
    """Return each known sentence once for every memory in which the store's own reader shows it."""
    shown = []
    for text in READERS[store.format_name](store):
        for sentence in (*SEEDS.values(), REWORDED, REVERSED, SUMMARY, LESSON):
            if sentence in text:
                shown.append(sentence)
    return sorted(shown)


@pytest.mark.parametrize("op", OPERATIONS)
def test_each_operation_and_its_undo_show_as_meant(machine, store, op):
    target_count, text, expected = OPERATIONS[op]
    if op in ("update", "merge", "supersede"):
        text = store.texts()[store.ids[0]].replace(STAGING, text)
    edit = {"op": op, "targets": store.ids[:target_count], "reason": "It has changed.", "text": text}
    if op == "summarize":
        edit["summary"] = "Three facts"
    assert len(machine.propose(edits=[edit]).changes) == 1
    machine.apply()
    assert on_show(store) == sorted(expected)
    machine.undo()
    assert on_show(store) == sorted(SEEDS.values())


def test_a_new_lesson_shows(machine, store):
    machine.hears_rules(1)
    machine.run()
    machine.apply()
    assert on_show(store) == sorted([*SEEDS.values(), LESSON])


@pytest.mark.parametrize("copies", [1, 2])
def test_of_twins_exactly_one_shows(machine, store, copies):
    for number in range(copies):
        if store.format_name == "tree":  # There, a fact with another hook is for another occasion.
            store.fact(store.path, f"staging-host-{number}", "When it comes up, see staging-host.", STAGING)
        else:
            store.put(f"staging-host-{number}", STAGING)
    for _ in range(copies):
        machine.run(force=True)
        machine.apply()
    assert on_show(store) == sorted(SEEDS.values())
    assert len(store.texts()) == len(SEEDS)
