"""What a person can do with a change: apply it, reword it, reject it, or take it back."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.ledger.database import transaction
from dreaming.pipeline import commit as committing
from dreaming.pipeline import hook_index, proposal_file
from dreaming.pipeline.commit import commit, record
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load, load_vault
from dreaming.planning import safety
from dreaming.planning.drafting import drafted, named
from dreaming.planning.undo import reverse
from dreaming.records.changes import OPEN, REFUSED, Change, Entry, Proposal, Status
from dreaming.settings import Options
from dreaming.text.redaction import redact

_SHORTEST_ID = 4
_OUTDATED = ("", "target_gone", "overtaken", "reversed")  # What the policy discards, a person may still apply.


def pending(options: Options | None = None) -> tuple[Change, ...]:
    """The changes that wait for a decision, best first."""
    with open_env(options, writing=False) as env:
        return tuple(each.change for each in _pending(env))


def apply(
    ids: Sequence[str] | None = None, options: Options | None = None, *, allow_mass_archive: bool = False
) -> Entry:
    """Write these changes, or every pending one if `ids` is None. All are written, or none."""
    with open_env(options, writing=True) as env:
        chosen = _pending(env) if ids is None else _find(env, ids, (*OPEN, *REFUSED, "discarded"))
        if (
            ids is None
            and not allow_mass_archive
            and (warning := safety.mass_archive([each.change for each in chosen]))
        ):
            raise DreamingError(f"{warning} Nothing was written. Review the changes, or add --allow-mass-archive.")
        by_row = any(map(proposal_file.is_row_number, [ids] if isinstance(ids, str) else ids or ()))
        listed_in = f"proposals/{proposal_file.rows(load_vault(env)[0].path)[0].name}" if by_row else ""
        steps = committing.draft_steps(env, chosen, listed_in)
        done = [replace(each, dream=step.dream) for each, step in zip(chosen, steps, strict=True)]
        entry = commit(env, "apply", _decided(env, done, "applied"), committing.net_edits(steps), steps)
        return replace(entry, warnings=(*entry.warnings, *_doubled(env, chosen)))


def undo(target: str | Sequence[str] | None = None, options: Options | None = None) -> Entry:
    """Take back the last apply, or what `target` names: a run, an apply, or changes."""
    with open_env(options, writing=True) as env:
        chosen = _to_undo(env, target)
        steps, ids = changes.steps(env.db), {each.change.id for each in chosen}
        if lost := ids - {step.change.id for step in steps}:
            raise DreamingError(
                f"The undo of {min(lost)} was lost with a damaged ledger. Nothing was written. "
                'Edit the file, or use "dreaming forget".'
            )
        edits, redone = reverse(steps, ids, Draft())
        return commit(env, "undo", _decided(env, chosen, "undone"), edits, redone)


def reject(ids: Sequence[str], options: Options | None = None, *, reason: str = "") -> Entry:
    """Turn changes down for good. Only applying one by its id brings it back."""
    with open_env(options, writing=True) as env:
        chosen = _decided(env, _find(env, ids, OPEN), "rejected", redact(reason))
        with transaction(env.db):
            entry = record(env, "reject", chosen)
        hook_index.refresh(env, map(committing.project_of, chosen))
        return entry


def reopen(ids: Sequence[str], options: Options | None = None) -> Entry:
    """Make changes pending again, after a reject, an undo or a deepen. Each is drafted on the files as they are."""
    with open_env(options, writing=True) as env:
        fresh = {
            "status": "pending",
            "decided_at": "",
            "comment": "",
            "code": "",
            "deepen": False,
            "due_at": "",
            "batch": "",
        }
        found = _find(env, ids, (*OPEN, *REFUSED))
        chosen = [
            replace(each, change=replace(each.change, **fresh, proposed_at=env.now), dream=None) for each in found
        ]
        with transaction(env.db):
            entry = record(env, "reopen", [drafted(each, Draft())[0] for each in chosen])
        hook_index.refresh(env, map(committing.project_of, chosen))
        return entry


def deepen(ids: Sequence[str], options: Options | None = None, *, note: str = "") -> Entry:
    """Ask the next run with a model to look further into these changes. They stay pending."""
    with open_env(options, writing=True) as env:
        chosen = _find(env, ids, OPEN)
        asked = [replace(each, change=replace(each.change, deepen=True, comment=redact(note))) for each in chosen]
        with transaction(env.db):
            return record(env, "deepen", asked)


def edit(id: str, text: str, options: Options | None = None) -> Change:
    """Reword a pending change. It stays pending, and later runs keep the wording."""
    with open_env(options, writing=True) as env:
        (proposal,) = _find(env, [id], OPEN)
        change, text = proposal.change, redact(text.encode(errors="replace").decode()).strip()
        if not (change.has_wording and text):
            problem = "has no text to write" if text else "cannot have an empty text"
            raise DreamingError(f"{change.id} {problem}. It was left as it was.")
        committing.check(proposal)
        taken = [name for each in _pending(env) if each != proposal for name in each.change.targets]
        if change.revises:  # The text is the memory's whole body.
            change = replace(
                change, text=text, summary=" ".join(text.partition("\n\n")[0].split()) * bool(change.summary)
            )
        else:
            change = replace(change, text=" ".join(text.split()), title=" ".join(text.split()).rstrip("."), summary="")
        change = named(change, taken)
        proposal, _ = drafted(replace(proposal, change=change, edited=True), Draft())
        with transaction(env.db):
            return record(env, "edit", [proposal]).changes[0]


def _doubled(env: Env, chosen: Sequence[Proposal]) -> list[str]:
    """A memory that has moved or grown may now say what another does."""
    moved = [each for each in chosen if each.change.op in ("escalate", "merge", "move") and each.change.edits_files]
    if not moved:
        return []
    from dreaming.pipeline.tidy import duplicates_of

    written = {(each.change.store, each.change.targets[0]) for each in moved}
    projects = set(map(committing.project_of, moved))
    found = (finding for project in projects for finding in duplicates_of(env, load(env, project), written))
    return [f'{each.path}:{each.line}: {each.message} "dreaming run" proposes a merge.' for each in found]


def _pending(env: Env) -> list[Proposal]:
    return [each for each in changes.proposals(env.db, env.project) if each.change.is_open]


def _in_row(env: Env, number: int, everything: Sequence[Proposal]) -> str:
    path, rows = proposal_file.rows(load_vault(env)[0].path)
    if number not in rows:
        raise DreamingError(f"{path} has no row {number}. Nothing was done.")
    if rows[number] not in ((each.change.id, proposal_file.wording(each.change)) for each in everything):
        raise DreamingError(
            f'Row {number} of {path} is out of date. Nothing was done. Run "dreaming review --save" again.'
        )
    return rows[number][0]


def _find(env: Env, ids: Sequence[str], allowed: Sequence[Status]) -> list[Proposal]:
    """Changes of any project, by id or by the start of one, or this project's by their rows in its saved proposal."""
    everything = changes.proposals(env.db, None)
    found = {}
    for given in [ids] if isinstance(ids, str) else ids:
        name = _in_row(env, int(given), everything) if proposal_file.is_row_number(given) else given
        matches = [each for each in everything if len(name) >= _SHORTEST_ID and each.change.id.startswith(name)]
        if len(matches) != 1:
            problem = "Several changes start with" if matches else "No change has the id"
            raise DreamingError(f'{problem} "{name}". Nothing was done. "dreaming log" lists the ids.')
        change = matches[0].change
        if change.status not in allowed or (change.status == "discarded" and change.code in _OUTDATED):
            advice = (
                f'"dreaming undo {change.id}" takes it back'
                if change.status == "applied"
                else '"dreaming log" shows its history'
            )
            raise DreamingError(f"{change.id} is {change.status}. Nothing was done. {advice}.")
        found[change.id] = matches[0]
    return list(found.values())


def _to_undo(env: Env, target: str | Sequence[str] | None) -> list[Proposal]:
    if target is not None and (not isinstance(target, str) or (target and "-" not in target)):
        return _find(env, target, ("applied",))
    scope = None if target else env.project
    applied = {each.change.id: each for each in changes.proposals(env.db, scope) if each.change.status == "applied"}
    entries = [entry for entry in changes.entries(env.db, scope) if entry.act in ("run", "apply")]
    target = target or next(
        (each.id for each in entries if each.act == "apply" and applied.keys() & each.changes), None
    )
    chosen = [applied[name] for entry in entries if entry.id == target for name in entry.changes if name in applied]
    if target and not chosen:
        raise DreamingError(f'"{target}" names no applied change. Nothing was done. "dreaming log" lists the ids.')
    return chosen


def _decided(env: Env, chosen: Sequence[Proposal], status: Status, comment: str = "") -> list[Proposal]:
    return [
        replace(
            each,
            change=replace(
                each.change,
                status=status,
                decided_at=env.now,
                comment=comment,
                code="",
                batch=each.change.batch * (status != "applied"),
            ),
        )
        for each in chosen
    ]
