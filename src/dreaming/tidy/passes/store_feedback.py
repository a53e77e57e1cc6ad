"""`verdict`: what a person said of a memory in its store's own interface, and the memory does not show yet."""

from collections.abc import Iterator

from dreaming.records.actions import (
    Archive,
    Verify,
)
from dreaming.records.findings import Diagnosis
from dreaming.tidy.context import NothingToDoError, TidyContext


def verdicts(survey: TidyContext) -> Iterator[Diagnosis]:
    if not (judged := [each for each in survey.memories if each.verdict]):
        raise NothingToDoError("No verdict waits to be acted on.")
    for memory in judged:
        if memory.verdict == "bad":
            action = None if memory.pinned else Archive(targets=(memory,))
            yield survey.issue(
                "verdict", [memory], "It was marked bad, and is still offered to the agent.", action=action
            )
        elif memory.verdict == "good":
            message = "It was marked good, and does not say that it is active."
            yield survey.issue("verdict", [memory], message, action=Verify(targets=(memory,)))
        else:
            yield survey.issue(
                "verdict", [memory], "It was marked to be looked into, which takes a model.", judgement=True
            )
