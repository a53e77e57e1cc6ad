"""A ledger that was written with the first schema can still be used."""

import json
import sqlite3
from contextlib import closing

from dreaming.ledger import database, transcripts

# What the first schema lacks.
LATER_CHANGE_FIELDS = ("revises", "author", "sources")
LATER_TABLES = ("calls", "lessons", "reflected", "findings", "vectors", "trail", "notebooks")


def open_ledger(machine):
    return closing(sqlite3.connect(machine.ledger / database.FILE))


def proposal_in_first_schema(data):
    proposal = json.loads(data)
    change = proposal["change"]
    for field in LATER_CHANGE_FIELDS:
        change.pop(field, None)
    if change["retires"]:  # In that schema it is one memory or null, not a list.
        change["retires"] = change["retires"][0]
    else:
        change["retires"] = None
    return json.dumps(proposal).encode()


def downgrade_to_first_schema(db):
    for change_id, data in db.execute("SELECT id, proposal FROM changes").fetchall():
        db.execute("UPDATE changes SET proposal = ? WHERE id = ?", (proposal_in_first_schema(data), change_id))
    db.execute("DROP INDEX transcripts_by_project")
    for table in LATER_TABLES:
        db.execute(f"DROP TABLE {table}")
    db.execute("UPDATE transcripts SET head = CAST(json_remove(CAST(head AS TEXT), '$.outline') AS BLOB)")
    db.execute("PRAGMA user_version = 1")
    db.commit()


def test_a_ledger_of_the_first_schema_keeps_its_changes_and_their_undo(machine):
    machine.write(machine.vault / "npm.md", "Use npm, not pnpm.\n")
    machine.hears_rules(2)
    before = machine.snapshot()
    retired = {change.retires for change in machine.run().changes}
    assert retired != {()}
    machine.apply()
    with open_ledger(machine) as db:
        heads = transcripts.heads(db)
        downgrade_to_first_schema(db)

    assert {change.retires for change in machine.undo().changes} == retired
    assert machine.snapshot() == before
    with open_ledger(machine) as db:
        assert transcripts.heads(db) == heads
