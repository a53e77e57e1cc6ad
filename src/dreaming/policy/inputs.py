"""What the policy is told about one project on one night."""

from msgspec import Struct

from dreaming.records.auto_settings import AutoSettings
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.trail import ChangeCounts, Decision, DiscardCode, PolicyOutcome, Score


class PolicyInput(Struct, frozen=True):
    rules: AutoSettings
    now: str
    run: str
    memories: tuple[Memory, ...] = ()  # Those in use that are the project's to lose.
    shared: frozenset[tuple[str, str]] = frozenset()  # The stores and scopes that other projects load too.
    past: tuple[Decision, ...] = ()  # The project's, from the trail.
    guards: frozenset[tuple[str, str]] = frozenset()  # The store and id of each memory that is one.

    def decide(
        self,
        change: Change,
        outcome: PolicyOutcome,
        code: DiscardCode = "",
        detail: str = "",
        load: ChangeCounts | None = None,
        score: Score | None = None,
    ) -> Decision:
        return Decision(
            self.now, self.run, change.project, change.id, outcome, code, detail, load or ChangeCounts(), score
        )
