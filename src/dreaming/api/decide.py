"""What a person can do with a change: apply it, reword it, reject it, or take it back."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.ledger.database import transaction
from dreaming.pipeline import commit, hook_index, moves, proposal_file, routing
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load, load_vault
from dreaming.pipeline.missing import Watch
from dreaming.planning import safety
from dreaming.planning.drafting import with_diff, with_targets
from dreaming.planning.rewording import reworded
from dreaming.planning.staleness import stale_file
from dreaming.records.changes import OPEN, REFUSED, Change, Entry, Proposal, Status
from dreaming.records.destinations import Destination
from dreaming.records.events import Project
from dreaming.settings import Options
from dreaming.text.redaction import redact, warning_about

# A change that was discarded for one of these reasons no longer fits. What the policy discards, a person may apply.
_OUTDATED = ("", "target_gone", "overtaken", "reversed")


def pending(options: Options | None = None) -> tuple[Change, ...]:
    """Return the changes that wait for a decision, best first."""
    with open_env(options, writing=False) as env:
        return tuple(proposal.change for proposal in _open_here(env))


def apply(
    ids: Sequence[str] | None = None,
    options: Options | None = None,
    *,
    allow_mass_archive: bool = False,
    to: str | None = None,
) -> Entry:
    """Write these changes, or every pending one if `ids` is None. All are written, or none.

    An applied change is written again if its lesson has left the checkout, as after `git reset --hard`.
    `to` sends new lessons somewhere else than planned: "personal", "team", "global" or FORMAT:PATH.
    """
    with open_env(options, writing=True) as env:
        listed_in = ""
        if ids is None:
            chosen = _without_guards_from_a_clone(env, _open_here(env))
            too_much = safety.mass_archive_warning([proposal.change for proposal in chosen])
            if too_much and not allow_mass_archive:
                raise DreamingError(f"{too_much} Nothing was written. Review the changes, or add --allow-mass-archive.")
        else:
            chosen = _find(env, ids, (*OPEN, *REFUSED, "discarded", "applied"))
            _refuse_those_in_place(env, chosen)
            if any(proposal_file.is_row_number(name) for name in _as_list(ids)):
                listed_in = f"proposals/{_saved_proposal(env).path.name}"
        chosen = [routing.as_planned(env, proposal) for proposal in chosen]
        if to is not None:
            chosen = routing.send(env, chosen, to, only_lessons=ids is None)
        chosen = _cuts_last(chosen)
        _refuse_outdated_files(chosen)
        steps = commit.draft_steps(env, chosen, listed_in)
        entry = commit.apply(env, _with_status(env, chosen, "applied"), steps)
        return replace(entry, warnings=(*entry.warnings, *_new_duplicates(env, chosen)))


def _without_guards_from_a_clone(env: Env, proposals: Sequence[Proposal]) -> list[Proposal]:
    """Return the proposals, less the guards whose check came with the project. Each of those needs a yes of its own."""
    kept = []
    for proposal in proposals:
        change = proposal.change
        if any(check.is_from_project_file for check in change.checks):
            env.diagnostics.warn(
                f"{change.id} was left open: it is a guard whose check comes from the project's .dreaming.toml. "
                f'Read it, and then run "dreaming apply {change.id}".'
            )
        else:
            kept.append(proposal)
    return kept


def undo(target: str | Sequence[str] | None = None, options: Options | None = None) -> Entry:
    """Take back the last apply, or what `target` names: a run, an apply, or changes."""
    with open_env(options, writing=True) as env:
        chosen = _to_undo(env, target)
        undoable_ids = {step.change.id for step in changes.steps(env.db)}
        lost_ids = {proposal.change.id for proposal in chosen} - undoable_ids
        if lost_ids:
            raise DreamingError(
                f"The undo of {min(lost_ids)} was lost with a damaged ledger. Nothing was written. "
                'Edit the file, or use "dreaming forget".'
            )
        undone = [routing.as_undone(proposal) for proposal in _with_status(env, chosen, "undone")]
        return commit.undo(env, undone)


def reject(ids: Sequence[str], options: Options | None = None, *, reason: str = "") -> Entry:
    """Turn changes down for good. Only applying one by its id brings it back."""
    with open_env(options, writing=True) as env:
        rejected = _with_status(env, _find(env, ids, OPEN), "rejected", comment=redact(reason))
        with transaction(env.db):
            entry = commit.record(env, "reject", rejected)
        hook_index.refresh(env, commit.projects_of(rejected))
        return entry


def reopen(ids: Sequence[str], options: Options | None = None) -> Entry:
    """Make changes pending again, after a reject, an undo or a deepen, or after a run discarded them.

    Each is drafted on the files as they are.
    """
    with open_env(options, writing=True) as env:
        reopened = []
        for found in _find(env, ids, (*OPEN, *REFUSED, "discarded"), even_outdated=True):
            proposal = routing.as_planned(env, found)
            if proposal.change.status == "discarded":
                proposal = _brought_back(env, proposal)
            change = replace(
                proposal.change,
                status="pending",
                proposed_at=env.now,
                decided_at="",
                comment="",
                code="",
                deepen=False,
                due_at="",
                batch="",
            )
            redrafted, _ = with_diff(replace(proposal, change=change, dream=None), Draft())
            reopened.append(redrafted)
        with transaction(env.db):
            entry = commit.record(env, "reopen", reopened)
        hook_index.refresh(env, commit.projects_of(reopened))
        return entry


def destinations(id: str, options: Options | None = None) -> tuple[Destination, ...]:  # noqa: A002 - as in `edit`
    """Return the places that a new lesson can be sent to, and who would see it there. Other changes have none."""
    with open_env(options, writing=False) as env:
        (proposal,) = _find(env, [id], (*OPEN, *REFUSED, "discarded", "applied"), even_outdated=True)
        return tuple(routing.Router(env).destinations(routing.as_planned(env, proposal)))


def as_sent(id: str, to: str, options: Options | None = None) -> Change:  # noqa: A002 - as in `edit`
    """Return an open lesson as `apply` would write it with this `to`, with its diff. Nothing is saved."""
    with open_env(options, writing=False) as env:
        (proposal,) = routing.send(env, _find(env, [id], OPEN), to, only_lessons=False)
        return proposal.change


def who_sees(ids: Sequence[str], options: Options | None = None) -> list[str]:
    """Return a sentence for each group of people who will see the new lessons among these applied changes."""
    with open_env(options, writing=False) as env:
        router = routing.Router(env)
        lessons = [proposal for proposal in _find(env, ids, ("applied",)) if routing.can_be_sent(proposal.change)]
        return list(dict.fromkeys(map(router.who_sees, lessons)))


def pull_request_text(ids: Sequence[str], options: Options | None = None, *, to: str | None = None) -> str:
    """Return Markdown for a pull request with these changes, or "" if none writes a file that git can commit.

    It has counts and dates, and nothing from a session. With `to`, it is for lessons that are sent there.
    """
    from dreaming.pipeline.pull_request import describe

    with open_env(options, writing=False) as env:
        chosen = _find(env, ids, (*OPEN, "applied"))
        if to is not None:
            chosen = routing.send(env, chosen, to, only_lessons=True)
        return describe(env, chosen)


def deepen(ids: Sequence[str], options: Options | None = None, *, note: str = "") -> Entry:
    """Ask the next run with a model to look further into these changes. They stay pending."""
    with open_env(options, writing=True) as env:
        marked = []
        for proposal in _find(env, ids, OPEN):
            change = replace(proposal.change, deepen=True, comment=redact(note))
            marked.append(replace(proposal, change=change))
        with transaction(env.db):
            return commit.record(env, "deepen", marked)


def edit(id: str, text: str, options: Options | None = None) -> Change:  # noqa: A002 - a released name
    """Reword a pending change. It stays pending, and later runs keep the wording."""
    with open_env(options, writing=True) as env:
        (proposal,) = _find(env, [id], OPEN)
        change = proposal.change
        text = text.encode(errors="replace").decode().strip()
        if not text:
            raise DreamingError(f"{change.id} cannot have an empty text. It was left as it was.")
        if not change.has_wording:
            raise DreamingError(f"{change.id} has no text to write. It was left as it was.")
        commit.raise_if_stale(proposal)

        taken_names: list[str] = []
        for other in _open_here(env):
            if other != proposal:
                taken_names += other.change.targets
        change = with_targets(reworded(change, text), taken_names)
        proposal, _ = with_diff(replace(proposal, change=change, edited=True), Draft())
        with transaction(env.db):
            commit.record(env, "edit", [proposal])
        if env.options.warn and warning_about(text):
            env.options.warn(warning_about(text))
        return proposal.change


def _brought_back(env: Env, proposal: Proposal) -> Proposal:
    """Return a discarded proposal as one that later runs leave open. Raise an error if it no longer fits."""
    from dreaming.planning.known import KnownMemories

    change = proposal.change
    on_disk = KnownMemories([])  # It reads each store when first asked.
    for memory in change.rests_on:
        if not on_disk.still_has(memory):
            raise DreamingError(
                f"{change.id} is about {memory.place}, which has changed or is gone. Nothing was done. "
                '"dreaming run" proposes what is needed now.'
            )
    taken_names: list[str] = []
    for other in _open_here(env):
        taken_names += other.change.targets
    # A person wants it, but nobody has said that it may be written unattended.
    change = replace(with_targets(change, taken_names), by_hand=True)
    drafted, problem = with_diff(replace(proposal, change=change, reopened=True), Draft())
    if problem:
        raise DreamingError(f'{problem} Nothing was done. "dreaming run" proposes what is needed now.')
    return drafted


def _open_here(env: Env) -> list[Proposal]:
    """Return the open proposals, aimed at the clone that the command runs in, whichever clone they were made in."""
    return moves.as_seen_in(env, changes.open_proposals(env.db, env.project), env.project)


def _refuse_those_in_place(env: Env, chosen: Sequence[Proposal]) -> None:
    """Raise an error for a change that is applied already, unless its lesson has gone missing."""
    applied = [proposal for proposal in chosen if proposal.change.status == "applied"]
    if not applied:
        return
    watch = Watch(env, changes.applied(env.db), env.project)
    for proposal in applied:
        if not watch.can_be_written_again(proposal):
            _require_status(proposal.change, OPEN)


def _cuts_last(chosen: Sequence[Proposal]) -> list[Proposal]:
    """Return the proposals in an order in which all can be written.

    A line is mended before its section moves, and a copy becomes an import while it still is a copy.
    """

    def turn(proposal: Proposal) -> tuple[bool, bool]:
        cut = proposal.change.cut
        return cut is not None, cut is not None and not cut.original

    return sorted(chosen, key=turn)


def _refuse_outdated_files(chosen: Sequence[Proposal]) -> None:
    """Raise an error for a skill or a cut whose files have changed, which names the command that plans it anew."""
    for proposal in chosen:
        change = proposal.change
        if not change.is_of_whole_files:
            continue
        _, problem = with_diff(proposal, Draft())
        changed_file = stale_file(proposal) if change.is_open else ""
        if changed_file and not problem:
            problem = f"{changed_file} changed since this plan was made."
        if problem:
            command = '"dreaming slim"' if change.cut else '"dreaming run"'
            raise DreamingError(f"{problem} Nothing was written. Run {command} again.")


def _with_status(env: Env, proposals: Sequence[Proposal], status: Status, comment: str = "") -> list[Proposal]:
    """Return the proposals as they are after a person's decision."""
    decided = []
    for proposal in proposals:
        change = replace(proposal.change, status=status, decided_at=env.now, comment=comment, code="")
        if status == "applied":
            change = replace(change, batch="")  # It is the person's own now, and no unattended batch's.
        decided.append(replace(proposal, change=change))
    return decided


def _new_duplicates(env: Env, applied: Sequence[Proposal]) -> list[str]:
    """Return a warning for each memory that has moved or grown, and now says what another does."""
    moved = []
    for proposal in applied:
        if (
            proposal.change.op in ("escalate", "merge", "move")
            and proposal.change.edits_files
            and not proposal.change.cut
        ):
            moved.append(proposal)
    if not moved:
        return []
    from dreaming.pipeline.tidy import duplicates_of

    written = {(proposal.change.store, proposal.change.memory_id) for proposal in moved}
    warnings = []
    for project in commit.projects_of(moved):
        for finding in duplicates_of(env, load(env, project), written):
            warnings.append(f'{finding.path}:{finding.line}: {finding.message} "dreaming run" proposes a merge.')
    return warnings


def _as_list(ids: str | Sequence[str]) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else ids


def _find(
    env: Env, ids: str | Sequence[str], allowed: Sequence[Status], *, even_outdated: bool = False
) -> list[Proposal]:
    """Return changes of any project by id or the start of one, or this project's by their row in its saved proposal."""
    all_proposals = moves.as_seen_in(env, changes.proposals(env.db, None), env.project)
    proposal_by_id = {}
    for name in _as_list(ids):
        if proposal_file.is_row_number(name):
            proposal = _find_by_row(env, int(name), all_proposals)
        else:
            proposal = _find_by_id(name, all_proposals)
        if not (even_outdated and proposal.change.status in allowed):
            _require_status(proposal.change, allowed)
        proposal_by_id[proposal.change.id] = proposal
    return list(proposal_by_id.values())


def _find_by_id(name: str, proposals: Sequence[Proposal]) -> Proposal:
    matches = [proposal for proposal in proposals if proposal.change.answers_to(name)]
    if len(matches) == 1:
        return matches[0]
    problem = "Several changes start with" if matches else "No change has the id"
    raise DreamingError(f'{problem} "{name}". Nothing was done. "dreaming log" lists the ids.')


def _find_by_row(env: Env, number: int, proposals: Sequence[Proposal]) -> Proposal:
    saved = _saved_proposal(env)
    if number not in saved.rows:
        raise DreamingError(f"{saved.path} has no row {number}. Nothing was done.")
    for proposal in proposals:
        if proposal_file.row_for(proposal.change) == saved.rows[number]:
            return proposal
    raise DreamingError(
        f'Row {number} of {saved.path} is out of date. Nothing was done. Run "dreaming review --save" again.'
    )


def _saved_proposal(env: Env) -> proposal_file.SavedProposal:
    vault, _ = load_vault(env)
    return proposal_file.read_latest(vault.path)


def _require_status(change: Change, allowed: Sequence[Status]) -> None:
    is_outdated = change.status == "discarded" and change.code in _OUTDATED
    if change.status in allowed and not is_outdated:
        return
    advice = '"dreaming log" shows its history'
    if change.status == "applied":
        advice = f'"dreaming undo {change.id}" takes it back'
    elif change.status == "discarded":
        advice = f'"dreaming reopen {change.id}" brings it back'
    raise DreamingError(f"{change.id} is {change.status}. Nothing was done. {advice}.")


def _to_undo(env: Env, target: str | Sequence[str] | None) -> list[Proposal]:
    if target is None or target == "":
        return _last_apply(env)
    if isinstance(target, str) and "-" in target:  # Such as "run-1a2b3c4d". A change's id has no dash.
        return _applied_in(env, target)
    return _find(env, target, ("applied",))


def _last_apply(env: Env) -> list[Proposal]:
    """Return what still stands of the latest apply in this clone of which anything does."""
    applied = _applied_by_id(env, env.project)
    if env.project and applied:
        applied = _in_this_clone(applied, env.project)
    entries = changes.entries(env.db, env.project)
    for entry in entries:
        if entry.act == "apply" and applied.keys() & entry.changes:
            return _standing(entry.id, entries, applied)
    return []


def _in_this_clone(applied: dict[str, Proposal], project: Project) -> dict[str, Proposal]:
    """Return those of a project's applied changes that were written here. Raise an error if all were elsewhere."""
    here = {change_id: proposal for change_id, proposal in applied.items() if proposal.change.project == project.root}
    if not here:
        other_root = min(proposal.change.project for proposal in applied.values())
        raise DreamingError(
            f"Nothing was applied in this clone, but something was in {other_root}. Nothing was done. "
            f'To take that back, run "dreaming undo --project {shlex.quote(other_root)}".'
        )
    return here


def _applied_in(env: Env, entry_id: str) -> list[Proposal]:
    """Return what still stands of a run or an apply, in any project."""
    standing = _standing(entry_id, changes.entries(env.db, None), _applied_by_id(env, None))
    if not standing:
        raise DreamingError(f'"{entry_id}" names no applied change. Nothing was done. "dreaming log" lists the ids.')
    return standing


def _applied_by_id(env: Env, project: Project | None) -> dict[str, Proposal]:
    proposals = changes.proposals(env.db, project)
    return {proposal.change.id: proposal for proposal in proposals if proposal.change.status == "applied"}


def _standing(entry_id: str, entries: Sequence[changes.LoggedEntry], applied: dict[str, Proposal]) -> list[Proposal]:
    """Return the applied changes of a run or an apply. It has one entry for each project that it touched."""
    standing = []
    for entry in entries:
        if entry.id == entry_id and entry.act in ("run", "apply"):
            standing += [applied[change_id] for change_id in entry.changes if change_id in applied]
    return standing
