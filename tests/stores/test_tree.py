"""bitranox's tree: the planted fixture, and each thing that its dream does."""

import hashlib
import json
import os
import subprocess
import time
import tomllib
from pathlib import Path

import pytest
from support.curating import answer, curate, edit, sheet_ids
from support.formats import BEGIN, END, NOW, Tree
from support.planting import Planted

import dreaming
from dreaming.agents.claude_folders import folder_name
from dreaming.ledger import store_locks

CONTENTS = tomllib.loads((Path(__file__).parents[1] / "support/planted.toml").read_text())


@pytest.fixture
def tree(machine, monkeypatch):
    """Return the tree firm/sales/{till,shop}, with the dream starting in the till."""
    machine.env["DREAMING_NOW"] = NOW
    firm = Tree(machine, machine.folder / "firm")
    firm.level(firm.path, "The firm.", ["sales"])
    firm.sales = firm.level(firm.path / "sales", "The retail department.", ["till", "shop"])
    firm.till = firm.level(firm.sales / "till")
    firm.shop = firm.level(firm.sales / "shop")
    machine.project = firm.till
    monkeypatch.chdir(firm.till)
    return firm


def ops(machine, **options):
    changes = machine.run(**options).changes
    return sorted(change.op for change in changes if change.status == "pending")


def pointer_line(tree, slug):
    _, line = tree.pointers()[slug][0]
    return line


def dream(machine):
    machine.run()
    return machine.apply()


@pytest.mark.parametrize("name", CONTENTS)
def test_the_planted_tree_meets_the_bar_and_a_second_dream_finds_nothing(machine, model, name):
    planted = Planted(machine, CONTENTS[name])
    before = machine.snapshot(planted.top)
    model.will(planted.right_answer(), answer())
    hard, judged = planted.dream(model.model)
    failed = [check for check, passed in (hard | judged).items() if not passed]
    assert failed == []
    assert ops(machine) == []
    machine.undo()
    assert machine.snapshot(planted.top) == before


def test_with_no_model_only_what_the_files_prove_is_done_and_the_rest_is_said_to_be_undone(machine):
    planted = Planted(machine, CONTENTS["harbour"])
    hard, judged = planted.dream("local")
    assert all(hard.values())
    assert [check for check, passed in judged.items() if passed] == ["moved down", "archived"]
    assert "were not done without a model" in machine.cli("run", "--project", machine.project).output


def test_a_merge_keeps_every_sentence_and_turns_the_links(machine, tree):
    first_body = "Gradle picks the wrong JDK when JAVA_HOME is unset."
    second_body = "With no JAVA_HOME the build fails."
    first = tree.fact(tree.till, "Set JAVA_HOME", "When building the till, export JAVA_HOME first.", first_body)
    second = tree.fact(tree.shop, "Gradle wants it", "Before building shop, JAVA_HOME has to be set.", second_body)
    links = f"See [[{second}]] and [[{first}]]."
    citer = tree.fact(tree.shop, "Slow builds", "When a build is slow, look at the daemon.", links)
    curate(machine, edit("merge", first, second, summary="When building any sales project, export JAVA_HOME."))
    machine.apply()

    (kept,) = {first, second} & set(tree.pointers())
    assert tree.where(kept) == [tree.sales]
    assert "building any sales project" in pointer_line(tree, kept)
    assert first_body in tree.texts()[kept]
    assert second_body in tree.texts()[kept]
    assert tree.texts()[citer] == f"See [[{kept}]] and [[{kept}]]."


@pytest.mark.parametrize(
    ("level", "summary"),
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
def test_what_is_unsure_or_sound_stays_where_it_is(machine, tree, level, summary):
    for name in ("release.sh", "README.md", "receipt.py"):
        machine.write(name, "x\n")
    tree.fact(getattr(tree, level), "A fact", summary)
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
    line = pointer_line(tree, second)
    (change,) = dream(machine).changes
    assert change.op == "move"
    assert set(change.targets) == {first, second}
    assert tree.where(first) == [tree.till]
    assert tree.pointers()[second] == [(tree.till, line)]
    assert "Iron rules" not in (tree.path / "CLAUDE.local.md").read_text()


def test_a_move_up_never_leaves_what_it_cites_below(machine, tree):
    tree.fact(tree.till, "Paper", "When the paper is low, reorder.")
    tree.fact(tree.till, "Receipts", "When printing in any retail project, use the short form.", "See [[paper]].")
    assert curate(machine, edit("move", "receipts", level="firm/sales/")).changes == ()
    assert len(machine.check("misplaced")) == 1


def test_two_moves_that_are_each_safe_are_not_both_proposed_if_together_they_strand_a_link(machine, tree):
    machine.write("drawer.py", "x\n")
    tree.fact(tree.path, "Drawer kick", "When editing drawer.py, keep the pulse short.")
    tree.fact(tree.till, "Receipts", "When printing in any retail project, be brief.", "See [[drawer-kick]].")
    curate(machine, edit("move", "receipts", level="firm/sales/"), edit("move", "drawer-kick", level="firm/sales/till"))
    assert len(machine.apply().changes) == 1
    assert len(machine.check("misplaced")) == 1
    assert machine.check("dead-link") == []


@pytest.mark.parametrize("seen", ["once", "twice", "eager"])
def test_the_top_takes_two_projects(machine, tree, seen):
    slug = tree.fact(tree.till, "Signing", "When committing, sign it; that is company-wide.")
    keys = [tree.key(tree.till)]
    if seen == "twice":
        keys.append(tree.key(tree.shop))
    machine.write(machine.home / ".claude/self-improve-audit/promotion-candidates.json", json.dumps({slug: keys}))
    machine.write(machine.home / ".claude/.bitranox-memory.json", json.dumps({"promotion": seen}))
    curate(machine, edit("move", slug, level="firm/"))
    machine.apply()
    expected_level = tree.till if seen == "once" else tree.path
    assert tree.where(slug) == [expected_level]


def test_an_edit_that_would_strand_a_link_or_touch_a_pin_is_only_a_report(machine, tree):
    cited = tree.fact(tree.path, "Paper", "When low, reorder.")
    pinned = tree.fact(tree.path, "Keys", "When closing, lock up.", pin=True)
    tree.fact(tree.till, "Receipts", "When printing, be brief.", "See [[paper]].")
    edits = [{"op": "archive", "targets": [slug], "reason": "Old."} for slug in (cited, pinned)]
    assert [change.report for change in machine.propose(edits=edits).changes] == [True, True]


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
    head = "---\nname: feedback-use-pnpm-not-npm\ndescription: When working in till, use pnpm, not npm.\n"
    assert body.startswith(head)
    assert "**Why:**" in body
    assert "**How to apply:**" in body


def test_integrity_faults_are_each_found_and_only_a_spare_pointer_is_removed(machine, tree):
    tree.fact(tree.path, "Twice", "When in doubt, ask.")
    tree.fact(tree.till, "Twice", "When in doubt, ask.")
    tree.fact(tree.sales, "Citer", "When selling, smile.", "See [[nothing]], [[lower]] and [[twice]].")
    tree.fact(tree.till, "Lower", "When the drawer sticks, knock.", "See [[beside]].")
    beside = tree.fact(tree.shop, "Beside", "When it rains, put out the mat.")
    (tree.facts / f"{beside}.md").rename(tree.facts / "stray.md")

    messages = " ".join(finding.message for finding in machine.check("dead-link", "orphan", "index-drift"))
    assert "no fact has that slug" in messages
    assert "is below it" in messages
    assert "is beside it" in messages
    assert "beside has no body" in messages
    assert "No level points" in messages
    assert "has a pointer in" in messages
    assert [change.op for change in dream(machine).changes] == ["fix-index"]
    assert tree.where("twice") == [tree.path]


def test_healing_makes_one_block_of_old_and_broken_ones_and_loses_nothing(machine, tree):
    uuid = "ab12cd34-0000-4000-8000-000000000000"
    old_pointer = f"- [Old](uuid:{uuid}) - When closing, count the float. <!-- bx:src=a,b bx:slug=count-the-float -->"
    machine.write(tree.facts / f"ab/{uuid}.md", "Count it twice.\n")
    machine.write(tree.facts / "mop.md", "The floor is wet.\n")
    descriptor = "<!-- bitranox:self-learning -->\nWHAT: The till.\n<!-- /bitranox:self-learning -->\n"
    machine.write("CLAUDE.md", f"Mine.\n\n{descriptor}")
    old_block = f"<!-- BITRANOX-UUID-INDEX:BEGIN -->\n{old_pointer}\n<!-- BITRANOX-UUID-INDEX:END -->\n"
    open_block = f"{BEGIN}\n- [Mop](mem:mop) - When it spills, mop.\n"
    machine.write("CLAUDE.local.md", f"Before.\n\n{old_block}\nBetween.\n\n{open_block}\nAfter.\n")
    (tree.sales / "CLAUDE.md").unlink()
    (tree.sales / "CLAUDE.local.md").unlink()
    machine.write(tree.sales / "AGENTS.md", "Be kind.\n")
    before = machine.snapshot(tree.path)
    texts = tree.texts()
    assert texts == {"count-the-float": "Count it twice.", "mop": "The floor is wet."}

    first_dream = dream(machine)
    healed = (tree.till / "CLAUDE.local.md").read_text()
    assert healed.count(BEGIN) == 1
    assert healed.count(END) == 1
    assert old_pointer in healed
    assert tree.texts() == texts
    assert healed.index(END) < healed.index("Between.") < healed.index("After.")
    assert "WHAT: The till.\n" in healed
    assert (tree.till / "CLAUDE.md").read_text() == "Mine.\n\n"
    assert (tree.sales / "CLAUDE.md").read_text().endswith("\n@AGENTS.md\n")
    assert machine.check("bad-format") == []

    machine.undo(first_dream.id)
    assert machine.snapshot(tree.path) == before


def test_a_descriptor_is_written_from_its_levels_documents_and_never_as_a_placeholder(machine, tree, model):
    kiosk = tree.level(tree.sales / "kiosk", "")
    machine.write(kiosk / "README.md", "# Kiosk\n\nA self-service screen. The key is ghp_" + "a1B2" * 9)
    machine.write(kiosk / "go.mod", "module kiosk\n")
    assert ops(machine) == []

    descriptor = (
        "WHAT: A self-service screen.\nSTACK: go\nCHILDREN:\n- none\nPLACE-HERE: touch\nPLACE-ELSEWHERE: prices"
    )
    model.will(answer(edit("describe", level="firm/sales/kiosk/", text=descriptor)))
    model.run()
    (prompt,) = model.prompts
    assert "A self-service screen." in prompt
    assert "go.mod" in prompt
    assert "ghp_" not in prompt
    machine.apply()
    dream(machine)
    assert descriptor in (kiosk / "CLAUDE.local.md").read_text()
    listed = "- till/: a part\n- shop/: a part\n- kiosk/: A self-service screen\nPLACE-HERE: its own\n"
    assert listed in (tree.sales / "CLAUDE.local.md").read_text()


def test_a_fact_that_waits_for_the_top_is_recorded_as_seen_once(machine, tree):
    slug = tree.fact(tree.till, "Signing", "When committing, sign it.")
    before = machine.snapshot()
    curate(machine, edit("move", slug, level="firm/"))
    machine.apply()
    sightings = machine.home / ".claude/self-improve-audit/promotion-candidates.json"
    assert json.loads(sightings.read_text()) == {slug: [tree.key(tree.till)]}
    assert ops(machine) == []
    machine.undo()
    assert machine.snapshot() == before


def test_a_status_that_has_been_checked_goes_into_the_baseline(machine, tree):
    summary = "When refunding, use the flow from PR #41."
    slug = tree.fact(tree.till, "Refund", summary)
    curate(machine, edit("verify", slug))
    machine.apply()
    baseline = json.loads((tree.path / ".claude-memory/statusrot-baseline.json").read_text())
    assert baseline["cleared"][slug]["hook_sha256"] == hashlib.sha256(summary.encode()).hexdigest()
    assert machine.check("stale-status") == []


def test_a_nap_keeps_to_its_own_chain_and_is_no_whole_dream(machine, tree, model):
    ours = tree.fact(tree.till, "Import", "When resuming, the import is half done.")
    theirs = tree.fact(tree.shop, "Export", "When resuming, the export is half done.")
    tree.fact(tree.shop, "Mat", "When it rains, put out the mat.")
    tree.fact(tree.shop, "Mat again", "When it rains, put out the mat.")
    sibling_file = (tree.shop / "CLAUDE.local.md").read_text()
    model.will(answer(edit("archive", ours), edit("archive", theirs)), answer())
    model.run("--nap")
    assert "export" not in model.prompts[0]
    assert [change.targets for change in machine.apply().changes] == [(ours,)]
    assert (tree.shop / "CLAUDE.local.md").read_text() == sibling_file
    assert dreaming.stats(machine.options()).stores[0].due
    assert len(sheet_ids(machine)) == 1


def test_handover_lessons_are_captured_from_the_file_and_its_history_once(machine, tree):
    page = "# Handover\n\n## State\n\n- Mid-way through the report.\n\n## Lessons for the next nap\n\n{}\n"
    machine.commit({"handover.md": page.format("- When the printer jams, lift the green lever.")})
    secret = "- Log in with ghp_" + "a1B2" * 9
    machine.commit({"handover.md": page.format(f"- Totals are kept in cents.\n- None.\n{secret}")}, "2026-01-02")
    machine.write(tree.sales / "handover.md", page.format("- Before a sale, freeze the prices."))
    result = machine.run()
    assert [change.by_hand for change in result.changes] == [True, True, True]
    assert "ghp_" not in str(result)
    assert "left out" in str(result.warnings)

    machine.apply()
    summaries = []
    for pointers in tree.pointers().values():
        assert len(pointers) == 1
        level, line = pointers[0]
        summaries.append((level.name, line.partition(") - ")[2]))
    assert sorted(summaries) == [
        ("sales", "Before a sale, freeze the prices."),
        ("till", "When the printer jams, lift the green lever."),
        ("till", "When working in till, Totals are kept in cents."),
    ]
    assert ops(machine) == []


@pytest.mark.parametrize("secret", ["", " The key is ghp_" + "a1B2" * 9 + "."])
def test_a_double_leaves_the_native_tier_unless_it_holds_a_secret(machine, tree, secret):
    machine.configure("")
    machine.vault = machine.home / ".claude/projects" / folder_name(str(tree.till)) / "memory"
    machine.index = machine.vault / "MEMORY.md"
    summary = "Before running tests, seed the database."
    slug = tree.fact(tree.sales, "Seed first", summary, "The fixtures assume it.")
    note = machine.note("seed", f"Seeding takes a minute.{secret}", description=summary)
    dream(machine)
    if secret:
        assert note.exists()
        assert tree.texts()[slug] == "The fixtures assume it."
    else:
        assert not note.exists()
        assert tree.texts()[slug] == "The fixtures assume it.\n\nSeeding takes a minute."


@pytest.mark.parametrize(
    ("level", "where", "goes"), [("sales", "hook", True), ("sales", "body", False), ("shop", "hook", False)]
)
def test_a_rule_leaves_claude_md_only_for_a_hook_above_it(machine, tree, level, where, goes):
    rule = "When deploying, warm the cache."
    if where == "hook":
        tree.fact(getattr(tree, level), "Cache", summary=rule, body="It is slow when cold.")
    else:
        tree.fact(getattr(tree, level), "Cache", summary="When releasing, be careful.", body=rule)
    file = machine.write("CLAUDE.md", f"- {rule}\n- Keep receipts short.\n")
    changes = dream(machine).changes
    assert "cache" in tree.pointers()
    if goes:
        assert rule not in file.read_text()
        assert [change.by_hand for change in changes] == [True]
    else:
        assert rule in file.read_text()
        assert changes == ()


def test_the_hook_lint_and_status_rot_report_until_a_person_has_vouched(machine, tree):
    tree.fact(tree.till, "Bare", "Receipts are short.")
    tree.fact(tree.till, "Long", "When printing, " + "go slowly and " * 25 + "stop.")
    summary = "When refunding, use the flow from PR #41."
    tree.fact(tree.till, "Refund", summary)
    tree.fact(tree.till, "Scanner broken", "When scanning, know that it now works.")
    findings = machine.check("voice", "stale-status")
    for fault in ("does not open with", "350 should do", 'names "#41"', 'name says "broken"'):
        assert len([finding for finding in findings if fault in finding.message]) == 1

    cleared = {"refund": {"hook_sha256": hashlib.sha256(summary.encode()).hexdigest()}}
    machine.write(tree.path / ".claude-memory/statusrot-baseline.json", json.dumps({"version": 1, "cleared": cleared}))
    assert len(machine.check("stale-status")) == 1
    assert ops(machine) == []


def test_a_dream_is_backed_up_once_marked_as_done_and_committed_in_the_stores_own_repository(machine, tree):
    old = tree.fact(tree.path, "Paper", "When low, reorder.")
    store = tree.path / ".claude-memory"
    machine.git("init", cwd=store)
    machine.git("add", "-A", cwd=store)
    machine.git("commit", "-m", "first", cwd=store)
    machine.write(store / "mine.txt", "not for us to commit\n")
    machine.hears_rules(2)
    assert dreaming.stats(machine.options()).stores[0].due
    run = machine.run()
    for change in run.changes:
        assert machine.apply(change.id).warnings == ()

    audit = machine.home / ".claude/self-improve-audit"
    (backup,) = (audit / "backups").iterdir()
    entries = json.loads((backup / "manifest.json").read_text())["entries"]
    assert entries == [{"level": str(tree.path), "slug": old, "title": "Paper", "pin": False}]
    assert os.listdir(backup / "store/facts") == ["paper.md"]
    assert (backup / "levels/sales/till/CLAUDE.local.md").exists()

    lines = (tree.till / "CLAUDE.local.md").read_text().splitlines()
    pointers = "\n".join(line for line in lines if line.startswith("- ["))
    marker = json.loads((audit / f"{tree.key(tree.till)}.dream").read_text())
    assert marker == {"ts": 1775037600.0, "sig": hashlib.sha1(pointers.encode()).hexdigest()}
    machine.env["DREAMING_NOW"] = "2026-04-09T10:00:00Z"
    assert not dreaming.stats(machine.options()).stores[0].due

    def git(*words):
        return subprocess.run(["git", *words], cwd=store, env=machine.env, capture_output=True, text=True).stdout

    machine.undo(run.changes[-1].run)
    assert git("status", "--short") == "?? mine.txt\n"
    assert git("rev-list", "--count", "HEAD") == "4\n"


def test_its_own_off_switch_is_honoured(machine, tree):
    machine.write(machine.home / ".claude/.bitranox-memory.json", '{"dream_mode": "off"}')
    machine.hears_rules(1)
    result = machine.run()
    assert result.changes == ()
    assert "switches dreams off" in result.warnings[0]
    assert ops(machine, force=True) == ["add"]


def test_bitranoxs_lock_is_waited_for_unless_it_is_abandoned(machine, tree, monkeypatch):
    monkeypatch.setattr(store_locks, "WAIT", 0.1)
    machine.hears_rules(1)
    machine.run()
    lock = machine.write("CLAUDE.local.md.lock", "")
    before = machine.snapshot(tree.path)
    with pytest.raises(dreaming.BusyError, match="Another program holds"):
        machine.apply()
    assert machine.snapshot(tree.path) == before

    long_ago = time.time() - 200
    os.utime(lock, (long_ago, long_ago))
    assert len(machine.apply().changes) == 1
    assert not lock.exists()


def test_the_walk_skips_vendored_copies_links_and_other_trees_but_not_a_leftover_store(machine, tree):
    nested = Tree(machine, tree.path / "guest")
    nested.fact(nested.path, "Theirs", "When visiting, knock.")
    for name in ("node_modules/x", ".venv-win", ".claude"):
        tree.fact(tree.till / name, "Vendored", "When copied, be ignored.")
    (tree.facts / "vendored.md").unlink()
    (tree.till / "link").symlink_to(nested.path)
    machine.write(tree.sales / ".claude-memory/facts/left.md", "Left over.\n")
    tree.fact(tree.till, "Ours", "When closing, lock up.")
    (memory,) = machine.mine().memories
    assert memory.store == tree.name
    assert memory.id == "ours"


def test_a_pointer_cannot_lead_out_of_the_store(machine, tree):
    machine.write(tree.path / "private.md", "A private page.\n")
    tree.pointer_lines[tree.till].append("- [Out](mem:../../private) - When this job is resumed, it is still running.")
    tree.fact(tree.till, "Paper", "When low, reorder.")
    result = machine.run()
    assert "private page" not in str(machine.mine())
    assert result.changes == ()
    assert len(result.incomplete) == 1


def test_nested_instruction_files_have_placement_too(machine):
    shared = "- Always sign your commits.\n"
    machine.commit(
        {
            "CLAUDE.md": "- When editing the till app, keep receipts short.\n- `till/` is the checkout.\n",
            "till/CLAUDE.md": f"{shared}- Count the float.\n",
            "kiosk/CLAUDE.md": f"{shared}- Dim the screen.\n",
        }
    )
    machine.configure("curate_all = true")
    (receipts,) = [memory for memory in machine.mine().memories if "receipts" in memory.text]
    curate(machine, edit("move", receipts.place, level="shop/till/"))
    changes = dream(machine).changes
    assert [change.op for change in changes] == ["move", "move"]
    assert all(change.by_hand for change in changes)

    top = (machine.project / "CLAUDE.md").read_text()
    till = (machine.project / "till/CLAUDE.md").read_text()
    kiosk = (machine.project / "kiosk/CLAUDE.md").read_text()
    assert shared in top
    assert shared not in till
    assert shared not in kiosk
    assert "receipts" in till
    assert "receipts" not in top
