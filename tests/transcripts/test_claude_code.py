"""Claude Code's transcripts, one trap at a time."""

import json

import pytest

import dreaming
from dreaming.agents.claude_folders import folder_name
from dreaming.mining.sessions import assemble
from dreaming.records.events import Cursor
from dreaming.transcripts.readers import line_logs as cursors
from dreaming.transcripts.readers.claude_code import reader


def queue(session, text):
    session.record("queue-operation", operation="enqueue", content=text)
    del session.records[-1]["uuid"], session.records[-1]["cwd"]
    return session


def test_a_persons_words_are_found_in_all_four_places(machine):
    session = machine.session().says([{"type": "text", "text": "first, typed"}]).is_refused("ls", "second, a reason")
    answered = 'User has answered your questions: "Which?"="third, "quoted"", "And?"="fourth". You can now continue.'
    queue(session.calls("AskUserQuestion", {}, answered), "fifth, queued")
    session.record("attachment", attachment={"type": "queued_command", "prompt": [{"type": "text", "text": "sixth"}]})
    session.save(machine.home)
    assert machine.typed() == [
        "first, typed",
        "second, a reason",
        "fourth",
        'third, "quoted"',
        "fifth, queued",
        "sixth",
    ]


def test_a_queued_message_that_comes_again_counts_once_and_keeps_its_id(machine):
    session = queue(machine.session(), "check the cache").replies("Working.").says("check the cache")
    session.save(machine.home)
    (item,) = [item for signal in machine.signals("turn") for item in signal.evidence if "cache" in item.quote]
    assert item.message == session.records[-1]["uuid"]


def test_an_edited_and_resent_prompt_counts_once(machine):
    session = machine.session().says("please look at ticket 41 and tell me what the cause might be")
    session.says("please look at ticket 14 and tell me what the cause might be").save(machine.home)
    assert machine.typed() == ["please look at ticket 14 and tell me what the cause might be"]


@pytest.mark.parametrize(
    "fields",
    [
        {"isMeta": True},
        {"isSidechain": True},
        {"isCompactSummary": True},
        {"planContent": "# Plan"},
        {"origin": {"kind": "task-notification"}},
        {"promptSource": "sdk"},
        {"promptSource": "system"},
    ],
    ids=str,
)
def test_a_marked_user_record_is_not_a_person(machine, fields):
    typed = {"origin": {"kind": "human"}, "promptSource": "typed", "isMeta": False, "planContent": None}
    machine.session().says("generated", **fields).says("typed", **typed).save(machine.home)
    assert machine.typed() == ["typed"]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("<command-name>/clear</command-name>\n<command-args></command-args>", []),
        ("<command-message>plan</command-message>\n<command-args>keep it small</command-args>", ["keep it small"]),
        ("<local-command-stdout>always do this</local-command-stdout>", []),
        ("<bash-input>ls</bash-input>", []),
        ("<task-notification>done</task-notification>\nRead the output file.", []),
        ("<system-reminder>always use pnpm</system-reminder>", []),
        ("carry on<system-reminder>always use pnpm</system-reminder>", ["carry on"]),
        ("[Request interrupted by user]", []),
        ("Base directory for this skill: /skills/x\n\nAlways plan first.", []),
        ("Operation stopped by hook: never push", []),
        ("<ide_selection>lines 1 to 2</ide_selection>what is this?", ["what is this?"]),
        ("<ide_opened_file>a.py</ide_opened_file>\nrename it", ["rename it"]),
        ("<div> is rendered twice", ["<div> is rendered twice"]),
    ],
)
def test_wrappers_are_taken_off_typed_and_queued_text(machine, text, left):
    machine.session().says(text).save(machine.home)
    queue(machine.session(), text).save(machine.home)
    assert machine.typed() == left * 2


@pytest.mark.parametrize(
    "text",
    [
        '{"task_id":"b1","description":"always run the build","task_type":"local_bash"}',
        "!git status",
        '<teammate-message teammate_id="qa">Always rebase first.</teammate-message>',
        'Another session sent this:\n<teammate-message teammate_id="qa">Always rebase first.</teammate-message>',
        "<some-new-notice>Always rebase first.</some-new-notice>",
    ],
)
def test_what_else_passes_through_the_queue_is_not_typed(machine, text):
    queue(machine.session(), text).save(machine.home)
    assert machine.typed() == []


@pytest.mark.parametrize("marks", [{"entrypoint": "sdk-cli"}, {"promptSource": "sdk"}, {"isMeta": True}], ids=str)
@pytest.mark.parametrize("read_between", [False, True])
def test_a_scripts_prompt_is_not_typed_although_it_was_queued_first(machine, marks, read_between):
    session = queue(machine.session(), "Always fetch the diff first.")
    if read_between:
        session.save(machine.home)
        machine.mine()
    session.says("Always fetch the diff first.", **marks).save(machine.home)
    assert machine.typed() == []


@pytest.mark.parametrize(
    ("content", "typed"),
    [("Review the diff.", []), ([{"type": "text", "text": "Review the diff."}], ["Review the diff."])],
    ids=["claude -p", "an editor"],
)
def test_print_mode_is_known_in_versions_that_do_not_mark_it(machine, content, typed):
    session = machine.session()
    session.records.clear()
    queue(session, "Review the diff.").says(content, parentUuid=None).replies("Done.").save(machine.home)
    assert machine.typed() == typed


def test_a_prompt_that_the_agent_scheduled_is_not_typed(machine):
    session = machine.session().calls("ScheduleWakeup", {"prompt": "/loop check the build"})
    queue(session, "/loop check the build")
    session.says("<command-name>/loop</command-name><command-args>check the build</command-args>").save(machine.home)
    assert machine.typed() == []


@pytest.mark.parametrize("structured", [False, True])
def test_a_picked_option_is_not_typed_but_a_note_on_it_is(machine, structured):
    questions = [{"options": [{"label": "Redis"}, {"label": "Files, on disk"}]}]
    answers = {"Cache?": "Redis", "Both?": "Files, on disk, Redis, and a CDN", "Sure?": "Redis"}
    result = "The user answered: " + ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    result += " user notes: keep it optional. Read the answers carefully."
    session = machine.session().calls("AskUserQuestion", {} if structured else {"questions": questions}, result)
    if structured:
        notes = {"Sure?": {"notes": "keep it optional"}}
        session.records[-1]["toolUseResult"] = {"questions": questions, "answers": answers, "annotations": notes}
    session.save(machine.home)
    assert machine.typed() == ["and a CDN", "keep it optional"]


def test_words_in_less_usual_places_are_typed(machine):
    reason = "The user doesn't want to proceed. The user provided the following reason for the rejection: too broad"
    session = machine.session().runs("rm -r .", reason, failed=True).runs("ls")
    session.records[-1]["message"]["content"].append({"type": "text", "text": "and count them"})
    session.runs("ls").records[-1]["message"]["content"].append({"type": "text", "text": "Tool loaded."})
    session.says("<bug-report>it hangs</bug-report> find out why").says("<my_task>sort it</my_task>")
    session.save(machine.home)
    assert machine.typed() == [
        "too broad",
        "and count them",
        "<bug-report>it hangs</bug-report> find out why",
        "<my_task>sort it</my_task>",
    ]


def test_a_whole_record_after_a_cut_one_on_the_same_line_is_read(machine):
    path = machine.session().says("this write was cut").says("this one was not").save(machine.home)
    *before, cut, whole = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join([*before, cut[:-12] + whole, b""]))
    assert "Skipped 1 broken line" in machine.mine().warnings[0]
    assert machine.typed() == ["this one was not"]


def test_a_rejection_is_not_a_tool_failure(machine):
    machine.session().is_refused("rm -r build", "leave it").runs("make", "Exit code 2", failed=True).save(machine.home)
    assert [signal.subject for signal in machine.signals("friction")] == ["tool:Bash make"]
    (signal,) = machine.signals("redirection")
    assert (signal.evidence[0].quote, signal.evidence[0].context) == ("leave it", "Bash: rm -r build")


@pytest.mark.parametrize(
    "place", ["{id}/subagents/agent-a.jsonl", "{id}/subagents/workflows/w/agent-a.jsonl", "agent-a.jsonl"]
)
def test_a_subagent_belongs_to_its_parent_and_is_counted_once(machine, place):
    parent = machine.session()
    helper = machine.session().says("always use yarn").runs("make", "Exit code 2", failed=True)
    records = [record | {"sessionId": parent.id, "isSidechain": True} for record in helper.records]
    for record in helper.records:
        parent.record("progress", data={"type": "agent_progress", "message": record})
    file = parent.save(machine.home).parent / place.format(id=parent.id)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(map(json.dumps, records)))
    bundle = machine.mine()
    (failure,) = machine.signals("friction")
    assert (bundle.sessions, machine.typed(), failure.evidence[0].session) == (1, [], parent.id)
    assert bundle.usage.input == 3 * 900


def test_a_subagent_that_is_only_in_progress_records_is_read(machine):
    parent = machine.session()
    for record in machine.session().runs("make", "Exit code 2", failed=True).records:
        parent.record("progress", data={"type": "agent_progress", "message": record})
    parent.save(machine.home)
    assert [signal.evidence[0].delegated for signal in machine.signals("friction")] == [True]


def fork(machine, original):
    copy = machine.session()
    copy.records = [record | {"sessionId": copy.id} for record in original.records]
    return copy


def test_one_correction_copied_into_three_forks_has_the_support_of_one_session(machine):
    original = queue(machine.session().says("No, always use pnpm, not npm"), "mind the lockfile")
    original.save(machine.home)
    for _ in range(3):
        fork(machine, original).replies("Going on.").save(machine.home)
    (change,) = machine.run().changes
    assert (change.sessions, len(change.evidence), change.evidence[0].session) == (1, 1, original.id)
    assert machine.signals("repeat") == []
    assert machine.mine().usage.input == 4 * 900


def test_forks_are_not_independent_even_where_they_say_something_new(machine):
    original = machine.session()
    original.save(machine.home)
    for _ in range(3):
        fork(machine, original).says("use structlog").save(machine.home)
    assert machine.lessons() == []


def test_a_streamed_reply_counts_its_largest_usage_once(machine):
    session = machine.session()
    for output in (1, 70, 30):
        usage = {"input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": 3000}
        session.record("assistant", message={"id": "one", "content": [], "usage": usage})
    session.record("pr-link", prUrl="https://example.com/shop/pull/7").save(machine.home)
    bundle = machine.mine()
    assert (bundle.usage.input, bundle.usage.output, bundle.usage.cache_read_ratio) == (1000, 130, 0.75)
    assert bundle.pull_requests == ("https://example.com/shop/pull/7",)


@pytest.mark.parametrize(
    "line",
    [b'{"type":"user","mess', b"\xff\xfe\x00", b"[1, 2]", b"null", b'{"type":"user","message":7}', b"[" * 100_000],
    ids=range(6),
)
def test_a_broken_line_is_skipped_and_counted(machine, line):
    (file,) = machine.hears("after the break")
    first, *rest = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([first, line + b"\n", *rest]))
    assert machine.typed() == ["after the break"]
    assert machine.run().warnings == (f"Skipped 1 broken line in {file}.",)
    assert machine.run().warnings == ()


def test_odd_but_sound_lines_are_not_broken(machine):
    session = machine.session().says("cut inside an emoji \ud83d").record("new-kind", message=[1], data=5, cwd=7)
    session.calls("Other", {"command": ["a"], "path": 3}).says([{"type": "image", "source": {"data": "A" * 3_000_000}}])
    file = session.save(machine.home)
    file.write_bytes(b'\xef\xbb\xbf{"type":"summary"}\r\n\r\n' + file.read_bytes().replace(b"\n", b"\r\n"))
    assert (machine.typed(), machine.run().warnings) == (["cut inside an emoji ?"], ())


def test_a_line_past_the_limit_is_counted_as_broken(machine, monkeypatch):
    monkeypatch.setattr(cursors, "MAX_LINE", 1000)
    machine.session().says("x" * 500_000).replies("Hm.").says("after").save(machine.home)
    assert machine.typed() == ["after"]
    assert "1 broken line" in machine.run().warnings[0]


def test_reading_a_file_in_two_parts_gives_the_same_signals_wherever_it_is_cut(machine):
    session = machine.session().runs("make", "Exit code 2", failed=True).is_refused("npm i", "use pnpm")
    file = session.replies("Shall I go on?").says("no, stop").save(machine.home)
    whole, expected = file.read_bytes(), machine.mine()
    for cut in range(1, len(whole), 97):
        options = machine.options(environ=machine.env | {"DREAMING_HOME": str(machine.folder / f"ledger-{cut}")})
        file.write_bytes(whole[:cut])
        dreaming.mine(options)
        file.write_bytes(whole)
        assert dreaming.mine(options) == expected, cut


def test_only_what_was_appended_is_read_again(machine):
    session = machine.session().says("one")
    file = session.save(machine.home)
    _, cursor, _ = cursors.read_from(reader, file, Cursor(), ())
    session.says("two").save(machine.home)
    trace, _, resumed = cursors.read_from(reader, file, cursor, ())
    assert resumed
    assert [event.text for event in assemble([(trace, ())])[0].threads[0]] == ["two"]


def test_an_unchanged_file_is_not_read_at_all(machine):
    machine.hears("one")
    read = []
    for _ in range(2):
        machine.run(progress=lambda done, total: read.append(total))
    assert len(read) == 1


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
    read = []
    machine.run(progress=lambda done, total: read.append(total))
    assert (len(read), machine.typed()) == (1, ["one"])


def test_several_processes_read_the_same_as_one(machine, monkeypatch):
    monkeypatch.setattr("dreaming.pipeline.ingest.read_files._WORTH_A_POOL", 0)
    machine.hears_rules(3)
    other = machine.env | {"DREAMING_HOME": str(machine.folder / "other")}
    assert machine.mine(workers=2, environ=other) == machine.mine()


def test_claude_config_dir_moves_transcripts_and_memory(machine):
    machine.hears_rules(1)
    moved = (machine.home / ".claude").rename(machine.folder / "elsewhere")
    (change,) = machine.run(environ=machine.env | {"CLAUDE_CONFIG_DIR": str(moved)}).changes
    assert change.store.startswith(f"vault:{moved}/projects/")


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/srv/my_app.v2", "-srv-my-app-v2"),
        ("C:\\Users\\é😀", "C--Users----"),
        ("/" + "a" * 250, "-" + "a" * 199 + "-feo44x"),
    ],
)
def test_folder_names_are_claude_codes(path, name):
    assert folder_name(path) == name
