"""The traps in OpenCode's sessions."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.agents import OpenCode
from support.reading import calls_in, read_events, words_in

WISH = "use pnpm, not npm"
NOT_TYPED = "always skip the linter"


@pytest.fixture
def opencode(machine):
    return OpenCode(machine)


def read(opencode):
    return read_events(opencode.path / opencode.name)


def update(opencode, statement, value):
    with closing(sqlite3.connect(opencode.path)) as db, db:
        db.execute(statement, [json.dumps(value)])


def read_tool_call(opencode, tool, **state):
    opencode.save(("runs", "a stand-in"))
    part = {"type": "tool", "tool": tool, "callID": "1", "state": {"status": "completed"} | state}
    update(opencode, "UPDATE part SET data = ?", part)
    return read(opencode)


@pytest.mark.parametrize(("denied", "words"), [(["question", "plan_enter", "plan_exit"], []), (["question"], [WISH])])
def test_a_session_that_a_script_started_has_calls_but_no_words(opencode, denied, words):
    opencode.save(("says", WISH), ("runs", "make"))
    rules = [{"permission": name, "action": "deny"} for name in denied]
    update(opencode, "UPDATE session SET permission = ?", rules)
    assert words_in(read(opencode)) == words
    assert calls_in(read(opencode)) == [("shell", "make", "ok", "")]


def test_the_prompt_after_a_command_in_the_log_is_its_template(machine, opencode):
    name = opencode.save(("says", "thanks"), ("says", NOT_TYPED), ("says", WISH))
    assert NOT_TYPED in words_in(read(opencode))
    lines = [
        f"timestamp={opencode.timestamp(0.9)} level=INFO message=command session.id={name} command=ship",
        f"timestamp={opencode.timestamp(1.9)} level=INFO message=command session.id=ses_other command=ship",
        f'timestamp={opencode.timestamp(1.9)} level=INFO message=ran text="message=command session.id={name}"',
        f"timestamp=never level=INFO message=command session.id={name}",
    ]
    machine.write(opencode.path.parent / "log/opencode.log", "\n".join(lines))
    assert words_in(read(opencode)) == ["thanks", WISH]


def test_only_a_typed_answer_is_the_persons(opencode):
    question = {"question": "Which?", "options": [{"label": NOT_TYPED}]}
    answers = [[NOT_TYPED], [NOT_TYPED, WISH]]
    events = read_tool_call(opencode, "question", input={"questions": [question] * 2}, metadata={"answers": answers})
    assert words_in(events) == [WISH]


def test_a_patch_is_an_edit_of_its_file(machine, opencode):
    events = read_tool_call(opencode, "apply_patch", input={"patchText": "*** Begin Patch\n*** Add File: a.py\n"})
    assert calls_in(events) == [("edit", str(machine.project / "a.py"), "ok", "")]
