"""A dream, from transcripts to changes, and in `auto` on to memory."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dreaming.errors import DreamingError, IncompleteError
from dreaming.ledger import journal, lessons
from dreaming.pipeline import hook_index, reflect
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.ingest.sessions import ProjectSessions, gather, transcript_sets
from dreaming.pipeline.plan import settle
from dreaming.pipeline.tidy import inspect, without_resting
from dreaming.pipeline.workspace import Workspace, open_workspace
from dreaming.records.changes import Run
from dreaming.records.lessons import ReflectionResult
from dreaming.reflection.llm import answers
from dreaming.settings import Options

if TYPE_CHECKING:
    from dreaming.pipeline.llm.client import ModelClient

_OFF = 'The mode is "off", so nothing was read.'


def run(options: Options | None = None, *, dry_run: bool = False) -> Run:
    """Propose changes to memory. Outside `auto` only the ledger is written. A dry run neither calls nor proposes."""
    with open_workspace(options, writing=True) as space:
        space, name = replace(space, dry_run=dry_run), space.new_id("run")

        def work() -> Run:
            if space.settings(space.project).mode == "off":
                return Run(name, 0, (*space.warnings, _OFF), (), 0, 0)
            return _ended(space, *_dream(space, space, name))

        if dry_run:
            return _whole(work())
        with _sole_reader(space) if _uses_a_model(space) else nullcontext():
            return _whole(run_log.watched(space, name, work))


def _uses_a_model(space: Workspace) -> bool:
    with suppress(DreamingError):  # Bad settings are the run's own failure, which it records.
        return space.settings(None).model != "local"
    return False


def _sole_reader(space: Workspace) -> AbstractContextManager[None]:
    return journal.lock(space.data, 0, name=journal.REFLECTING)


def propose(answer: str | Mapping[str, Any], options: Options | None = None, *, wait: bool = False) -> Run:
    """The same from an agent's answer to a bundle, as JSON or a mapping. With `wait`, even `auto` only proposes."""
    from dreaming.pipeline.llm import from_agent
    from dreaming.pipeline.llm.client import ModelClient

    try:
        checked = answers.read(answer if isinstance(answer, str) else dict(answer), ("lessons", "edits"))
    except ValueError as error:
        raise DreamingError(
            f'The answer is invalid: {error}. Nothing was done. "dreaming mine" shows its schema.'
        ) from error
    with open_workspace(options, writing=True) as space, _sole_reader(space):
        name, settings = space.new_id("run"), space.settings(space.project)
        if settings.mode == "off":
            return Run(name, 0, (*space.warnings, _OFF), (), 0, 0)
        judge = ModelClient(space, name) if settings.model != "local" and settings.fetch_hosts else None
        materials = gather(space)
        if not (present := _present(space, materials)) and space.project:
            return Run(name, 0, tuple(space.warnings), (), 0, 0)
        if not present:
            raise DreamingError("There is no project to propose for. Give the options that made the bundle.")
        with space.while_a_model_thinks() if judge else nullcontext():
            drawn = from_agent.take(space, present, checked, judge)
        result = replace(settle(space, name, materials, drawn, {}), model=from_agent.AUTHOR)
        result = replace(result, calls=tuple(judge.charges), failures=tuple(judge.failures)) if judge else result
        return _whole(_ended(space, result, present, wait=wait))


def sandbox_runner(name: str) -> Callable[[Workspace, Workspace], Run]:
    """The pipeline, for the gate."""
    return lambda sandbox, payer: _dream(sandbox, payer, name)[0]


def _dream(space: Workspace, payer: Workspace, name: str) -> tuple[Run, list[ProjectSessions]]:
    if space.settings(None).model != "local":
        from dreaming.pipeline.llm.client import ModelClient

        client, materials = ModelClient(payer, name), gather(space)
        present = _present(space, materials)
        return _by_model(space, name, client, materials, present), present
    if space.options.record or space.options.reduce_model or space.options.episodes:
        raise DreamingError("--record, --reduce-model and --episodes need a model. Choose one with --model.")
    return _by_rules(space, name)


def _by_rules(space: Workspace, name: str) -> tuple[Run, list[ProjectSessions]]:
    studies = list(filter(None, [reflect.unchanged(space)]))
    for shelf in () if studies else transcript_sets(space):
        with space.apart(shelf.project):
            studies.append(reflect.study(space, shelf))
    materials, inspections = [each.material for each in studies], {}
    present, by_root = _present(space, materials), {each.material.project.root: each for each in studies}
    for project in (each.project for each in present):
        with space.apart(project):
            inspections[project.root] = without_resting(
                space, project, inspect(space, project, by_root[project.root].signals)
            )
    drawn = {root: _drawn_by_rules(space, by_root[root]) for root in inspections}
    result = settle(
        space, name, materials, drawn, inspections, {root: each.sightings for root, each in by_root.items()}
    )
    for root in inspections.keys() - {each.project for each in space.failures}:
        by_root[root].keep([*(each.finding for each in inspections[root].issues), *inspections[root].ignored])
    return result, present


def _drawn_by_rules(space: Workspace, study: reflect.Study) -> ReflectionResult:
    """With what a model or an agent drew earlier, which may have been waiting for room."""
    project = study.material.project
    earlier = lessons.shelf(space.db, project)
    if earlier:
        from dreaming.pipeline.llm.state import weighed

        earlier = weighed([lesson for lesson in earlier if lesson.ruling], study.signals, project)[0]
    return ReflectionResult((*earlier, *study.lessons), recurring=tuple(study.recurring), is_whole=not space.since)


def _ended(space: Workspace, result: Run, present: Sequence[ProjectSessions], *, wait: bool = False) -> Run:
    failed = {each.project for each in space.failures}
    sound = [each.project for each in present if each.project.root not in failed]
    if unattended := [project for project in sound if space.mode(project) != "propose" and not wait]:
        from dreaming.pipeline.auto.unattended import integrate

        result = integrate(space, result, unattended, sandbox_runner(result.run))
    hook_index.refresh(space, sound)
    return replace(result, failures=(*result.failures, *space.failures))


def _by_model(
    space: Workspace,
    name: str,
    client: "ModelClient",
    materials: Sequence[ProjectSessions],
    present: Sequence[ProjectSessions],
) -> Run:
    from dreaming.pipeline.llm.from_model import ModelReflection

    consultation = ModelReflection(space, client, present)
    consultation.announce()
    if space.dry_run:
        return replace(
            settle(space, name, materials, {}, consultation.inspections),
            estimate=consultation.estimate,
            requests=tuple(consultation.requests),
            model=client.settings.model,
        )
    with space.while_a_model_thinks():
        drawn = consultation.carry_out()
    consultation.inspect_again()
    result = settle(space, name, materials, drawn, consultation.inspections)
    return replace(
        result,
        estimate=consultation.estimate,
        model=client.settings.model,
        calls=tuple(client.charges),
        failures=tuple(dict.fromkeys(client.failures)),
    )


def _present(space: Workspace, materials: Sequence[ProjectSessions]) -> list[ProjectSessions]:
    present = []
    for each in materials:
        with space.apart(project := each.project):
            if not os.path.isdir(project.root):
                space.warnings.append(f"{project.root} is gone, so nothing was proposed for it.")
            elif space.is_off(found := space.context(project).contents[0]):
                space.warnings.append(
                    f"{found.store_settings.settings} switches dreams off, so {project.root} was left out. "
                    "--force overrides it."
                )
            else:
                present.append(each)
    return present


def _whole(result: Run) -> Run:
    if result.failures:
        raise IncompleteError(result)
    return result
