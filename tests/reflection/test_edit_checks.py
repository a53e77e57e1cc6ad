"""A model's or an agent's changes to existing memories."""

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
BODY = "Deploys go through `ship.sh` to EU-WEST and need VPN_TOKEN.\n\n- The staging host is shop-stage."
INDEX = "# Notes\n\n* [Deploys](deploys.md) — how we ship\n* [Hosts](hosts.md) — names\n"
BLOCK = "Mine.\n\n<!-- dreaming:begin -->\n* Sign the tags.\n- Prices are in cents.\n<!-- dreaming:end -->\n"


@pytest.fixture
def note(machine):
    machine.env["DREAMING_NOW"] = "2026-04-01"
    machine.write(machine.index, INDEX)
    machine.write(machine.vault / "hosts.md", "The staging host is shop-stage, behind LB-7. [[network]]\n")
    machine.hears(*["always tag the release after deploys"] * 2)
    return machine.write(machine.vault / "deploys.md", NOTE)


def edit(op, *targets, **fields):
    return {"op": op, "targets": targets, "reason": "It is out of date."} | fields


def applied_and_undone(machine, look):
    """What `look` saw while the changes stood."""
    before = machine.snapshot()
    machine.apply()
    seen = look()
    machine.undo()
    assert machine.snapshot() == before
    return seen


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_update_keeps_the_notes_origin_links_and_line_ends(machine, note, end):
    machine.write(note, NOTE.replace("\n", end))
    update = edit(
        "update",
        "deploys.md",
        lessons=[1],
        text=f"{BODY}\n- Tag the release afterwards.",
        summary="Deploys, then a tag",
    )
    (change,) = machine.propose(machine.lesson("Tag the release after deploys.", "tag"), edits=[update]).changes
    assert (change.op, change.targets, change.sessions) == ("update", ("deploys.md",), 2)
    text, index = applied_and_undone(machine, lambda: (note.read_bytes().decode(), machine.index.read_text()))
    expected = (
        NOTE.replace(">\n  How the shop\n  is deployed", '"Deploys, then a tag"')
        .replace("  type:", "  updated: 2026-04-01\n  type:")
        .replace("- See [[oncall]].", "- Tag the release afterwards.")
    )
    assert text == f"{expected}\n[[oncall]]\n".replace("\n", end)
    assert index == INDEX.replace("how we ship", "Deploys, then a tag")


def test_a_merge_keeps_the_first_and_archives_the_rest(machine, note):
    (change,) = machine.propose(edits=[edit("merge", "deploys.md", "hosts", text=f"{BODY[:-1]}, behind LB-7.")]).changes
    assert (change.targets, change.sessions, change.evidence[1].quote[:16]) == (
        ("deploys.md", "hosts.md"),
        0,
        "The staging host",
    )
    assert "merge deploys.md hosts.md" in machine.cli("review", input="s\n").stdout
    archive = machine.vault / ".dream/archive/hosts.md"
    text, index, kept = applied_and_undone(
        machine, lambda: (note.read_text(), machine.index.read_text(), archive.exists())
    )
    assert all(part in text for part in ("LB-7", "[[oncall]] [[network]]", "created: 2025-01-05", "**Why:**"))
    assert ("hosts.md" in index, kept) == (False, True)


def test_an_archive_needs_no_lesson_and_a_rejected_one_stays_rejected(machine, note):
    (change,) = machine.propose(edits=[edit("archive", "deploys.md")]).changes
    assert (change.op, change.tokens < 0) == ("archive", True)
    assert machine.cli("why", change.id).exit_code == 0
    with pytest.raises(dreaming.DreamingError, match="no text to write"):
        dreaming.edit(change.id, "Words.", machine.options())
    assert applied_and_undone(machine, note.exists) is False
    assert machine.propose(edits=[edit("archive", str(note), reason="Other words.")]).changes == ()


def test_verify_and_contest_change_no_word_of_the_note(machine, note):
    edits = [edit("verify", "deploys.md"), edit("contest", "hosts.md", reason="The host may have moved.")]
    assert [change.op for change in machine.propose(edits=edits).changes] == ["contest", "verify"]
    hosts = machine.vault / "hosts.md"
    was = hosts.read_text()
    verified, contested, index = applied_and_undone(
        machine, lambda: [path.read_text() for path in (note, hosts, machine.index)]
    )
    assert verified == NOTE.replace("  type:", "  verified: 2026-04-01\n  type:")
    assert (contested, "(contested) names" in index) == (
        f"{was}\n**Contested (2026-04-01):** The host may have moved.\n",
        True,
    )


def test_a_supersede_replaces_a_short_note_unless_the_note_is_later(machine, note):
    old = machine.write(machine.vault / "tags.md", "---\nupdated: 2026-05-01\n---\nReleases go out untagged.\n")
    answer = machine.lesson("Tag the release.", "tag"), [edit("supersede", "tags.md", lessons=[1])]
    assert "tags.md is later" in machine.propose(answer[0], edits=answer[1]).set_aside[0].reason
    machine.write(old, "Releases go out untagged.\n")
    assert [change.op for change in machine.propose(answer[0], edits=answer[1]).changes] == ["supersede"]
    assert applied_and_undone(machine, lambda: (old.exists(), "Tag the release." in machine.index.read_text())) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (
            edit("update", "deploys.md", text="Deploys go through `ship.sh` to the staging host."),
            "would lose facts of deploys.md: EU-WEST, VPN_TOKEN",
        ),
        (edit("merge", "deploys.md", "hosts.md", text=BODY), "would lose facts of hosts.md: LB-7"),
        (edit("supersede", "deploys.md", text="Deploys are tagged."), "would lose facts"),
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
    ids=lambda value: value if isinstance(value, str) else value["op"],
)
def test_an_edit_that_loses_or_invents_something_is_refused(machine, note, given, why):
    machine.write(machine.vault / "plain.md", "Customers dislike jargon, long emails and surprises in their invoices.")
    machine.write(machine.vault / "mail.md", "Alerts go to ops@example.com.")
    result = machine.propose(edits=[given])
    assert (result.changes, why in result.warnings[0]) == ((), True), result.warnings


def test_an_edit_falls_with_its_lesson(machine, note):
    result = machine.propose(machine.lesson("Tag it v9.", "tag"), edits=[edit("archive", "deploys.md", lessons=[1])])
    assert (result.changes, result.set_aside[1].reason) == ((), "its lesson was refused")


@pytest.mark.parametrize(
    "given", [edit("update", "deploys.md", text=f"{BODY}\n\nIt is slow."), edit("archive", "deploys.md")]
)
def test_a_hand_edit_is_never_overwritten_by_an_earlier_plan(machine, note, given):
    (change,) = machine.propose(edits=[given]).changes
    machine.write(note, f"{NOTE}\nRollbacks take an hour.\n")
    with pytest.raises(dreaming.DreamingError, match="changed since"):
        machine.apply(change.id)
    assert [each.status for each in machine.run().changes if each.id == change.id] == ["discarded"]


def test_one_memory_has_one_open_change(machine, note):
    result = machine.propose(edits=[edit("verify", "deploys.md"), edit("archive", "deploys.md")])
    assert ([change.op for change in result.changes], result.set_aside[0].status) == (["archive"], "waiting")


def test_our_own_lines_are_edited_in_place_and_a_persons_own_need_a_person(machine):
    file = machine.write("AGENTS.md", BLOCK)
    mine, tags, prices = (memory.id for memory in machine.mine().memories)
    machine.hears(*["always sign the tags and the commits"] * 2)
    edits = [
        edit("update", tags, lessons=[1], text="Sign the tags and the commits."),
        edit("verify", prices),
        edit("archive", mine),
    ]
    changes = machine.propose(machine.lesson("Sign the commits.", "sign"), edits=edits).changes
    assert [(change.op, change.report) for change in changes] == [
        ("update", False),
        ("archive", False),
        ("verify", True),
    ]
    assert (changes[1].by_hand, "no way to verify" in changes[2].reason) == (True, True)
    assert applied_and_undone(machine, file.read_text) == BLOCK.replace("tags.", "tags and the commits.").replace(
        "Mine.\n", ""
    )


def test_a_lesson_called_known_is_reported_against_the_very_rule(machine):
    machine.write("CLAUDE.md", "# Releases\n\n- Dates are UTC.\n- An unsigned tag is refused.\n")
    machine.hears(*["sign the tag"] * 2)
    section = machine.mine().memories[0].id
    (change,) = machine.propose(
        machine.lesson("Sign the tag.", "sign"), edits=[edit("already known", section, lessons=[1])]
    ).changes
    assert (change.op, change.text) == ("escalate", "Sign the tag.")
    assert change.reason.startswith("Already in CLAUDE.md:4")
    assert change.reason.endswith('It says: "An unsigned tag is refused."')


def test_a_person_can_reword_an_update(machine, note):
    (change,) = machine.propose(edits=[edit("update", "deploys.md", text=f"{BODY}\n\nIt is slow.")]).changes
    dreaming.edit(change.id, "One.\n\nTwo.", machine.options())
    machine.propose()
    assert applied_and_undone(machine, note.read_text).endswith("colour: blue\n---\n\nOne.\n\nTwo.\n")


def test_frontmatter_that_a_line_would_damage_is_left_alone(machine):
    machine.write(machine.vault / "odd.md", "---\nsteps: |\n  type: the password\n---\nLogging in is slow.\n")
    assert "cannot be edited line by line" in machine.propose(edits=[edit("verify", "odd.md")]).warnings[-1]


RULES = "# Layout\n\n- Dates are UTC.\n- Always read `src/old/routes.py` first.\n- Prices are in cents.\n"


@pytest.mark.parametrize("whole_section", [False, True])
def test_a_dead_path_in_a_hand_written_rule_can_be_corrected_and_needs_a_person(machine, whole_section):
    file = machine.write("CLAUDE.md", RULES)
    machine.write("src/api/routes.py", "")
    for _ in range(2):
        machine.session().reads("src/old/routes.py", missing=True).reads("src/api/routes.py").save(machine.home)
    (section,) = machine.mine().memories
    text = section.text if whole_section else "Always read `src/old/routes.py` first."
    target = section.id if whole_section else "CLAUDE.md:4"
    failed = [machine.signals("wrong-guess")[0].id]
    result = machine.at(0).propose(
        edits=[edit("update", target, text=text.replace("/old/", "/api/"), signals=failed)], mode="auto"
    )
    (change,) = result.changes
    assert (change.op, change.report, change.by_hand, change.status) == ("update", False, True, "pending")
    assert applied_and_undone(machine, file.read_text) == RULES.replace("/old/", "/api/")


@pytest.mark.parametrize(
    ("text", "is_taken"),
    [("Always prefix commands with `trim`, except `bun`.", True), ("Always prefix commands with `bun`.", False)],
)
def test_failures_may_narrow_a_hand_written_order_but_not_give_another(machine, text, is_taken):
    machine.write("CLAUDE.md", "- Always prefix commands with `trim`.\n")
    for _ in range(2):
        machine.session().runs("trim bun test", "no such subcommand", failed=True).runs("bun test").save(machine.home)
    (failure,) = machine.signals("friction")
    result = machine.propose(edits=[edit("update", "CLAUDE.md:1", text=text, signals=[failure.id])])
    assert (failure.worked, [change.text for change in result.changes]) == ("bun test", [text] if is_taken else [])


def test_an_edit_that_cannot_be_made_leaves_its_lesson_standing(machine):
    machine.note("tags", "Tags are annotated.", pinned=True)
    machine.hears("always sign the tags")
    update = edit("update", "tags.md", lessons=[1], text="Tags are annotated. Sign the tags.")
    (change,) = machine.propose(machine.lesson("Sign the tags.", "sign"), edits=[update]).changes
    assert (change.op, change.report, change.text, "is pinned" in change.reason) == (
        "add",
        False,
        "Sign the tags.",
        True,
    )


def test_an_edited_rule_keeps_its_bold_start(machine):
    file = machine.write("CLAUDE.md", "**Tags** are signed.\n")
    machine.propose(edits=[edit("update", "CLAUDE.md:1", text="**Tags** are signed and annotated.")])
    assert applied_and_undone(machine, file.read_text) == "**Tags** are signed and annotated.\n"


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
    assert (change.report, change.by_hand) == (False, True)
    assert applied_and_undone(machine, (machine.project / "CLAUDE.md").read_text) == after
