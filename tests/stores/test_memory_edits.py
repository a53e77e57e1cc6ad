"""Editing, moving, pinning and removing one memory at a person's word, in every format."""

import pytest
from support.checks import LINT_BODY, LINT_RULE, only_row, save_commits, write_check
from support.formats import SEEDS

import dreaming
from dreaming.api.memory_edits import can_be_pinned, edit_memory, editable_text, move_memory, pin_memory, remove_memory
from dreaming.files import Draft
from dreaming.stores.registry import open_store


def saying(store_name, words):
    (memory,) = [memory for memory in open_store(store_name).load(Draft()).memories if words in memory.text]
    return memory


def test_each_edit_touches_one_memory_and_is_undone_exactly(machine, store):
    options = machine.options()
    before = machine.snapshot(store.folder)
    staging = saying(store.name, "blue host")
    others = {key: text for key, text in store.texts().items() if key != staging.id}

    def undo():
        assert others.items() <= store.texts().items()
        machine.undo()
        assert machine.snapshot(store.folder) == before

    edit_memory(staging, editable_text(staging).replace("blue", "green"), options)
    assert "blue" not in saying(store.name, "green host").summary
    undo()

    remove_memory(staging, options)
    assert store.texts() == others
    undo()

    move_memory(staging, "instructions:RULES.md", options)
    assert store.texts() == others
    assert SEEDS["staging-host"] in (machine.project / "RULES.md").read_text()
    undo()

    if not can_be_pinned(staging):
        with pytest.raises(dreaming.DreamingError, match="no way to pin"):
            pin_memory(staging, options)
        return
    pin_memory(staging, options)
    pinned = saying(store.name, "blue host")
    assert pinned.pinned
    with pytest.raises(dreaming.DreamingError, match="Unpin it first"):
        remove_memory(pinned, options)
    pin_memory(pinned, options, off=True)
    assert not saying(store.name, "blue host").pinned
    machine.undo()
    undo()


@pytest.mark.parametrize(
    ("old", "shown", "new"),
    [
        (
            "1. Build it\r\n   with care.\r\n2. Ship.\r\n",
            "Build it\nwith care.",
            "1. Make it\r\n   with care.\r\n2. Ship.\r\n",
        ),
        ("> Build it.\n", "Build it.", "> Make it.\n"),
        (
            "Build it:\n\n```sh\n  make  all\n```\n",
            "Build it:\n\n```sh\n  make  all\n```",
            "Make it:\n\n```sh\n  make  all\n```\n",
        ),
        ("| Build | x |\n|---|---|\n", "| Build | x |\n|---|---|", "| Make | x |\n|---|---|\n"),
        ("- Build, as in @docs/a.md:\n  - one\n", "Build, as in @docs/a.md:", "- Make, as in @docs/a.md:\n  - one\n"),
    ],
)
def test_a_rule_is_edited_as_its_own_lines(machine, old, shown, new):
    file = machine.write("CLAUDE.md", old)
    rule = saying(f"instructions:{file}", "Build")
    assert editable_text(rule) == shown
    edit_memory(rule, shown.replace("Build", "Make"), machine.options())
    assert file.read_bytes() == new.encode()


def test_an_edit_that_is_stale_or_would_harm_other_lines_writes_nothing(machine):
    file = machine.write("CLAUDE.md", "Be brief.\n\nBe kind.\n")
    rule = saying(f"instructions:{file}", "brief")
    for text, error in (
        ("```\nBe short.", "was gone or altered"),
        ("<!-- dreaming:end -->", "cannot hold"),
        (" ", "empty"),
    ):
        with pytest.raises(dreaming.DreamingError, match=error):
            edit_memory(rule, text, machine.options())
        assert file.read_text() == "Be brief.\n\nBe kind.\n"
    file.write_text("Be very brief.\n")
    with pytest.raises(dreaming.DreamingError, match="has changed since"):
        remove_memory(rule, machine.options())


def test_of_two_equal_lines_the_one_that_was_chosen_goes(machine):
    file = machine.write("CLAUDE.md", "# A\n\n- Be brief.\n  - Really.\n\n# B\n\n- Be brief.\n  - Really.\n")
    first, *_ = open_store(f"instructions:{file}").load(Draft()).memories
    remove_memory(first, machine.options())
    assert file.read_text() == "# A\n\n# B\n\n- Be brief.\n  - Really.\n"


def test_a_list_moves_whole_and_a_later_lesson_does_not_split_it(machine):
    source = machine.write("CLAUDE.md", "- To release:\n  1. tag\n  2. push\n")
    move_memory(saying(f"instructions:{source}", "release"), "instructions:AGENTS.md", machine.options())
    dreaming.remember("Be brief", machine.options(stores=["instructions:AGENTS.md"]))
    assert not source.read_text()
    assert "- To release:\n  1. tag\n  2. push\n- Be brief.\n" in (machine.project / "AGENTS.md").read_text()
    assert not machine.health()


def test_a_guard_follows_its_rule_through_a_pin(machine):
    machine.commit({"CLAUDE.md": f"- {LINT_RULE}.\n"})
    write_check(machine, LINT_BODY)
    save_commits(machine, linted=0, unlinted=1)
    dreaming.enforce("CLAUDE.md:1", machine.options())
    pin_memory(saying(f"instructions:{machine.project}/CLAUDE.md", "Lint"), machine.options())
    assert only_row(machine).is_enforced


def test_a_mirrored_lesson_is_edited_and_moved_in_every_file(machine):
    machine.configure('stores = ["instructions:CLAUDE.md", "instructions:AGENTS.md"]\nmirror = true')
    (machine.home / ".claude").mkdir()
    files = [machine.project / "CLAUDE.md", machine.project / "AGENTS.md"]
    dreaming.remember("Be brief", machine.options())
    edit_memory(saying(f"instructions:{files[0]}", "brief"), "Be terse.", machine.options())
    assert all("- Be terse.\n" in file.read_text() for file in files)
    move_memory(saying(f"instructions:{files[1]}", "terse"), "global", machine.options())
    assert not any("terse" in file.read_text() for file in files)
    assert "- Be terse.\n" in (machine.home / ".claude/CLAUDE.md").read_text()
