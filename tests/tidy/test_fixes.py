"""What becomes of a fix, whether rules or a model chose it, and what keeps it from losing a memory."""

import pytest
from support.doubles import NOTHING
from support.tidying import tidy_and_undo

import dreaming


def test_a_fault_that_comes_back_gets_a_new_change_and_a_rejected_fix_does_not(machine):
    machine.env["DREAMING_NOW"] = "2026-04-01"
    machine.note("tags", "Sign the tags.", listed=False)
    (first,) = machine.run().changes
    assert machine.run().changes == (first,)
    machine.apply()

    machine.index.unlink()
    (second,) = machine.run().changes
    assert second.id != first.id
    dreaming.reject([second.id], machine.options())
    assert machine.run().changes == ()


def test_a_fix_that_was_made_by_hand_is_discarded(machine):
    machine.note("tags", "Sign the tags.", listed=False)
    machine.run()
    machine.note("tags", "Sign the tags.")
    (change,) = machine.run().changes
    assert change.status == "discarded"


def test_a_model_settles_doubtful_pairs_once_from_their_whole_texts(machine, model):
    long_reason = "\n\n**Why:** " + "It has bitten us before. " * 99
    machine.note("a", f"Integration tests need a running Postgres.{long_reason}The end of a.", created="2025-01-01")
    machine.note("b", "Postgres has to be running for the integration tests.", created="2026-01-01")
    machine.note("c", "Unrelated and tidy.")
    machine.write("CLAUDE.md", "- Sign the tags.\n- The auth rewrite is in progress.\n")
    machine.configure('ignore = ["voice"]')
    stale_rule = dreaming.why("auth rewrite", machine.options()).memories[0]
    edits = [
        {"op": "merge", "targets": ["a.md", "b.md"], "text": "Integration tests need a running Postgres."},
        {"op": "archive", "targets": [stale_rule.id], "reason": "It is the state of a task."},
        {"op": "archive", "targets": ["c.md"], "reason": "It was not even shown."},
    ]
    model.will({"edits": edits}, NOTHING)

    result = model.json()
    prompt = model.prompts[0]
    assert "The end of a." in prompt
    assert "has to be running" in prompt
    assert "auth rewrite" in prompt
    archive, merge = sorted(result["changes"], key=lambda change: change["op"])
    assert archive["op"] == "archive"
    assert archive["by_hand"]
    assert not archive["report"]
    assert merge["op"] == "merge"
    assert not merge["by_hand"]
    assert not merge["report"]
    assert result["estimate"]["calls"] == 1
    assert model.json()["calls"] == []

    machine.apply()
    assert machine.check() == []
    assert (machine.project / "CLAUDE.md").read_text() == "- Sign the tags.\n"


def test_not_even_a_model_can_merge_opposites(machine):
    machine.note("a", "Always squash migrations.")
    machine.note("b", "Never squash migrations.")
    result = machine.propose(edits=[{"op": "merge", "targets": ["a.md", "b.md"], "text": "Always squash migrations."}])
    assert result.changes == ()
    assert result.set_aside[0].reason == "its targets say opposite things"


@pytest.mark.parametrize("fields", [{"pinned": True}, {"importance": 8}])
def test_a_pinned_or_important_note_is_never_archived(machine, fields):
    note = machine.note("kept", "Sign the tags.", created="2026-01-01", **fields)
    machine.note("copy", "Sign the tags.", created="2025-01-01")
    after = tidy_and_undo(machine, ["merge"])
    assert "kept.md" in after["MEMORY.md"]

    result = machine.propose(edits=[{"op": "archive", "targets": ["kept.md"], "reason": "Old."}])
    (proposed,) = [change for change in result.changes if change.author]
    machine.apply(proposed.id)
    assert proposed.report
    assert note.exists()


def test_a_pinned_memory_is_only_reported_whatever_is_wrong_with_it(machine):
    machine.commit({"src/old.py": "x = 1\n", "CLAUDE.md": "- `src/old.py`: the app <!-- pin -->\n"})
    machine.commit({"src/old.py": None, "src/new.py": "x = 1\n"})
    note = machine.note("tools", "Use npm, not pnpm.", pinned=True, updated="2025-01-01")
    machine.hears_rules(1)
    note_before = note.read_text()
    (finding,) = machine.check("dead-path")
    assert finding.kind == "dead-path"
    assert not finding.fixable

    machine.run()
    machine.apply()
    assert note.read_text() == note_before
    assert "old.py" in (machine.project / "CLAUDE.md").read_text()


def test_a_file_outside_the_project_is_edited_only_if_it_was_named(machine):
    outside = machine.write(machine.folder / "rules/team.md", "- Sign the tags.\n- Sign the tags.\n")
    (machine.project / "CLAUDE.md").symlink_to(outside)
    assert machine.run().changes == ()
    (change,) = machine.run(stores=[f"instructions:{outside}"]).changes
    assert change.op == "merge"


def test_a_mass_archive_is_warned_of_and_needs_a_further_flag(machine, model):
    for number in range(30):
        machine.note(f"n{number}", f"Topic{number} of area{number} is in progress.")
    edits = [{"op": "archive", "targets": [f"n{number}.md"], "reason": "Done."} for number in range(23)]
    model.will({"edits": edits})
    before = machine.snapshot()
    assert "would archive 23 of the 30" in model.run().stderr

    refused = machine.cli("apply", "--all")
    assert refused.exit_code == 2
    assert "--allow-mass-archive" in refused.stderr
    assert machine.snapshot() == before

    assert machine.cli("apply", "--all", "--allow-mass-archive").exit_code == 0
    assert len(machine.index.read_text().splitlines()) == 7


def test_an_apply_that_loses_what_no_change_explains_is_rolled_back(machine):
    # Without the item between them, the dashes would make a heading of the first line.
    rules = "Mind this\n- `src/old.py`: the app\n---\nAnd this.\n"
    machine.commit({"src/old.py": "", "src/a.py": "", "CLAUDE.md": rules})
    machine.commit({"src/old.py": None})
    before = machine.snapshot()
    (change,) = machine.run().changes
    with pytest.raises(dreaming.DreamingError, match=r"CLAUDE\.md:1 was gone or altered"):
        machine.apply()
    assert machine.snapshot() == before
    assert dreaming.pending(machine.options()) == (change,)


def test_a_copy_is_not_archived_once_its_original_is_gone(machine):
    machine.write("CLAUDE.md", "- Sign the tags.\n")
    note = machine.note("tags", "Sign the tags.")
    machine.run()
    machine.write("CLAUDE.md", "")
    with pytest.raises(dreaming.DreamingError, match="put back"):
        machine.apply()
    assert note.exists()
