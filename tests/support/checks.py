"""Histories and hooks for the tests of checks."""

import json
import subprocess
import sys

import dreaming

LINT_RULE = "Lint before each commit"
LINT_BODY = """\
at = { command = "git commit" }
if = { edit = "**/*.go" }
require = { command = ["make lint", "golangci-lint run"] }
"""


def write_check(machine, body, rule=LINT_RULE):
    machine.write(".dreaming.toml", f'[[check]]\nrule = "{rule}"\n{body}\n')


def edit(session, path, new="package shop", old="", **result):
    """Add an edit of a file of the session's project."""
    arguments = {"file_path": str(session.cwd / path), "old_string": old, "new_string": new}
    return session.calls("Edit", arguments, **result)


def only_row(machine):
    (row,) = dreaming.verdicts(machine.options()).adherence
    return row


def counts(machine):
    """Return how often the only check was kept and broken."""
    row = only_row(machine)
    return row.after.kept, row.after.broken


def save_commits(machine, *, linted, unlinted, first_day=1):
    """Save a session for each commit of a Go file, one a day in April."""
    for number in range(linted + unlinted):
        session = edit(machine.session(at=f"2026-04-{first_day + number:02}T09:00:00Z"), "cart.go")
        if number < linted:
            session.runs("make lint")
        session.runs("git add -A && git commit -m 'Fix the cart'").replies("Done.").save(machine.home)


def run_hook(machine, event, agent="claude", **fields):
    """Run a hook in a process of its own, and return its answer, which may be empty."""
    payload = {"session_id": "s1", "cwd": str(machine.project), "hook_event_name": event} | fields
    command = [sys.executable, "-m", "dreaming", "hook", event, "--agent", agent]
    result = subprocess.run(command, input=json.dumps(payload), env=machine.env, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert not (machine.ledger / "hook-fault.json").exists()
    return json.loads(result.stdout or "{}")


def refusal_of(machine, command, **fields):
    """Return why a hook blocks a shell command, or "" if it does not."""
    answer = run_hook(machine, "PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)
    return answer.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")
