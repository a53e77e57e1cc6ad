"""A project's memory: all its stores, loaded."""

from functools import cached_property

from msgspec import Struct, field

from dreaming.records.contents import StoreContents
from dreaming.records.events import AgentUse, Project
from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback
from dreaming.settings import Settings
from dreaming.stores.audience import Audience
from dreaming.stores.dates import Dates
from dreaming.stores.registry import VAULT
from dreaming.stores.store import Location, Store


class ProjectMemory(Struct, frozen=True, kw_only=True, dict=True):
    """Every store of one project, as it was at one moment."""

    project: Project
    settings: Settings  # With the project's own file applied.
    location: Location
    destination: Store  # For new lessons.
    instructions: Store  # For notes that keep being ignored.
    warnings: tuple[str, ...]
    stores: tuple[Store, ...]  # The destination first.
    contents: tuple[StoreContents, ...]  # Of each store.
    agent_use: AgentUse
    audience: Audience
    named: tuple[str, ...]  # The stores that the user chose for this project.
    one_vault: bool  # The user's settings give every project the same vault.
    neighbours: tuple[str, ...]  # The roots of other projects whose vault is this one's.
    dates: Dates = field(default_factory=Dates)

    @cached_property
    def by_name(self) -> dict[str, StoreContents]:
        """The contents of each store."""
        return {store.name: contents for store, contents in zip(self.stores, self.contents, strict=True)}

    @cached_property
    def store_by_name(self) -> dict[str, Store]:
        """Each store, by its name."""
        return {store.name: store for store in self.stores}

    @cached_property
    def memories(self) -> tuple[Memory, ...]:
        """The memories of every store."""
        memories: list[Memory] = []
        for contents in self.contents:
            memories += contents.memories
        return tuple(memories)

    @cached_property
    def in_view(self) -> tuple[Memory, ...]:
        """The memories that apply at the project's root: none of a level beside it, or of another subagent."""
        memories = []
        for store, contents in zip(self.stores, self.contents, strict=True):
            if store.format.is_for_one_subagent and store is not self.stores[0]:
                continue
            for memory in contents.memories:
                if contents.is_unseen(memory):
                    continue
                is_at_the_top = memory.scope == str(store.path)
                if not memory.is_tree_fact or is_at_the_top or self.location.root.is_relative_to(memory.scope):
                    memories.append(memory)
        return tuple(memories)

    @property
    def feedback(self) -> list[Feedback]:
        """What people have said of memories, in the stores' own interfaces."""
        feedback: list[Feedback] = []
        for contents in self.contents:
            feedback += contents.feedback
        return feedback

    def loads(self, agent_name: str, memory: Memory) -> bool:
        """Return whether the agent has this memory, one of those `in_view`, without having to look for it."""
        store = self.store_by_name.get(memory.store)
        return store is not None and self.audience.loads(agent_name, store, memory)

    @property
    def unread(self) -> tuple[str, ...]:
        """The files that could not be read or parsed."""
        paths: list[str] = []
        for contents in self.contents:
            paths += contents.unread
        return tuple(paths)

    @property
    def mode(self) -> str:
        """The user's mode. If they have chosen none, the destination's setting in their home can ask for `auto`."""
        if self.settings.mode:
            return self.settings.mode
        return "auto" if self.contents[0].store_settings.mode == "auto" else "propose"

    @property
    def vault(self) -> Store | None:
        """The first store in Claude Code's own format, if there is one."""
        for store in self.stores:
            if store.format is VAULT:
                return store
        return None

    @property
    def mirrors(self) -> tuple[str, ...]:
        """The instruction files that all get what one of them gets."""
        if not self.settings.mirror:
            return ()
        files = {store.name for store in self.stores if store.format.is_instruction_file}
        return tuple(name for name in self.named if name in files)
