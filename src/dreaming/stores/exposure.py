"""Whether a session had a memory before it, where a store's own system logs what it puts into sessions."""

from dreaming.records.memories import Memory
from dreaming.stores.project import ProjectMemory


def was_passed_over(project_memory: ProjectMemory, memory: Memory, session: str, started_at: str) -> bool:
    """Return whether the log shows that a session began without a memory that existed by then.

    Such a session says nothing of whether the memory works. With no log for that time, nothing is known.
    """
    contents = project_memory.by_name.get(memory.store)
    if contents is None or contents.exposure is None:
        return False
    if started_at < contents.exposure.since or started_at[:10] < memory.created:
        return False
    return session not in contents.exposure.sessions_by_memory.get(memory.id, ())
