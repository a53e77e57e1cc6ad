"""Agents whose instruction files we check, but whose sessions we do not read."""

from dreaming.agents.agent import Agent


class Cursor(Agent):
    """The Cursor editor's agent."""

    name = "cursor"
    title = "Cursor"
    instruction_files = (".cursorrules",)


CURSOR = Cursor()
