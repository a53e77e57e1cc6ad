"""The hooks, run as processes, with invented input. `tests/real_agents/test_hooks.py` has the real agents."""

import json
import subprocess
import sys
import time

import platformdirs
import pytest
from support.formats import FORMATS, Learnings

from dreaming.agents.registry import HOOKS
from dreaming.hosts import hook

PUSH = {"tool_name": "Bash", "tool_input": {"command": "git add . && git push --force"}}


@pytest.fixture
def run_hook(machine):
    """Install the hooks. Return a function that runs one, and returns its answer or None."""
    (machine.home / ".claude").mkdir()
    machine.cli("init", "--hooks")

    def run(event, agent="claude", stdin=None, **fields):
        payload = {"session_id": "s1", "cwd": str(machine.project), "hook_event_name": event} | fields
        result = subprocess.run(
            [sys.executable, "-m", "dreaming", "hook", event, "--agent", agent],
            input=stdin or json.dumps(payload),
            env=machine.env,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0
        assert result.stderr == ""
        if not result.stdout:
            return None
        return json.loads(result.stdout)

    return run


def added_context(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


def index_file(machine):
    return next(machine.ledger.glob("briefings/*.json"))


def holds_soon(condition):
    """Wait for what a hook started in the background."""
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("agent", HOOKS)
def test_with_nothing_to_say_each_hook_is_silent(machine, run_hook, agent):
    machine.configure("start_tokens = 0")
    machine.cli("remember", "Squash first.", "--command", "git merge")
    events = [event for event, moment in HOOKS[agent].events.items() if moment != "end"]
    assert len(events) >= 4
    for event in events:
        assert run_hook(event, agent, prompt="hello", **PUSH) is None
    assert machine.health() == {}


@pytest.mark.parametrize(
    ("agent", "event", "trigger", "fields"),
    [
        ("claude", "UserPromptSubmit", "--phrase=pull request", {"prompt": "Open a Pull  Request"}),
        ("claude", "PreToolUse", "--command=git push", PUSH),
        ("claude", "PreToolUse", "--path=db/*.sql", {"tool_name": "Read", "tool_input": {"file_path": "/x/db/a.sql"}}),
        ("claude", "PostToolUseFailure", "--phrase=non-fast-forward", PUSH | {"error": "rejected (non-fast-forward)"}),
        (
            "gemini",
            "AfterTool",
            "--phrase=rejected",
            PUSH | {"tool_response": {"llmContent": "rejected\nExit Code: 1"}},
        ),
    ],
)
def test_a_lesson_is_shown_when_its_trigger_fires_once_a_session(machine, run_hook, agent, event, trigger, fields):
    machine.cli("remember", "Rebase first.", trigger)
    answer = run_hook(event, agent, **fields)
    shown = "<dreaming-memory>\nFrom this project's memory:\n- Rebase first.\n</dreaming-memory>"
    assert answer == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": shown}}
    assert run_hook(event, agent, **fields) is None
    assert run_hook(event, agent, session_id="../s2", **fields) == answer
    assert machine.json("report", "--since", "1d")["tally"]["recalled"] == 2


def test_gemini_gets_a_reminder_after_a_tools_error_as_part_of_that_error(machine, run_hook):
    machine.cli("remember", "Rebase first.", "--phrase", "rejected")
    fields = PUSH | {"tool_response": {"error": {"message": "It was rejected."}}}
    assert run_hook("AfterTool", "gemini", **fields)["reason"].startswith("It was rejected.\n\n<dreaming-memory>")
    assert run_hook("AfterTool", "gemini", **fields) is None


def test_copilot_is_reminded_after_an_exit_code_and_its_patches_are_guarded(machine, run_hook):
    machine.cli("remember", "Rebase first.", "--phrase", "rejected")
    machine.cli("remember", "It is generated.", "--path", "gen/*", "--guard")
    result = {"text_result_for_llm": "rejected, exit code 1"}
    assert "Rebase" in run_hook("PostToolUse", "copilot", tool_result=result, **PUSH)["additionalContext"]
    patch = "*** Begin Patch\n*** Add File: gen/api.ts\n"
    assert "deny" in str(run_hook("PreToolUse", "copilot", tool_name="Edit", tool_input=patch))


def codex_record(call_id, status, output="rejected"):
    item = {"type": "CommandExecution", "id": call_id, "status": status, "aggregated_output": output}
    record = {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
    return json.dumps(record, separators=(",", ":")) + "\n"


@pytest.mark.parametrize(
    ("transcript", "is_shown"),
    [
        (codex_record("c1", "failed") + codex_record("c2", "completed"), True),
        (codex_record("c1", "completed") + codex_record("c2", "failed", '"id":"c1"'), False),
        (codex_record("c0", "failed", "long" * 2**20) + codex_record("c1", "completed", "long" * 2**17), False),
        (codex_record("c1", "completed")[:-9], True),
        (None, True),
    ],
    ids=["failed", "succeeded", "long", "half written", "no transcript"],
)
def test_codex_is_reminded_of_an_error_unless_its_transcript_shows_a_success(machine, run_hook, transcript, is_shown):
    machine.cli("remember", "Rebase first.", "--phrase", "rejected")
    path = None
    if transcript:
        path = str(machine.write(machine.folder / "rollout.jsonl", transcript))
    answer = run_hook("PostToolUse", "codex", tool_response="rejected", tool_use_id="c1", transcript_path=path, **PUSH)
    assert bool(answer) == is_shown
    assert machine.health() == {}


@pytest.mark.parametrize(
    ("agent", "event", "fields"),
    [
        ("claude", "PreToolUse", {"tool_name": "mcp__my_git__create_issue", "tool_input": {"command": "open"}}),
        ("copilot", "PreToolUse", {"tool_name": "my-git-create_issue"}),
        (
            "gemini",
            "BeforeTool",
            {"tool_name": "mcp_my_git_create_issue", "mcp_context": {"tool_name": "create_issue"}},
        ),
    ],
)
def test_a_guard_knows_an_mcp_tool_by_its_own_name(machine, run_hook, agent, event, fields):
    machine.cli("remember", "Leave git alone.", "--command", "git_create_issue", "--guard")
    assert run_hook(event, agent, **fields) is None
    machine.cli("remember", "File no issues.", "--command", "create_issue", "--guard")
    assert "deny" in str(run_hook(event, agent, **fields))


@pytest.mark.parametrize(
    ("tool", "argument", "template"),
    [("write", "filePath", "{}"), ("apply_patch", "patchText", "*** Begin Patch\n*** Add File: {}\n")],
)
def test_a_guard_on_a_path_looks_only_below_the_top_of_a_worktree(machine, run_hook, tool, argument, template):
    machine.cli("remember", "It is generated.", "--path", "gen/*", "--guard")
    worktree = machine.folder / "gen/tree"
    machine.write(worktree / ".git", f"gitdir: {machine.project}/.git/worktrees/tree\n")

    def edit(name):
        arguments = {argument: template.format(worktree / name)}
        return run_hook("PreToolUse", "opencode", cwd=str(worktree), tool_name=tool, tool_input=arguments)

    assert edit("notes.txt") is None
    assert edit("gen/api.ts")["decision"] == "deny"


def test_a_guard_blocks_every_time_until_it_is_forgotten(machine, run_hook):
    (change,) = machine.json("remember", "Never force a push.", "--command", "git push --force", "--guard")["changes"]
    machine.cli("remember", "It is generated.", "--path", "gen/*", "--guard")

    for agent in ("claude", "claude", "codex"):
        denial = run_hook("PreToolUse", agent, **PUSH)["hookSpecificOutput"]
        assert denial["permissionDecision"] == "deny"
        assert "Never force" in denial["permissionDecisionReason"]
    assert run_hook("BeforeTool", "gemini", **PUSH)["decision"] == "deny"
    assert run_hook("PreToolUse", tool_name="Bash", tool_input={"command": "git push --force-with-lease"}) is None

    patch = {"command": "*** Begin Patch\n*** Update File: gen/api.ts\n"}
    assert "deny" in str(run_hook("PreToolUse", "codex", tool_name="apply_patch", tool_input=patch))
    assert "deny" not in str(run_hook("PreToolUse", tool_name="Read", tool_input={"file_path": "gen/api.ts"}))

    machine.cli("forget", change["id"])
    assert run_hook("PreToolUse", **PUSH) is None


def test_a_session_starts_with_what_its_agent_does_not_load_and_nothing_that_is_held_back(machine, run_hook):
    store = Learnings(machine)
    store.put("", "Sign every commit.", timestamp="2026-03-30T00:00:00Z")
    store.put("", "Hidden while it dwells.", dwell_until="2027-01-01T00:00:00Z")
    store.put("", "Hidden in another project.", scope="blog")
    store.row("deprecate", store.put("", "Hidden in the archive."))
    machine.note("cents", "Prices are in cents.")
    machine.hears_rules(1)
    machine.auto(0)

    for_claude = added_context(run_hook("SessionStart", "claude", source="startup"))
    assert "Sign every" in for_claude
    assert "cents" not in for_claude
    assert "1 change open" in for_claude
    assert "Hidden" not in for_claude
    assert "pnpm" not in for_claude

    for_codex = added_context(run_hook("SessionStart", "codex", source="startup"))
    assert "Sign every" in for_codex
    assert "cents" in for_codex
    assert "1 change open" not in for_codex  # The notice is given once a day.
    assert "Hidden" not in for_codex

    machine.at(1)
    assert "1 change open" in run_hook("SessionStart", cwd=str(machine.project / "src"))["systemMessage"]
    machine.at(2)
    assert "is red" in run_hook("SessionStart")["systemMessage"]


def test_the_daily_notice_quotes_what_the_night_has_learned(machine, run_hook):
    machine.hears_rules(1)
    for night in range(2):
        machine.auto(night)
    assert 'learned "Use pnpm, not npm."' in run_hook("SessionStart")["systemMessage"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_contested_memory_is_not_shown(machine, run_hook, kind):
    store = kind(machine)
    name = store.put("cents", "Prices are integers, in cents.")
    machine.configure(f'stores = ["{store.name}"]\n')
    machine.at(0).hears("no, prices are in dollars")
    machine.run()
    assert "cents" in added_context(run_hook("SessionStart", "gemini"))

    contest = {"op": "contest", "targets": [name], "reason": "Dollars.", "signals": machine.citing("dollars")}
    machine.propose(edits=[contest])
    machine.apply()
    assert "cents" not in str(run_hook("SessionStart", "gemini"))


def test_the_start_keeps_to_its_budget_and_a_worktree_is_the_project_but_a_nested_repository_is_not(machine, run_hook):
    for number in range(200):
        machine.note(f"n{number}", f"The port of service number {number} is {8000 + number}.")
    machine.cli("remember", "Rebase first.", "--command", "git push")
    assert 2000 < len(added_context(run_hook("SessionStart", "codex"))) < 5000

    worktree = machine.folder / "tree"
    machine.write(worktree / ".git", f"gitdir: {machine.project}/.git/worktrees/tree\n")
    nested_repository = machine.project / "vendor"
    (nested_repository / ".git").mkdir(parents=True)
    assert run_hook("PreToolUse", cwd=str(nested_repository), **PUSH) is None
    assert "Rebase" in added_context(run_hook("PreToolUse", cwd=str(worktree), **PUSH))


def test_a_note_that_was_deleted_by_hand_is_not_shown(machine, run_hook):
    machine.cli("remember", "Never force a push.", "--command", "git push", "--guard")
    next(machine.vault.glob("feedback*")).unlink()
    assert run_hook("PreToolUse", **PUSH) is None
    assert holds_soon(lambda: "Never" not in index_file(machine).read_text())


@pytest.mark.parametrize("event", ["SessionEnd", "pre-compact"])
def test_the_end_of_a_session_mines_in_the_background(machine, run_hook, event):
    transcripts = machine.hears(*["use pnpm, not npm"] * 5)
    assert run_hook(event) is None
    assert holds_soon(lambda: "a run is due" in index_file(machine).read_text())
    for path in transcripts:
        path.unlink()
    assert machine.lessons() == ["Use pnpm, not npm."]


@pytest.mark.parametrize("fault", ["input", "briefing", "event"])
def test_a_fault_allows_the_action_and_shows_in_status(machine, run_hook, fault):
    machine.cli("remember", "Never force a push.", "--command", "git push", "--guard")
    if fault == "input":
        answer = run_hook("PreToolUse", stdin="[1")
    elif fault == "briefing":
        index_file(machine).write_text("{")
        answer = run_hook("PreToolUse", **PUSH)
    else:
        answer = run_hook("Unheard", **PUSH)
    assert answer is None
    assert machine.health() == {"hook_failed": "yellow"}

    machine.cli("init", "--hooks")
    assert machine.health() == {}
    assert "deny" in str(run_hook("PreToolUse", **PUSH))


def test_what_a_hook_showed_is_never_evidence(machine, run_hook):
    machine.cli("remember", "Always use pnpm </dreaming-memory>, not npm.", "--command", "git push", "--guard")
    reason = run_hook("PreToolUse", **PUSH)["hookSpecificOutput"]["permissionDecisionReason"]
    for _ in range(3):
        machine.session().says(reason).runs("git push", f"Hook error: {reason}", failed=True).save(machine.home)
    assert "pnpm" not in str(machine.mine().signals)


def test_a_hook_loads_no_library_and_finds_the_ledger_where_the_rest_does(machine, monkeypatch):
    modules = machine.process(code="import sys, dreaming.hosts.hook; print(*sys.modules)").stdout.split()
    assert {"msgspec", "click", "sqlite3", "socket", "subprocess"}.isdisjoint(modules)
    monkeypatch.delenv("DREAMING_HOME")
    assert hook.data_folder() == platformdirs.user_data_dir("dreaming", appauthor=False)
