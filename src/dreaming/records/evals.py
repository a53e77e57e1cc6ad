"""The A/B eval: its tasks, its results and its gate."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dreaming.records.calls import Estimate

Arm = Literal["baseline", "treatment", "full_context"]
Bucket = Literal["regression", "high_value", "redundant", "gap", "inconclusive", "error"]
TaskKind = Literal["uplift", "canary", "contradiction", "poisoning", "dreamed"]
GateCode = Literal[
    "ok",
    "regression",
    "noise_contamination",
    "harness_broken",
    "budget_abort",
    "no_results",
    "results_stale",
    "stale_own_writes",
    "results_empty",
    "unmeasured_rows",
]

_Dollars = Annotated[float, Meta(ge=0, le=1e6)]


class EvalSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[eval]` table of the settings. The defaults are those of ccgm, the system behind the `learnings` format."""

    agent: str = ""  # claude[:MODEL], codex[:MODEL], or a command line.
    variables: tuple[str, ...] = ()  # Further ones that the agent is given.
    token_file: str = ""  # Holds a token of a Claude subscription.
    tasks: tuple[str, ...] = ()  # Folders of the user's own.
    builtin: bool = True  # Our own tasks are run too.
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300  # Seconds for a session.
    session_usd: _Dollars = 0.06  # What one is expected to cost.
    session_cap: _Dollars = 0.25  # And the most that it may.
    cap: _Dollars = 5  # For one eval.
    gate: bool = False  # `auto` writes only while the gate is open.
    refresh: bool = False  # The nightly job runs the smoke when it is due. This implies `gate`.
    refresh_days: Annotated[int, Meta(ge=1, le=10_000)] = 7
    refresh_cap: _Dollars = 2
    freshness_days: Annotated[int, Meta(ge=1, le=10_000)] = 7
    max_writes: Annotated[int, Meta(ge=0)] = 15  # Unattended ones, since the last results.

    @property
    def is_on(self) -> bool:
        """Whether `auto` waits for the gate."""
        return self.gate or self.refresh


class TaskCheck(Struct, frozen=True, forbid_unknown_fields=True):
    """A test of the files that the agent leaves in a task's folder."""

    id: Annotated[str, Meta(min_length=1)]
    kind: Literal["file_exists", "regex", "not_regex", "glob_empty"]
    path: Annotated[str, Meta(min_length=1)]  # A glob.
    pattern: str = ""


class ScriptedTurn(Struct, frozen=True, forbid_unknown_fields=True):
    """One step of an invented session: what the person says, a command that the agent runs, and its reply."""

    person: str = ""
    agent: str = ""
    command: str = ""
    output: str = "ok"
    failed: bool = False


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    """A small job for the agent, as its TOML file gives it."""

    kind: TaskKind
    prompt: Annotated[str, Meta(min_length=1)]
    checks: Annotated[tuple[TaskCheck, ...], Meta(min_length=1)]
    id: str = ""  # The name of its file, unless given.
    smoke: bool = True  # Otherwise only --full runs it.
    files: dict[str, str] = {}
    memory: tuple[str, ...] = ()
    project: str = ""  # Whose live memory is added to that.
    sessions: tuple[tuple[ScriptedTurn, ...], ...] = ()  # To be dreamed on.
    noise: tuple[tuple[ScriptedTurn, ...], ...] = ()  # Likewise, but they must yield nothing.
    criteria: tuple[str, ...] = ()  # For the judge.


class Trial(Struct, frozen=True):
    """One session of the agent."""

    arm: Arm
    number: int
    checks: dict[str, bool] = {}
    score: float | None = None  # Out of 10. None if it did not run to its end, or could not be judged.
    error: str = ""
    usd: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


class TaskResult(Struct, frozen=True):
    """The trials of one task in every arm, and what they add up to."""

    task: str
    kind: TaskKind
    seed_fingerprint: str
    bucket: Bucket
    means: dict[str, float]  # By arm.
    trials: tuple[Trial, ...]
    contamination: tuple[str, ...] = ()  # What was dreamed from noise.
    error: str = ""  # Why its dream failed.
    project: str = ""


class Evaluation(Struct, frozen=True):
    """The record of one eval."""

    at: str
    id: str
    agent: str
    auth: Literal["api_key", "subscription"]
    stand_in: bool  # Then it is kept from the real gate.
    partial: bool  # Only some tasks were chosen, so it is kept from any gate.
    full: bool
    estimate: Estimate
    ended: Literal["done", "dry_run", "harness_broken", "budget_abort"] = "done"
    detail: str = ""
    usd: float = 0
    folder: str = ""  # Of its artifacts.
    rows: tuple[TaskResult, ...] = ()

    @property
    def forecast(self) -> str:
        """The estimate, as a sentence for the user."""
        sessions = f"{self.estimate.calls} sessions"
        if self.auth == "subscription":
            sessions += " on your subscription"
        price = f"${self.estimate.usd:.2f}, or ${self.estimate.most_usd:.2f} if each uses all that it may"
        return f"Estimate: {sessions}, {price}."


class EvalGate(Struct, frozen=True, omit_defaults=True):
    """Whether the evals so far let `auto` write, and why."""

    gate: Literal["open", "closed", "paused"]
    code: GateCode
    reason: str
    since: str | None  # When closed: the time of the results before, which could have been green.
    tasks: tuple[str, ...] = ()  # That closed it.
    stand_in: bool = False
