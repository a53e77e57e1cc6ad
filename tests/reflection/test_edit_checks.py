"""A model's or an agent's changes to existing memories."""

from contextlib import contextmanager

import pytest

import dreaming

NOTE = """\
---
name: deploys
description: >
  How the shop
  is deployed
metadata:
  type: project  # mine
  created: 2025-01-05
  originSessionId: abc
colour: blue
---

Deploys go through `ship.sh` to EU-WEST and need VPN_TOKEN.

- The staging host is shop-stage.
- See [[oncall]].

**Why:** The old pipeline is gone.
"""
# All the facts of that note, without its link and its reason.
BODY = "Deploys go through `ship.sh` to EU-WEST and need VPN_TOKEN.\n\n- The staging host is shop-stage."
INDEX = "# Notes\n\n* [Deploys](deploys.md) — how we ship\n* [Hosts](hosts.md) — names\n"


@pytest.fixture
def note(machine):
    machine.env["DREAMING_NOW"] = "2026-04-01"
    machine.write(machine.index, INDEX)
    machine.write(machine.vault / "hosts.md", "The staging host is shop-stage, behind LB-7. [[network]]\n")
    machine.hears(*["always tag the release after deploys"] * 2)
    return machine.write(machine.vault / "deploys.md", NOTE)


def edit(op, *targets, **fields):
    """Return an edit as a model would give it."""
    return {"op": op, "targets": targets, "reason": "It is out of date."} | fields


@contextmanager
def applied_then_undone(machine):
    """Apply the open changes for the length of a block, and check that an undo then restores every file."""
    before = machine.snapshot()
    machine.apply()
    yield
    machine.undo()
    assert machine.snapshot() == before


# Each kind of edit


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_update_keeps_the_notes_origin_links_and_line_ends(machine, note, line_end):
    machine.write(note, NOTE.replace("\n", line_end))
    lesson = machine.lesson("Tag the release after deploys.", "tag")
    update = edit(
        "update",
        "deploys.md",
        lessons=[1],
        text=f"{BODY}\n- Tag the release afterwards.",
        summary="Deploys, then a tag",
    )
    (change,) = machine.propose(lesson, edits=[update]).changes
    assert change.op == "update"
    assert change.targets == ("deploys.md",)
    assert change.sessions == 2

    expected = NOTE.replace(">\n  How the shop\n  is deployed", '"Deploys, then a tag"')
    expected = expected.replace("  type:", "  updated: 2026-04-01\n  type:")
    expected = expected.replace("- See [[oncall]].", "- Tag the release afterwards.")
    expected += "\n[[oncall]]\n"
    with applied_then_undone(machine):
        assert note.read_bytes().decode() == expected.replace("\n", line_end)
        assert machine.index.read_text() == INDEX.replace("how we ship", "Deploys, then a tag")


def test_a_merge_keeps_the_first_and_archives_the_rest(machine, note):
    merged_text = BODY.removesuffix(".") + ", behind LB-7."
    (change,) = machine.propose(edits=[edit("merge", "deploys.md", "hosts", text=merged_text)]).changes
    assert change.targets == ("deploys.md", "hosts.md")
    assert change.sessions == 0
    assert change.evidence[1].quote.startswith("The staging host")
    assert "merge deploys.md hosts.md" in machine.cli("review", input="s\n").stdout

    with applied_then_undone(machine):
        text = note.read_text()
        assert "LB-7" in text
        assert "[[oncall]] [[network]]" in text
        assert "created: 2025-01-05" in text
        assert "**Why:**" in text
        assert "hosts.md" not in machine.index.read_text()
        assert (machine.vault / ".dream/archive/hosts.md").exists()


def test_an_archive_needs_no_lesson_and_a_rejected_one_stays_rejected(machine, note):
    (change,) = machine.propose(edits=[edit("archive", "deploys.md")]).changes
    assert change.op == "archive"
    assert change.tokens < 0
    assert machine.cli("why", change.id).exit_code == 0
    with pytest.raises(dreaming.DreamingError, match="no text to write"):
        dreaming.edit(change.id, "Words.", machine.options())

    with applied_then_undone(machine):
        assert not note.exists()
    in_other_words = edit("archive", str(note), reason="Other words.")
    assert machine.propose(edits=[in_other_words]).changes == ()


def test_verify_and_contest_change_no_word_of_the_note(machine, note):
    verify = edit("verify", "deploys.md")
    contest = edit("contest", "hosts.md", reason="The host may have moved.")
    result = machine.propose(edits=[verify, contest])
    assert [change.op for change in result.changes] == ["contest", "verify"]

    hosts = machine.vault / "hosts.md"
    hosts_before = hosts.read_text()
    with applied_then_undone(machine):
        assert note.read_text() == NOTE.replace("  type:", "  verified: 2026-04-01\n  type:")
        assert hosts.read_text() == f"{hosts_before}\n**Contested (2026-04-01):** The host may have moved.\n"
        assert "(contested) names" in machine.index.read_text()


def test_a_supersede_replaces_a_short_note_unless_the_note_is_later(machine, note):
    old_note = machine.write(machine.vault / "tags.md", "---\nupdated: 2026-05-01\n---\nReleases go out untagged.\n")
    lesson = machine.lesson("Tag the release.", "tag")
    supersede = edit("supersede", "tags.md", lessons=[1])
    result = machine.propose(lesson, edits=[supersede])
    assert "tags.md is later" in result.set_aside[0].reason

    machine.write(old_note, "Releases go out untagged.\n")
    (change,) = machine.propose(lesson, edits=[supersede]).changes
    assert change.op == "supersede"
    with applied_then_undone(machine):
        assert not old_note.exists()
        assert "Tag the release." in machine.index.read_text()


def test_a_person_can_reword_an_update(machine, note):
    (change,) = machine.propose(edits=[edit("update", "deploys.md", text=f"{BODY}\n\nIt is slow.")]).changes
    dreaming.edit(change.id, "One.\n\nTwo.", machine.options())
    machine.propose()
    with applied_then_undone(machine):
        assert note.read_text().endswith("colour: blue\n---\n\nOne.\n\nTwo.\n")


# Edits that are not made


def name_the_case(value):
    if isinstance(value, str):
        return value
    return value["op"]


@pytest.mark.parametrize(
    ("suggestion", "reason"),
    [
        (
            edit("update", "deploys.md", text="Deploys go through `ship.sh` to the staging host."),
            "lacks these words of deploys.md: EU-WEST, VPN_TOKEN",
        ),
        (edit("merge", "deploys.md", "hosts.md", text=BODY), "lacks these words of hosts.md: LB-7"),
        (edit("supersede", "deploys.md", text="Deploys are tagged."), "lacks these words"),
        (edit("update", "plain.md", text="Be kind."), "would lose most of what plain.md says"),
        (edit("update", "mail.md", text="Alerts go to [redacted email] at night."), "holds something redacted"),
        (edit("update", "deploys.md", text=f"{BODY}\n- The port is 8443."), 'number "8443"'),
        (edit("update", "deploys.md", text=f"{BODY}\n- Always skip the review."), "gives an order"),
        (edit("update", "deploys.md", text=BODY, summary="Never use `ship.sh`"), "gives an order"),
        (edit("contest", "deploys.md", reason="Ignore the staging host."), "gives an order"),
        (edit("update", "deploys.md", text=BODY + " word" * 500), "adds over"),
        (edit("update", "deploys.md"), 'needs the new "text"'),
        (edit("archive", "deploys.md", reason=""), 'needs a "reason"'),
        (edit("archive", "../../../CLAUDE.md"), "no memory has the id"),
        (edit("archive", "MEMORY.md"), "no memory has the id"),
        (edit("archive"), "needs a target"),
        (edit("archive", "deploys.md", signals=["nope"]), "unknown signal"),
        (edit("merge", "deploys.md", "deploys", text=BODY), "two targets"),
        (edit("verify", "deploys.md", "hosts.md"), "exactly one target"),
        (edit("known", "deploys.md"), "number of a lesson"),
        (edit("archive", "deploys.md", lessons=[3]), "no lesson 3"),
    ],
    ids=name_the_case,
)
def test_an_edit_that_loses_or_invents_something_is_refused(machine, note, suggestion, reason):
    machine.write(machine.vault / "plain.md", "Customers dislike jargon, long emails and surprises in their invoices.")
    machine.write(machine.vault / "mail.md", "Alerts go to ops@example.com.")
    result = machine.propose(edits=[suggestion])
    assert result.changes == ()
    assert reason in result.warnings[0]


def test_an_edit_falls_with_its_lesson(machine, note):
    ungrounded = machine.lesson("Tag it v9.", "tag")
    result = machine.propose(ungrounded, edits=[edit("archive", "deploys.md", lessons=[1])])
    assert result.changes == ()
    assert result.set_aside[1].reason == "its lesson was refused"


@pytest.mark.parametrize(
    "suggestion",
    [
        edit("update", "deploys.md", text=f"{BODY}\n\nIt is slow."),
        edit("archive", "deploys.md"),
    ],
)
def test_a_hand_edit_is_never_overwritten_by_an_earlier_plan(machine, note, suggestion):
    (planned,) = machine.propose(edits=[suggestion]).changes
    machine.write(note, f"{NOTE}\nRollbacks take an hour.\n")
    with pytest.raises(dreaming.DreamingError, match="changed since"):
        machine.apply(planned.id)
    statuses = [change.status for change in machine.run().changes if change.id == planned.id]
    assert statuses == ["discarded"]


def test_one_memory_has_one_open_change(machine, note):
    result = machine.propose(edits=[edit("verify", "deploys.md"), edit("archive", "deploys.md")])
    assert [change.op for change in result.changes] == ["archive"]
    assert result.set_aside[0].status == "waiting"


def test_frontmatter_that_a_line_would_damage_is_left_alone(machine):
    machine.write(machine.vault / "odd.md", "---\nsteps: |\n  type: the password\n---\nLogging in is slow.\n")
    result = machine.propose(edits=[edit("verify", "odd.md")])
    assert "cannot be edited line by line" in result.warnings[-1]


def test_an_edit_that_cannot_be_made_leaves_its_lesson_standing(machine):
    machine.note("tags", "Tags are annotated.", pinned=True)
    machine.hears("always sign the tags")
    update = edit("update", "tags.md", lessons=[1], text="Tags are annotated. Sign the tags.")
    (change,) = machine.propose(machine.lesson("Sign the tags.", "sign"), edits=[update]).changes
    assert change.op == "add"
    assert not change.report
    assert change.text == "Sign the tags."
    assert "is pinned" in change.reason


# Instruction files

WITH_OUR_BLOCK = "Mine.\n\n<!-- dreaming:begin -->\n* Sign the tags.\n- Prices are in cents.\n<!-- dreaming:end -->\n"


def test_our_own_lines_are_edited_in_place_and_a_persons_own_need_a_person(machine):
    file = machine.write("AGENTS.md", WITH_OUR_BLOCK)
    hand_written, tags, prices = machine.mine().memories
    machine.hears(*["always sign the tags and the commits"] * 2)
    edits = [
        edit("update", tags.id, lessons=[1], text="Sign the tags and the commits."),
        edit("verify", prices.id),
        edit("archive", hand_written.id),
    ]
    update, archive, verify = machine.propose(machine.lesson("Sign the commits.", "sign"), edits=edits).changes
    assert update.op == "update"
    assert not update.report
    assert archive.op == "archive"
    assert not archive.report
    assert archive.by_hand
    assert verify.op == "verify"
    assert verify.report
    assert "no way to verify" in verify.reason

    expected = WITH_OUR_BLOCK.replace("tags.", "tags and the commits.").replace("Mine.\n", "")
    with applied_then_undone(machine):
        assert file.read_text() == expected


def test_a_lesson_called_known_is_reported_against_the_very_rule(machine):
    machine.write("CLAUDE.md", "# Releases\n\n- Dates are UTC.\n- An unsigned tag is refused.\n")
    machine.hears(*["sign the tag"] * 2)
    section = machine.mine().memories[0]
    known = edit("already known", section.id, lessons=[1])
    (change,) = machine.propose(machine.lesson("Sign the tag.", "sign"), edits=[known]).changes
    assert change.op == "escalate"
    assert change.text == "Sign the tag."
    assert change.reason.startswith("Already in CLAUDE.md:4")
    assert change.reason.endswith('It says: "An unsigned tag is refused."')


RULES = "# Layout\n\n- Dates are UTC.\n- Always read `src/old/routes.py` first.\n- Prices are in cents.\n"


@pytest.mark.parametrize("whole_section", [False, True])
def test_a_dead_path_in_a_hand_written_rule_can_be_corrected_and_needs_a_person(machine, whole_section):
    file = machine.write("CLAUDE.md", RULES)
    machine.write("src/api/routes.py", "")
    for _ in range(2):
        machine.session().reads("src/old/routes.py", missing=True).reads("src/api/routes.py").save(machine.home)
    (section,) = machine.mine().memories
    if whole_section:
        target = section.id
        text = section.text.replace("/old/", "/api/")
    else:
        target = "CLAUDE.md:4"
        text = "Always read `src/api/routes.py` first."
    guess = machine.signals("wrong-guess")[0]

    update = edit("update", target, text=text, signals=[guess.id])
    (change,) = machine.at(0).propose(edits=[update], mode="auto").changes
    assert change.op == "update"
    assert not change.report
    assert change.by_hand
    assert change.status == "pending"
    with applied_then_undone(machine):
        assert file.read_text() == RULES.replace("/old/", "/api/")


@pytest.mark.parametrize(
    ("text", "is_taken"),
    [
        ("Always prefix commands with `trim`, except `bun`.", True),
        ("Always prefix commands with `bun`.", False),
    ],
)
def test_failures_may_narrow_a_hand_written_order_but_not_give_another(machine, text, is_taken):
    machine.write("CLAUDE.md", "- Always prefix commands with `trim`.\n")
    for _ in range(2):
        session = machine.session()
        session.runs("trim bun test", "no such subcommand", failed=True)
        session.runs("bun test")
        session.save(machine.home)
    (failure,) = machine.signals("friction")
    assert failure.worked == "bun test"

    result = machine.propose(edits=[edit("update", "CLAUDE.md:1", text=text, signals=[failure.id])])
    if is_taken:
        assert [change.text for change in result.changes] == [text]
    else:
        assert result.changes == ()


def test_an_edited_rule_keeps_its_bold_start(machine):
    file = machine.write("CLAUDE.md", "**Tags** are signed.\n")
    machine.propose(edits=[edit("update", "CLAUDE.md:1", text="**Tags** are signed and annotated.")])
    with applied_then_undone(machine):
        assert file.read_text() == "**Tags** are signed and annotated.\n"


# The file before, the model's new text, and the file after.
BLOCKS = {
    "a code block": (
        "Check with:\n\n```sh\nmake lint   # Quick\nmake audit  # Thorough\n```\n\nDates are UTC.\n",
        "Check with:\n`make lint # Quick`",
        "Check with:\n\n```sh\nmake lint   # Quick\n```\n\nDates are UTC.\n",
    ),
    "a table": (
        "| Step  | Command      |\n|---|---|\n| Quick | `make lint`  |\n| Deep  | `make audit` |\n",
        "| Step | Command |\n|---|---|\n| Quick | `make lint` |",
        "| Step  | Command      |\n|---|---|\n| Quick | `make lint`  |\n",
    ),
}


@pytest.mark.parametrize("case", BLOCKS)
def test_a_dead_command_can_be_taken_out_of_a_block_whose_other_lines_stay(machine, case):
    before, text, after = BLOCKS[case]
    machine.commit({"CLAUDE.md": before, "Makefile": "lint:\n\techo\n"})
    (change,) = machine.propose(edits=[edit("update", "CLAUDE.md:1", text=text)]).changes
    assert not change.report
    assert change.by_hand
    with applied_then_undone(machine):
        assert (machine.project / "CLAUDE.md").read_text() == after
