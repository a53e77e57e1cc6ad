"""A memory that a later one, or a person, goes against."""

import pytest
from support.tidying import tidy_and_undo


def test_the_later_of_two_dated_memories_supersedes_the_earlier(machine):
    machine.note("old", "Use npm, not pnpm.", updated="2025-01-01")
    machine.note("new", "Use pnpm, not npm.", updated="2026-01-01")
    after = tidy_and_undo(machine, ["supersede"])
    assert after["MEMORY.md"] == "- [new](new.md) — Use pnpm, not npm.\n"


@pytest.mark.parametrize(
    ("fields", "ops"),
    [
        ({"updated": "2026-01-01"}, ["supersede"]),
        ({}, ["supersede"]),
        ({"updated": "2026-06-01"}, []),  # The note is the later.
    ],
)
def test_what_a_person_said_later_is_held_against_memory(machine, fields, ops):
    machine.note("tools", "Use npm, not pnpm.", **fields)
    machine.hears("no, use pnpm, not npm")
    quotes = [finding.evidence[0].quote for finding in machine.check("contradiction")]
    if ops:
        assert quotes == ["no, use pnpm, not npm"]
    else:
        assert quotes == []
    tidy_and_undo(machine, ops)


def test_an_important_note_can_still_be_superseded(machine):
    machine.note("old", "Use npm, not pnpm.", updated="2025-01-01", importance=9)
    machine.note("new", "Use pnpm, not npm.", updated="2026-01-01")
    tidy_and_undo(machine, ["supersede"])
