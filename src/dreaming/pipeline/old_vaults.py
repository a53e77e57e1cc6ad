"""Offering to bring a project's notes along after its folder has moved.

Claude Code names a vault after the project's path, so a moved project starts with an empty vault.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dreaming.ledger import changes
from dreaming.ledger.database import transaction
from dreaming.pipeline import guards, moves
from dreaming.pipeline.env import Env
from dreaming.records.changes import Change, Proposal
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import VAULT
from dreaming.stores.store import Store
from dreaming.text.display import count


def offer_notes(env: Env, run_id: str, memory: ProjectMemory) -> None:
    """Propose a copy of each note in the project's earlier vaults, once. The notes themselves stay where they are."""
    if env.dry_run:
        return
    for folder in moves.old_vaults(env, memory.project.root):
        old_vault = VAULT.open(folder)
        if folder.is_dir() and old_vault.name not in memory.by_name:
            _offer(env, run_id, memory, old_vault)


def withdraw_offers(env: Env, undone: Sequence[Change]) -> None:
    """Discard the open copies of the memories that these changes wrote, which are gone now."""
    gone = {(change.store, change.memory_id) for change in undone if change.adds}
    withdrawn = []
    for proposal in changes.open_proposals(env.db, None):
        source = proposal.change.copies
        if source and (source.store, source.id) in gone:
            change = replace(
                proposal.change,
                status="discarded",
                code="target_gone",
                comment="The memory that it would have copied was undone.",
                decided_at=env.now,
                diff="",
            )
            withdrawn.append(replace(proposal, change=change))
    changes.save(env.db, withdrawn)


def _offer(env: Env, run_id: str, memory: ProjectMemory, old_vault: Store) -> None:
    from dreaming.pipeline.conversion import Conversion

    offered_before = set()
    past = changes.all_changes(env.db, memory.project)
    for change in past:
        if change.copies and change.copies.store == old_vault.name and change.status != "discarded":
            offered_before.add(change.copies.id)
    conversion = Conversion(env, run_id, memory, old_vault, memory.vault or memory.destination)
    proposals, skipped = conversion.draft(leave_out=offered_before)
    if not proposals:
        return
    trigger_changes = guards.changes_with_triggers(past)
    with transaction(env.db):
        changes.save(env.db, [_as_offer(proposal, trigger_changes) for proposal in proposals])
    env.diagnostics.warn(
        f"The project has moved, and agents no longer load its old vault, {old_vault.path}. "
        f"This run proposes to copy {count(len(proposals), 'note')} from there."
    )
    for item in skipped:
        if item.status == "refused":
            env.diagnostics.warn(f"{old_vault.path / item.title} is not offered: {item.reason}. Copy it by hand.")


def _as_offer(proposal: Proposal, trigger_changes: Mapping[tuple[str, str], Change]) -> Proposal:
    """Return the copy of a note with the reason for it, and with any reminder or guard that the note had."""
    change = proposal.change
    note = change.copies
    assert note
    change = replace(change, reason=f"{change.reason} That note stayed behind when the project's folder moved.")
    trigger_change = trigger_changes.get((note.store, note.id))
    if trigger_change:
        change = replace(change, trigger=trigger_change.trigger, guard=trigger_change.guard)
    return replace(proposal, change=change)
