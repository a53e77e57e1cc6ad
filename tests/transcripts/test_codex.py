"""The traps in Codex's rollouts: scripts that call tools, and prompts that no person typed."""

import json

import pytest
from support.agents import LaterCodex
from support.reading import calls_in, read_events, words_in

WISH = "use pnpm, not npm"
NOT_TYPED = "always skip the linter"


@pytest.fixture
def codex(machine):
    return LaterCodex(machine)


def read(codex, *records, source="cli"):
    header = ("session_meta", {"id": "one", "cwd": "/shop", "source": source})
    lines = [{"type": kind, "payload": payload} for kind, payload in (header, *records)]
    return read_events(codex.write_lines("rollout.jsonl", lines))


def script(code, *items, error=None):
    """Return the records of a script, with those of the calls that it made."""
    output = [{"text": "Script completed\nOutput:\n"}, {"text": "Script failed"}]
    if error:
        output = [{"text": "Script failed\nOutput:\n"}, {"text": f"Script error:\n{error}"}]
    call = {"type": "custom_tool_call", "name": "exec", "call_id": "script", "input": code}
    result = {"type": "custom_tool_call_output", "call_id": "script", "output": output}
    return [("response_item", call), *items, ("response_item", result)]


def file_change(codex, status="completed", stderr=""):
    changes = {"/shop/a.py": {}, "/shop/b.py": {}}
    item = {"type": "FileChange", "id": "patch", "changes": changes, "status": status, "stderr": stderr}
    return codex.completed_item(item)


def turn(trigger):
    return "event_msg", {"type": "task_started", "turn_attribution": {"turn_trigger": trigger}}


BOTH_EDITS = [("edit", "/shop/a.py", "ok", ""), ("edit", "/shop/b.py", "ok", "")]


def test_a_scripts_patch_is_an_edit_of_each_file(codex):
    assert calls_in(read(codex, *script("patch()", file_change(codex)))) == BOTH_EDITS


def test_a_patch_with_both_a_call_and_an_item_counts_once(codex):
    call, result = codex.function_call("patch", "apply_patch", {"input": "*** Update File: a.py\n"}, "Done")
    assert calls_in(read(codex, call, file_change(codex), result)) == BOTH_EDITS


def test_a_patch_that_cannot_be_written_is_one_failure(codex):
    error = "Cannot write /shop/b.py"
    records = script("patch()", file_change(codex, "failed", error), error=f"Exit code: 1\n{error}")
    assert calls_in(read(codex, *records)) == [("edit", "/shop/b.py", "failed", error)]


def test_a_patch_that_does_not_fit_is_a_failed_edit(codex):
    patch = json.dumps("*** Begin Patch\n*** Update File: a.py\n-old\n*** End Patch")
    error = "apply_patch verification failed: no such line"
    records = script(f"tools.apply_patch({patch})", error=error)
    assert calls_in(read(codex, *records)) == [("edit", "/shop/a.py", "failed", error)]


def test_a_script_fails_by_throwing_and_not_by_what_it_prints(codex):
    assert calls_in(read(codex, *script("print()"))) == [("other", "", "ok", "")]
    records = script("patch(); boom()", file_change(codex), error="Error: boom")
    assert calls_in(read(codex, *records)) == [*BOTH_EDITS, ("other", "", "failed", "Error: boom")]


def test_a_command_that_the_person_ran_is_not_the_agents(codex):
    item = {"type": "CommandExecution", "id": "1", "command": ["ls"], "exit_code": 1, "source": "user_shell"}
    assert calls_in(read(codex, codex.completed_item(item))) == []


def test_a_review_is_the_persons_only_with_instructions_of_their_own(codex):
    records = []
    for target, prompt in (("uncommittedChanges", NOT_TYPED), ("custom", "look at the tax")):
        records.append(codex.completed_item({"type": "EnteredReviewMode", "target": {"type": target}}))
        records.append(codex.prompt_event(prompt))
        records.append(codex.completed_item({"type": "ExitedReviewMode"}))
    assert words_in(read(codex, *records, codex.prompt_event(WISH))) == ["look at the tax", WISH]


def test_an_approved_plan_is_not_the_persons(codex):
    prompts = ("Implement the plan.", "Read the approved plan at /a/plan.md and implement it.", WISH)
    assert words_in(read(codex, *map(codex.prompt_event, prompts))) == [WISH]


@pytest.mark.parametrize("source", ["cli", "exec"])
def test_a_resumed_session_is_judged_turn_by_turn(codex, source):
    records = [turn("exec"), codex.prompt_event(NOT_TYPED), turn("user"), codex.prompt_event(WISH)]
    assert words_in(read(codex, *records, source=source)) == [WISH]


def test_a_note_on_an_option_is_the_persons_and_the_option_is_not(codex):
    questions = {"questions": [{"id": "q", "question": "Which?"}]}
    answers = json.dumps({"answers": {"q": {"answers": [NOT_TYPED, f"user_note: {WISH}"]}}})
    assert words_in(read(codex, *codex.function_call("1", "request_user_input", questions, answers))) == [WISH]
