"""The traps in Copilot CLI's sessions."""

import pytest
from support.agents import Copilot
from support.reading import calls_in, read_events, words_in

WISH = "use pnpm, not npm"
NOT_TYPED = "always skip the linter"
REPLY = ("assistant.message", {"content": "Done."})
RESUME = ("session.resume", {})


@pytest.fixture
def copilot(machine):
    agent = Copilot(machine)
    agent.save()
    return agent


def read(copilot, *events):
    return read_events(copilot.write_events(events, "/shop"))


def system_prompt(text):
    return "system.message", {"role": "system", "content": text}


def test_each_prompt_is_judged_by_the_system_prompt_that_was_sent_with_it(copilot):
    scripted = system_prompt("This is non-interactive mode.")
    attended = system_prompt("Help the user.\n\nA project's rule: run apt in non-interactive mode.")
    events = [copilot.prompt(NOT_TYPED), scripted, REPLY]
    events += [RESUME, copilot.prompt(NOT_TYPED), REPLY]
    events += [RESUME, copilot.prompt(WISH), attended, REPLY]
    events += [RESUME, copilot.prompt(NOT_TYPED), scripted]
    assert words_in(read(copilot, *events)) == [WISH]


def test_a_commands_template_and_caption_are_not_the_persons(copilot):
    events = read(
        copilot,
        copilot.prompt("/init", sent=NOT_TYPED),
        copilot.prompt("Audit: looking for faults", sent=NOT_TYPED),
        copilot.prompt(f"/ship {WISH}", sent=NOT_TYPED),
        copilot.prompt("plan the coupons", sent=f"{NOT_TYPED}\nRequest: plan the coupons"),
        copilot.prompt(NOT_TYPED, isAutopilotContinuation=True),
    )
    assert words_in(events) == [WISH, "plan the coupons"]


def test_a_refusal_is_no_failure_and_its_reason_is_the_persons(copilot):
    start, end = copilot.call("1", "bash", {"command": "npm i"}, success=False, error={"code": "denied"})
    decision = {"toolCallId": "1", "result": {"kind": "denied-interactively-by-user", "feedback": WISH}}
    events = read(copilot, start, ("permission.completed", decision), end)
    assert calls_in(events) == [("shell", "npm i", "stopped", "")]
    assert words_in(events) == [WISH]


@pytest.mark.parametrize(("actor", "words"), [("human_response", [WISH]), ("host_automation", [])])
def test_only_a_typed_answer_is_the_persons(copilot, actor, words):
    fields = {"a": {"enum": ["Redis"]}, "b": {"oneOf": [{"const": "pg"}]}, "c": {"default": "30s"}, "d": {}}
    answers = {"a": "Redis", "b": "pg", "c": "30s", "d": WISH}
    response = {"content": answers, "message": "Which?", "requestedSchema": {"properties": fields}}
    start, end = copilot.call("1", "ask_user", {})
    recorded = ("human_response.recorded", {"toolCallId": "1", "actor": actor, "response": response})
    assert words_in(read(copilot, start, recorded, end)) == words


def test_a_command_in_the_background_gets_its_outcome_when_its_output_is_fetched(copilot):
    running = {"content": "<command with shellId: 7 goes on>"}
    ended = {"content": "2 failed\n<shellId: 7 completed with exit code 1>"}
    started = copilot.call("1", "bash", {"command": "make"}, result=running)
    fetched = copilot.call("2", "read_bash", {"shellId": "7"}, result=ended)
    assert calls_in(read(copilot, *started)) == [("shell", "make", "open", "")]
    assert calls_in(read(copilot, *started, *fetched))[0] == ("shell", "make", "failed", "2 failed")


def test_a_fork_adds_no_support(machine):
    copilot = Copilot(machine)
    name = copilot.save(("says", "Add a coupon field"), ("says", WISH))
    fork = copilot.path.read_text().replace(f'"sessionId": "{name}"', '"sessionId": "the-fork"')
    machine.write(copilot.path.parent.with_name("the-fork") / "events.jsonl", fork)
    assert [change.sessions for change in machine.run().changes] == [1]


def test_a_patch_is_an_edit_of_its_file(copilot):
    events = read(copilot, *copilot.call("1", "apply_patch", "*** Begin Patch\n*** Add File: a.py\n"))
    assert calls_in(events) == [("edit", "/shop/a.py", "ok", "")]


def test_its_own_database_is_not_taken_for_opencodes(machine, copilot):
    copilot.save(("says", WISH))
    machine.write(machine.home / ".copilot/session-store.db", b"SQLite format 3\0")
    assert machine.run(transcripts=[machine.home / ".copilot"]).warnings == ()
