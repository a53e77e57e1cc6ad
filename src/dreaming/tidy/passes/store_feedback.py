"""The pass that finds a `verdict` that a person gave in a store's own interface, and the memory does not show yet."""

from collections.abc import Iterator

from dreaming.records.actions import Archive, Verify
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose


def verdicts(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each memory that was marked good, bad or to be looked into."""
    judged = [memory for memory in context.memories if memory.verdict]
    if not judged:
        raise NothingToDoError("No card has a rating from Etienne's interface to act on.")
    for memory in judged:
        yield _diagnose_verdict(context, memory)


def _diagnose_verdict(context: TidyContext, memory: Memory) -> Diagnosis:
    if memory.verdict == "bad":
        message = "It was marked bad, and is still offered to the agent."
        action = None if memory.pinned else Archive(targets=(memory,))
        return diagnose(context, "verdict", [memory], message, action=action)
    if memory.verdict == "good":
        message = "It was marked good, and does not say that it is active."
        return diagnose(context, "verdict", [memory], message, action=Verify(targets=(memory,)))
    message = "It was marked to be looked into, which takes a model."
    return diagnose(context, "verdict", [memory], message, judgement=True)
