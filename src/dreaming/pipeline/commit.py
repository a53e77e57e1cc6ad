"""Carrying out decisions: the files, the ledger's record of it, and what each store needs afterwards."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError, stale_plan_error
from dreaming.files import Draft, digest, read_bytes
from dreaming.ledger import changes, journal, post_write, trail
from dreaming.pipeline import hook_index
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import location_of
from dreaming.planning import safety
from dreaming.planning.drafting import drafted, enact
from dreaming.records.changes import Act, AppliedChange, Dream, Entry, FileEdit, Proposal
from dreaming.records.events import Project
from dreaming.records.trail import Decision
from dreaming.stores import vault_settings
from dreaming.stores.registry import open_store


def project_of(proposal: Proposal) -> Project:
    return Project(proposal.project_key, proposal.change.project)


def check(proposal: Proposal) -> None:
    for path, seen in proposal.seen.items():
        if digest(read_bytes(Path(path))) != seen:
            raise stale_plan_error(path)


def _dream(env: Env, project: Project, applied: Sequence[Proposal], listed_in: str) -> Dream:
    """Changes accepted one at a time are still one dream. So are two in a minute, which logs cannot tell apart."""
    run = next((entry for entry in changes.entries(env.db, project) if entry.act == "run"), None)
    last = next((each.dream for each in reversed(applied) if each.dream and each.dream.project == project.root), None)
    if last and run and last.at[:10] == env.now[:10] and (last.run == run.id or last.at[:16] == env.now[:16]):
        return last
    location, local = location_of(env, project), datetime.fromisoformat(env.now).astimezone().isoformat()
    waiting = sum(each.change.is_open for each in changes.proposals(env.db, project))
    places = (project.root, str(location.claude), str(vault_settings.read(location, Draft()).folder))
    return Dream(run.id if run else "", env.now, local, *places, run.sessions if run else 0, waiting, listed_in)


def draft_steps(env: Env, chosen: Sequence[Proposal], listed_in: str = "") -> list[AppliedChange]:
    draft, applied, steps = Draft(), changes.applied(env.db), list[AppliedChange]()
    dreams = {project: _dream(env, project, applied, listed_in) for project in set(map(project_of, chosen))}
    for proposal in chosen:
        change, dream = replace(proposal.change, decided_at=env.now), dreams[project_of(proposal)]
        if change.is_open:
            check(proposal)
        earlier = [each.change for each in applied if each.dream == dream]
        earlier += (each.change for each in steps if each.dream == dream)
        try:
            steps.append(enact(AppliedChange(change, (), dream), earlier, draft))
        except DreamingError as error:
            raise DreamingError(f'{error} Nothing was written. Then run "dreaming run" again.') from error
        written = [edit.path for edit in steps[-1].edits if edit.role == "memory"]
        if change.is_open and written and not proposal.seen:
            raise stale_plan_error(written[-1])  # It was blocked when planned, so nobody has seen its diff.
    return steps


def net_edits(steps: Sequence[AppliedChange]) -> list[FileEdit]:
    edits: dict[str, FileEdit] = {}
    for step in steps:
        for edit in step.edits:
            edits[edit.path] = replace(edits.get(edit.path, edit), after=edit.after)
    return [each for each in edits.values() if each.before != each.after]


def record(env: Env, act: Act, chosen: Sequence[Proposal], files: Sequence[str] = ()) -> Entry:
    name = env.new_id(act)
    changes.save(env.db, chosen)
    for project in set(map(project_of, chosen)):
        ids = tuple(each.change.id for each in chosen if each.change.project == project.root)
        changes.log(env.db, project, changes.LoggedEntry(name, act, env.now, ids, tuple(files)))
    return Entry(
        name, act, env.now, tuple(each.change for each in chosen), tuple(files), tuple(env.diagnostics.warnings)
    )


def commit(
    env: Env,
    act: Act,
    chosen: Sequence[Proposal],
    edits: Sequence[FileEdit],
    steps: Sequence[AppliedChange],
    decisions: Sequence[Decision] = (),
) -> Entry:
    applied = [each.change for each in chosen if act == "apply"]
    before = safety.take(applied)
    with journal.writing(env.db, edits):
        safety.verify(before, applied)
        entry = record(env, act, chosen, [each.path for each in edits if each.role != "backup"])
        changes.drop_steps(env.db, (each.change.id for each in chosen))
        changes.save_steps(env.db, steps)
        for decision in decisions:
            trail.add(env.db, decision)
        _redraft(env, edits)
    hook_index.refresh(env, map(project_of, chosen))
    stores = {name: project_of(each) for each in chosen for name in each.change.stores}
    left = {
        chore
        for name, project in stores.items()
        for chore in open_store(name).post_write_actions(edits, location_of(env, project))
    }
    message = f"dreaming {act}: {', '.join(f'{each.change.op} {each.change.id}' for each in chosen)}"
    return replace(
        entry, warnings=(*entry.warnings, *filter(None, (post_write.carry_out(each, message) for each in left)))
    )


def _redraft(env: Env, edits: Sequence[FileEdit]) -> None:
    """Our own write does not make the other open plans stale. A hand edit still does."""
    before = {each.path: digest(each.before) for each in edits}
    for other in changes.proposals(env.db, None):
        affected = other.change.is_open and other.seen.keys() & before.keys()
        if affected and all(before.get(path, seen) == seen for path, seen in other.seen.items()):
            fresh, _ = drafted(other, Draft())
            untouched = {path: seen for path, seen in other.seen.items() if path not in before}
            changes.save(env.db, [replace(fresh, seen=fresh.seen | untouched)])
