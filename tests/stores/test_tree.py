"""bitranox's tree: the planted fixture, and each thing that its dream does."""

import hashlib
import json
import os
import subprocess
import time
import tomllib
from pathlib import Path

import pytest
from support.formats import BEGIN, END, NOW, Tree
from support.planting import Planted

import dreaming
from dreaming.ledger import store_locks

CONTENTS = tomllib.loads((Path(__file__).parents[1] / "support/planted.toml").read_text())


@pytest.fixture
def tree(machine):
    """firm/sales/{till,shop}, with the dream starting in the till."""
    machine.env["DREAMING_NOW"] = NOW
    made = Tree(machine, machine.folder / "firm")
    made.level(made.path, "The firm.", ["sales"])
    made.sales = made.level(made.path / "sales", "The retail department.", ["till", "shop"])
    made.till, made.shop = made.level(made.sales / "till"), made.level(made.sales / "shop")
    machine.project = made.till
    return made


def ops(machine, **given):
    return sorted(each.op for each in machine.run(**given).changes if each.status == "pending")


def dream(machine):
    machine.run()
    return machine.apply()


@pytest.mark.parametrize("name", CONTENTS)
def test_the_planted_tree_meets_the_bar_and_a_second_dream_finds_nothing(machine, name):
    planted = Planted(machine, CONTENTS[name])
    before = machine.snapshot(planted.top)
    hard, judged = planted.dream()
    assert [check for check, passed in (hard | judged).items() if not passed] == CONTENTS[name].get("misses", [])
    assert ops(machine) == []
    machine.undo()
    assert machine.snapshot(planted.top) == before


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("When building, install libfoo-dev first.", "Before compiling, libbar-dev must be installed."),
        ("When building, install protoc first.", "Before compiling, cmake must be installed."),
        ("When building, use node 18.", "When compiling, node 20 is needed."),
        ("When building, install protoc first.", "When compiling, never install protoc."),
        ("When building, enable ccache.", "When compiling, ccache has to be off."),
        ("Before building, run codegen.", "After building, run codegen."),
        ("When building, run `make proto` first.", "Before compiling, run `make assets`."),
        ("When deploying, restart redis.", "When testing, restart redis."),
        ("When building, set GOFLAGS first.", "Before compiling, set CGO_ENABLED."),
        ("When testing, use pnpm, not npm.", "When testing, use npm, not pnpm."),
        ("When testing, start postgres first.", "Before testing, stop postgres."),
        ("When migrating, back up postgres first.", "When migrating, vacuum postgres first."),
    ],
)
def test_facts_that_differ_in_a_name_a_number_a_negation_or_an_order_are_not_merged(machine, tree, first, second):
    tree.fact(tree.till, "One", first)
    tree.fact(tree.shop, "Two", second)
    assert ops(machine) == []


def test_a_merge_keeps_every_sentence_and_turns_the_links(machine, tree):
    _, one, two = (CONTENTS["bakery"][key] for key in ("names", "first", "second"))
    kept = tree.fact(tree.till, one[0], one[1].replace("basket", "the till"), one[2])
    gone = tree.fact(tree.shop, two[0], two[1].replace("loyalty", "shop"), two[2])
    citer = tree.fact(
        tree.shop, "Slow builds", "When a build is slow, look at the daemon.", f"See [[{gone}]] and [[{kept}]]."
    )
    dream(machine)
    (slug,) = {kept, gone} & set(tree.pointers())
    assert "building any sales project" in tree.pointers()[slug][0][1]
    assert (one[2] in tree.texts()[slug], two[2] in tree.texts()[slug]) == (True, True)
    assert tree.texts()[citer] == f"See [[{slug}]] and [[{slug}]]."


@pytest.mark.parametrize(
    ("level", "hook"),
    [
        ("path", "When calling the till service, send the store id."),
        ("path", "When releasing, run sales/till/release.sh."),
        ("path", "When editing any README.md, wrap at 80."),
        ("path", "When any project prints a receipt, copy what receipt.py does."),
        ("till", "When printing, cut the paper; the shop does the same."),
        ("till", "When a job is still running, do not start another."),
        ("till", "When deploying, check whether a migration is in progress."),
        ("till", "When configuring, never create local_settings.py."),
        ("till", "When packaging, the build writes output to bundle.json."),
        ("till", "When the proxy fails, read nginx.conf on the server."),
        ("till", "When looking for prices, note that prices.csv was removed."),
        ("till", "When scripting, use Node.js."),
        ("till", "When printing, keep receipt.py free of colours."),
    ],
)
def test_what_is_unsure_or_sound_stays_where_it_is(machine, tree, level, hook):
    for name in ("release.sh", "README.md", "receipt.py"):
        machine.write(name, "x\n")
    tree.fact(getattr(tree, level), "A fact", hook)
    assert ops(machine) == []


def test_a_move_down_waits_for_whatever_cites_it_and_a_set_goes_together(machine, tree):
    machine.write("drawer.py", "x\n")
    first = tree.fact(tree.path, "Drawer kick", "When editing drawer.py, keep the pulse short.", "See [[drawer-port]].")
    second = tree.fact(
        tree.path, "Drawer port", "When editing drawer.py, leave the port alone.", "See [[Drawer_Kick|it]].", pin=True
    )
    citer = tree.fact(tree.shop, "Refunds", "When refunding, open nothing.", "Unlike [[fact:drawer-kick]].")
    assert ops(machine) == []
    assert f"{citer} could no longer reach" in machine.check("misplaced")[0].message
    (tree.facts / f"{citer}.md").write_text("Unlike `[[drawer-kick]]`.\n")
    line = tree.pointers()[second][0][1]
    (change,) = dream(machine).changes
    assert (change.op, set(change.targets), tree.where(first)) == ("move", {first, second}, [tree.till])
    assert tree.pointers()[second] == [(tree.till, line)]
    assert "Iron rules" not in (tree.path / "CLAUDE.local.md").read_text()


def test_a_move_up_never_leaves_what_it_cites_below(machine, tree):
    tree.fact(tree.till, "Paper", "When the paper is low, reorder.")
    tree.fact(tree.till, "Receipts", "When printing in any retail project, use the short form.", "See [[paper]].")
    assert (ops(machine), len(machine.check("misplaced"))) == ([], 1)


def test_two_moves_that_are_each_safe_are_not_both_proposed_if_together_they_strand_a_link(machine, tree):
    machine.write("drawer.py", "x\n")
    tree.fact(tree.path, "Drawer kick", "When editing drawer.py, keep the pulse short.")
    tree.fact(tree.till, "Receipts", "When printing in any retail project, be brief.", "See [[drawer-kick]].")
    assert (len(dream(machine).changes), len(machine.check("misplaced")), machine.check("dead-link")) == (1, 1, [])


@pytest.mark.parametrize("seen", ["once", "twice", "eager"])
def test_the_top_takes_two_projects(machine, tree, seen):
    slug = tree.fact(tree.till, "Signing", "When committing, sign it; that is company-wide.")
    keys = [tree.key(tree.till), *[tree.key(tree.shop)] * (seen == "twice")]
    machine.write(machine.home / ".claude/self-improve-audit/promotion-candidates.json", json.dumps({slug: keys}))
    machine.write(machine.home / ".claude/.bitranox-memory.json", json.dumps({"promotion": seen}))
    dream(machine)
    assert tree.where(slug) == [tree.till if seen == "once" else tree.path]


def test_an_edit_that_would_strand_a_link_or_touch_a_pin_is_only_a_report(machine, tree):
    cited, pinned = (
        tree.fact(tree.path, "Paper", "When low, reorder."),
        tree.fact(tree.path, "Keys", "When closing, lock up.", pin=True),
    )
    tree.fact(tree.till, "Receipts", "When printing, be brief.", "See [[paper]].")
    edits = [{"op": "archive", "targets": [name], "reason": "Old."} for name in (cited, pinned)]
    assert [each.report for each in machine.propose(edits=edits).changes] == [True, True]


def test_a_link_written_after_the_plan_stops_the_move(machine, tree):
    machine.write("drawer.py", "x\n")
    tree.fact(tree.path, "Drawer kick", "When editing drawer.py, keep the pulse short.")
    citer = tree.fact(tree.shop, "Refunds", "When refunding, open nothing.")
    machine.run()
    tree.append(tree.facts / f"{citer}.md", "See [[drawer-kick]].\n")
    before = machine.snapshot(tree.path)
    with pytest.raises(dreaming.DreamingError, match="could no longer reach drawer-kick"):
        machine.apply()
    assert machine.snapshot(tree.path) == before


def test_a_lesson_lands_in_its_project_and_a_siblings_fact_does_not_count_as_known(machine, tree):
    tree.fact(tree.shop, "Pnpm", "When installing, use pnpm, not npm.")
    machine.hears_rules(1)
    (change,) = dream(machine).changes
    assert tree.pointers()[change.targets[0]] == [
        (tree.till, "- [Use pnpm, not npm](mem:feedback-use-pnpm-not-npm) - When working in till, use pnpm, not npm.")
    ]
    body = (tree.facts / "feedback-use-pnpm-not-npm.md").read_text()
    assert body.startswith(
        "---\nname: feedback-use-pnpm-not-npm\ndescription: When working in till, use pnpm, not npm.\n"
    )
    assert ("**Why:**" in body, "**How to apply:**" in body) == (True, True)


def test_integrity_faults_are_each_found_and_only_a_spare_pointer_is_removed(machine, tree):
    tree.fact(tree.path, "Twice", "When in doubt, ask.")
    tree.fact(tree.till, "Twice", "When in doubt, ask.")
    tree.fact(tree.sales, "Citer", "When selling, smile.", "See [[nothing]], [[lower]] and [[twice]].")
    tree.fact(tree.till, "Lower", "When the drawer sticks, knock.", "See [[beside]].")
    (tree.facts / f"{tree.fact(tree.shop, 'Beside', 'When it rains, put out the mat.')}.md").rename(
        tree.facts / "stray.md"
    )
    said = " ".join(each.message for each in machine.check("dead-link", "orphan", "index-drift"))
    for fault in (
        "no fact has that slug",
        "is below it",
        "is beside it",
        "beside has no body",
        "No level points",
        "has a pointer in",
    ):
        assert fault in said
    assert [each.op for each in dream(machine).changes] == ["fix-index"]
    assert tree.where("twice") == [tree.path]


def test_healing_makes_one_block_of_old_and_broken_ones_and_loses_nothing(machine, tree):
    uuid = "ab12cd34-0000-4000-8000-000000000000"
    old = f"- [Old](uuid:{uuid}) - When closing, count the float. <!-- bx:src=a,b bx:slug=count-the-float -->"
    machine.write(tree.facts / f"ab/{uuid}.md", "Count it twice.\n")
    machine.write(tree.facts / "mop.md", "The floor is wet.\n")
    machine.write(
        "CLAUDE.md", "Mine.\n\n<!-- bitranox:self-learning -->\nWHAT: The till.\n<!-- /bitranox:self-learning -->\n"
    )
    legacy = f"<!-- BITRANOX-UUID-INDEX:BEGIN -->\n{old}\n<!-- BITRANOX-UUID-INDEX:END -->\n"
    machine.write(
        "CLAUDE.local.md",
        f"Before.\n\n{legacy}\nBetween.\n\n{BEGIN}\n- [Mop](mem:mop) - When it spills, mop.\n\nAfter.\n",
    )
    for name in ("CLAUDE.md", "CLAUDE.local.md"):
        (tree.sales / name).unlink()
    machine.write(tree.sales / "AGENTS.md", "Be kind.\n")
    before, texts = machine.snapshot(tree.path), tree.texts()
    assert texts == {"count-the-float": "Count it twice.", "mop": "The floor is wet."}
    applied = [dream(machine), dream(machine)]
    healed = (tree.till / "CLAUDE.local.md").read_text()
    assert (healed.count(BEGIN), healed.count(END), old in healed, tree.texts()) == (1, 1, True, texts)
    assert healed.index(END) < healed.index("Between.") < healed.index("After.")
    assert ("WHAT: The till.\nSTACK:" in healed, (tree.till / "CLAUDE.md").read_text()) == (True, "Mine.\n\n")
    assert (tree.sales / "CLAUDE.md").read_text().endswith("\n@AGENTS.md\n")
    assert machine.check("bad-format", "stale-scope") == []
    machine.undo(applied[1].id), machine.undo(applied[0].id)
    assert machine.snapshot(tree.path) == before


def test_a_descriptor_gains_only_what_it_lacks(machine, tree):
    kiosk = tree.level(tree.sales / "kiosk", "")
    machine.write(kiosk / "README.md", "# Kiosk\n\nA self-service café screen. It is new.\n")
    machine.write(kiosk / "go.mod", "module kiosk\n")
    dream(machine)
    assert (
        "WHAT: A self-service cafe screen.\nSTACK: go\nCHILDREN:\n- none\n" in (kiosk / "CLAUDE.local.md").read_text()
    )
    listed = "- till/: a part\n- shop/: a part\n- kiosk/: A self-service cafe screen\nPLACE-HERE: its own\n"
    assert listed in (tree.sales / "CLAUDE.local.md").read_text()


def test_handover_lessons_are_captured_from_the_file_and_its_history_once(machine, tree):
    page = "# Handover\n\n## State\n\n- Mid-way through the report.\n\n## Lessons for the next nap\n\n{}\n"
    machine.commit({"handover.md": page.format("- When the printer jams, lift the green lever.")})
    secret = "- Log in with ghp_" + "a1B2" * 9
    machine.commit({"handover.md": page.format(f"- Totals are kept in cents.\n- None.\n{secret}")}, "2026-01-02")
    machine.write(tree.sales / "handover.md", page.format("- Before a sale, freeze the prices."))
    result = machine.run()
    assert ([each.by_hand for each in result.changes], "ghp_" in str(result), "left out" in str(result.warnings)) == (
        [True] * 3,
        False,
        True,
    )
    machine.apply()
    assert sorted((level.name, line.partition(") - ")[2]) for ((level, line),) in tree.pointers().values()) == [
        ("sales", "Before a sale, freeze the prices."),
        ("till", "When the printer jams, lift the green lever."),
        ("till", "When working in till, Totals are kept in cents."),
    ]
    assert ops(machine) == []


@pytest.mark.parametrize("secret", ["", " The key is ghp_" + "a1B2" * 9 + "."])
def test_a_double_leaves_the_native_tier_unless_it_holds_a_secret(machine, tree, secret):
    machine.configure("")
    machine.vault = machine.vault.parents[1] / str(tree.till).translate(str.maketrans("/_.", "---")) / "memory"
    machine.index = machine.vault / "MEMORY.md"
    slug = tree.fact(tree.sales, "Seed first", "Before running tests, seed the database.", "The fixtures assume it.")
    note = machine.note(
        "seed", f"Seeding takes a minute.{secret}", description="Before running tests, seed the database."
    )
    dream(machine)
    assert note.exists() == bool(secret)
    assert tree.texts()[slug] == "The fixtures assume it." + "\n\nSeeding takes a minute." * (not secret)


@pytest.mark.parametrize(
    ("level", "where", "goes"), [("sales", "hook", True), ("sales", "body", False), ("shop", "hook", False)]
)
def test_a_rule_leaves_claude_md_only_for_a_hook_above_it(machine, tree, level, where, goes):
    rule = "When deploying, warm the cache."
    tree.fact(
        getattr(tree, level),
        "Cache",
        *((rule, "It is slow when cold.") if where == "hook" else ("When releasing, be careful.", rule)),
    )
    file = machine.write("CLAUDE.md", f"- {rule}\n- Keep receipts short.\n")
    changes = dream(machine).changes
    assert (rule in file.read_text(), "cache" in tree.pointers(), [each.by_hand for each in changes]) == (
        not goes,
        True,
        [True] * goes,
    )


def test_the_hook_lint_and_status_rot_report_until_a_person_has_vouched(machine, tree):
    tree.fact(tree.till, "Bare", "Receipts are short.")
    tree.fact(tree.till, "Long", "When printing, " + "go slowly and " * 25 + "stop.")
    hook = "When refunding, use the flow from PR #41."
    tree.fact(tree.till, "Refund", hook)
    tree.fact(tree.till, "Scanner broken", "When scanning, know that it now works.")
    said = [each.message for each in machine.check("voice", "stale-status")]
    for fault in ("does not open with", "350 should do", 'names "#41"', 'name says "broken"'):
        assert sum(fault in each for each in said) == 1
    cleared = {"refund": {"hook_sha256": hashlib.sha256(hook.encode()).hexdigest()}}
    machine.write(tree.path / ".claude-memory/statusrot-baseline.json", json.dumps({"version": 1, "cleared": cleared}))
    assert (len(machine.check("stale-status")), ops(machine)) == (1, [])


def test_a_dream_is_backed_up_once_marked_as_done_and_committed_in_the_stores_own_repository(machine, tree):
    old = tree.fact(tree.path, "Paper", "When low, reorder.")
    store = tree.path / ".claude-memory"
    for words in (["init"], ["add", "-A"], ["commit", "-m", "first"]):
        machine.git(*words, cwd=store)
    machine.write(store / "mine.txt", "not for us to commit\n")
    machine.hears_rules(2)
    assert dreaming.stats(machine.options()).stores[0].due
    for change in machine.run().changes:
        assert machine.apply(change.id).warnings == ()
    (backup,) = (machine.home / ".claude/self-improve-audit/backups").iterdir()
    entries = json.loads((backup / "manifest.json").read_text())["entries"]
    assert entries == [{"level": str(tree.path), "slug": old, "title": "Paper", "pin": False}]
    assert (os.listdir(backup / "store/facts"), (backup / "levels/sales/till/CLAUDE.local.md").exists()) == (
        ["paper.md"],
        True,
    )
    lines = "\n".join(
        line for line in (tree.till / "CLAUDE.local.md").read_text().splitlines() if line.startswith("- [")
    )
    marker = json.loads((backup.parents[1] / f"{tree.key(tree.till)}.dream").read_text())
    assert marker == {"ts": 1775037600.0, "sig": hashlib.sha1(lines.encode()).hexdigest()}
    machine.env["DREAMING_NOW"] = "2026-04-09T10:00:00Z"
    assert not dreaming.stats(machine.options()).stores[0].due

    def git(*words):
        return subprocess.run(["git", *words], cwd=store, env=machine.env, capture_output=True, text=True).stdout

    machine.undo(change.run)
    assert (git("status", "--short"), git("rev-list", "--count", "HEAD")) == ("?? mine.txt\n", "4\n")


def test_its_own_off_switch_is_honoured(machine, tree):
    machine.write(machine.home / ".claude/.bitranox-memory.json", '{"dream_mode": "off"}')
    machine.hears_rules(1)
    result = machine.run()
    assert (result.changes, "switches dreams off" in result.warnings[0], ops(machine, force=True)) == (
        (),
        True,
        ["add"],
    )


def test_bitranoxs_lock_is_waited_for_unless_it_is_abandoned(machine, tree, monkeypatch):
    monkeypatch.setattr(store_locks, "WAIT", 0.1)
    machine.hears_rules(1)
    machine.run()
    lock = machine.write("CLAUDE.local.md.lock", "")
    before = machine.snapshot(tree.path)
    with pytest.raises(dreaming.BusyError, match="Another program holds"):
        machine.apply()
    assert machine.snapshot(tree.path) == before
    os.utime(lock, (time.time() - 200,) * 2)
    assert (len(machine.apply().changes), lock.exists()) == (1, False)


def test_the_walk_skips_vendored_copies_links_and_other_trees_but_not_a_leftover_store(machine, tree):
    nested = Tree(machine, tree.path / "guest")
    nested.fact(nested.path, "Theirs", "When visiting, knock.")
    for name in ("node_modules/x", ".venv-win", ".claude"):
        tree.fact(tree.till / name, "Vendored", "When copied, be ignored.")
    (tree.facts / "vendored.md").unlink()
    (tree.till / "link").symlink_to(nested.path)
    machine.write(tree.sales / ".claude-memory/facts/left.md", "Left over.\n")
    tree.fact(tree.till, "Ours", "When closing, lock up.")
    assert [(each.store, each.id) for each in machine.mine().memories] == [(tree.name, "ours")]


def test_a_pointer_cannot_lead_out_of_the_store(machine, tree):
    machine.write(tree.path / "private.md", "A private page.\n")
    tree.levels[tree.till][1].append("- [Out](mem:../../private) - When this job is resumed, it is still running.\n")
    tree.fact(tree.till, "Paper", "When low, reorder.")
    result = machine.run()
    assert ("private page" in str(machine.mine()), result.changes, len(result.incomplete)) == (False, (), 1)


def test_nested_instruction_files_have_placement_too(machine):
    shared = "- Always sign your commits.\n"
    machine.commit(
        {
            "CLAUDE.md": "- When editing the till app, keep receipts short.\n- `till/` is the checkout.\n",
            "till/CLAUDE.md": f"{shared}- Count the float.\n",
            "kiosk/CLAUDE.md": f"{shared}- Dim the screen.\n",
        }
    )
    assert [(each.op, each.by_hand) for each in dream(machine).changes] == [("move", True)] * 2
    top, till, kiosk = ((machine.project / each / "CLAUDE.md").read_text() for each in (".", "till", "kiosk"))
    assert (shared in top, "receipts" in top, "receipts" in till, shared in till + kiosk) == (True, False, True, False)
