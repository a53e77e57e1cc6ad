"""Reading a transcript that grows: broken lines cost only themselves, and reading resumes."""

import pytest

import dreaming
from dreaming.mining.sessions import assemble
from dreaming.records.events import Cursor
from dreaming.transcripts.readers import line_logs
from dreaming.transcripts.readers.claude_code import reader


def with_new_ledger(machine, name):
    return machine.env | {"DREAMING_HOME": str(machine.folder / name)}


def count_files_read_by_a_run(machine):
    reports = []  # With so few files, progress is reported once for each.
    machine.run(progress=lambda done, total: reports.append(total))
    return len(reports)


def test_a_whole_record_after_a_cut_one_on_the_same_line_is_read(machine):
    file = machine.session().says("this write was cut").says("this one was not").save(machine.home)
    *earlier_lines, cut_line, whole_line = file.read_bytes().splitlines()
    file.write_bytes(b"\n".join([*earlier_lines, cut_line[:-12] + whole_line]) + b"\n")
    assert "Skipped 1 broken line" in machine.mine().warnings[0]
    assert machine.typed() == ["this one was not"]


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(b'{"type":"user","mess', id="cut short"),
        pytest.param(b"\xff\xfe\x00", id="not text"),
        pytest.param(b"[1, 2]", id="a list"),
        pytest.param(b"null", id="null"),
        pytest.param(b'{"type":"user","message":7}', id="a field of the wrong type"),
        pytest.param(b"[" * 100_000, id="deeply nested"),
    ],
)
def test_a_broken_line_is_skipped_and_counted(machine, line):
    (file,) = machine.hears("after the break")
    first_line, *later_lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([first_line, line + b"\n", *later_lines]))
    assert machine.typed() == ["after the break"]
    assert machine.run().warnings == (f"Skipped 1 broken line in {file}.",)
    assert machine.run().warnings == ()


def test_odd_but_sound_lines_are_not_broken(machine):
    session = machine.session()
    session.says("cut inside an emoji \ud83d")
    session.record("new-kind", message=[1], data=5, cwd=7)
    session.calls("Other", {"command": ["a"], "path": 3})
    session.says([{"type": "image", "source": {"data": "A" * 3_000_000}}])
    file = session.save(machine.home)
    byte_order_mark_and_blank_line = b'\xef\xbb\xbf{"type":"summary"}\r\n\r\n'
    file.write_bytes(byte_order_mark_and_blank_line + file.read_bytes().replace(b"\n", b"\r\n"))
    assert machine.typed() == ["cut inside an emoji ?"]
    assert machine.run().warnings == ()


def test_a_line_past_the_limit_is_skipped_and_the_limit_is_named(machine, monkeypatch):
    monkeypatch.setattr(line_logs, "MAX_LINE", 1000)
    machine.session().says("x" * 500_000).replies("Hm.").says("after").save(machine.home)
    assert machine.typed() == ["after"]
    (warning,) = machine.run().warnings
    assert "1 line of over 128 MB" in warning
    assert "broken" not in warning


def test_reading_a_file_in_two_parts_gives_the_same_signals_wherever_it_is_cut(machine):
    session = machine.session()
    session.runs("make", "Exit code 2", failed=True)
    session.is_refused("npm i", "use pnpm")
    session.replies("Shall I go on?").says("no, stop")
    file = session.save(machine.home)
    content = file.read_bytes()
    expected = machine.mine()

    for cut in range(1, len(content), 97):
        options = machine.options(environ=with_new_ledger(machine, f"ledger-{cut}"))
        file.write_bytes(content[:cut])
        dreaming.mine(options)
        file.write_bytes(content)
        assert dreaming.mine(options) == expected, cut


def test_only_what_was_appended_is_read_again(machine):
    session = machine.session().says("one")
    file = session.save(machine.home)
    _, cursor, _ = line_logs.read_from(reader, file, Cursor(), waiting=())

    session.says("two").save(machine.home)
    trace, _, resumed = line_logs.read_from(reader, file, cursor, waiting=())
    assert resumed
    (appended,) = assemble([(trace, ())])
    assert [event.text for event in appended.threads[0]] == ["two"]


def test_an_unchanged_file_is_not_read_at_all(machine):
    machine.hears("one")
    assert count_files_read_by_a_run(machine) == 1
    assert count_files_read_by_a_run(machine) == 0


@pytest.mark.parametrize("text", ["bb", "bbbb", "b" * 300], ids=["shrunk", "same size", "grown"])
def test_a_replaced_file_is_read_again(machine, text):
    (file,) = machine.hears("aaaa")
    assert machine.typed() == ["aaaa"]
    file.write_text(file.read_text().replace('"aaaa"', f'"{text}"'))
    assert machine.typed() == [text]


def test_a_newer_reader_reads_everything_again(machine, monkeypatch):
    machine.hears("one")
    machine.run()
    monkeypatch.setattr(reader, "REVISION", reader.REVISION + 1)
    assert count_files_read_by_a_run(machine) == 1
    assert machine.typed() == ["one"]


def test_several_processes_read_the_same_as_one(machine, monkeypatch):
    monkeypatch.setattr("dreaming.pipeline.ingest.read_files._WORTH_A_POOL", 0)
    machine.hears_rules(3)
    in_parallel = machine.mine(workers=2, environ=with_new_ledger(machine, "other"))
    assert in_parallel == machine.mine()
