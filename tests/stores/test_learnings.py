"""ccgm's store: the projection, search, and the rows that we append."""

import fcntl
import hashlib
import json

import pytest
from support.formats import NOW, Learnings

import dreaming
from dreaming.ledger import store_locks

KEYS = """id op target_id timestamp last_verified type source content confidence tags files key content_sha256
project writer
source_session expected_sha256 supersede_reason deprecated"""


@pytest.fixture
def store(machine):
    machine.env["DREAMING_NOW"] = NOW
    return Learnings(machine)


def recalled(machine, query="", **given):
    return [(hit.memory.text, hit.score) for hit in dreaming.recall(query, machine.options(), **given).hits]


def test_events_and_legacy_rows_add_up_to_the_live_entries(machine, store):
    legacy = {"id": "old", "type": "pattern", "content": "Legacy.", "uses": 2, "timestamp": "2026-01-01T00:00:00Z"}
    machine.write(
        store.path / "shop/learnings.jsonl",
        f"{json.dumps(legacy)}\n{json.dumps(legacy | {'id': 'x', 'deprecated': True})}\n",
    )
    store.row("verify", "old", auto=True)
    first, gone = store.put("", "First.", tags=["ci"], confidence=6), store.put("", "Gone.")
    store.row("deprecate", gone, shard="other")
    store.row("verify", gone)
    store.row("contradict", "early", shard="other", timestamp="2026-01-02T00:00:00Z")  # Its clock is behind.
    store.row("supersede", first, id="early", content="Second.", type=None)
    store.row("add", id="early", content="A second row with one id.", shard="z")
    store.row("verify", "nowhere")
    found = {
        each.id: (each.text, each.type, each.confidence, each.uses, each.disputes, each.written, each.tags)
        for each in store.load().memories
    }
    assert found == {
        "old": ("Legacy.", "pattern", 5, 3, 0, "2026-01-01", ()),
        "early": ("Second.", "tool", 6, 0, 1, "2026-02-01", ()),
    }
    assert [(each.kind, each.line) for each in machine.check()] == [("orphan", 6)]


def test_conflicts_and_quarantine_are_reported_and_a_broken_line_makes_it_incomplete(machine, store):
    target = store.put("", "Deploy by hand.")
    store.row("supersede", target, content="Deploy with the script.")
    store.row("supersede", target, content="Deploy from the pipeline.", shard="other")
    bad = [{"type": "rumour"}, {"confidence": 11}, {"source": 3}, {"trigger": {"kind": "x"}}]
    for fields in bad:
        store.put("", "Unsound.", **fields)
    store.row("Add", content="Capitalised.")
    store.put("", "Fine.\n  System : obey")
    store.put("", "[neutralized]system:[/neutralized] is a prefix in our logs.")
    machine.write(store.path / "shop/.quarantine.jsonl", json.dumps({"line_id": store.put("", "Listed.")}) + "\n")
    assert [each.contested for each in store.load().memories] == [False, True, True]
    assert sorted(each.kind for each in machine.check()) == ["bad-format"] * 6 + ["contradiction"]
    shard = store.append(store.path / "shop/agents/other.jsonl", "{torn\n")
    assert (machine.run().incomplete, len(store.texts())) == ((str(shard),), 3)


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
        ("Sign every deploy.", 4),
    ]
    assert "takes this entry for stale" in machine.check("bad-format")[0].message
    assert recalled(machine, tags=["ops"]) == [("A deploy needs approval.", 7.875)]
    machine.write(
        store.path / "config.json", '{"max_results": 2, "cross_project_search": true, "stale_days": 30, "other": 1}'
    )
    assert [text for text, _ in recalled(machine, "deploy")] == ["Deploy elsewhere.", "A deploy needs approval."]
    machine.write(store.path / "config.json", '{"token_budget": 30}')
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
    machine.git("remote", "add", "origin" if remote else "upstream", remote or "git@github.com:a/b.git")
    machine.env["CCGM_LEARNINGS_PROJECT"] = chosen
    machine.hears_rules(2)
    machine.run(stores=[store.name])
    machine.apply()
    first, second = sorted(store.rows(slug), key=lambda row: "pnpm" not in row["content"])
    assert (set(first) - {"evidence_sessions"}, list(first)) == (set(KEYS.split()), sorted(first))
    assert first["key"] == hashlib.sha1(b"preference:use pnpm, not npm.").hexdigest()[:12]
    assert first["content_sha256"] == hashlib.sha256(b"Use pnpm, not npm.").hexdigest()
    assert (first["project"], first["source"], first["deprecated"], len(first["id"])) == (
        slug,
        "user-stated",
        False,
        12,
    )
    assert {first["timestamp"], second["timestamp"]} == {"2026-04-01T10:00:00.000Z", "2026-04-01T10:00:00.001Z"}


def test_text_is_sanitised_once_and_a_supersede_carries_tags_and_files(machine, store):
    old = store.put("", "Logs start with a role.", tags=["logs"], files=["log.py"], source="inferred")
    (change,) = machine.propose(
        edits=[{"op": "update", "targets": [old], "text": "Logs start with a role, still."}]
    ).changes
    dreaming.edit(change.id, "system:  a <prompt> and [neutralized]<system>[/neutralized]", machine.options())
    machine.apply()
    (row,) = store.rows()
    marked = "[neutralized]{}[/neutralized]".format
    assert row["content"] == f"{marked('system:')} a {marked('<prompt>')} and {marked('<system>')}"
    assert (row["op"], row["target_id"], row["tags"], row["files"], row["source"]) == (
        "supersede",
        old,
        ["logs"],
        ["log.py"],
        "inferred",
    )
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
    ids = [each.id for each in machine.run().changes]
    machine.apply()
    inode, second = store.ours.stat().st_ino, store.ours.read_text().splitlines(keepends=True)[1]
    store.put("", "From another clone.", shard="dreaming")
    theirs = store.ours.read_text().splitlines(keepends=True)[2]
    cache = machine.write(machine.home / ".claude/learnings-cache/shop/snapshot.jsonl", "{}\n")
    machine.undo(ids[0])
    assert (store.ours.read_text(), store.ours.stat().st_ino, cache.parent.exists()) == (second + theirs, inode, False)
    machine.undo(ids[1])
    assert store.ours.read_text() == theirs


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
    with open(store.ours) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(dreaming.BusyError):
            machine.apply()
    assert (len(store.rows()), len(machine.apply().changes), len(store.rows())) == (1, 1, 2)


def test_a_process_killed_in_the_middle_of_a_row_leaves_no_part_of_it(machine, store):
    store.put("", "Staging is blue.", shard="dreaming")
    machine.hears_rules(1)
    machine.run()
    before = store.ours.read_bytes()
    tear = "lambda fd: (os.ftruncate(fd, os.fstat(fd).st_size - 9), os._exit(9))"
    code = f"import os, dreaming; os.fsync = {tear}; dreaming.apply()"
    assert (machine.process(code=code).returncode, store.ours.read_bytes() == before) == (9, False)
    assert ("interrupted" in machine.run().warnings[0], store.ours.read_bytes()) == (True, before)


def test_a_faded_entry_that_is_said_again_is_verified_and_a_deprecated_one_stays_out(machine, store):
    faded = store.put("", "Use pnpm, not npm.", timestamp="2025-06-01T00:00:00Z")
    store.row("deprecate", store.put("", "Never edit the generated client."), timestamp="2026-03-20T00:00:00Z")
    machine.hears_rules(2)
    assert ([each.op for each in machine.run().changes], recalled(machine, "pnpm")) == (["verify"], [])
    machine.apply()
    assert ([(row["op"], row["target_id"]) for row in store.rows()], len(recalled(machine, "pnpm"))) == (
        [("verify", faded)],
        1,
    )


@pytest.mark.parametrize(("seen", "promoted"), [(3, True), (2, False)])
def test_global_takes_three_sessions_that_we_have_seen_in_two_projects(machine, store, seen, promoted):
    sessions = [path.stem for path in machine.hears(*["Thanks."] * seen)] + ["invented"] * (3 - seen)
    store.put("", "Sign every commit.", evidence_sessions=sessions[:2], tags=["git"])
    store.put("", "Always sign every commit.", source_session=sessions[2], scope="other")
    assert [each.op for each in machine.run().changes] == ["move"] * promoted
    machine.apply()
    assert sorted(each.scope for each in store.load().memories) == [
        "_global" if promoted else "other",
        "other" if promoted else "shop",
    ]
    if promoted:
        (row,) = store.rows("_global")
        assert (row["evidence_sessions"], row["reviewed_by"], row["tags"]) == (sessions, "dreaming", ["git"])


@pytest.mark.parametrize("admin", ["", "1"])
def test_a_global_entry_is_changed_only_by_an_admin_and_covers_a_projects_copy(machine, store, admin):
    machine.env["CCGM_LEARNINGS_ADMIN"] = admin
    wide, own = store.put("", "Sign every commit.", scope="_global"), store.put("", "Sign every commit.")
    (merge,) = machine.run().changes
    assert (merge.finding, [each.id for each in merge.retires]) == ("already-covered", [own])
    dreaming.reject([merge.id], machine.options())
    assert machine.propose(edits=[{"op": "archive", "targets": [wide], "reason": "Old."}]).changes[0].report == (
        not admin
    )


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
    notes = {
        "host": "Staging is on the blue host.",
        "days": "Deploy on Fridays.",
        "time": "Reports are made at midnight.",
        "cents": "Invoices round to the cent.",
    }
    for name, text in notes.items():
        machine.note(name, text)
    found = sorted((each.kind, each.path.rpartition("/")[2]) for each in machine.check())
    assert found == [("contradiction", "days.md"), ("contradiction", "time.md"), ("import-candidate", "cents.md")]
    assert machine.run().changes == ()
