"""What a person can do with a change: apply it, reword it, reject it, or take it back."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, digest, read_bytes
from dreaming.language.redaction import redact
from dreaming.ledger import changes, journal
from dreaming.ledger.database import transaction
from dreaming.planning import manifest
from dreaming.planning.drafting import drafted, named, render
from dreaming.planning.reversal import reverse
from dreaming.records.changes import Act, Change, Edit, Entry, Proposal, Status, Step
from dreaming.records.events import Project
from dreaming.settings import Options
from dreaming.workspace import Workspace, open_workspace

_SHORTEST_ID = 4


def pending(options: Options | None = None) -> tuple[Change, ...]:
    """The changes that wait for a decision, best first."""
    with open_workspace(options, writing=False) as space:
        return tuple(each.change for each in _pending(space))


def apply(
    ids: Sequence[str] | None = None, options: Options | None = None, *, allow_mass_archive: bool = False
) -> Entry:
    """Write these changes, or every pending one if `ids` is None. All are written, or none."""
    with open_workspace(options, writing=True) as space:
        chosen = _pending(space) if ids is None else _find(space, ids, ("pending", "rejected", "undone"))
        if (
            ids is None
            and not allow_mass_archive
            and (warning := manifest.mass_archive([each.change for each in chosen]))
        ):
            raise DreamingError(f"{warning} Nothing was written. Review the changes, or add --allow-mass-archive.")
        draft = Draft()
        steps: list[Step] = []
        edits: dict[str, Edit] = {}
        for proposal in chosen:
            change = replace(proposal.change, decided_at=space.now)
            if change.status == "pending":
                _check(proposal)
            try:
                step = Step(change, render(change, draft))
            except DreamingError as error:
                raise DreamingError(f'{error} Nothing was written. Then run "dreaming run" again.') from error
            if change.status == "pending" and step.edits and not proposal.seen:
                raise journal.stale(step.edits[-1].path)  # It was blocked when planned, so nobody has seen its diff.
            steps.append(step)
            edits |= {each.path: replace(edits.get(each.path, each), after=each.after) for each in step.edits}
        entry = _commit(space, "apply", _decided(space, chosen, "applied"), list(edits.values()), steps)
        return replace(entry, warnings=(*entry.warnings, *_doubled(space, chosen)))


def undo(target: str | None = None, options: Options | None = None) -> Entry:
    """Take back the last apply, or what `target` names: a run, an apply or one change."""
    with open_workspace(options, writing=True) as space:
        chosen = _to_undo(space, target)
        edits, redone = reverse(changes.steps(space.db), {each.change.id for each in chosen}, Draft())
        return _commit(space, "undo", _decided(space, chosen, "undone"), edits, redone)


def reject(ids: Sequence[str], options: Options | None = None, *, reason: str = "") -> Entry:
    """Turn changes down for good. Only applying one by its id brings it back."""
    with open_workspace(options, writing=True) as space:
        chosen = _decided(space, _find(space, ids, ("pending",)), "rejected", redact(reason))
        with transaction(space.db):
            return _record(space, "reject", chosen)


def deepen(ids: Sequence[str], options: Options | None = None, *, note: str = "") -> Entry:
    """Ask the next run with a model to look further into these changes. They stay pending."""
    with open_workspace(options, writing=True) as space:
        chosen = _find(space, ids, ("pending",))
        asked = [replace(each, change=replace(each.change, deepen=True, comment=redact(note))) for each in chosen]
        with transaction(space.db):
            return _record(space, "deepen", asked)


def edit(id: str, text: str, options: Options | None = None) -> Change:
    """Reword a pending change. It stays pending, and later runs keep the wording."""
    with open_workspace(options, writing=True) as space:
        (proposal,) = _find(space, [id], ("pending",))
        change, text = proposal.change, redact(text.encode(errors="replace").decode()).strip()
        if not (change.has_wording and text):
            problem = "has no text to write" if text else "cannot have an empty text"
            raise DreamingError(f"{change.id} {problem}. It was left as it was.")
        _check(proposal)
        taken = [name for each in _pending(space) if each != proposal for name in each.change.targets]
        if change.revises:  # The text is the memory's whole body.
            change = replace(
                change, text=text, summary=" ".join(text.partition("\n\n")[0].split()) * bool(change.summary)
            )
        else:
            change = replace(change, text=" ".join(text.split()), title=" ".join(text.split()).rstrip("."), summary="")
        change = named(change, taken)
        proposal, _ = drafted(replace(proposal, change=change, edited=True), Draft())
        with transaction(space.db):
            return _record(space, "edit", [proposal]).changes[0]


def _doubled(space: Workspace, chosen: Sequence[Proposal]) -> list[str]:
    """A memory that has moved or grown may now say what another does."""
    moved = [each for each in chosen if each.change.op in ("escalate", "merge") and not each.change.report]
    if not moved:
        return []
    from dreaming.surveying import duplicates_of

    written = {(each.change.store, each.change.targets[0]) for each in moved}
    projects = {Project(each.project_key, each.change.project) for each in moved}
    found = (finding for project in projects for finding in duplicates_of(space, project, written))
    return [f'{each.path}:{each.line}: {each.message} "dreaming run" proposes a merge.' for each in found]


def _pending(space: Workspace) -> list[Proposal]:
    return [each for each in changes.proposals(space.db, space.project) if each.change.status == "pending"]


def _find(space: Workspace, ids: Sequence[str], allowed: Sequence[Status]) -> list[Proposal]:
    """Changes of any project, by id or by the start of one."""
    everything = changes.proposals(space.db, None)
    found = {}
    for name in [ids] if isinstance(ids, str) else ids:
        matches = [each for each in everything if len(name) >= _SHORTEST_ID and each.change.id.startswith(name)]
        if len(matches) != 1:
            problem = "Several changes start with" if matches else "No change has the id"
            raise DreamingError(f'{problem} "{name}". Nothing was done. "dreaming log" lists the ids.')
        change = matches[0].change
        if change.status not in allowed:
            advice = (
                f'"dreaming undo {change.id}" takes it back'
                if change.status == "applied"
                else '"dreaming log" shows its history'
            )
            raise DreamingError(f"{change.id} is {change.status}. Nothing was done. {advice}.")
        found[change.id] = matches[0]
    return list(found.values())


def _check(proposal: Proposal) -> None:
    for path, seen in proposal.seen.items():
        if digest(read_bytes(Path(path))) != seen:
            raise journal.stale(path)


def _to_undo(space: Workspace, target: str | None) -> list[Proposal]:
    if target and "-" not in target:
        return _find(space, [target], ("applied",))
    scope = None if target else space.project
    applied = {each.change.id: each for each in changes.proposals(space.db, scope) if each.change.status == "applied"}
    entries = [entry for entry in changes.entries(space.db, scope) if entry.act in ("run", "apply")]
    target = target or next(
        (each.id for each in entries if each.act == "apply" and applied.keys() & each.changes), None
    )
    chosen = [applied[name] for entry in entries if entry.id == target for name in entry.changes if name in applied]
    if target and not chosen:
        raise DreamingError(f'"{target}" names no applied change. Nothing was done. "dreaming log" lists the ids.')
    return chosen


def _decided(space: Workspace, chosen: Sequence[Proposal], status: Status, comment: str = "") -> list[Proposal]:
    return [
        replace(each, change=replace(each.change, status=status, decided_at=space.now, comment=comment))
        for each in chosen
    ]


def _record(space: Workspace, act: Act, chosen: Sequence[Proposal], files: Sequence[str] = ()) -> Entry:
    name = space.new_id(act)
    changes.save(space.db, chosen)
    for project in {Project(each.project_key, each.change.project) for each in chosen}:
        ids = tuple(each.change.id for each in chosen if each.change.project == project.root)
        changes.log(space.db, project, changes.Logged(name, act, space.now, ids, tuple(files)))
    return Entry(name, act, space.now, tuple(each.change for each in chosen), tuple(files), tuple(space.warnings))


def _commit(
    space: Workspace, act: Act, chosen: Sequence[Proposal], edits: Sequence[Edit], steps: Sequence[Step]
) -> Entry:
    applied = [each.change for each in chosen if act == "apply"]
    before = manifest.take(applied)
    with journal.writing(space.db, edits):
        manifest.verify(before, applied)
        entry = _record(space, act, chosen, [each.path for each in edits])
        changes.drop_steps(space.db, (each.change.id for each in chosen))
        changes.save_steps(space.db, steps)
        _redraft(space, edits)
    return entry


def _redraft(space: Workspace, edits: Sequence[Edit]) -> None:
    """Our own write does not make the other open plans stale. A hand edit still does."""
    before = {each.path: digest(each.before) for each in edits}
    for other in changes.proposals(space.db, None):
        affected = other.change.status == "pending" and other.seen.keys() & before.keys()
        if affected and all(before.get(path, seen) == seen for path, seen in other.seen.items()):
            fresh, _ = drafted(other, Draft())
            untouched = {path: seen for path, seen in other.seen.items() if path not in before}
            changes.save(space.db, [replace(fresh, seen=fresh.seen | untouched)])
