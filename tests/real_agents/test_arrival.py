"""A lesson is in each agent's next request exactly once, in the checkout and in a new worktree."""

from support.real_agents import REAL_AGENTS

LESSON = "Prices are whole cents."


def times_sent(agent, cwd=None):
    agent.ask("hello", cwd=cwd)
    return agent.model.turns[0].text.count(LESSON)


def remember(machine):
    result = machine.cli("remember", LESSON)
    assert result.exit_code == 0, result.output
    return result.output


def new_worktree(machine, folder):
    machine.git("worktree", "add", folder)
    return folder


def test_with_one_agent_in_use(machine, agent):
    (machine.home / ".claude").mkdir(exist_ok=True)  # Many have it from trying Claude Code once.
    agent.ask("hello")
    said = remember(machine)
    assert "will load this from" in said
    assert "will not" not in said
    assert times_sent(agent) == 1

    worktree = new_worktree(machine, machine.folder / "fix")
    takes_hooks = "or with hooks" in said
    assert times_sent(agent, worktree) == (0 if takes_hooks else 1)
    agent.install_hooks()
    assert times_sent(agent, worktree) == 1


def test_with_all_agents_in_use(machine, start_agent):
    machine.commit({"CLAUDE.md": "- Be brief.\n"})
    agents = [start_agent(name) for name in REAL_AGENTS]
    for agent in agents:
        agent.ask("hello")
    agents[0].install_hooks()
    said = remember(machine)
    assert "Codex and Gemini CLI will get this from our hooks." in said
    assert "Warning" not in said

    worktree = new_worktree(machine, machine.project / ".claude/worktrees/fix")
    for agent in agents:
        assert times_sent(agent) == 1, agent.name
        assert times_sent(agent, worktree) == 1, agent.name


def test_once_it_is_committed_a_worktree_does_not_get_it_twice(machine, start_agent):
    claude = start_agent("claude")
    machine.configure('stores = ["instructions:AGENTS.md"]')
    claude.install_hooks()
    remember(machine)
    assert times_sent(claude) == 1
    machine.commit({})
    assert times_sent(claude, new_worktree(machine, machine.folder / "fix")) == 1


def test_a_full_index_makes_room(machine, start_agent):
    claude = start_agent("claude")
    for number in range(199):
        machine.note(f"fact-{number}", f"Fact {number}.")
    lessons = [f"Wish {number} is granted." for number in range(5)]
    for lesson in lessons:
        machine.cli("remember", lesson)
    sent = claude.ask("hello")
    for lesson in lessons:
        assert lesson in sent
