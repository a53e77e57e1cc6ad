"""Reflection that an agent did by itself, from a bundle."""

from collections.abc import Sequence

from dreaming.consulting import sources
from dreaming.consulting.asker import Asker
from dreaming.consulting.desk import Desk
from dreaming.intake.gather import Material
from dreaming.ledger.database import transaction
from dreaming.records.answers import Answer, Revision
from dreaming.records.lessons import Drawn
from dreaming.reflection import naming
from dreaming.workspace import Workspace

AUTHOR = "agent"


def _citing(desks: Sequence[Desk], ids: Sequence[str]) -> Desk | None:
    """Signals of any other project are unknown there, so projects cannot mix."""
    return next((desk for name in ids for desk in desks if name in desk.signals), None)


def _home_of(edit: Revision, desks: Sequence[Desk], homes: dict[int, Desk]) -> Desk:
    own = next((homes[number] for number in edit.lessons if number in homes), None) or _citing(desks, edit.signals)
    holding = [desk for desk in desks if all(naming.named(name, desk.memories) for name in edit.targets)]
    if not own and len(holding) > 1:  # With every project's memories in view, the name is refused as ambiguous.
        holding[0].memories = tuple(dict.fromkeys(each for desk in holding for each in desk.memories))
    return own or (*holding, *desks)[0]


def take(space: Workspace, materials: Sequence[Material], answer: Answer, judge: Asker | None) -> dict[str, Drawn]:
    """By the root of each project."""
    desks = [Desk(space, material) for material in materials]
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
            sources.judge(desk, judge)
    return {desk.project.root: desk.drawn() for desk in desks}
