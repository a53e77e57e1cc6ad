"""How often each rule was kept and broken, by the agent's own tool calls."""

from typing import Literal

from msgspec import Struct

from dreaming.records.signals import Evidence

# Where a check comes from: the project's `.dreaming.toml`, a model, a guard in the ledger, or the rule's own words.
CheckOrigin = Literal["file", "model", "guard", "words"]
# What the counts say of a rule with a check, the gravest first.
Standing = Literal[
    "never loaded",
    "never kept",
    "broken often",
    "sometimes broken",
    "works",
    "mostly kept",
    "always kept",
    "not come up",
]


class Occasion(Struct, frozen=True, array_like=True, gc=False):
    """One time that a rule applied."""

    session: str
    agent: str
    package: str  # That the session was started in.
    at: str
    result: str  # "kept", "broken", "unknown", or "asked" for a breach that the person had just asked for.
    breach: Evidence | None = None


class Counts(Struct, frozen=True):
    """How often a rule was kept and broken in a stretch of time."""

    kept: int = 0
    broken: int = 0

    @property
    def total(self) -> int:
        """How often the rule applied."""
        return self.kept + self.broken


class Adherence(Struct, frozen=True, kw_only=True):
    """One rule with a check, and its counts."""

    id: str
    rule: str
    path: str  # Of the rule's memory, or else of the file that has the check.
    line: int
    since: str | None  # When the rule first appeared. If that is not known, everything counts as `after`.
    before: Counts
    after: Counts
    breaches: tuple[Evidence, ...]  # Those after, oldest first.
    standing: Standing
    per: Literal["occasion", "session"] = "occasion"  # What is counted.
    unknown: int = 0  # Further times after, at which we could not see whether the rule was kept.
    asked: int = 0  # Further times after, at which the person had just asked for the breach.
    note: str = ""  # Why the agent could not have kept the rule, if we know.
    check: str  # As TOML.
    origin: CheckOrigin
    is_enforced: bool = False
    can_be_enforced: bool = True  # No hook can block the end of a session.


class UncheckedRule(Struct, frozen=True, kw_only=True):
    """A rule that no check counts, with the times that it came up again since it was written."""

    id: str
    rule: str
    path: str
    line: int
    # "not confirmed": a model wrote a check, and has yet to see the breaches that the check finds.
    standing: Literal["came up again", "not confirmed", "cannot be checked"]
    repeats: tuple[Evidence, ...] = ()
    check: str = ""  # As TOML, for a check that is not confirmed.


class Breach(Struct, frozen=True):
    """A breach, with what led up to it."""

    evidence: Evidence
    prompt: str  # What the person had last typed in that turn, if anything.
    steps: tuple[str, ...]  # The agent's last commands and edits before the breach, oldest first.


class RuleDetails(Struct, frozen=True):
    """The result of `dreaming measure --show`."""

    adherence: tuple[Adherence, ...]
    unchecked: tuple[UncheckedRule, ...]
    breaches: tuple[Breach, ...]
    warnings: tuple[str, ...] = ()
