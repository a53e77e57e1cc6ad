"""A lesson goes where the agents in use will load it, and an apply says who will."""

import json

import pytest
from support.agents import Claude, Codex, Gemini, OpenCode

import dreaming

LESSON = "Prices are whole cents."
RULE = "- Be brief.\n"
LONG_FILE = "".join(f"- Rule {number} of the shop ends here.\n" for number in range(1500))


@pytest.fixture(autouse=True)
def _claude_was_tried(machine):
    (machine.home / ".claude").mkdir()


def use(machine, *agents):
    for agent in agents:
        agent(machine).save(("says", "thanks"))


def remember(machine, text=LESSON):
    return dreaming.remember(text, machine.options())


def ways(entry):
    return {delivery.agent: delivery.how for delivery in entry.deliveries}


def shown_at_start(machine, agent, cwd):
    payload = json.dumps({"cwd": str(cwd), "session_id": f"{agent} {cwd}"})
    return machine.cli("hook", "SessionStart", "--agent", agent, input=payload).stdout.count(LESSON)


@pytest.mark.parametrize(
    ("agents", "files", "chosen"),
    [
        ([Gemini], [], "GEMINI.md"),
        ([Gemini], ["AGENTS.md"], "GEMINI.md"),
        ([Codex], [], "AGENTS.md"),
        ([Codex], ["CLAUDE.md"], "AGENTS.md"),
        ([Codex], ["AGENTS.md", "AGENTS.override.md"], "AGENTS.override.md"),
        ([OpenCode], [], "AGENTS.md"),
        ([OpenCode], ["CLAUDE.md"], "CLAUDE.md"),
        ([Claude, Codex, OpenCode], [], "AGENTS.md"),
    ],
)
def test_the_agents_in_use_decide_on_the_file(machine, agents, files, chosen):
    for name in files:
        machine.write(name, RULE)
    use(machine, *agents)
    entry = remember(machine)
    assert entry.files == (str(machine.project / chosen),)
    assert list(ways(entry).values()) == ["loaded"] * len(agents)
    assert entry.warnings == ()


def test_no_new_file_is_made_that_would_hide_one_from_an_agent(machine):
    machine.write("CLAUDE.md", RULE)
    use(machine, Codex, OpenCode)
    entry = remember(machine)
    assert not (machine.project / "AGENTS.md").exists()
    assert ways(entry) == {"codex": "missing", "opencode": "loaded"}


def test_an_agents_own_settings_count(machine):
    machine.write("AGENTS.md", RULE)
    machine.write(".gemini/settings.json", '// Shared.\n{"context": {"fileName": "AGENTS.md"}}')
    use(machine, Codex, Gemini)
    assert ways(remember(machine)) == {"codex": "loaded", "gemini": "loaded"}


def test_settings_that_cannot_be_parsed_are_named(machine):
    path = machine.write(".codex/config.toml", "not = [toml")
    use(machine, Codex)
    (warning,) = remember(machine).warnings
    assert warning.startswith(f"{path} cannot be parsed")


def test_an_agent_that_was_given_up_has_no_say(machine):
    use(machine, Codex)
    machine.days += 120
    use(machine, Claude)
    entry = remember(machine)
    assert entry.changes[0].store == f"vault:{machine.vault}"
    assert ways(entry) == {"claude": "loaded"}


def test_the_apply_says_who_loads_it_and_what_to_do_about_the_rest(machine):
    use(machine, Codex, Gemini)
    result = machine.cli("remember", LESSON)
    assert "Codex will load this from AGENTS.md." in result.stdout
    assert "In other worktrees, Codex will have this only once AGENTS.md is committed, or with hooks" in result.stdout
    warning = " ".join(result.stderr.split())
    assert "Gemini CLI will not load this lesson: it does not read AGENTS.md." in warning
    assert 'Add the line "@AGENTS.md" to GEMINI.md. Or run "dreaming init --hooks"' in warning

    machine.write("GEMINI.md", "@AGENTS.md\n")
    assert ways(remember(machine, "Dates are in UTC.")) == {"codex": "loaded", "gemini": "loaded"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"AGENTS.md": LONG_FILE}, "it stops reading AGENTS.md at line 968, after 32,768 bytes"),
        ({"AGENTS.override.md": ""}, "it reads AGENTS.override.md in the place of AGENTS.md"),
    ],
)
def test_a_lesson_that_codex_does_not_reach_is_a_warning_or_comes_by_hook(machine, files, cause):
    for name, text in files.items():
        machine.write(name, text)
    machine.configure('stores = ["instructions:AGENTS.md"]')
    use(machine, Codex)
    (warning,) = remember(machine, "Dates are in UTC.").warnings
    assert cause in warning

    machine.cli("init", "--hooks")
    entry = remember(machine)
    assert ways(entry) == {"codex": "hook"}
    assert entry.warnings == ()
    assert shown_at_start(machine, "codex", machine.project) == 1


def test_hooks_give_a_worktree_a_lesson_until_it_has_the_line(machine):
    machine.commit({"AGENTS.md": RULE})
    worktree = machine.folder / "fix"
    machine.git("worktree", "add", worktree)
    use(machine, Codex)
    machine.cli("init", "--hooks")
    (delivery,) = remember(machine).deliveries
    assert delivery.in_worktrees == "hook"
    assert shown_at_start(machine, "codex", machine.project) == 0
    assert shown_at_start(machine, "codex", worktree) == 1
    machine.write(worktree / "AGENTS.md", (machine.project / "AGENTS.md").read_text())
    assert shown_at_start(machine, "codex", worktree) == 0


def test_old_notes_do_not_crowd_a_new_lesson_out_of_a_hook(machine):
    for number in range(150):
        machine.note(f"fact-{number}", f"The service number {number} is deployed from its own repository.")
    machine.write("CLAUDE.md", RULE)
    use(machine, Claude, Codex)
    machine.cli("init", "--hooks")
    assert ways(remember(machine)) == {"claude": "loaded", "codex": "hook"}


def test_a_lesson_with_a_trigger_is_given_at_the_start_and_again_when_it_fires(machine):
    machine.write("CLAUDE.md", RULE)
    use(machine, Claude, Codex)
    machine.cli("init", "--hooks")
    machine.cli("remember", LESSON, "--command", "git push")
    assert shown_at_start(machine, "codex", machine.project) == 1
    call = {"session_id": f"codex {machine.project}", "tool_name": "Bash", "tool_input": {"command": "git push"}}
    assert LESSON in machine.cli("hook", "PreToolUse", "--agent", "codex", input=json.dumps(call)).stdout


def test_a_full_index_gives_way_to_new_lessons_and_undo_puts_it_back(machine):
    machine.note("pinned", "An old fact that is pinned.", pinned=True)
    machine.note("wish", "An old wish.", type="feedback")
    for number in range(197):
        machine.note(f"fact-{number}", f"Fact {number}.")
    machine.hears_rules(5)
    before = machine.snapshot()
    changes = machine.run().changes
    assert len(changes) == 5

    entry = machine.apply()
    lines = machine.index.read_text().splitlines()
    assert len(lines) == 200
    for name in ("pinned.md", "wish.md", "MEMORY-more.md", *(change.targets[0] for change in changes)):
        assert f"({name})" in "".join(lines)
    assert (machine.vault / "MEMORY-more.md").read_text().count("](fact-") == 5
    assert ways(entry) == {"claude": "loaded"}
    (warning,) = entry.warnings
    assert "5 older lines moved to MEMORY-more.md" in warning

    machine.undo()
    assert machine.snapshot() == before


def test_an_index_full_of_pinned_notes_is_a_warning(machine):
    for number in range(199):
        machine.note(f"fact-{number}", f"Fact {number}.", pinned=True)
    use(machine, Claude)
    entry = remember(machine)
    assert ways(entry) == {"claude": "missing"}
    assert "MEMORY.md is full. Unpin or remove some of its notes." in entry.warnings[0]


@pytest.fixture
def twin(machine):
    """Give a second project that Claude Code keeps under the same name as the first."""
    machine.project = machine.folder / "my-shop"
    twin = machine.folder / "my.shop"
    for folder in (machine.project, twin):
        (folder / ".git").mkdir(parents=True)
        machine.hears("thanks", cwd=folder)
    return twin


def test_two_projects_do_not_start_one_vault(machine, twin):
    assert remember(machine).files == (str(machine.project / "CLAUDE.md"),)
    (finding,) = machine.check("shared-vault")
    assert str(twin) in finding.message


def test_a_lesson_in_a_vault_that_two_projects_have_is_a_warning(machine, twin):
    machine.vault = next((machine.home / ".claude/projects").iterdir()) / "memory"
    machine.index = machine.vault / "MEMORY.md"
    machine.note("fact", "A fact.")
    (warning,) = remember(machine).warnings
    assert f"is also the vault of {twin}" in warning
