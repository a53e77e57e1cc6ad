"""What we read from the transcript that each real agent writes when a script runs it."""

import json

from support.reading import calls_in, events_on, words_in
from support.scripted_model import Shell, Use

SCRIPTED = "No, never use npm here. Always use pnpm."
FAILING_COMMAND = "echo no such rule; exit 3"


def patch(*lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return Use("exec", f"text(await tools.apply_patch({json.dumps(text)}));")


def file_steps(name, new, missing):
    """Return an agent's calls that write a new file, and then try to edit a missing one."""
    steps = {
        "claude": [
            Use("Write", {"file_path": new, "content": "a\n"}),
            Use("Edit", {"file_path": missing, "old_string": "a", "new_string": "b"}),
        ],
        "codex": [patch("*** Add File: new.txt", "+a"), patch("*** Update File: missing.txt", "@@", "-a", "+b")],
        "gemini": [
            Use("write_file", {"file_path": "new.txt", "content": "a\n"}),
            Use("replace", {"file_path": "missing.txt", "old_string": "a", "new_string": "b", "instruction": "Fix"}),
        ],
        "opencode": [
            Use("write", {"filePath": new, "content": "a\n"}),
            Use("edit", {"filePath": missing, "oldString": "a", "newString": "b"}),
        ],
        "copilot": [
            Use("create", {"path": new, "file_text": "a\n"}),
            Use("edit", {"path": missing, "old_str": "a", "new_str": "b"}),
        ],
    }
    return steps[name]


def test_a_scripts_calls_are_read_and_its_prompt_is_not_a_persons(machine, agent):
    new = str(machine.project / "new.txt")
    missing = str(machine.project / "missing.txt")
    sent = agent.ask(SCRIPTED, Shell("echo fine"), Shell(FAILING_COMMAND), *file_steps(agent.name, new, missing))
    assert SCRIPTED in sent

    events = events_on(machine)
    calls = calls_in(events)
    assert [call[:3] for call in calls] == [
        ("shell", "echo fine", "ok"),
        ("shell", FAILING_COMMAND, "failed"),
        ("edit", new, "ok"),
        ("edit", missing, "failed"),
    ]
    command_error = calls[1][3]
    assert command_error.removeprefix("Exit code 3").strip() == "no such rule"
    assert words_in(events) == []

    mined = machine.mine()
    assert mined.sessions == 1
    assert mined.warnings == ()
    assert machine.signals("friction")
    assert machine.typed() == []


def test_a_codex_script_that_throws_has_failed(machine, start_agent):
    start_agent("codex").ask(SCRIPTED, Use("exec", 'text("Script failed");'), Use("exec", 'throw "no such rule";'))
    assert calls_in(events_on(machine)) == [("other", "", "ok", ""), ("other", "", "failed", "no such rule")]


def test_a_copilot_command_that_fails_in_the_background_is_read_from_a_moved_folder(machine, start_agent):
    machine.env["COPILOT_HOME"] = str(machine.folder / "moved")
    command = f"sleep 1; {FAILING_COMMAND}"
    start = Use("bash", {"command": command, "description": "A step", "mode": "async", "shellId": "slow"})
    start_agent("copilot").ask(SCRIPTED, start, Use("read_bash", {"shellId": "slow", "delay": 5}))
    assert calls_in(events_on(machine))[0] == ("shell", command, "failed", "no such rule")


def test_our_reminder_is_no_part_of_an_error_in_gemini_cli(machine, start_agent):
    agent = start_agent("gemini")
    machine.cli("remember", "Rules are kept in the Makefile.", "--command", "echo")
    machine.cli("init", "--hooks")
    assert "dreaming-memory" in agent.ask(SCRIPTED, Shell(FAILING_COMMAND))
    assert calls_in(events_on(machine)) == [("shell", FAILING_COMMAND, "failed", "no such rule")]
