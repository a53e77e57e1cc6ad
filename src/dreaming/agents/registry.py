"""All the agents. A new one is a file in this folder, a line here, and a reader in `transcripts/readers/`."""

from dreaming.agents.agent import Agent, Hooks
from dreaming.agents.claude import CLAUDE
from dreaming.agents.codex import CODEX
from dreaming.agents.copilot import COPILOT
from dreaming.agents.cursor import CURSOR
from dreaming.agents.etienne import ETIENNE
from dreaming.agents.gemini import GEMINI
from dreaming.agents.opencode import OPENCODE

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (CLAUDE, CODEX, GEMINI, OPENCODE, ETIENNE, COPILOT, CURSOR)}

# For the agents that take hooks.
HOOKS: dict[str, Hooks] = {name: agent.hooks for name, agent in AGENTS.items() if agent.hooks}


def title_of(name: str) -> str:
    """Return what people call the agent with this name. A subagent's name is its title already."""
    if name in AGENTS:
        return AGENTS[name].title
    return name
