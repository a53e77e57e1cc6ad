"""Carrying out decisions: the files, the ledger's record of it, and what each store needs afterwards."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError, stale_plan_error
from dreaming.files import Draft, digest, read_bytes
from dreaming.ledger import changes, journal, post_write, trail
from dreaming.pipeline import hook_index
from dreaming.pipeline.delivery import check_delivery
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import location_of
from dreaming.planning import safety
from dreaming.planning.drafting import enact, with_diff
from dreaming.planning.undo import reverse
from dreaming.records.changes import Act, AppliedChange, Dream, Entry, FileEdit, PostWriteAction, Proposal
from dreaming.records.events import Project
from dreaming.records.trail import Decision
from dreaming.stores import vault_settings
from dreaming.stores.registry import open_store


def project_of(proposal: Proposal) -> Project:
    """Return the project that a proposal was made for."""
    return Project(proposal.project_key, proposal.change.project)


def projects_of(proposals: Sequence[Proposal]) -> list[Project]:
    """Return the projects of these proposals, each once."""
    return list(dict.fromkeys(project_of(proposal) for proposal in proposals))


def raise_if_stale(proposal: Proposal) -> None:
    """Raise an error if a file has changed since the proposal was planned."""
    for path, planned_digest in proposal.seen.items():
        if digest(read_bytes(Path(path))) != planned_digest:
            raise stale_plan_error(path)


def draft_steps(env: Env, chosen: Sequence[Proposal], listed_in: str = "") -> list[AppliedChange]:
    """Return the edits that each proposal would make, after those before it. Nothing is written.

    `listed_in` names the saved proposal from which a person chose them, if they did.
    """
    applied = changes.applied(env.db)
    dreams = {project: _dream_for(env, project, applied, listed_in) for project in projects_of(chosen)}
    draft = Draft()
    steps: list[AppliedChange] = []
    for proposal in chosen:
        change = replace(proposal.change, decided_at=env.now)
        dream = dreams[project_of(proposal)]
        if change.is_open:
            raise_if_stale(proposal)
        earlier = [done.change for done in applied if done.dream == dream]
        earlier += [step.change for step in steps if step.dream == dream]
        try:
            step = enact(AppliedChange(change, (), dream), earlier, draft)
        except DreamingError as error:
            raise DreamingError(f'{error} Nothing was written. Then run "dreaming run" again.') from error
        written = [edit.path for edit in step.edits if edit.role == "memory"]
        if change.is_open and written and not proposal.seen:
            raise stale_plan_error(written[-1])  # It was blocked when planned, so nobody has seen its diff.
        steps.append(step)
    return steps


def apply(
    env: Env, decided: Sequence[Proposal], steps: Sequence[AppliedChange], decisions: Sequence[Decision] = ()
) -> Entry:
    """Write the steps from `draft_steps`, and save `decided`: the same proposals, now marked as applied."""
    with_dreams = []
    for proposal, step in zip(decided, steps, strict=True):
        with_dreams.append(replace(proposal, dream=step.dream))
    entry = _commit(env, "apply", with_dreams, _net_edits(steps), steps, decisions)

    deliveries = []
    for project in projects_of(decided):
        deliveries += check_delivery(env, project, steps)
    warnings = dict.fromkeys([*entry.warnings, *env.diagnostics.warnings])
    return replace(entry, warnings=tuple(warnings), deliveries=tuple(deliveries))


def undo(env: Env, decided: Sequence[Proposal], decisions: Sequence[Decision] = ()) -> Entry:
    """Take these proposals' edits out of the files, and save the proposals with the status that they now have."""
    ids = {proposal.change.id for proposal in decided}
    edits, redone_steps = reverse(changes.steps(env.db), ids, Draft())
    return _commit(env, "undo", decided, edits, redone_steps, decisions)


def record(env: Env, act: Act, chosen: Sequence[Proposal], files: Sequence[str] = ()) -> Entry:
    """Save the proposals, add a line to the log of each of their projects, and return that line."""
    entry_id = env.new_id(act)
    chosen_changes = tuple(proposal.change for proposal in chosen)
    changes.save(env.db, chosen)
    for project in projects_of(chosen):
        ids = tuple(change.id for change in chosen_changes if change.project == project.root)
        changes.log(env.db, project, changes.LoggedEntry(entry_id, act, env.now, ids, files=tuple(files)))
    return Entry(entry_id, act, env.now, chosen_changes, files=tuple(files), warnings=tuple(env.diagnostics.warnings))


def _commit(
    env: Env,
    act: Act,
    chosen: Sequence[Proposal],
    edits: Sequence[FileEdit],
    steps: Sequence[AppliedChange],
    decisions: Sequence[Decision],
) -> Entry:
    """Write the files and the ledger together. If either fails, neither changes."""
    being_applied = [proposal.change for proposal in chosen] if act == "apply" else []
    snapshot = safety.load_memories(being_applied)
    with journal.writing(env.db, edits):
        safety.verify(snapshot, being_applied)
        entry = record(env, act, chosen, [edit.path for edit in edits if edit.role != "backup"])
        changes.drop_steps(env.db, [proposal.change.id for proposal in chosen])
        changes.save_steps(env.db, steps)
        for decision in decisions:
            trail.add(env.db, decision)
        _redraft_open_changes(env, edits)
    hook_index.refresh(env, projects_of(chosen))
    warnings = _run_post_write_actions(env, act, chosen, edits)
    return replace(entry, warnings=(*entry.warnings, *warnings))


def _dream_for(env: Env, project: Project, applied: Sequence[Proposal], listed_in: str) -> Dream:
    """Return the dream that a change belongs to if it is applied now: the last one, or else a new one."""
    run = changes.last_run(env.db, project)
    last_dream = _last_dream(project, applied)
    if last_dream and run:
        # Changes that are accepted one at a time are still one dream.
        is_same_run_today = last_dream.run == run.id and last_dream.at[:10] == env.now[:10]
        # So are two in one minute, which the stores' logs cannot tell apart.
        is_same_minute = last_dream.at[:16] == env.now[:16]
        if is_same_run_today or is_same_minute:
            return last_dream

    location = location_of(env, project)
    return Dream(
        run=run.id if run else "",
        at=env.now,
        local=datetime.fromisoformat(env.now).astimezone().isoformat(),
        project=project.root,
        claude=str(location.claude),
        vault=str(vault_settings.read(location, Draft()).folder),
        sessions=run.sessions if run else 0,
        proposed=len(changes.open_proposals(env.db, project)),
        proposal=listed_in,
    )


def _last_dream(project: Project, applied: Sequence[Proposal]) -> Dream | None:
    for proposal in reversed(applied):
        if proposal.dream and proposal.dream.project == project.root:
            return proposal.dream
    return None


def _net_edits(steps: Sequence[AppliedChange]) -> list[FileEdit]:
    """Return one edit for each file that ends up different: from before the first step to after the last."""
    edit_by_path: dict[str, FileEdit] = {}
    for step in steps:
        for edit in step.edits:
            first_edit = edit_by_path.get(edit.path, edit)
            edit_by_path[edit.path] = replace(first_edit, after=edit.after)
    return [edit for edit in edit_by_path.values() if edit.before != edit.after]


def _redraft_open_changes(env: Env, edits: Sequence[FileEdit]) -> None:
    """Draft other open changes on the new files, so that our own write does not make them stale. A hand edit does."""
    digests_before = {edit.path: digest(edit.before) for edit in edits}
    for proposal in changes.open_proposals(env.db, None):
        written_paths = proposal.seen.keys() & digests_before.keys()
        was_fresh = all(proposal.seen[path] == digests_before[path] for path in written_paths)
        if not written_paths or not was_fresh:
            continue
        redrafted, _ = with_diff(proposal, Draft())
        other_files = {path: seen for path, seen in proposal.seen.items() if path not in written_paths}
        changes.save(env.db, [replace(redrafted, seen=redrafted.seen | other_files)])


def _run_post_write_actions(env: Env, act: Act, chosen: Sequence[Proposal], edits: Sequence[FileEdit]) -> list[str]:
    """Do what the stores need after a write, such as a git commit. Return a warning for each that failed."""
    project_by_store = {}
    for proposal in chosen:
        for store_name in proposal.change.stores:
            project_by_store[store_name] = project_of(proposal)
    actions: set[PostWriteAction] = set()
    for store_name, project in project_by_store.items():
        actions.update(open_store(store_name).post_write_actions(edits, location_of(env, project)))

    listed = ", ".join(f"{proposal.change.op} {proposal.change.id}" for proposal in chosen)
    warnings = []
    for action in actions:
        warning = post_write.carry_out(action, f"dreaming {act}: {listed}")
        if warning:
            warnings.append(warning)
    return warnings
