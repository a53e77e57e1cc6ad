"""A transcript that is missing, unreadable or in a changed format is reported.

"Could not look" must never read as "found nothing".
"""

import os

import pytest

import dreaming

FAR_FUTURE = 2**32  # In seconds since 1970.


def test_a_folder_with_no_transcripts_says_where_it_looked(machine):
    result = machine.cli("run")
    assert result.exit_code == 0
    assert f"Looked in {machine.home}/.claude/projects" in result.stderr


def test_a_path_that_does_not_exist_is_an_error(machine):
    result = machine.cli("run", "--transcripts", "nowhere")
    assert result.exit_code == 2
    assert "nowhere does not exist" in result.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat.jsonl", '{"role": "user", "text": "hello"}\n'),
        ("chat.jsonl", '{"type": "event", "payload": {}}\n{"type": "event", "payload": {}}\n'),
        ("chat.jsonl", "not JSON at all\n"),
        ("chat.jsonl", "not JSON, and no end of line"),
        ("chat.json", '{\n "messages": []\n}\n'),
    ],
)
def test_an_unknown_format_is_an_error_every_time(machine, name, content):
    file = machine.write(f"../logs/{name}", content).resolve()
    for target in (file.parent, file.parent, file):
        result = machine.cli("run", "--transcripts", target)
        assert result.exit_code == 2
        assert str(file) in result.stderr
        assert "unknown format" in result.stderr


def test_an_unknown_file_among_new_sessions_is_named_and_the_rest_goes_on(machine):
    machine.hears_rules(1)
    stray = machine.vault.parent / "stray.jsonl"
    stray.write_text('{"role": "user"}\n')
    result = machine.run()
    assert len(result.changes) == 1
    assert str(stray) in result.warnings[0]


def test_files_of_mere_bookkeeping_raise_nothing(machine):
    machine.hears("hello")
    folder = machine.vault.parent
    (folder / "a.jsonl").write_text('{"type": "summary", "summary": "x"}\n')
    (folder / "b.jsonl").write_text('{"type": "a-later-kind", "sessionId": "b"}\n')
    (folder / "c.jsonl").write_text("")
    result = machine.run()
    assert result.sessions == 1
    assert result.warnings == ()


def make_dead_link(path):
    path.symlink_to("gone")


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, make_dead_link], ids=["pipe", "folder", "link"])
def test_an_unreadable_file_is_named_and_the_rest_goes_on(machine, make):
    machine.hears_rules(1)
    folder = machine.vault.parent
    make(folder / "bad.jsonl")
    (folder / "loop").symlink_to(folder)
    result = machine.run()
    assert len(result.changes) == 1
    (warning,) = result.warnings
    assert warning.startswith(f"Could not read {folder}/bad.jsonl")


def upgrade_agent(machine, old, new):
    """Read one sound session, then add a newer one from version 3.0.0, with `new` for `old`."""
    machine.session().runs("ls").save(machine.home)
    machine.run()
    file = machine.session().runs("ls").runs("make").save(machine.home)
    file.write_text(file.read_text().replace(old, new).replace("2.1.0", "3.0.0"))
    os.utime(file, (FAR_FUTURE, FAR_FUTURE))


@pytest.mark.parametrize(("old", "field"), [("is_error", "`is_error`"), ("usage", "`message.usage`")])
def test_the_drift_alarm_names_the_field_and_stays_on(machine, old, field):
    upgrade_agent(machine, f'"{old}"', '"renamed"')
    for _ in range(2):
        (warning,) = machine.run().warnings
        assert field in warning
        assert "3.0.0" in warning


@pytest.mark.parametrize(("old", "field"), [("type", "`type`"), ("content", "`message.content`")])
def test_drift_that_hides_every_turn_is_an_error(machine, old, field):
    upgrade_agent(machine, f'"{old}"', '"renamed"')
    with pytest.raises(dreaming.DreamingError, match=field):
        machine.run()


def test_a_transcript_without_cwd_is_placed_by_its_folder_with_an_alarm(machine):
    upgrade_agent(machine, '"cwd"', '"renamed"')
    result = machine.run()
    assert result.sessions == 2
    assert "`cwd`" in result.warnings[0]


def test_a_new_version_with_every_field_in_place_raises_nothing(machine):
    upgrade_agent(machine, '"role"', '"new_field": 1, "role"')
    assert machine.run().warnings == ()
