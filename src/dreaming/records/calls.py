"""Calls to a model: what is sent, what comes back, and what it costs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Stage = Literal[
    "map", "reduce", "judge", "tidy", "watch", "grade", "session", "checks", "confirm", "routines", "slim", "curate"
]
Fault = Literal[
    "invalid",
    "cut-off",
    "refusal",
    "too-long",
    "timeout",
    "rate-limit",
    "key",
    "logged-out",
    "missing",
    "unreachable",
    "error",
    "cap",
]

# Opens whatever we put before a model, so that a transcript of it is never taken for a person's words.
SIGNATURE = "[dreaming: reflection on earlier sessions]"


class Request(Struct, frozen=True):
    """What is sent to a model in one call."""

    step: Stage
    model: str
    system: str
    prompt: str
    schema: dict[str, Any]
    note: str = ""  # In a dry run: how the real request will differ.


class Reply(Struct, frozen=True):
    """What one call to a model, or one session of an agent, came back with."""

    text: str = ""  # The answer, or what went wrong.
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None  # When the back end says.
    fault: Fault | None = None
    attempts: int = 1  # How many times a request that timed out may have been paid for.


class Charge(Struct, frozen=True):
    """One call, as the ledger logs it."""

    run: str
    project: str
    at: str
    model: str
    step: Stage
    input_tokens: int
    output_tokens: int
    usd: float
    assumed: bool  # The price or the count of tokens is our own cautious guess.
    outcome: Fault | Literal["ok", "interrupted"]


class Estimate(Struct, frozen=True):
    """What some calls are expected to cost, before they are made."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    most_usd: float = 0.0  # If every answer is as long as it may be.
    assumed: bool = False

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            usd=round(self.usd + other.usd, 4),
            most_usd=round(self.most_usd + other.most_usd, 4),
            assumed=self.assumed or other.assumed,
        )

    def __str__(self) -> str:
        calls = "1 call" if self.calls == 1 else f"{self.calls} calls"
        price = f"${self.usd:.2f}, or ${self.most_usd:.2f} with the longest answers"
        if self.assumed:
            price += ", at an assumed price"
        return f"Estimate: {calls}, {self.input_tokens:,} input tokens, {price}."


class Failure(Struct, frozen=True):
    """Something that went wrong in a run."""

    code: Fault | Literal["project", "write", "crash"]
    message: str
    project: str = ""  # Given when the other projects went on.
    cap: str = ""  # The key of the cap that was reached, if one was.


class ModelProfile(Struct, frozen=True, forbid_unknown_fields=True):
    """What is known of a model, from our list or the user's settings. Zero, None and "" are unknown."""

    input_price: Annotated[float, Meta(ge=0, le=1e6)] | None = None  # Dollars for a million tokens.
    output_price: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    context: Annotated[int, Meta(ge=0)] = 0  # Tokens of request and answer together.
    max_output: Annotated[int, Meta(ge=0)] = 0
    timeout: Annotated[float, Meta(ge=0, le=86_400)] = 0  # Seconds.
    parallel: Annotated[int, Meta(ge=0, le=16)] = 0  # Calls at a time.
    program: str = ""  # The path of an agent's program.


class Caps(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[caps]` table of the settings: the most that may be spent on models."""

    run: Annotated[float, Meta(ge=0)] = 5  # Dollars.
    day: Annotated[float, Meta(ge=0)] = 10  # Dollars in a day of UTC.
    month: Annotated[float, Meta(ge=0)] = 25  # Dollars in any 30 days.
    calls: Annotated[int, Meta(ge=0)] = 100  # In one run.
