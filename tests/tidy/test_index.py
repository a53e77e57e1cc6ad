"""Whether the agent can reach and read each note of a vault: the index, the links and the frontmatter."""

import pytest
from support.tidying import places, tidy_and_undo, write_unrelated_notes

from dreaming.stores.editing import frontmatter


def test_the_index_is_brought_into_line_with_the_notes(machine):
    machine.note("port", "The server is on port 8080.", listed=False)
    machine.note("tags", "Sign the tags. See [[nowhere]] and `[[code]]`.", listed=False)
    machine.note("lost-note", "Prices are in cents.", listed=False)
    index = (
        "# Mine\n"
        "* [Port](port.md) — The server is on port 3000.\n"
        "- [Gone](gone.md) — x\n"
        "- [Tags](tags.md) — signing\n"
        "- [Again](tags.md)\n"
    )
    machine.write(machine.index, index)
    assert places(machine.check()) == [
        ("dead-link", "MEMORY.md", 3),
        ("dead-link", "tags.md", 7),
        ("orphan", "lost-note.md", 1),
        ("index-drift", "MEMORY.md", 2),
        ("index-drift", "MEMORY.md", 5),
    ]
    after = tidy_and_undo(machine, ["fix-index"] * 4)
    assert after["MEMORY.md"].splitlines() == [
        "# Mine",
        "* [Port](port.md) — The server is on port 8080.",
        "- [Tags](tags.md) — signing",
        "- [lost note](lost-note.md) — Prices are in cents.",
    ]


def test_an_index_whose_notes_are_mostly_missing_is_not_emptied(machine):
    machine.write(machine.index, "".join(f"- [Note](n{number}.md) — a fact\n" for number in range(6)))
    findings = machine.check()
    assert len(findings) == 6
    assert not any(finding.fixable for finding in findings)
    assert machine.run().changes == ()


def test_entries_that_never_load_are_named_and_moved_within_reach(machine):
    write_unrelated_notes(machine, 203)
    (finding,) = machine.check()
    assert finding.kind == "index-overflow"
    assert finding.line == 201
    assert finding.message.endswith("3 notes: n200.md, n201.md, n202.md.")

    machine.hears_rules(1)
    after = tidy_and_undo(machine, ["add", "fix-index"])
    assert len(after["MEMORY.md"].splitlines()) == 200
    assert len(after["MEMORY-more.md"].splitlines()) == 5


def test_a_199_line_index_takes_five_lessons_with_every_note_reachable(machine):
    write_unrelated_notes(machine, 199)
    machine.hears_rules(5)
    machine.run()
    machine.apply()
    assert len(machine.index.read_text().splitlines()) == 200
    assert machine.check() == []


def test_one_lesson_changes_one_line_of_a_hand_ordered_index(machine):
    machine.note("z", "Prices are in cents.", listed=False)
    machine.note("a", "Sign the tags.", listed=False)
    index = "# Memory\n\n## Feedback\n\n- [Z](z.md) — cents\n\n## Reference\n\n- [A](a.md) — tags\n"
    machine.write(machine.index, index)
    machine.hears_rules(1)
    after = tidy_and_undo(machine, ["add"])
    new_line = "- [Use pnpm, not npm](feedback_use_pnpm_not_npm.md) — Use pnpm, not npm.\n"
    assert after["MEMORY.md"] == index.replace("cents\n", f"cents\n{new_line}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"---\nname: a\n\nSome text.\n", "never closed"),
        (b"---\ndescription: a: b\n---\nText.\n", "not YAML"),
        (b"---\ntype: rumour\n---\nText.\n", "type is none of"),
        (b"---\nname: a\n---\n", "no text"),
        (b"Bare text.\n", "no frontmatter"),
        (b"---\nname: a\n---\ncaf\xe9\n", "not UTF-8"),
        (b"---\nname: a\n---\n<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n", "merge-conflict"),
    ],
)
def test_a_malformed_note_is_named_with_its_fault(machine, content, cause):
    write_unrelated_notes(machine, 2)
    machine.write(machine.vault / "odd.md", content)
    (finding,) = machine.check("bad-format")
    assert cause in finding.message


@pytest.mark.parametrize(
    "source",
    [
        'a: b\nmetadata:\n  type: "x: y"\n  at: 10:30',
        "a: b # c",
        'a: ""',
        "a: b\na: c",
        "a:\n  b: c",
        "a: 'b'",
        "a: b:",
        "  a: b",
    ],
)
def test_the_quick_way_to_read_frontmatter_agrees_with_yaml(source):
    quick_fields = frontmatter._simple(source)
    yaml_fields = frontmatter._parsed(source)
    if quick_fields is None:
        return  # It leaves this text to YAML.
    quick_texts = [(key, value) for key, value in quick_fields if value is not None]
    yaml_texts = [(key, value) for key, value in yaml_fields if isinstance(value, str)]
    assert quick_texts == yaml_texts
