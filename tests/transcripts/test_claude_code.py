"""Claude Code's transcripts, one trap at a time: whose words they hold, and what counts once."""

import json

import pytest

from dreaming.agents.claude_folders import folder_name


def enqueue(session, text):
    """Add the record of a message as it enters the queue, which has no id and no folder."""
    session.record("queue-operation", operation="enqueue", content=text)
    del session.records[-1]["uuid"]
    del session.records[-1]["cwd"]
    return session


def text_block(text):
    return {"type": "text", "text": text}


def add_beside_last_result(session, text):
    session.records[-1]["message"]["content"].append(text_block(text))


def add_as_progress(parent, subagent):
    for record in subagent.records:
        parent.record("progress", data={"type": "agent_progress", "message": record})


def fork(machine, original):
    copy = machine.session()
    copy.records = [record | {"sessionId": copy.id} for record in original.records]
    return copy


def test_a_persons_words_are_found_in_all_four_places(machine):
    answers = '"Which?"="third, "quoted"", "And?"="fourth"'
    result = f"User has answered your questions: {answers}. You can now continue."
    session = machine.session()
    session.says([text_block("first, typed")])
    session.is_refused("ls", "second, a reason")
    session.calls("AskUserQuestion", {}, result)
    enqueue(session, "fifth, queued")
    session.record("attachment", attachment={"type": "queued_command", "prompt": [text_block("sixth")]})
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
    session = machine.session()
    enqueue(session, "check the cache")
    session.replies("Working.").says("check the cache")
    session.save(machine.home)

    message_ids = []
    for signal in machine.signals("turn"):
        message_ids.extend(item.message for item in signal.evidence if "cache" in item.quote)
    assert message_ids == [session.records[-1]["uuid"]]


def test_an_edited_and_resent_prompt_counts_once(machine):
    session = machine.session()
    session.says("please look at ticket 41 and tell me what the cause might be")
    session.says("please look at ticket 14 and tell me what the cause might be")
    session.save(machine.home)
    assert machine.typed() == ["please look at ticket 14 and tell me what the cause might be"]


@pytest.mark.parametrize(
    "marks",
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
def test_a_marked_user_record_is_not_a_person(machine, marks):
    session = machine.session()
    session.says("generated", **marks)
    session.says("typed", origin={"kind": "human"}, promptSource="typed", isMeta=False, planContent=None)
    session.save(machine.home)
    assert machine.typed() == ["typed"]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("<command-name>/clear</command-name>\n<command-args></command-args>", []),
        (
            "<command-message>plan</command-message>\n<command-args>keep it small</command-args>",
            ["keep it small"],
        ),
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
def test_wrappers_are_taken_off_typed_and_queued_text(machine, text, typed):
    machine.session().says(text).save(machine.home)
    enqueue(machine.session(), text).save(machine.home)
    assert machine.typed() == typed * 2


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
    enqueue(machine.session(), text).save(machine.home)
    assert machine.typed() == []


@pytest.mark.parametrize(
    "marks",
    [{"entrypoint": "sdk-cli"}, {"promptSource": "sdk"}, {"isMeta": True}],
    ids=str,
)
@pytest.mark.parametrize("read_between", [False, True])
def test_a_scripts_prompt_is_not_typed_although_it_was_queued_first(machine, marks, read_between):
    session = enqueue(machine.session(), "Always fetch the diff first.")
    if read_between:
        session.save(machine.home)
        machine.mine()
    session.says("Always fetch the diff first.", **marks).save(machine.home)
    assert machine.typed() == []


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        pytest.param("Review the diff.", [], id="claude -p"),
        pytest.param([text_block("Review the diff.")], ["Review the diff."], id="an editor"),
    ],
)
def test_print_mode_is_known_in_versions_that_do_not_mark_it(machine, content, typed):
    session = machine.session()
    session.records.clear()
    enqueue(session, "Review the diff.")
    session.says(content, parentUuid=None).replies("Done.")
    session.save(machine.home)
    assert machine.typed() == typed


def test_a_prompt_that_the_agent_scheduled_is_not_typed(machine):
    session = machine.session()
    session.calls("ScheduleWakeup", {"prompt": "/loop check the build"})
    enqueue(session, "/loop check the build")
    session.says("<command-name>/loop</command-name><command-args>check the build</command-args>")
    session.save(machine.home)
    assert machine.typed() == []


@pytest.mark.parametrize("structured", [False, True])
def test_a_picked_option_is_not_typed_but_a_note_on_it_is(machine, structured):
    questions = [{"options": [{"label": "Redis"}, {"label": "Files, on disk"}]}]
    answers = {"Cache?": "Redis", "Both?": "Files, on disk, Redis, and a CDN", "Sure?": "Redis"}
    pairs = ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    result = f"The user answered: {pairs} user notes: keep it optional. Read the answers carefully."

    session = machine.session()
    if structured:
        session.calls("AskUserQuestion", {}, result)
        session.records[-1]["toolUseResult"] = {
            "questions": questions,
            "answers": answers,
            "annotations": {"Sure?": {"notes": "keep it optional"}},
        }
    else:
        session.calls("AskUserQuestion", {"questions": questions}, result)
    session.save(machine.home)
    assert machine.typed() == ["and a CDN", "keep it optional"]


def test_words_in_less_usual_places_are_typed(machine):
    rejection = "The user doesn't want to proceed. The user provided the following reason for the rejection:"
    session = machine.session()
    session.runs("rm -r .", f"{rejection} too broad", failed=True)
    session.runs("ls")
    add_beside_last_result(session, "and count them")
    session.runs("ls")
    add_beside_last_result(session, "Tool loaded.")
    session.says("<bug-report>it hangs</bug-report> find out why")
    session.says("<my_task>sort it</my_task>")
    session.save(machine.home)
    assert machine.typed() == [
        "too broad",
        "and count them",
        "<bug-report>it hangs</bug-report> find out why",
        "<my_task>sort it</my_task>",
    ]


def test_a_rejection_is_not_a_tool_failure(machine):
    session = machine.session()
    session.is_refused("rm -r build", "leave it")
    session.runs("make", "Exit code 2", failed=True)
    session.save(machine.home)
    assert [signal.subject for signal in machine.signals("friction")] == ["tool:Bash make"]
    (redirection,) = machine.signals("redirection")
    assert redirection.evidence[0].quote == "leave it"
    assert redirection.evidence[0].context == "Bash: rm -r build"


@pytest.mark.parametrize(
    "place",
    ["{id}/subagents/agent-a.jsonl", "{id}/subagents/workflows/w/agent-a.jsonl", "agent-a.jsonl"],
)
def test_a_subagent_belongs_to_its_parent_and_is_counted_once(machine, place):
    parent = machine.session()
    subagent = machine.session().says("always use yarn").runs("make", "Exit code 2", failed=True)
    add_as_progress(parent, subagent)
    parent_file = parent.save(machine.home)

    marks = {"sessionId": parent.id, "isSidechain": True}
    subagent_file = parent_file.parent / place.format(id=parent.id)
    subagent_file.parent.mkdir(parents=True, exist_ok=True)
    subagent_file.write_text("\n".join(json.dumps(record | marks) for record in subagent.records))

    bundle = machine.mine()
    assert bundle.sessions == 1
    assert bundle.usage.input == 3 * 900
    assert machine.typed() == []
    (failure,) = machine.signals("friction")
    assert failure.evidence[0].session == parent.id


def test_a_subagent_that_is_only_in_progress_records_is_read(machine):
    parent = machine.session()
    subagent = machine.session().runs("make", "Exit code 2", failed=True)
    add_as_progress(parent, subagent)
    parent.save(machine.home)
    (failure,) = machine.signals("friction")
    assert failure.evidence[0].delegated


def test_one_correction_copied_into_three_forks_has_the_support_of_one_session(machine):
    original = machine.session().says("No, always use pnpm, not npm")
    enqueue(original, "mind the lockfile")
    original.save(machine.home)
    for _ in range(3):
        fork(machine, original).replies("Going on.").save(machine.home)

    (change,) = machine.run().changes
    assert change.sessions == 1
    assert [item.session for item in change.evidence] == [original.id]
    assert machine.signals("repeat") == []
    assert machine.mine().usage.input == 4 * 900


def test_forks_are_not_independent_even_where_they_say_something_new(machine):
    original = machine.session()
    original.save(machine.home)
    for _ in range(3):
        fork(machine, original).says("use structlog").save(machine.home)
    assert machine.lessons() == []


def test_a_streamed_reply_counts_its_largest_usage_once(machine):
    session = machine.session()  # Its first reply has 900 tokens of input and 60 of output.
    for output in (1, 70, 30):
        usage = {"input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": 3000}
        session.record("assistant", message={"id": "one", "content": [], "usage": usage})
    session.record("pr-link", prUrl="https://example.com/shop/pull/7")
    session.save(machine.home)

    bundle = machine.mine()
    assert bundle.usage.input == 900 + 100
    assert bundle.usage.output == 60 + 70
    assert bundle.usage.cache_read_ratio == 0.75
    assert bundle.pull_requests == ("https://example.com/shop/pull/7",)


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
