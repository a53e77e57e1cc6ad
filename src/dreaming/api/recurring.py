"""What a person keeps saying that is not yet a lesson, and wording it into one."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.api.remember import new_change, one_project
from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes, lessons
from dreaming.ledger.database import transaction
from dreaming.mining.evidence import build_history
from dreaming.mining.signals.repeat import repeats
from dreaming.pipeline import commit, hook_index
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.read import gather
from dreaming.planning.drafting import with_diff, with_mirrors, with_targets
from dreaming.planning.rewording import reworded, tidied
from dreaming.records.changes import Change, Proposal
from dreaming.records.signals import Recurring, short_id, together
from dreaming.reflection.local.recurring import not_yet_lessons, recurring_in
from dreaming.settings import Options
from dreaming.stores.editing.escaping import without_surrogates
from dreaming.text.display import count
from dreaming.text.leaks import worst_leak


def repeated(options: Options | None = None) -> list[Recurring]:
    """Return what was said in nearly the same words in several of a project's sessions, a lesson or not."""
    with open_env(options, writing=False) as env:
        one_project(env)
        (history,) = gather(env, needed=False)
        return recurring_in(repeats(build_history(history.sessions)))


def without_lessons(candidates: Sequence[Recurring], options: Options | None = None) -> list[Recurring]:
    """Return those of the `repeated` that no lesson and no change, in any state, stands on."""
    if not candidates:
        return []
    with open_env(options, writing=False) as env:
        return _without_lessons(env, candidates)


def word_lesson(recurring: Recurring, text: str, options: Options | None = None) -> Change:
    """Make a pending change with this text, whose quotes are the times that something was said."""
    text = tidied(without_surrogates(text))
    if not text:
        raise DreamingError("A lesson cannot have an empty text. Nothing was done.")
    leak = worst_leak(text)
    if leak and leak.is_sure:
        raise DreamingError(f"That holds a {leak.kind}, which we never write. Nothing was done. Reword it.")

    with open_env(options, writing=True) as env:
        project = one_project(env)
        if not _without_lessons(env, [recurring]):
            raise DreamingError("There is a lesson for that already. Nothing was done.")
        project_memory = load(env, project)
        destination = project_memory.destination
        last_run = changes.last_run(env.db, project)
        change = replace(
            new_change(env, destination.name, text),
            reason=f"You said so in {count(recurring.sessions, 'session')}.",
            sessions=recurring.sessions,
            evidence=together(recurring.evidence),
            scope=destination.scope(project_memory.location),
            run=last_run.id if last_run else env.new_id("run"),  # It is decided on as a run's lessons are.
        )

        taken_names: list[str] = []
        for other in changes.open_proposals(env.db, project):
            taken_names += other.change.targets
        change = with_targets(with_mirrors(reworded(change, text), project_memory.mirrors), taken_names)
        key = f"worded-{short_id(recurring.text)}"
        proposal, problem = with_diff(Proposal(change, project.key, key, recurring.sessions, edited=True), Draft())
        if problem:
            raise DreamingError(f"{problem} Nothing was done.")
        with transaction(env.db):
            commit.record(env, "edit", [proposal])
        hook_index.refresh(env, [project])
        return proposal.change


def _without_lessons(env: Env, candidates: Sequence[Recurring]) -> list[Recurring]:
    project = one_project(env)
    known = [lesson.evidence for lesson in lessons.read(env.db, project) if lesson.action]
    known += [change.evidence for change in changes.all_changes(env.db, project)]
    return not_yet_lessons(candidates, known)
