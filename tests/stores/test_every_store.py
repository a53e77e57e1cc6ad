"""What every store promises, whatever its format."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import formats
from support.formats import FORMATS, SEEDS, UNKNOWN
from support.machine import Machine

from dreaming.files import Draft
from dreaming.planning.drafting import enact, with_targets
from dreaming.records.changes import AppliedChange, Change
from dreaming.stores.registry import open_store

BOM = b"\xef\xbb\xbf"

# For each operation, how many of the store's memories it targets, and its other fields.
EDITS = {
    "update": (1, {"text": "Staging is on the blue host, as it was."}),
    "merge": (2, {"text": "Staging is on the blue host. Reports are made at midnight."}),
    "supersede": (1, {"text": "Staging is not on the blue host."}),
    "verify": (1, {}),
    "contest": (1, {}),
    "archive": (1, {}),
    "summarize": (3, {"text": "Staging, reports and invoices.", "summary": "Three facts"}),
}
MEMORIES_AFTER = {"update": 3, "merge": 2, "supersede": 3, "summarize": 4}
CANNOT_VERIFY = ("instructions", "tree")


def memory_files(store):
    return [path for path in store.folder.rglob("*") if path.suffix in (".md", ".jsonl")]


def file_of_first_memory(store):
    files_by_id = {memory.id: memory.file for memory in store.load().memories}
    return files_by_id[store.ids[0]]


def save_as_windows_does(store):
    paths = memory_files(store)
    for path in paths:
        path.write_bytes(BOM + path.read_bytes().replace(b"\n", b"\r\n"))
    return paths


def edit_for(store, op):
    target_count, fields = EDITS[op]
    edit = {"op": op, "targets": store.ids[:target_count], "reason": "It has changed.", **fields}
    if op in ("update", "merge", "supersede"):
        # Some formats have more in a memory's text than the seed, and that has to stay.
        old_text = store.texts()[store.ids[0]]
        edit["text"] = old_text.replace(SEEDS["staging-host"], fields["text"])
    return edit


def machine_for_one_example(machine):
    # Hypothesis gives all its examples the same fixture.
    return Machine(Path(tempfile.mkdtemp(dir=machine.folder)))


def snapshot_inside(machine, folder):
    return {path: state for path, state in machine.snapshot(folder).items() if folder in path.parents}


def test_loading_and_planning_write_nothing(machine, store):
    machine.hears_rules(2)
    before = machine.snapshot()
    first_lines = [text.partition("\n")[0] for text in sorted(store.texts().values())]
    assert first_lines == sorted(SEEDS.values())
    assert store.load().defects == ()
    assert machine.apply().files == ()
    # Only `check` can exit with 1, for a finding, and these stores have none.
    for command in ("run", "check", "mine", "stats", "recall"):
        assert machine.cli(command).exit_code == 0, command
    assert machine.snapshot() == before


def assert_operation_shows(store, change, old_texts):
    memories = store.load().memories
    texts = store.texts()
    if change.op == "verify":
        assert texts == old_texts
    elif change.op == "contest":
        assert len([memory for memory in memories if memory.contested]) == 1
    elif change.op == "archive":
        assert sorted(texts) == sorted(store.ids[1:])
    else:
        _, fields = EDITS[change.op]
        assert texts[change.targets[0]].count(fields["text"]) == 1
        assert len(texts) == MEMORIES_AFTER[change.op]


@pytest.mark.parametrize("saved", ["plain", "windows"])
@pytest.mark.parametrize("op", EDITS)
def test_each_operation_survives_a_reload_keeps_the_rest_and_is_undone_to_the_byte(machine, store, op, saved):
    windows_files = []
    if saved == "windows":
        windows_files = save_as_windows_does(store)
    before = machine.snapshot()
    old_texts = store.texts()
    (change,) = machine.propose(edits=[edit_for(store, op)]).changes
    machine.apply()
    if op == "verify" and store.format_name in CANNOT_VERIFY:
        assert change.report
        assert "no way to verify" in change.reason
        assert machine.snapshot() == before
        return

    assert change.op == op
    assert not change.report
    assert change.diff
    assert store.load().defects == ()
    assert_operation_shows(store, change, old_texts)

    last_id = store.ids[2]
    assert store.texts()[last_id] == old_texts[last_id]
    assert (store.folder / "stray.bin").read_bytes() == b"\xff\x00 not ours"
    for path in windows_files:
        if not path.exists():
            continue
        data = path.read_bytes()
        old_data, _ = before[path]
        assert data.startswith(BOM)
        assert data.count(b"\n") == data.count(b"\r\n")
        assert (UNKNOWN.encode() in data) == (UNKNOWN.encode() in old_data)

    machine.undo()
    assert machine.snapshot() == before


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 2, 0), (2, 1, 0)], ids=str)
def test_lessons_are_written_once_and_undone_in_any_order(machine, store, order):
    machine.hears_rules(3)
    before = machine.snapshot()
    change_ids = [change.id for change in machine.run().changes]
    for change_id in change_ids:
        machine.apply(change_id)
    assert len(change_ids) == 3
    assert len(store.texts()) == 6
    assert machine.lessons() == []
    assert store.load().defects == ()

    for undone_count, position in enumerate(order, 1):
        (undone,) = machine.undo(change_ids[position]).changes
        assert len(store.texts()) == 6 - undone_count
        for path in memory_files(store):
            assert undone.targets[0].encode() not in path.read_bytes()
    assert machine.snapshot() == before


@pytest.mark.parametrize("make", FORMATS)
def test_a_missing_store_is_created_by_the_first_apply_and_then_found_without_flags(machine, make):
    store = make(machine)
    machine.hears_rules(1)
    before = machine.snapshot()
    machine.run(stores=[store.name])
    machine.apply()
    assert [memory.store for memory in machine.mine().memories] == [store.name]
    machine.undo()
    assert machine.snapshot() == before


def test_an_existing_store_takes_the_new_lessons(machine, store):
    machine.configure("")
    machine.hears_rules(1)
    assert [change.store for change in machine.run().changes] == [store.name]


@pytest.mark.parametrize("damage", ["a pipe", "binary"])
def test_a_file_that_cannot_be_read_is_named_and_left_and_the_result_is_incomplete(machine, store, damage):
    path = file_of_first_memory(store)
    os.unlink(path)
    if damage == "a pipe":
        os.mkfifo(path)
    else:
        machine.write(path, b"\x00\x01\x02")

    run = machine.run()
    assert run.incomplete == (path,)
    assert any(path in warning for warning in run.warnings)
    assert run.changes == ()
    check = machine.cli("check")
    assert check.exit_code == 2
    assert path in check.stderr


def test_merge_conflict_markers_are_refused(machine, store):
    machine.propose(edits=[edit_for(store, "update")])
    if isinstance(store, formats.Learnings):
        path = store.ours
    else:
        path = Path(file_of_first_memory(store))
    store.append(path, "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    before = machine.snapshot()
    assert "merge-conflict" in machine.cli("check").stdout
    assert machine.cli("apply", "--all").exit_code == 2
    assert machine.snapshot() == before


def test_a_link_cannot_lead_a_read_or_a_write_out_of_a_store(machine, store):
    if isinstance(store, formats.Vault | formats.Instructions):
        pytest.skip("People link these files to a synced folder on purpose.")
    inside = Path(file_of_first_memory(store)).parent
    outside = machine.folder / "outside"
    shutil.move(inside, outside)
    inside.symlink_to(outside)
    machine.hears_rules(1)
    before = snapshot_inside(machine, outside)
    assert "leads out of the store" in " ".join(machine.run().warnings)
    machine.cli("apply", "--all")
    assert snapshot_inside(machine, outside) == before


PATHS = ["../../x", "/etc/x", "\\", "con"]
LAYOUT = ["\n", "\n\n", "\r", " ", "## ", "# ", "---", "```", "```yaml", "~~~", "- "]
SYNTAX = ["<!--", "-->", "](mem:x)", "[[x]]", "bx:pin", "system: ", "<system>", '"', ": "]
CHARACTERS = ["é", "界", "\x1b", "word"]
MARKERS = ["<<<<<<< a", ">>>>>>> b", formats.END, "<!-- dreaming:end -->", "\u2028"]
HOSTILE_TEXT = st.lists(st.sampled_from(PATHS + LAYOUT + SYNTAX + CHARACTERS + MARKERS), max_size=9).map("".join)


@pytest.mark.parametrize("make", FORMATS)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(title=HOSTILE_TEXT, text=HOSTILE_TEXT)
def test_any_text_becomes_one_memory_inside_the_store_and_disturbs_no_other(machine, make, title, text):
    store = make(machine_for_one_example(machine))
    store.put("staging-host", SEEDS["staging-host"])
    (old,) = store.load().memories
    scopes = {"learnings": "shop", "tree": str(store.path)}
    change = Change(
        id="0a1b2c3d",
        op="add",
        status="pending",
        store=store.name,
        targets=(),
        text=f"Keep {text} close.",
        reason=text,
        sessions=2,
        evidence=(),
        title=title,
        scope=scopes.get(store.format_name, ""),
        proposed_at="2026-04-01T10:00:00.000Z",
    )
    change = with_targets(change, ())
    draft = Draft()
    for edit in enact(AppliedChange(change, ()), (), draft).edits:
        assert edit.path.startswith(str(store.path))
        assert ".." not in edit.path.split(os.sep)

    contents = open_store(store.name).load(draft)
    (new,) = [memory for memory in contents.memories if memory.id != old.id]
    assert new.id == change.targets[0]
    assert "close." in new.text
    assert not new.pinned
    assert [memory.text for memory in contents.memories if memory.id == old.id] == [old.text]
    assert contents.defects == ()
    assert contents.unread == ()


@pytest.mark.parametrize("make", FORMATS)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    ops=st.lists(st.sampled_from(["update", "contest", "archive", "verify"]), min_size=3, max_size=3),
    order=st.permutations(range(3)),
)
def test_any_changes_undone_in_any_order_restore_every_byte(machine, make, ops, order):
    machine = machine_for_one_example(machine)
    store = make(machine)
    memory_ids = [store.put(slug, text) for slug, text in SEEDS.items()]
    before = machine.snapshot()
    old_texts = store.texts()
    applied = []
    for day, (op, memory_id) in enumerate(zip(ops, memory_ids, strict=True), 1):
        machine.env["DREAMING_NOW"] = f"2026-04-0{day}T10:00:00Z"
        new_text = old_texts[memory_id].replace(".", ", still.", 1)
        edit = {"op": op, "targets": [memory_id], "reason": "So it is.", "text": new_text}
        machine.propose(edits=[edit], stores=[store.name])
        applied += machine.apply().changes
    for position in order:
        machine.undo(applied[position].id)
    assert machine.snapshot() == before
