"""Which agents load a store. Hooks, measuring, planning and tidying all take the answer from here."""

from collections.abc import Collection, Sequence
from pathlib import Path

from dreaming.agents.registry import AGENTS
from dreaming.files import real
from dreaming.records.memories import Memory
from dreaming.stores.agent_files import AgentFiles
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.store import Store


class Audience:
    """What every agent loads in one project."""

    def __init__(self, files: InstructionFiles, in_use: Collection[str], subfolders: Sequence[Path] = ()) -> None:
        """`in_use` names the agents that have sessions here. The files of `subfolders` count once one works there."""
        self.in_use = tuple(name for name in AGENTS if name in in_use)
        self.files: dict[str, AgentFiles] = {}  # By agent.
        for name, agent in AGENTS.items():
            self.files[name] = AgentFiles(agent, files, subfolders, is_in_use=name in in_use)

    def of(self, store: Store) -> frozenset[str]:
        """Return the names of the agents that this store is for. A file that no agent loads is for nobody."""
        if store.format.is_for_one_subagent:
            return frozenset({f"The agent {store.path.name}"})
        if not store.format.is_instruction_file:
            return frozenset(agent.name for agent in store.format.agents)
        file = real(store.main_path)
        return frozenset(name for name, agent_files in self.files.items() if file in agent_files.loaded)

    def loads(self, agent_name: str, store: Store, memory: Memory) -> bool:
        """Return whether the agent gets this memory of that store without having to look for it."""
        if store.format.is_instruction_file:
            return agent_name in self.files and self.files[agent_name].loads_line(store.main_path, memory.line)
        return store.format.is_preloaded and agent_name in self.of(store)

    def is_conditional(self, store: Store) -> bool:
        """Return whether the agents that load this store do so only for some work, such as on certain paths."""
        file = real(store.main_path)
        readers = [agent_files for agent_files in self.files.values() if file in agent_files.loaded]
        return bool(readers) and all(file in agent_files.conditional for agent_files in readers)
