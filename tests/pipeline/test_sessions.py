"""Listing and searching past sessions, and reading the conversation around a message."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import dreaming
from dreaming.records.conversations import address_of, short_name

SECRET = "Glacier" + "2031x"


def quotes(machine, query, **options):
    return [hit.quote for hit in dreaming.sessions(query, machine.options(**options)).hits]


def long_session(machine):
    """Save a session in which the request is far from the remark about it, and return the session."""
    session = machine.session().says("Move the logs into one file")
    for number in range(5):
        session.replies(f"Step {number} uses DB_PW={SECRET} to connect. " + "Then it goes on. " * 20)
        for part in range(7):
            session.runs(f"make step-{number}-{part}")
    session.says("do this as a separate PR").replies("I will open another one.").runs("git push", "no", failed=True)
    session.save(machine.home)
    return session


def test_sessions_are_listed_latest_first_and_only_this_projects(machine):
    first, second = machine.hears("ship the parcels", "weigh the parcels")
    other = machine.folder / "other"
    (other / ".git").mkdir(parents=True)
    (elsewhere,) = machine.hears("count the parcels", cwd=other)

    listed = machine.json("sessions")
    assert [hit["session"] for hit in listed["hits"]] == [second.stem, first.stem]
    assert [(session["agent"], session["messages"]) for session in listed["sessions"]] == [("claude", 2)] * 2
    assert machine.json("sessions", "--limit", "1")["more"]
    assert len(quotes(machine, "parcel", project=None, all_projects=True)) == 3
    assert len(quotes(machine, "parcel")) == 2
    assert quotes(machine, "parcel", since="2026-03-03") == ["weigh the parcels"]
    assert "--all-projects" in machine.cli("sessions", "--show", elsewhere.stem).stderr


def test_a_search_goes_by_stems_and_puts_what_was_typed_first(machine):
    session = machine.session().runs("make drafts").runs("make drafts").replies("Two drafts are open.")
    session.says("open it as a draft").says("請修正滾動動畫").says("the Café's menu").save(machine.home)

    assert quotes(machine, "drafts") == ["open it as a draft", "Two drafts are open.", "Bash: make drafts"]
    assert quotes(machine, "opening draft")[0] == "open it as a draft"
    assert quotes(machine, '"draft open"') == []
    assert quotes(machine, "滾動") == ["請修正滾動動畫"]
    assert quotes(machine, "動滾") == []
    assert quotes(machine, "cafe") == ["the Café's menu"]


def test_a_query_is_words_and_never_an_expression(machine):
    machine.hears("run it with --dry-run and NOT on src/app.py")
    for query in ("--dry-run", "NOT", 'src/app.py "', "dry* (run)", "-run ^it", "run\0it", "app.py:", "'run';"):
        assert len(quotes(machine, query)) == 1, query
    assert quotes(machine, "run OR nothing") == []
    assert "no letter or digit" in machine.cli("sessions", "***").stderr


def test_a_hit_in_a_long_message_shows_the_words_that_matched(machine):
    machine.hears("lorem ipsum " * 80 + "the ledger is kept in cents " + "dolor sit " * 60)
    (quote,) = quotes(machine, "cent ledgers")
    assert "the ledger is kept in cents" in quote
    assert len(quote) < 450


def test_only_a_search_builds_the_index_and_it_follows_the_files(machine):
    session = machine.session().says("paint the shed")
    path = session.save(machine.home)
    machine.run()
    with closing(sqlite3.connect(machine.ledger / "ledger.sqlite3")) as db:
        assert not db.execute("SELECT name FROM sqlite_master WHERE name LIKE 'search%'").fetchall()

    assert quotes(machine, "paint") == ["paint the shed"]
    session.replies("Done.").says("now paint a fence").save(machine.home)
    assert sorted(quotes(machine, "paint")) == ["now paint a fence", "paint the shed"]
    path.write_text(path.read_text().replace("paint the shed", "mow the big lawn"))
    assert quotes(machine, "shed") == []
    path.unlink()
    assert quotes(machine, "lawn") == ["mow the big lawn"]


def test_a_damaged_index_is_built_again(machine):
    machine.hears("paint the shed")
    assert quotes(machine, "shed")
    with closing(sqlite3.connect(machine.ledger / "ledger.sqlite3")) as db, db:
        db.execute("UPDATE search_words_data SET block = x'ffffffffffffffffff' WHERE id >= 10")
    assert "Run the command again" in machine.cli("sessions", "shed").stderr
    assert quotes(machine, "shed") == ["paint the shed"]


def test_the_conversation_says_what_this_was_and_holds_no_secret(machine):
    session = long_session(machine)
    (hit,) = dreaming.sessions("separate PR", machine.options()).hits

    shown = machine.json("sessions", "--show", address_of(hit))
    turns = shown["turns"]
    assert shown["source"] == "transcript"
    assert turns[0]["text"] == "Move the logs into one file"
    assert turns[1]["skipped"] > 0
    assert [turn["text"] for turn in turns if turn["is_focus"]] == ["do this as a separate PR"]
    assert [turn["role"] for turn in turns[-4:]] == ["tool", "user", "assistant", "tool"]
    assert turns[-1]["text"] == "Bash: git push\nFailed: no"
    assert "Step 4 uses DB_PW=[redacted password]" in str(turns)
    assert "Step 0" not in str(turns)

    whole = machine.cli("sessions", "--show", session.id[:4]).stdout
    assert "Step 0" in whole
    assert SECRET not in whole
    assert quotes(machine, SECRET) == []


def test_the_ledger_stands_in_for_a_transcript_that_is_gone(machine):
    long_session(machine)
    (hit,) = dreaming.sessions("separate PR", machine.options()).hits
    shutil.rmtree(machine.home / ".claude/projects")

    conversation = dreaming.conversation(hit.session, hit.message, machine.options(), at=hit.at)
    assert conversation.source == "ledger"
    typed = [turn.text for turn in conversation.turns if turn.role == "user"]
    assert typed[-2:] == ["Move the logs into one file", "do this as a separate PR"]
    assert "The transcript no longer has this" in machine.cli("sessions", "--show", address_of(hit)).stdout


def test_a_tool_call_and_a_message_with_no_id_can_be_opened(machine):
    session = machine.session().runs("git push --force").says("never do that", uuid=None)
    session.save(machine.home)
    for query, text in (("force", "Bash: git push --force"), ("never", "never do that")):
        (hit,) = dreaming.sessions(query, machine.options()).hits
        turns = machine.json("sessions", "--show", address_of(hit), "--around", "0")["turns"]
        assert [turn["text"] for turn in turns] == [text]


def test_a_quote_tells_apart_the_steps_of_one_instant(machine):
    at = "2026-03-09T10:00:00.000Z"
    session = machine.session()
    for text in ("paint the shed", "weigh all parcels"):
        session.says(text, uuid=None, timestamp=at)
    session.save(machine.home)
    conversation = dreaming.conversation(session.id, None, machine.options(), at=at, quote="weigh all parcels")
    assert [turn.text for turn in conversation.turns if turn.is_focus] == ["weigh all parcels"]


def test_an_id_that_fits_no_session_or_several_is_an_error(machine):
    for number in (1, 2):
        session = machine.session()
        session.id = f"abcdef00-0000-4000-8000-00000000000{number}"
        session.records.clear()
        session.says(f"message number {number}").save(machine.home)

    assert "Give more of the id" in machine.cli("sessions", "--show", "abcdef00").stderr
    assert "No session" in machine.cli("sessions", "--show", "ffff").stderr
    assert "has no message" in machine.cli("sessions", "--show", "abcdef00:zzz").stderr
    assert machine.cli("sessions", "words", "--show", "abcdef00").exit_code == 2
    (hit,) = dreaming.sessions("number 2", machine.options()).hits
    assert "message number 2" in machine.cli("sessions", "--show", address_of(hit)).stdout  # The message settles it.


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("1a2b3c4d-0000-4000-8000-000000000000", "1a2b3c4d"),
        ("019d0000-68b7-7783-8000-000000000000", "019d0000-68b7-7783"),  # Its first digits are the minute.
        ("ses_0000aa810ffeABCD", "ses_0000aa810ffeABCD"),
    ],
)
def test_an_id_is_only_cut_where_the_rest_is_not_needed(whole, short):
    assert short_name(whole) == short


def test_a_transcript_cannot_steer_the_terminal(machine):
    (path,) = machine.hears("wipe \x1b[2J the \x1b]0;title\x07 screen")
    for words in (["wipe"], ["--show", path.stem]):
        output = machine.cli("sessions", *words, color=True).stdout
        assert "\\x1b[2J" in output
        assert "\x1b[2J" not in output
        assert "\x07" not in output


def test_why_takes_the_ids_of_sessions_that_we_print(machine):
    machine.hears_rules(1)
    (unquoted,) = machine.hears("paint the shed")
    (change,) = machine.run().changes
    quote = change.evidence[0]
    assert address_of(quote) in machine.cli("why", change.id).stdout

    for name in (quote.session[:8], address_of(quote), f"session {quote.session[:8]}"):
        assert [found["id"] for found in machine.json("why", name)["changes"]] == [change.id]
    assert "paint the shed" in machine.cli("why", "session", unquoted.stem[:8]).stdout
    assert machine.cli("why", "ffffffff").exit_code == 2
