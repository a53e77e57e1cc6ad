"""Proposing a copy of each memory of one store in another store."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.ledger.database import transaction
from dreaming.pipeline import copying
from dreaming.pipeline.env import Env
from dreaming.planning.drafting import with_diff, with_targets
from dreaming.records.changes import Change, Proposal, Run
from dreaming.records.lessons import Skipped
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.stores.project import ProjectMemory
from dreaming.stores.store import Store


class Conversion:
    """The copying of one store to another, in one run."""

    def __init__(self, env: Env, run_id: str, memory: ProjectMemory, source: Store, target: Store) -> None:
        self._env = env
        self._project = memory.project
        self._location = memory.location
        self._source = source
        self._target = target
        self._run_id = run_id
        self._source_contents = source.load(Draft(), memory.location)
        self._target_contents = target.load(Draft(), memory.location)

        self._in_target = {copying.main_words(entry.text) for entry in self._target_contents.memories}
        self._status_by_id: dict[str, str] = {}
        self._taken_names: list[str] = []
        for change in changes.all_changes(env.db, memory.project):
            self._status_by_id[change.id] = change.status
            if change.is_open and not change.copies:
                self._taken_names += change.targets

    def draft(self, leave_out: Container[str] = ()) -> tuple[list[Proposal], list[Skipped]]:
        """Return a proposal for each memory that can be copied, and why the rest cannot. `leave_out` are ids."""
        proposals = []
        skipped = []
        for position, memory in enumerate(self._source_contents.memories):
            if memory.id in leave_out:
                continue
            outcome = self._propose_one(memory, score=1 - position / 1e6)  # The score keeps the source's order.
            if isinstance(outcome, Skipped):
                skipped.append(outcome)
            else:
                proposals.append(outcome)
        return proposals, skipped

    def propose(self) -> Run:
        """Save a proposal for each memory that can be copied, and return them as a run."""
        proposals, skipped = self.draft()
        copies = tuple(proposal.change for proposal in proposals)
        entry = changes.LoggedEntry(self._run_id, "run", self._env.now, tuple(change.id for change in copies))
        with transaction(self._env.db):
            changes.save(self._env.db, proposals)
            changes.log(self._env.db, self._project, entry)
        self._warn(copies, skipped)
        return Run(
            run=self._run_id,
            sessions=0,
            warnings=tuple(self._env.diagnostics.warnings),
            changes=copies,
            new=len(copies),
            net_tokens=sum(change.tokens for change in copies),
            set_aside=tuple(skipped),
            incomplete=(*self._source_contents.unread, *self._target_contents.unread),
        )

    def _propose_one(self, memory: Memory, score: float) -> Proposal | Skipped:
        obstacle = copying.obstacle(memory, self._source_contents, self._location)
        if obstacle:
            return Skipped(memory.place, "refused", obstacle)
        change = copying.copy(memory, self._source, self._target, self._location)
        key = short_id(self._project.key, self._source.name, self._target.name, memory.id, memory.text)
        change = replace(change, id=key[:8], run=self._run_id, project=self._project.root, proposed_at=self._env.now)

        earlier_status = self._status_by_id.get(change.id)
        words = copying.main_words(change.text)
        if earlier_status == "rejected":
            return Skipped(memory.place, "known", "it was rejected before")
        if earlier_status == "applied" or words in self._in_target:
            return Skipped(memory.place, "known", "the target has it")
        self._in_target.add(words)

        change = with_targets(change, self._taken_names)
        self._taken_names += change.targets
        proposal, problem = with_diff(Proposal(change, self._project.key, f"copy-{key}", score), Draft())
        if problem:
            return Skipped(memory.place, "refused", problem.rstrip("."))
        return proposal

    def _warn(self, copies: Sequence[Change], skipped: Sequence[Skipped]) -> None:
        diagnostics = self._env.diagnostics
        diagnostics.warn_all(self._source_contents.warnings)
        diagnostics.warn_all(self._target_contents.warnings)
        for item in skipped:
            if item.status == "refused":
                diagnostics.warn(f"{item.title} was not copied: {item.reason}.")
        lost = []
        for change in copies:
            if change.copies:
                lost += copying.losses(change.copies, self._source, self._target, self._location)
        if lost:
            features = ", ".join(dict.fromkeys(lost))
            diagnostics.warn(f"{self._target.name} has no field for: {features}. Each change says what it would lose.")
