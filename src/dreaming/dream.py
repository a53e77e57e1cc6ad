"""A dream, from transcripts to changes that wait for a person."""

import os

from dreaming.intake.gather import Material, gather
from dreaming.ledger import changes, transcripts
from dreaming.ledger.database import transaction
from dreaming.mining.signals import mine_signals
from dreaming.planning.choose import Setting
from dreaming.planning.known import Known
from dreaming.planning.plan import Occasion, plan
from dreaming.records.changes import Change, Run
from dreaming.reflection.local import reflect
from dreaming.settings import Options
from dreaming.stores.dates import written_at
from dreaming.workspace import Workspace, open_workspace


def run(options: Options | None = None) -> Run:
    """Propose changes to memory. Only the ledger is written."""
    with open_workspace(options, writing=True) as space:
        name = space.new_id("run")
        if space.settings(space.project).mode == "off":
            return Run(name, 0, (*space.warnings, 'The mode is "off", so nothing was read.'), (), 0, 0)
        materials = gather(space)
        found = tuple(change for material in materials for change in _dream(space, material, name))
        sessions = sum(len(material.sessions) for material in materials)
        new = sum(change.run == name for change in found)
        tokens = sum(change.tokens for change in found if change.status == "pending")
        return Run(name, sessions, tuple(space.warnings), found, new, tokens)


def _dream(space: Workspace, material: Material, name: str) -> list[Change]:
    project = material.project
    if not os.path.isdir(project.root):
        space.warnings.append(f"{project.root} is gone, so nothing was proposed for it.")
        return []
    signals = mine_signals(material.sessions)
    lessons = reflect(signals)

    context = space.context(project)
    setting = Setting(
        Known(context.memories),
        context.destination.name,
        context.instructions.name,
        written_at,
        exists=lambda path: os.path.exists(os.path.join(project.root, path)),
    )
    # Running again is no way around the limit: what was held back waits for a run that has new sessions.
    last = next((entry for entry in changes.entries(space.db, project) if entry.act == "run"), None)
    room = 0 if last and last.held_back and not material.marks else space.settings(project).max_lessons
    result = plan(lessons, changes.proposals(space.db, project), setting, Occasion(project, name, space.now, room))

    new = tuple(each.change.id for each in result.proposals if each.change.run == name)
    with transaction(space.db):
        changes.save(space.db, result.proposals)
        changes.log(space.db, project, changes.Logged(name, "run", space.now, new, held_back=result.held_back))
        transcripts.mark_dreamed(space.db, material.marks)
    space.warnings.extend(result.warnings)
    if result.held_back:
        space.warnings.append(f"{result.held_back} weaker lessons wait for a run that has new sessions.")
    return [each.change for each in result.proposals]
