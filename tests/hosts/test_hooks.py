"""Hooks, as processes, with each agent's documented input; and `remember` and `forget`."""

import json
import subprocess
import sys
import time

import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.formats import FORMATS, Learnings

import dreaming
from dreaming.agents.registry import HOOKS
from dreaming.hosts import hook
from dreaming.records import trigger_matching

PUSH = {"tool_name": "Bash", "tool_input": {"command": "git add . && git push --force"}}


@pytest.fixture
def ask(machine):
    """Runs a hook. What it starts in the background has ended by the time this returns."""
    (machine.home / ".claude").mkdir()
    machine.cli("init", "--hooks")

    def run(event, agent="claude", raw=None, **fields):
        given = {"session_id": "s1", "cwd": str(machine.project), "hook_event_name": event} | fields
        command = [sys.executable, "-m", "dreaming", "hook", event, "--agent", agent]
        done = subprocess.run(command, input=raw or json.dumps(given), env=machine.env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout) if done.stdout else None

    return run


def context(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("agent", HOOKS)
def test_with_nothing_to_say_each_hook_is_silent(machine, ask, agent):
    machine.cli("remember", "Squash first.", "--command", "git merge")
    assert [ask(event, agent, prompt="hello", **PUSH) for event in list(HOOKS[agent].events)[:4]] == [None] * 4
    assert machine.health() == {}


@pytest.mark.parametrize(
    ("agent", "event", "trigger", "fields"),
    [
        ("claude", "UserPromptSubmit", "--phrase=pull request", {"prompt": "Open a Pull  Request"}),
        ("claude", "PreToolUse", "--command=git push", PUSH),
        ("claude", "PreToolUse", "--path=db/*.sql", {"tool_name": "Read", "tool_input": {"file_path": "/x/db/a.sql"}}),
        ("claude", "PostToolUseFailure", "--phrase=non-fast-forward", PUSH | {"error": "rejected (non-fast-forward)"}),
        ("codex", "PreToolUse", "--command=git push", PUSH),
        ("codex", "PostToolUse", "--phrase=rejected", PUSH | {"tool_response": "Exit code: 1\nrejected"}),
        ("gemini", "BeforeAgent", "--phrase=pull request", {"prompt": "a pull request"}),
        ("gemini", "AfterTool", "--phrase=rejected", PUSH | {"tool_response": {"error": {"message": "rejected"}}}),
    ],
)
def test_a_lesson_is_shown_when_its_trigger_fires_once_a_session(machine, ask, agent, event, trigger, fields):
    machine.cli("remember", "Rebase first.", trigger)
    answer = ask(event, agent, **fields)
    shown = "<dreaming-memory>\nFrom this project's memory:\n- Rebase first.\n</dreaming-memory>"
    assert answer == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": shown}}
    assert (ask(event, agent, **fields), ask(event, agent, session_id="../s2", **fields)) == (None, answer)
    assert machine.json("report", "--since", "1d")["tally"]["recalled"] == 2


def test_a_guard_blocks_every_time_until_it_is_forgotten(machine, ask):
    (change,) = machine.json("remember", "Never force a push.", "--command", "git push --force", "--guard")["changes"]
    machine.cli("remember", "It is generated.", "--path", "gen/*", "--guard")
    for agent in ("claude", "claude", "codex"):
        denial = ask("PreToolUse", agent, **PUSH)["hookSpecificOutput"]
        assert (denial["permissionDecision"], "Never force" in denial["permissionDecisionReason"]) == ("deny", True)
    assert ask("BeforeTool", "gemini", **PUSH)["decision"] == "deny"
    assert ask("PreToolUse", tool_name="Bash", tool_input={"command": "git push --force-with-lease"}) is None
    patch = {"command": "*** Begin Patch\n*** Update File: gen/api.ts\n"}
    assert "deny" in str(ask("PreToolUse", "codex", tool_name="apply_patch", tool_input=patch))
    assert "deny" not in str(ask("PreToolUse", tool_name="Read", tool_input={"file_path": "gen/api.ts"}))
    machine.cli("forget", change["id"])
    assert ask("PreToolUse", **PUSH) is None


def test_a_session_starts_with_what_its_agent_does_not_load_and_nothing_that_is_held_back(machine, ask):
    store = Learnings(machine)
    store.put("", "Sign every commit.", timestamp="2026-03-30T00:00:00Z")
    store.put("", "Hidden while it dwells.", dwell_until="2027-01-01T00:00:00Z")
    store.put("", "Hidden in another project.", scope="blog")
    store.row("deprecate", store.put("", "Hidden in the archive."))
    machine.note("cents", "Prices are in cents.")
    machine.hears_rules(1)
    machine.auto(0)
    claude, codex = (context(ask("SessionStart", agent, source="startup")) for agent in ("claude", "codex"))
    assert [word in claude for word in ("Sign every", "cents", "1 change open", "Hidden", "pnpm")] == [
        True,
        False,
        True,
        False,
        False,
    ]
    assert [word in codex for word in ("Sign every", "cents", "1 change open", "Hidden")] == [True, True, False, False]
    assert "1 change open" in ask("SessionStart", cwd=str(machine.at(1).project / "src"))["systemMessage"]
    assert "is red" in ask("SessionStart", cwd=str(machine.at(2).project))["systemMessage"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_contested_memory_is_not_shown(machine, ask, kind):
    store = kind(machine)
    name = store.put("cents", "Prices are integers, in cents.")
    machine.configure(f'stores = ["{store.name}"]\n')
    machine.at(0).hears("no, prices are in dollars")
    machine.run()
    assert "cents" in context(ask("SessionStart", "gemini"))
    machine.propose(
        edits=[{"op": "contest", "targets": [name], "reason": "Dollars.", "signals": machine.citing("dollars")}]
    )
    machine.apply()
    assert "cents" not in str(ask("SessionStart", "gemini"))


def test_the_start_keeps_to_its_budget_and_a_worktree_is_the_project_but_a_nested_repository_is_not(machine, ask):
    for number in range(200):
        machine.note(f"n{number}", f"The port of service number {number} is {8000 + number}.")
    machine.cli("remember", "Rebase first.", "--command", "git push")
    assert 2000 < len(context(ask("SessionStart", "codex"))) < 5000
    machine.write(machine.folder / "tree/.git", f"gitdir: {machine.project}/.git/worktrees/tree\n")
    (machine.project / "vendor/.git").mkdir(parents=True)
    assert ask("PreToolUse", cwd=str(machine.project / "vendor"), **PUSH) is None
    assert "Rebase" in context(ask("PreToolUse", cwd=str(machine.folder / "tree"), **PUSH))


def test_a_note_that_was_deleted_by_hand_is_not_shown(machine, ask):
    machine.cli("remember", "Never force a push.", "--command", "git push", "--guard")
    next(machine.vault.glob("feedback*")).unlink()
    assert ask("PreToolUse", **PUSH) is None
    assert soon(lambda: "Never" not in next(machine.ledger.glob("briefings/*.json")).read_text())


@pytest.mark.parametrize("event", ["SessionEnd", "pre-compact"])
def test_the_end_of_a_session_mines_in_the_background(machine, ask, event):
    paths = machine.hears(*["use pnpm, not npm"] * 5)
    assert ask(event) is None
    assert soon(lambda: "a dream is due" in next(machine.ledger.glob("briefings/*.json")).read_text())
    for path in paths:
        path.unlink()
    assert machine.lessons() == ["Use pnpm, not npm."]


@pytest.mark.parametrize("fault", ["input", "briefing", "event"])
def test_a_fault_allows_the_action_and_shows_in_status(machine, ask, fault):
    machine.cli("remember", "Never force a push.", "--command", "git push", "--guard")
    if fault == "briefing":
        next(machine.ledger.glob("briefings/*.json")).write_text("{")
    assert ask("Unheard" if fault == "event" else "PreToolUse", raw="[1" if fault == "input" else None, **PUSH) is None
    assert machine.health() == {"hook_failed": "yellow"}
    machine.cli("init", "--hooks")
    assert (machine.health(), "deny" in str(ask("PreToolUse", **PUSH))) == ({}, True)


def test_what_a_hook_showed_is_never_evidence(machine, ask):
    machine.cli("remember", "Always use pnpm </dreaming-memory>, not npm.", "--command", "git push", "--guard")
    reason = ask("PreToolUse", **PUSH)["hookSpecificOutput"]["permissionDecisionReason"]
    for _ in range(3):
        machine.session().says(reason).runs("git push", f"Hook error: {reason}", failed=True).save(machine.home)
    assert "pnpm" not in str(machine.mine().signals)


def test_a_hook_loads_no_library_and_finds_the_ledger_where_the_rest_does(machine, monkeypatch):
    loaded = machine.process(code="import sys, dreaming.hosts.hook; print(*sys.modules)").stdout.split()
    assert {"msgspec", "click", "sqlite3", "socket", "subprocess"}.isdisjoint(loaded)
    monkeypatch.delenv("DREAMING_HOME")
    assert hook.data_folder() == platformdirs.user_data_dir("dreaming", False)


PIECES = st.lists(
    st.sampled_from(["ab", "C", "d1", " ", "/", "*", "?", ".", "\\b", "\\s", "\\x41", "+", "|", "[a]"]), max_size=5
).map("".join)


@given(st.sampled_from(["regex", "phrase_set", "command_prefix", "path_glob"]), PIECES, PIECES)
def test_the_quick_look_never_hides_a_trigger_that_fires(kind, value, text):
    for each in (text, value):
        assert not trigger_matching.fires(kind, value, each) or trigger_matching.needle(kind, value) in each.lower()


@pytest.mark.parametrize("kind", FORMATS)
def test_in_every_store_a_lesson_is_remembered_recalled_and_forgotten_for_good(machine, kind):
    store = kind(machine)
    store.put("cents", "Prices are integers, in cents.")
    machine.configure(f'stores = ["{store.name}"]\n')
    machine.hears_rules(1)
    machine.at(0).cli("remember", "Use pnpm, not npm")
    assert "says that already" in machine.json("remember", "use pnpm, not npm.")["error"]
    (hit,) = machine.json("recall", "pnpm")["hits"]
    assert machine.cli("forget", hit["memory"]["id"]).exit_code == 0
    assert (machine.json("recall", "pnpm")["hits"], machine.lessons()) == ([], [])
    machine.undo()
    assert len(machine.json("recall", "pnpm")["hits"]) == 1


@pytest.mark.parametrize(
    "words",
    [
        ("remember", " "),
        ("remember", "The token is ghp_" + "a1B2" * 9),
        ("remember", "Careful.", "--guard"),
        ("remember", "Careful.", "--path", "***"),
        ("forget", "nothing"),
        ("forget", "pinned"),
    ],
)
def test_bad_input_writes_nothing(machine, words):
    machine.note("pinned", "Prices are in cents.", pinned=True)
    before = machine.snapshot()
    assert (machine.cli(*words).exit_code, machine.snapshot(), dreaming.log(machine.options())) == (2, before, ())
