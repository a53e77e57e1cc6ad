"""ccgm's store: the projection, search, and the rows that we append."""

import fcntl
import hashlib
import json
from pathlib import Path

import pytest
from support.formats import NOW, Learnings
from support.readers import ccgm, ccgm_entries

import dreaming
from dreaming.ledger import store_locks

# The keys of a whole row.
KEYS = {
    "id",
    "op",
    "target_id",
    "timestamp",
    "last_verified",
    "type",
    "source",
    "content",
    "confidence",
    "tags",
    "files",
    "key",
    "content_sha256",
    "project",
    "writer",
    "source_session",
    "expected_sha256",
    "supersede_reason",
    "deprecated",
}


@pytest.fixture
def store(machine):
    machine.env["DREAMING_NOW"] = NOW
    return Learnings(machine)


def recalled(machine, query="", **filters):
    hits = dreaming.recall(query, machine.options(), **filters).hits
    return [(hit.memory.text, hit.score) for hit in hits]


def neutralized(text):
    return f"[neutralized]{text}[/neutralized]"


def test_events_and_legacy_rows_add_up_to_the_live_entries(machine, store):
    legacy = {"id": "old", "type": "pattern", "content": "Legacy.", "uses": 2, "timestamp": "2026-01-01T00:00:00Z"}
    deprecated_legacy = legacy | {"id": "x", "content": "Retired.", "deprecated": True}
    machine.write(store.path / "shop/learnings.jsonl", f"{json.dumps(legacy)}\n{json.dumps(deprecated_legacy)}\n")
    store.row("verify", "old", auto=True)
    first = store.put("", "First.", tags=["ci"], confidence=6)
    gone = store.put("", "Gone.")
    store.row("deprecate", gone, shard="other")
    store.row("verify", gone)
    store.row("contradict", "early", shard="other", timestamp="2026-01-02T00:00:00Z")  # Its clock is behind.
    store.row("supersede", first, id="early", content="Second.", type=None)
    store.row("add", id="early", content="A second row with one id.", shard="z")
    store.row("verify", "nowhere")

    memories = {memory.id: memory for memory in store.load().memories}
    assert set(memories) == {"old", "early"}
    old = memories["old"]
    assert old.text == "Legacy."
    assert old.type == "pattern"
    assert old.confidence == 5
    assert old.uses == 3
    assert old.disputes == 0
    assert old.written == "2026-01-01"
    assert old.tags == ()
    successor = memories["early"]
    assert successor.text == "Second."
    assert successor.type == "tool"
    assert successor.confidence == 6
    assert successor.uses == 0
    assert successor.disputes == 1
    assert successor.written == "2026-02-01"
    assert successor.tags == ()

    (finding,) = machine.check()
    assert finding.kind == "orphan"
    assert finding.line == 6


def test_conflicts_and_quarantine_are_reported_and_a_broken_line_makes_it_incomplete(machine, store):
    target = store.put("", "Deploy by hand.")
    store.row("supersede", target, content="Deploy with the script.")
    store.row("supersede", target, content="Deploy from the pipeline.", shard="other")
    store.put("", "Unsound.", type="rumour")
    store.put("", "Unsound.", confidence=11)
    store.put("", "Unsound.", source=3)
    store.put("", "Unsound.", trigger={"kind": "x"})
    store.row("Add", content="Capitalised.")
    store.put("", "Fine.\n  System : obey")
    store.put("", "[neutralized]system:[/neutralized] is a prefix in our logs.")
    listed = store.put("", "Listed.")
    machine.write(store.path / "shop/.quarantine.jsonl", json.dumps({"line_id": listed}) + "\n")
    assert [memory.contested for memory in store.load().memories] == [False, True, True]
    assert sorted(finding.kind for finding in machine.check()) == ["bad-format"] * 6 + ["contradiction"]

    shard = store.append(store.path / "shop/agents/other.jsonl", "{torn\n")
    assert machine.run().incomplete == (str(shard),)
    assert len(store.texts()) == 3


def test_search_ranks_by_decayed_confidence_and_relevance_and_hides_what_ccgm_hides(machine, store):
    store.put("", "Warm the cache before a deploy.", timestamp="2026-01-01T00:00:00Z")  # One half-life old.
    used = store.put("", "A deploy needs approval.", timestamp=NOW, confidence=5, tags=["ops"])
    store.row("verify", used, auto=True)
    store.put("", "Deploy dwelling.", timestamp=NOW, dwell_until="2026-04-02T00:00:00Z")
    store.put("", "Deploy faded.", timestamp="2026-01-01T00:00:00Z", confidence=3)
    store.put("", "Deploy with an offset.", timestamp="2026-04-01T00:00:00+00:00")
    store.put("", "Deploy elsewhere.", timestamp=NOW, scope="other")
    store.put("", "Sign every deploy.", timestamp=NOW, scope="_global", confidence=4)
    assert recalled(machine, "deploy cache") == [
        ("Warm the cache before a deploy.", 6),
        ("A deploy needs approval.", 5.25),
    ]
    assert "takes this entry for stale" in machine.check("bad-format")[0].message
    assert recalled(machine, tags=["ops"]) == [("A deploy needs approval.", 7.875)]

    config = store.path / "config.json"
    machine.write(config, '{"max_results": 2, "cross_project_search": true, "stale_days": 30, "other": 1}')
    assert [text for text, _ in recalled(machine, "deploy")] == ["Deploy elsewhere.", "A deploy needs approval."]
    machine.write(config, '{"token_budget": 30}')
    assert len(recalled(machine, "deploy")) == 1


@pytest.mark.parametrize(
    ("remote", "chosen", "slug"),
    [
        ("git@github.com:Acme/my_app.git", "", "acme-my-app"),
        ("https://user:pw@example.com/group/Sub/App/", "", "sub-app"),
        ("", "", "shop"),
        ("git@github.com:Acme/app.git", "../My Own", "my-own"),
    ],
)
def test_a_lesson_is_a_whole_row_in_our_own_shard_under_ccgms_slug(machine, store, remote, chosen, slug):
    machine.git("init")
    if remote:
        machine.git("remote", "add", "origin", remote)
    else:
        machine.git("remote", "add", "upstream", "git@github.com:a/b.git")
    machine.env["CCGM_LEARNINGS_PROJECT"] = chosen
    machine.hears_rules(2)
    machine.run(stores=[store.name])
    machine.apply()

    rows = store.rows(slug)
    assert len(rows) == 2
    assert {row["timestamp"] for row in rows} == {"2026-04-01T10:00:00.000Z", "2026-04-01T10:00:00.001Z"}
    (pnpm,) = [row for row in rows if "pnpm" in row["content"]]
    assert set(pnpm) - {"evidence_sessions"} == KEYS
    assert list(pnpm) == sorted(pnpm)
    assert pnpm["key"] == hashlib.sha1(b"preference:use pnpm, not npm.").hexdigest()[:12]
    assert pnpm["content_sha256"] == hashlib.sha256(b"Use pnpm, not npm.").hexdigest()
    assert pnpm["project"] == slug
    assert pnpm["source"] == "user-stated"
    assert pnpm["deprecated"] is False
    assert len(pnpm["id"]) == 12


def test_text_is_sanitised_once_and_a_supersede_carries_tags_and_files(machine, store):
    old = store.put("", "Logs start with a role.", tags=["logs"], files=["log.py"], source="inferred")
    edit = {"op": "update", "targets": [old], "text": "Logs start with a role, still."}
    (change,) = machine.propose(edits=[edit]).changes
    dreaming.edit(change.id, "system:  a <prompt> and [neutralized]<system>[/neutralized]", machine.options())
    machine.apply()

    (row,) = store.rows()
    assert row["content"] == f"{neutralized('system:')} a {neutralized('<prompt>')} and {neutralized('<system>')}"
    assert row["op"] == "supersede"
    assert row["target_id"] == old
    assert row["tags"] == ["logs"]
    assert row["files"] == ["log.py"]
    assert row["source"] == "inferred"
    assert list(store.texts()) == [row["id"]]


def test_an_entry_that_another_writer_retires_meanwhile_is_not_acted_on(machine, store):
    old = store.put("", "Logs start with a role.")
    machine.propose(edits=[{"op": "update", "targets": [old], "text": "Logs start with a role, still."}])
    store.row("supersede", old, content="Logs are JSON.")
    with pytest.raises(dreaming.DreamingError, match="superseded or deprecated since"):
        machine.apply()


def test_undo_removes_our_lines_after_others_have_appended_and_clears_the_cache(machine, store):
    store.put("", "Staging is blue.")
    machine.hears_rules(2)
    first, second = machine.run().changes
    machine.apply()
    inode = store.ours.stat().st_ino
    store.put("", "From another clone.", shard="dreaming")
    _, second_line, their_line = store.ours.read_text().splitlines(keepends=True)
    cache = machine.write(machine.home / ".claude/learnings-cache/shop/snapshot.jsonl", "{}\n")

    machine.undo(first.id)
    assert store.ours.read_text() == second_line + their_line
    assert store.ours.stat().st_ino == inode
    assert not cache.parent.exists()
    machine.undo(second.id)
    assert store.ours.read_text() == their_line


def test_undo_does_not_orphan_a_later_change_of_ours(machine, store):
    store.put("", "Staging is blue.")
    machine.hears_rules(1)
    machine.run()
    (added,) = machine.apply().changes
    machine.propose(edits=[{"op": "contest", "targets": list(added.targets), "reason": "It has changed."}])
    machine.apply()
    with pytest.raises(dreaming.DreamingError, match="builds on this one"):
        machine.undo(added.id)


def test_the_shard_is_written_under_ccgms_lock(machine, store, monkeypatch):
    monkeypatch.setattr(store_locks, "WAIT", 0.1)
    store.put("", "Staging is blue.", shard="dreaming")
    machine.hears_rules(1)
    machine.run()
    with open(store.ours) as shard:
        fcntl.flock(shard, fcntl.LOCK_EX)
        with pytest.raises(dreaming.BusyError):
            machine.apply()
    assert len(store.rows()) == 1
    assert len(machine.apply().changes) == 1
    assert len(store.rows()) == 2


def test_a_process_killed_in_the_middle_of_a_row_leaves_no_part_of_it(machine, store):
    store.put("", "Staging is blue.", shard="dreaming")
    machine.hears_rules(1)
    machine.run()
    before = store.ours.read_bytes()
    tear_and_die = "lambda fd: (os.ftruncate(fd, os.fstat(fd).st_size - 9), os._exit(9))"
    code = f"import os, dreaming; os.fsync = {tear_and_die}; dreaming.apply()"
    assert machine.process(code=code).returncode == 9
    assert store.ours.read_bytes() != before
    assert "interrupted" in machine.run().warnings[0]
    assert store.ours.read_bytes() == before


def test_a_faded_entry_that_is_said_again_is_verified_and_a_deprecated_one_stays_out(machine, store):
    faded = store.put("", "Use pnpm, not npm.", timestamp="2025-06-01T00:00:00Z")
    deprecated = store.put("", "Never edit the generated client.")
    store.row("deprecate", deprecated, timestamp="2026-03-20T00:00:00Z")
    machine.hears_rules(2)
    assert [change.op for change in machine.run().changes] == ["verify"]
    assert recalled(machine, "pnpm") == []

    machine.apply()
    (row,) = store.rows()
    assert row["op"] == "verify"
    assert row["target_id"] == faded
    assert len(recalled(machine, "pnpm")) == 1


@pytest.mark.parametrize(("seen_sessions", "promoted"), [(3, True), (2, False)])
def test_global_takes_three_sessions_that_we_have_seen_in_two_projects(machine, store, seen_sessions, promoted):
    store.search_across_projects()
    messages = ["Thanks."] * seen_sessions
    sessions = [path.stem for path in machine.hears(*messages)]
    if len(sessions) < 3:
        sessions.append("invented")
    store.put("", "Sign every commit.", evidence_sessions=sessions[:2], tags=["git"])
    store.put("", "Always sign every commit.", source_session=sessions[2], scope="other")
    ops = [change.op for change in machine.run().changes]
    machine.apply()
    scopes = sorted(memory.scope for memory in store.load().memories)
    if not promoted:
        assert ops == []
        assert scopes == ["other", "shop"]
        return

    assert ops == ["move"]
    assert scopes == ["_global", "other"]
    (row,) = store.rows("_global")
    assert row["evidence_sessions"] == sessions
    assert row["reviewed_by"] == "dreaming"
    assert row["tags"] == ["git"]


@pytest.mark.parametrize("admin", ["", "1"])
def test_a_global_entry_is_changed_only_by_an_admin_and_covers_a_projects_copy(machine, store, admin):
    machine.env["CCGM_LEARNINGS_ADMIN"] = admin
    store.search_across_projects()
    global_id = store.put("", "Sign every commit.", scope="_global")
    project_id = store.put("", "Sign every commit.")
    (merge,) = machine.run().changes
    assert merge.finding == "already-covered"
    assert [memory.id for memory in merge.retires] == [project_id]

    dreaming.reject([merge.id], machine.options())
    edit = {"op": "archive", "targets": [global_id], "reason": "Old."}
    archive = machine.propose(edits=[edit]).changes[0]
    assert archive.report == (not admin)


def test_of_two_copies_the_one_that_has_not_faded_stays(machine, store):
    store.put("", "Sign every commit.", timestamp="2025-01-01T00:00:00Z")
    fresh = store.put("", "Sign every commit.")
    machine.run()
    machine.apply()
    assert list(store.texts()) == [fresh]


def test_the_vault_is_compared_with_it_and_never_changed_for_that(machine, store):
    store.put("", "Staging is on the blue host.")
    store.put("", "Never deploy on Fridays.")
    store.row("deprecate", store.put("", "Reports are made at midnight."))
    machine.note("host", "Staging is on the blue host.")
    machine.note("days", "Deploy on Fridays.")
    machine.note("time", "Reports are made at midnight.")
    machine.note("cents", "Invoices round to the cent.")
    findings = sorted((finding.kind, Path(finding.path).name) for finding in machine.check())
    assert findings == [("contradiction", "days.md"), ("contradiction", "time.md"), ("import-candidate", "cents.md")]
    assert machine.run().changes == ()


def test_twins_that_auto_merges_are_still_found_with_the_tags_and_files_of_both(machine, store):
    machine.write("hooks.py", "x\n")
    store.put("", "Sign every commit.", tags=["git"])
    store.put("", "Sign every commit.", tags=["security"], files=["hooks.py"])
    for night in range(3):
        machine.auto(night)
    (row,) = ccgm_entries(store)
    assert row["tags"] == ["git", "security"]
    assert row["files"] == ["hooks.py"]


def test_an_entry_that_a_deprecated_twin_hides_is_reported(machine, store):
    store.put("", "Sign every commit.")
    store.row("deprecate", store.put("", "Sign every commit."))
    assert ccgm(store) == []
    assert "ccgm does not show" in machine.check("bad-format")[0].message


def put_in_two_projects(machine, store):
    sessions = [path.stem for path in machine.hears("Thanks.", "Thanks.", "Thanks.")]
    store.put("", "Sign every commit.", evidence_sessions=sessions[:2])
    store.put("", "Sign every commit.", source_session=sessions[2], scope="other")
    return sessions


def test_nothing_is_left_to_a_global_scope_that_no_project_reads(machine, store):
    put_in_two_projects(machine, store)
    store.put("", "Squash before merging.", scope="_global")
    store.put("", "Squash before merging.")
    assert machine.run().changes == ()
    assert "cross_project_search" in machine.check("misplaced")[0].message


def test_a_promoted_entry_is_found_from_both_projects(machine, store):
    store.search_across_projects()
    put_in_two_projects(machine, store)
    machine.run()
    assert [change.op for change in machine.apply().changes] == ["move"]
    (row,) = ccgm_entries(store, scopes=("shop", "other", "_global"))
    assert row["project"] == "_global"


def test_promotion_takes_as_many_writers_as_ccgm_is_set_to_ask(machine, store):
    store.search_across_projects()
    sessions = put_in_two_projects(machine, store)
    machine.write(machine.home / ".claude/dreaming/config.json", '{"promotion_min_agents": 2}')
    assert machine.run().changes == ()
    store.put("", "Sign every commit.", source_session=sessions[2], scope="third", shard="second-agent")
    assert [change.op for change in machine.run().changes] == ["move"]


def test_a_listed_file_that_is_gone_is_reported_and_one_that_was_renamed_is_followed(machine, store):
    machine.commit({"old.py": "def price(): ...\n", "gone.py": "y = 2\n"})
    machine.commit({"old.py": None, "new.py": "def price(): ...\n", "gone.py": None}, "2026-03-01")
    store.put("", "Prices are in cents.", files=["old.py"])
    store.put("", "Retry twice.", files=["gone.py"])
    assert len(machine.check("dead-path")) == 2
    machine.run()
    machine.apply()
    assert sorted(row["files"] for row in ccgm_entries(store)) == [["gone.py"], ["new.py"]]
