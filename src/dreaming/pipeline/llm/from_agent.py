"""Reflection that an agent did by itself, from a bundle."""

from collections.abc import Sequence

from dreaming.ledger.database import transaction
from dreaming.pipeline.ingest.sessions import ProjectSessions
from dreaming.pipeline.llm import web_sources
from dreaming.pipeline.llm.client import ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.pipeline.workspace import Workspace
from dreaming.records.answers import Answer, SuggestedEdit
from dreaming.records.lessons import ReflectionResult
from dreaming.reflection.llm import memory_names

AUTHOR = "agent"


def _citing(desks: Sequence[ReflectionState], ids: Sequence[str]) -> ReflectionState | None:
    """Signals of any other project are unknown there, so projects cannot mix."""
    return next((desk for name in ids for desk in desks if name in desk.signals), None)


def _home_of(
    edit: SuggestedEdit, desks: Sequence[ReflectionState], homes: dict[int, ReflectionState]
) -> ReflectionState:
    own = next((homes[number] for number in edit.lessons if number in homes), None) or _citing(desks, edit.signals)
    holding = [desk for desk in desks if all(memory_names.named(name, desk.memories) for name in edit.targets)]
    if not own and len(holding) > 1:  # With every project's memories in view, the name is refused as ambiguous.
        holding[0].memories = tuple(dict.fromkeys(each for desk in holding for each in desk.memories))
    return own or (*holding, *desks)[0]


def take(
    space: Workspace, materials: Sequence[ProjectSessions], answer: Answer, judge: ModelClient | None
) -> dict[str, ReflectionResult]:
    """By the root of each project."""
    desks = [ReflectionState(space, material) for material in materials]
    homes = {number: _citing(desks, lesson.signals) or desks[0] for number, lesson in enumerate(answer.lessons, 1)}
    edits = [(edit, _home_of(edit, desks, homes)) for edit in answer.edits]
    for desk in desks:
        keys = desk.take_lessons(
            {number: answer.lessons[number - 1] for number in homes if homes[number] is desk}, AUTHOR
        )
        desk.take_edits([edit for edit, home in edits if home is desk], keys, AUTHOR)
        desk.conclude(keys.values())
        with transaction(space.db):
            desk.save()
        if judge:
            web_sources.judge(desk, judge)
    return {desk.project.root: desk.drawn() for desk in desks}
