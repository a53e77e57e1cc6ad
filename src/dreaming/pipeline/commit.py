"""Carrying out decisions: the files, the ledger's record of it, and what each store needs afterwards."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError, stale_plan_error
from dreaming.files import Draft, digest, read_bytes
from dreaming.ledger import changes, journal, post_write, trail
from dreaming.pipeline import guards, hook_index, missing, moves, old_vaults, undo_checks
from dreaming.pipeline.delivery import check_delivery
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm import judgements
from dreaming.pipeline.load import location_of
from dreaming.pipeline.whereabouts import holds, is_in_instruction_file, store_path
from dreaming.planning import safety
from dreaming.planning.drafting import enact, with_diff
from dreaming.planning.staleness import stale_file
from dreaming.planning.undo import reverse
from dreaming.records.changes import Act, AppliedChange, Change, Dream, Entry, FileEdit, PostWriteAction, Proposal
from dreaming.records.events import Project
from dreaming.records.trail import Decision
from dreaming.repository import branches
from dreaming.stores import vault_settings
from dreaming.stores.registry import open_store

# A change that only adds a memory writes the same words after another write, and only the lines around them differ.
# In a file of more bytes than this, that is not worth a new diff for each of hundreds of open changes.
_LONG_FILE = 64_000


def project_of(proposal: Proposal) -> Project:
    """Return the project that a proposal was made for."""
    return Project(proposal.project_key, proposal.change.project)


def projects_of(proposals: Sequence[Proposal]) -> list[Project]:
    """Return the projects of these proposals, each once."""
    return list(dict.fromkeys(project_of(proposal) for proposal in proposals))


def raise_if_stale(proposal: Proposal) -> None:
    """Raise an error if a file has changed since the proposal was planned, in what the proposal touches."""
    path = stale_file(proposal)
    if path:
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
        if change.edits_files:
            moves.require_folder(env, change)
        if change.is_open:
            raise_if_stale(proposal)
        _refuse_second_copy(change)
        if change.status == "applied":
            change = _for_writing_again(change)
        earlier = [done.change for done in applied if done.dream == dream and done.change.id != change.id]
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
    head_commits = {project.root: branches.head_commit(Path(project.root)) for project in projects_of(decided)}
    proposals = []
    steps_to_save = []
    for proposal, step in zip(decided, steps, strict=True):
        proposals.append(replace(proposal, dream=step.dream, base_commit=head_commits[proposal.change.project]))
        steps_to_save.append(_with_earlier_archiving(env, proposal.change, step))
    entry = _commit(env, "apply", proposals, _net_edits(steps), steps_to_save, decisions)

    if not env.has_hooks and any(proposal.change.guard for proposal in decided):
        env.diagnostics.warn(guards.NO_HOOKS)
    deliveries = []
    for project in projects_of(decided):
        deliveries += check_delivery(env, project, steps)
    warnings = dict.fromkeys([*entry.warnings, *env.diagnostics.warnings])
    return replace(entry, warnings=tuple(warnings), deliveries=tuple(deliveries))


def undo(env: Env, decided: Sequence[Proposal], decisions: Sequence[Decision] = ()) -> Entry:
    """Take these proposals' edits out of the files, and save the proposals with the status that they now have."""
    ids = {proposal.change.id for proposal in decided}
    undo_checks.refuse_lessons_elsewhere(env, decided)
    edits, redone_steps = reverse(changes.steps(env.db), ids, Draft())
    undo_checks.refuse_fixes_elsewhere(env, decided, edits)
    env.diagnostics.warn_all(undo_checks.warnings(env, decided, edits))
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
    being_applied = [step.change for step in steps] if act == "apply" else []
    snapshot = safety.load_memories(being_applied, edits)
    with journal.writing(env.db, edits):
        safety.verify(snapshot, being_applied, edits)
        entry = record(env, act, chosen, [edit.path for edit in edits if edit.role != "backup"])
        changes.drop_steps(env.db, [proposal.change.id for proposal in chosen])
        changes.save_steps(env.db, steps)
        missing.unmark(env, [proposal.change.id for proposal in chosen])
        if act == "undo":
            old_vaults.withdraw_offers(env, [proposal.change for proposal in chosen])
        for decision in decisions:
            trail.add(env.db, decision)
        _redraft_open_changes(env, edits)
    hook_index.refresh(env, projects_of(chosen))
    warnings = _run_post_write_actions(env, act, chosen, edits)
    return replace(entry, warnings=(*entry.warnings, *warnings))


def _refuse_second_copy(change: Change) -> None:
    """Raise an error if the line that a change would add is in its file already, as after a merge or a stash pop."""
    only_adds_a_line = change.adds and change.edits_files and not change.retires and is_in_instruction_file(change)
    if only_adds_a_line and holds(read_bytes(store_path(change)), change):
        raise DreamingError(
            f"{store_path(change)} has the lesson of {change.id} already. Nothing was written. "
            '"dreaming run" drops the proposals that are no longer needed.'
        )


def _for_writing_again(change: Change) -> Change:
    """Return an applied change whose lesson git has swept away, less the archiving that still holds."""
    from dreaming.planning.known import KnownMemories

    on_disk = KnownMemories([])  # It reads each store when first asked.
    return replace(change, retires=tuple(filter(on_disk.still_has, change.retires)))


def _with_earlier_archiving(env: Env, change: Change, step: AppliedChange) -> AppliedChange:
    """Return the step with the edits that its change made the first time and did not have to repeat, for undo."""
    if step.change.retires == change.retires:
        return step
    written = {edit.path for edit in step.edits}
    earlier_edits = [edit for edit in changes.edits_of(env.db, change.id) if edit.path not in written]
    return replace(step, edits=(*earlier_edits, *step.edits))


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
        is_nap=run is not None and run.id in judgements.naps(env),
        rationales=tuple(judgements.read(env, project).rationales.items()),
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
    digests_after = {edit.path: digest(edit.after) for edit in edits}
    long_files = {edit.path for edit in edits if edit.before and edit.after and len(edit.after) > _LONG_FILE}
    for proposal in changes.open_proposals(env.db, None):
        written_paths = proposal.seen.keys() & digests_before.keys()
        was_fresh = all(proposal.seen[path] == digests_before[path] for path in written_paths)
        if not written_paths or not was_fresh:
            continue
        if proposal.change.adds and not proposal.change.touched and written_paths <= long_files:
            seen = proposal.seen | {path: digests_after[path] for path in written_paths}
            changes.save(env.db, [replace(proposal, seen=seen)])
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
