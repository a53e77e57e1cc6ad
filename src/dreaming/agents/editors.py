"""Agents whose instruction files we check, but whose sessions we do not read."""

from dreaming.agents.agent import Agent


class Copilot(Agent):
    """GitHub Copilot."""

    name = "copilot"
    title = "Copilot"
    instruction_files = (".github/copilot-instructions.md",)


class Cursor(Agent):
    """The Cursor editor's agent."""

    name = "cursor"
    title = "Cursor"
    instruction_files = (".cursorrules",)


COPILOT = Copilot()
CURSOR = Cursor()
