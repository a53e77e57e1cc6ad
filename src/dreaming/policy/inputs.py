"""What the policy is told about one project on one night."""

from msgspec import Struct

from dreaming.records.auto_settings import AutoSettings
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.trail import ChangeCounts, Decision, DiscardCode, PolicyOutcome, Score


class PolicyInput(Struct, frozen=True):
    """Everything that a decision depends on, apart from the changes themselves."""

    rules: AutoSettings
    now: str
    run: str
    # The memories in use that are the project's to lose.
    memories: tuple[Memory, ...] = ()
    # The store and scope of each place that other projects load too.
    shared: frozenset[tuple[str, str]] = frozenset()
    # The project's earlier decisions, from the audit trail.
    past: tuple[Decision, ...] = ()
    # The store and id of each memory that is a guard.
    guards: frozenset[tuple[str, str]] = frozenset()
    # The ids of the changes that began to dwell while the clock was ahead. They are judged again, as if pending.
    dwelling_ahead: frozenset[str] = frozenset()

    def decide(
        self,
        change: Change,
        outcome: PolicyOutcome,
        code: DiscardCode = "",
        detail: str = "",
        load: ChangeCounts | None = None,
        score: Score | None = None,
    ) -> Decision:
        """Return this run's decision on a change. `load` is what it counts toward the caps."""
        return Decision(
            at=self.now,
            run=self.run,
            project=change.project,
            change=change.id,
            outcome=outcome,
            code=code,
            detail=detail,
            load=load or ChangeCounts(),
            score=score,
        )
