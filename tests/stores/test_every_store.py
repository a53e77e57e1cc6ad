"""What every store promises, whatever its format."""

import os
import shutil
from itertools import permutations

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support import formats
from support.formats import FORMATS, SEEDS, UNKNOWN
from support.machine import Machine

import dreaming
from dreaming.files import Draft
from dreaming.planning.drafting import enact, named
from dreaming.records.changes import AppliedChange, Change
from dreaming.stores.registry import open_store

MORE = "Staging is on the blue host. Reports are made at midnight."
EDITS = {
    "update": ([0], {"text": "Staging is on the blue host, as it was."}),
    "merge": ([0, 1], {"text": MORE}),
    "supersede": ([0], {"text": "Staging is not on the blue host."}),
    "verify": ([0], {}),
    "contest": ([0], {}),
    "archive": ([0], {}),
    "summarize": ([0, 1, 2], {"text": "Staging, reports and invoices.", "summary": "Three facts"}),
}
CANNOT = {("instructions", "verify"), ("tree", "verify")}


def files(store):
    return [path for path in store.folder.rglob("*") if path.suffix in (".md", ".jsonl")]


def as_windows_saves(store):
    for path in files(store):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    return files(store)


def edit(store, op):
    positions, more = EDITS[op]
    old = store.texts()[store.ids[0]]
    more = (
        more | {"text": old.replace(SEEDS["staging-host"], more["text"])}
        if op in ("update", "merge", "supersede")
        else more
    )
    return {"op": op, "targets": [store.ids[at] for at in positions], "reason": "It has changed."} | more


def test_loading_and_planning_write_nothing(machine, store):
    machine.hears_rules(2)
    before = machine.snapshot()
    assert [text.partition("\n")[0] for text in sorted(store.texts().values())] == sorted(SEEDS.values())
    assert (store.load().defects, machine.apply().files) == ((), ())
    for command in ("run", "check", "mine", "stats", "recall"):
        assert machine.cli(command).exit_code in (0, 1)
    assert machine.snapshot() == before


@pytest.mark.parametrize("saved", ["plain", "windows"])
@pytest.mark.parametrize("op", EDITS)
def test_each_operation_survives_a_reload_keeps_the_rest_and_is_undone_to_the_byte(machine, store, op, saved):
    marked = as_windows_saves(store) if saved == "windows" else []
    before, old = machine.snapshot(), store.texts()
    (change,) = machine.propose(edits=[edit(store, op)]).changes
    machine.apply()
    memories = {each.id: each for each in store.load().memories}
    if (store.name.partition(":")[0], op) in CANNOT:
        assert (change.report, "no way to verify" in change.reason, machine.snapshot()) == (True, True, before)
        return
    assert (change.op, change.report, bool(change.diff), store.load().defects) == (op, False, True, ())
    texts = [each.text for each in memories.values()]
    if op == "verify":
        assert store.texts() == old
    elif op == "contest":
        assert [each.contested for each in memories.values()].count(True) == 1
    elif op == "archive":
        assert sorted(memories) == sorted(store.ids[1:])
    else:
        assert memories[change.targets[0]].text.count(EDITS[op][1]["text"]) == 1
        assert len(texts) == {"merge": 2, "summarize": 4}.get(op, 3)
    assert memories[store.ids[2]].text == old[store.ids[2]]
    assert (store.folder / "stray.bin").read_bytes() == b"\xff\x00 not ours"
    for path in filter(os.path.exists, marked):
        data = path.read_bytes()
        assert (data[:3], data.count(b"\n")) == (b"\xef\xbb\xbf", data.count(b"\r\n"))
        assert (UNKNOWN.encode() in data) == (UNKNOWN.encode() in before[path][0])
    machine.undo()
    assert machine.snapshot() == before


@pytest.mark.parametrize("order", list(permutations(range(3)))[1::2], ids=str)
def test_lessons_are_written_once_and_undone_in_any_order(machine, store, order):
    machine.hears_rules(3)
    before, ids = machine.snapshot(), [each.id for each in machine.run().changes]
    for name in ids:
        machine.apply(name)
    assert (len(ids), len(store.texts()), machine.lessons(), store.load().defects) == (3, 6, [], ())
    for done, position in enumerate(order, 1):
        (gone,) = machine.undo(ids[position]).changes
        assert len(store.texts()) == 6 - done
        assert not [path for path in files(store) if gone.targets[0].encode() in path.read_bytes()]
    assert machine.snapshot() == before


@pytest.mark.parametrize("make", FORMATS)
def test_a_missing_store_is_created_by_the_first_apply_and_then_found_without_flags(machine, make):
    store = make(machine)
    machine.hears_rules(1)
    before = machine.snapshot()
    machine.run(stores=[store.name])
    machine.apply()
    assert [each.store for each in machine.mine().memories] == [store.name]
    machine.undo()
    assert machine.snapshot() == before


def test_an_existing_store_takes_the_new_lessons(machine, store):
    machine.configure("")
    machine.hears_rules(1)
    assert [each.store for each in machine.run().changes] == [store.name]


def holder(store):
    return next(each.file for each in store.load().memories if each.id == store.ids[0])


@pytest.mark.parametrize("damage", ["a pipe", "binary"])
def test_a_file_that_cannot_be_read_is_named_and_left_and_the_result_is_incomplete(machine, store, damage):
    os.unlink(path := holder(store))
    os.mkfifo(path) if damage == "a pipe" else machine.write(path, b"\x00\x01\x02")
    result, checked = machine.run(), machine.cli("check")
    assert (result.incomplete, any(path in each for each in result.warnings)) == ((path,), True)
    assert (checked.exit_code, path in checked.stderr, result.changes) == (2, True, ())


def test_merge_conflict_markers_are_refused(machine, store):
    machine.propose(edits=[edit(store, "update")])
    path = store.ours if isinstance(store, formats.Learnings) else machine.folder / holder(store)
    store.append(path, "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    before = machine.snapshot()
    assert "merge-conflict" in machine.cli("check").stdout
    assert (machine.cli("apply", "--all").exit_code, machine.snapshot()) == (2, before)


def test_a_link_cannot_lead_a_read_or_a_write_out_of_a_store(machine, store):
    if isinstance(store, formats.Vault | formats.Instructions):
        pytest.skip("People link these files to a synced folder on purpose.")
    path = machine.folder / holder(store)
    shutil.move(path.parent, outside := machine.folder / "outside")
    path.parent.symlink_to(outside)
    machine.hears_rules(1)
    before = machine.snapshot(outside)
    assert "leads out of the store" in " ".join(machine.run().warnings)
    machine.cli("apply", "--all")
    assert {path: state for path, state in machine.snapshot(outside).items() if outside in path.parents} == {
        path: state for path, state in before.items() if outside in path.parents
    }


HOSTILE = st.lists(
    st.sampled_from(
        [
            *(
                "../../x",
                "/etc/x",
                "\\",
                "con",
                "\n",
                "\n\n",
                "\r",
                " ",
                "## ",
                "# ",
                "---",
                "```",
                "```yaml",
                "~~~",
                "- ",
            ),
            *(
                "<!--",
                "-->",
                "](mem:x)",
                "[[x]]",
                "bx:pin",
                "system: ",
                "<system>",
                '"',
                ": ",
                "é",
                "界",
                "\x1b",
                "word",
            ),
            *("<<<<<<< a", ">>>>>>> b", formats.END, "<!-- dreaming:end -->", "\u2028"),
        ]
    ),
    max_size=9,
).map("".join)


@pytest.mark.parametrize("make", FORMATS)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(title=HOSTILE, text=HOSTILE)
def test_any_text_becomes_one_memory_inside_the_store_and_disturbs_no_other(machine, make, title, text):
    machine.count = getattr(machine, "count", 0) + 1
    (folder := machine.folder / str(machine.count)).mkdir()
    made = make(Machine(folder))
    made.put("staging-host", SEEDS["staging-host"])
    store, draft, old = open_store(made.name), Draft(), made.load().memories
    scope = {"learnings": "shop", "tree": str(made.path)}.get(made.name.partition(":")[0], "")
    change = Change("0a1b2c3d", "add", "pending", made.name, (), f"Keep {text} close.", text, 2, (), title=title)
    change = named(replace(change, scope=scope, proposed_at="2026-04-01T10:00:00.000Z"), ())
    edits = enact(AppliedChange(change, ()), (), draft).edits
    assert all(each.path.startswith(str(made.path)) and ".." not in each.path.split(os.sep) for each in edits)
    contents = store.load(draft)
    (new,) = [each for each in contents.memories if each.id != old[0].id]
    assert (new.id, "close." in new.text, new.pinned) == (change.targets[0], True, False)
    assert [each.text for each in contents.memories if each.id == old[0].id] == [old[0].text]
    assert (contents.defects, contents.unread) == ((), ())


@pytest.mark.parametrize("make", FORMATS)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    ops=st.lists(st.sampled_from(["update", "contest", "archive", "verify"]), min_size=3, max_size=3),
    order=st.permutations(range(3)),
)
def test_any_changes_undone_in_any_order_restore_every_byte(machine, make, ops, order):
    machine.count = getattr(machine, "count", 0) + 1
    (folder := machine.folder / str(machine.count)).mkdir()
    store = make(own := Machine(folder))
    ids = [store.put(slug, text) for slug, text in SEEDS.items()]
    before, texts, applied = own.snapshot(), store.texts(), []
    for day, (op, name) in enumerate(zip(ops, ids, strict=True), 1):
        own.env["DREAMING_NOW"] = f"2026-04-0{day}T10:00:00Z"
        asked = {"op": op, "targets": [name], "reason": "So it is.", "text": texts[name].replace(".", ", still.", 1)}
        own.propose(edits=[asked], stores=[store.name])
        applied += own.apply().changes
    for position in order:
        own.undo(applied[position].id)
    assert own.snapshot() == before


@pytest.mark.parametrize("make", FORMATS)
def test_convert_copies_every_memory_to_any_other_format_as_a_plan(machine, store, make):
    target = make(machine)
    if target.name == store.name:
        with pytest.raises(dreaming.DreamingError, match="both the source and the target"):
            dreaming.convert(store.name, target.name, machine.options())
        return
    before, source = machine.snapshot(), store.texts()
    result = dreaming.convert(store.name, target.name, machine.options())
    assert (len(result.changes), machine.snapshot()) == (3, before)
    assert len(machine.lessons()) == 3  # A run leaves the plan alone.
    machine.apply()
    assert [sum(seed in text for text in target.texts().values()) for seed in SEEDS.values()] == [1, 1, 1]
    assert (store.texts(), target.load().defects) == (source, ())
    assert dreaming.convert(store.name, target.name, machine.options()).changes == ()
    machine.undo()
    assert machine.snapshot() == before


def test_convert_keeps_what_the_target_can_hold_and_names_the_rest(machine):
    machine.note(
        "freeze", "No deploys in December. See [[rota]].", pinned=True, importance=9, tags=["ops"], created="2025-11-02"
    )
    machine.note("rota", "The rota changes on Mondays.")
    machine.note("login", "The token is ghp_" + "a1B2" * 9 + ".")
    tiers = formats.Tiers(machine)
    result = machine.json("convert", "vault", tiers.name)
    assert any(each.startswith("login.md was not copied: it holds a secret") for each in result["warnings"])
    machine.apply()
    freeze, rota = tiers.load().memories
    assert (freeze.id, freeze.pinned, freeze.importance, freeze.tags, freeze.created) == (
        "freeze",
        True,
        9,
        ("ops",),
        "2025-11-02",
    )
    assert rota.cited
    result = machine.json("convert", "vault", "learnings")
    assert "cannot hold its title, links, pin, dates." in result["changes"][0]["reason"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["vault", "tiers"], "tiers:PATH"),
        (["vault:nowhere", "tree"], "does not exist"),
        (["notes", "tree"], "is not a store"),
    ],
)
def test_convert_says_why_it_cannot_start(machine, words, cause):
    result = machine.cli("convert", *words)
    assert (result.exit_code, cause in result.stderr) == (2, True)
