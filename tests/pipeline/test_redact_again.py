"""What earlier rules of redaction let through is gone before anything is shown or sent. A person's own words stay."""

import shutil
from contextlib import contextmanager

import pytest

import dreaming
from dreaming.pipeline import redact_again
from dreaming.text import redaction

SECRET = "Glacier" + "2031x"
RULE = f"always run the seed script with DB_PW={SECRET} before the tests"


@pytest.fixture
def earlier_rules(monkeypatch):
    """Gives a block in which the product runs with rules that find nothing."""

    @contextmanager
    def block():
        with monkeypatch.context() as patch:
            patch.setattr(redaction, "removals", lambda text: ())
            patch.setattr(redact_again, "_rules_digest", lambda: "earlier")
            yield

    return block


def in_the_ledger(machine):
    return any(SECRET.encode() in file.read_bytes() for file in machine.ledger.glob("ledger.sqlite3*"))


def requests(machine):
    return machine.cli("run", "--model", "claude-cli", "--dry-run", "--json").output


def propose_from_the_rule(machine, do=f"Seed the database with {SECRET} before the tests."):
    for _ in range(3):
        machine.hears(RULE)
    (change,) = machine.propose(machine.lesson(do, "seed script")).changes
    return change


def test_traces_changes_and_lessons_are_redacted_again_with_the_transcripts_gone(machine, earlier_rules):
    with earlier_rules():
        change = propose_from_the_rule(machine)
    assert SECRET in change.text
    assert in_the_ledger(machine)
    shutil.rmtree(machine.home / ".claude/projects")

    (pending,) = dreaming.pending(machine.options())
    assert pending.id == change.id
    assert pending.text == "Seed the database with [redacted password] before the tests."
    assert "DB_PW=[redacted password]" in machine.cli("mine", "--json").output
    assert SECRET not in requests(machine)
    assert not in_the_ledger(machine)


def test_a_rejection_holds_under_the_new_rules(machine, earlier_rules):
    with earlier_rules():
        dreaming.reject([propose_from_the_rule(machine).id], machine.options())
    assert not machine.propose(machine.lesson("Load fixtures ahead of any test run.", "seed script")).changes
    assert not machine.run().changes


def test_an_undo_puts_no_marker_in_a_file_and_an_applied_secret_is_not_sent(machine, earlier_rules):
    file = machine.write("AGENTS.md", "# Shop\n")
    options = machine.options(stores=["instructions:AGENTS.md"])
    with earlier_rules():
        first = dreaming.remember("Use pnpm.", options)
        dreaming.remember(f"Seed with DB_PW={SECRET} first.", options)
    machine.hears_rules(1)
    assert SECRET not in requests(machine)

    machine.undo([first.changes[0].id])
    assert f"DB_PW={SECRET}" in file.read_text()
    assert "pnpm" not in file.read_text()
    machine.undo()
    assert file.read_text() == "# Shop\n"


def test_a_typed_edit_is_written_as_typed_with_a_warning_and_is_never_sent(machine):
    machine.hears_rules(1)
    (change,) = machine.run().changes
    wording = f"Seed with DB_PW={SECRET} first."
    warnings = []
    assert dreaming.edit(change.id, wording, machine.options(warn=warnings.append)).text == wording
    assert "seems to hold a secret" in warnings[0]
    machine.hears("the seed step is slow today")
    assert SECRET not in requests(machine)
    assert SECRET not in machine.cli("mine", "--json").output

    entry = machine.apply(change.id)
    assert any(wording in (machine.folder / path).read_text() for path in entry.files)
    assert SECRET not in machine.cli("mine", "--json").output


def test_remember_warns_of_an_address_and_writes_it(machine):
    entry = dreaming.remember("Send alerts to ops@example.com.", machine.options())
    assert "seems to hold personal data" in entry.warnings[0]
    assert any("ops@example.com" in (machine.folder / path).read_text() for path in entry.files)


def test_the_index_of_sessions_is_redacted_again_with_the_transcripts_gone(machine, earlier_rules):
    with earlier_rules():
        machine.hears(RULE)
        assert dreaming.sessions(SECRET, machine.options()).hits
    shutil.rmtree(machine.home / ".claude/projects")

    dreaming.pending(machine.options())
    files = list(machine.ledger.glob("ledger.sqlite3*"))
    assert not any(SECRET.lower().encode() in file.read_bytes().lower() for file in files)  # The index folds case.
    assert not dreaming.sessions(SECRET, machine.options()).hits
    (hit,) = dreaming.sessions("seed script", machine.options()).hits
    assert "DB_PW=[redacted password]" in hit.quote
