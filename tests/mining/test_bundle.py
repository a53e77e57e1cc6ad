"""`dreaming mine --json` keeps to its budget and its schema, and has no side effect."""

import json
from pathlib import Path

import jsonschema

SCHEMA = Path(__file__).parents[2] / "docs/bundle.schema.json"


def test_the_budget_is_kept_the_weakest_goes_first_and_the_loss_is_reported(machine):
    machine.hears_rules(1)
    for number in range(60):
        machine.hears(f"what is the meaning of code{number} in table{number}?")

    output = machine.cli("mine", "--json", "--budget", 3500).stdout
    bundle = json.loads(output)
    assert bundle["tokens"] <= 3500
    assert len(output) / 4 <= bundle["tokens"] + 1
    assert bundle["dropped"]["turn"] > 15
    assert "use pnpm, not npm" in output
    assert machine.json("mine")["dropped"] == {}


def test_the_bundle_holds_the_memories_and_follows_its_published_schema(machine):
    machine.hears_rules(2)
    machine.write("CLAUDE.md", "# Rules\n\n- Prices are in cents.\n- Dates are UTC.\n")
    machine.write(machine.vault / "ci.md", "CI runs on two cores.")
    bundle = machine.json("mine")

    schema = json.loads(SCHEMA.read_text())
    assert schema == json.loads(machine.cli("mine", "--schema").stdout), 'Run "make schema".'
    jsonschema.validate(bundle, schema)

    memories = [memory["text"] for memory in bundle["memories"]]
    assert memories == ["CI runs on two cores.", "Prices are in cents.\nDates are UTC."]
    signal_ids = [signal["id"] for signal in bundle["signals"]]
    assert len(set(signal_ids)) == len(signal_ids)


def test_mining_has_no_effect_on_what_a_run_proposes(machine):
    machine.hears_rules(2)
    machine.session().says("always use bun").save(machine.folder / "elsewhere")
    machine.mine()
    machine.mine(transcripts=[machine.folder / "elsewhere"])

    fresh_ledger = machine.env | {"DREAMING_HOME": str(machine.folder / "other")}
    lessons_without_mining = machine.lessons(environ=fresh_ledger)
    assert len(lessons_without_mining) == 2
    assert machine.lessons() == lessons_without_mining
