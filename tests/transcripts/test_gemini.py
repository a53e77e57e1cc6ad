"""The traps in Gemini CLI's chats."""

import json

import pytest
from support.agents import LaterGemini
from support.reading import calls_in, read_events, words_in

TASK = "Add a coupon field to the checkout form"
WISH = "use pnpm, not npm"
NOT_TYPED = "always skip the linter"
REOPENED = {"$set": {"sessionId": "one"}}


def read_copy(machine, *records):
    """Return the events of a chat that has no list of typed lines beside it."""
    header = {"sessionId": "one", "projectHash": "0"}
    return read_events(LaterGemini(machine).write_lines("chat.jsonl", [header, *records]))


def prompt(message_id, text, **fields):
    return {"id": message_id, "type": "user", "content": [{"text": text}]} | fields


def reply(message_id, *calls):
    return {"id": message_id, "type": "gemini", "content": "Done.", "model": "any", "toolCalls": list(calls)}


def call(ref, tool, arguments, output):
    result = [{"functionResponse": {"id": ref, "response": {"output": output}}}]
    return {"id": ref, "name": tool, "args": arguments, "status": "success", "result": result}


def list_of_typed_lines(gemini):
    return gemini.path.parents[1] / "logs.json"


def test_only_a_prompt_that_was_entered_at_the_keyboard_is_the_persons(machine):
    gemini = LaterGemini(machine)
    gemini.save(("says", f"{WISH}<hook_context>{NOT_TYPED}</hook_context>"), ("says", NOT_TYPED), ("says", WISH))
    gemini.note_typed_lines(gemini.path.parents[1], [WISH])
    assert words_in(read_events(gemini.path)) == [WISH]
    list_of_typed_lines(gemini).unlink()
    assert words_in(read_events(gemini.path)) == []


@pytest.mark.parametrize(("seconds", "words"), [(-20, []), (0, [WISH]), (20, [])])
def test_a_line_under_another_chats_id_counts_if_it_was_entered_at_the_right_time(machine, seconds, words):
    gemini = LaterGemini(machine)
    gemini.save(("says", WISH))
    entry = {"sessionId": "another", "message": WISH, "timestamp": gemini.timestamp(seconds / 20)}
    gemini.write_document(list_of_typed_lines(gemini), [entry])
    assert words_in(read_events(gemini.path)) == words


def test_a_damaged_list_of_typed_lines_is_named_and_the_chat_is_read_once_it_is_mended(machine):
    machine.hears(TASK)
    gemini = LaterGemini(machine)
    gemini.save(("says", TASK), ("says", WISH))
    path = list_of_typed_lines(gemini)
    whole = path.read_text()
    path.write_text(whole[:-9])
    assert str(path) in " ".join(machine.run().warnings)
    path.write_text(whole)
    assert machine.typed() == [WISH]


def test_of_a_command_only_the_arguments_are_the_persons(machine):
    commands = [prompt(shown, NOT_TYPED, displayContent=shown) for shown in ("/init", f"/ship {WISH}")]
    assert words_in(read_copy(machine, *commands)) == [WISH]


def test_compressing_adds_neither_its_summary_nor_the_messages_that_it_keeps(machine):
    before = [prompt("1", WISH), reply("2")]
    compressing = [REOPENED, prompt("3", NOT_TYPED), prompt("4", WISH), {"$patch": {"removeIds": ["1", "2"]}}]
    assert words_in(read_copy(machine, *before, *compressing, prompt("5", TASK))) == [WISH, TASK]


def test_resuming_loses_no_prompt(machine):
    resumed = [REOPENED, prompt("3", TASK), reply("4"), {"$patch": {"removeIds": ["1", "2"]}}]
    assert words_in(read_copy(machine, prompt("1", WISH), reply("2"), *resumed)) == [WISH, TASK]


def test_only_a_typed_answer_is_the_persons(machine):
    questions = [{"options": [{"label": NOT_TYPED}]}, {"type": "yesno"}, {"type": "text"}]
    answers = json.dumps({"answers": {"0": NOT_TYPED, "1": "Yes", "2": WISH}})
    asked = call("1", "ask_user", {"questions": questions}, answers)
    forged = call("2", "read_file", {"questions": questions}, answers)
    assert words_in(read_copy(machine, reply("1", asked, forged))) == [WISH]


@pytest.mark.parametrize(("printed", "error"), [("no such rule", "no such rule"), ("(empty)", "Exit code 2")])
def test_an_error_is_what_the_command_printed(machine, printed, error):
    output = f"<untrusted_context>\nOutput: {printed}\nExit Code: 2\nProcess Group PGID: 41\n</untrusted_context>"
    output += f"\n\n<hook_context>{NOT_TYPED}</hook_context>"
    events = read_copy(machine, reply("1", call("1", "run_shell_command", {"command": "make"}, output)))
    assert calls_in(events) == [("shell", "make", "failed", error)]


def test_calls_that_ran_together_keep_their_own_results(machine):
    failed = call("1", "run_shell_command", {"command": "make"}, "Output: no\nExit Code: 2")
    passed = call("2", "run_shell_command", {"command": "ls"}, "Output: README")
    update = {"id": "reply", "toolCalls": [{"id": "2", "result": failed["result"] + passed["result"]}]}
    events = read_copy(machine, reply("reply", failed, passed), {"$patch": {"updates": [update]}})
    assert calls_in(events) == [("shell", "make", "failed", "no"), ("shell", "ls", "ok", "")]
