"""Opening a model by its name, with its limits and its price.

A name is BACKEND or BACKEND:MODEL, such as "claude-cli" or "anthropic:claude-sonnet-5".
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.models import prices
from dreaming.models.backends import codex_setup
from dreaming.models.backends.anthropic_api import AnthropicApi
from dreaming.models.backends.claude_cli import ClaudeCli
from dreaming.models.backends.codex_cli import CodexCli
from dreaming.models.backends.openai_api import OpenAiApi
from dreaming.models.backends.replay import Replay
from dreaming.models.model import Model, Setup
from dreaming.records.calls import ModelProfile, Request, Stage
from dreaming.text.tokens import cautious

# What a model with no known price counts as: more than all but a few cost.
ASSUMED_PRICES = prices.Prices(input=15.0, output=75.0)
_TOKENS_PER_PRICE = 1e6  # A price is in dollars for a million tokens.

_GUESSED_CONTEXT = 8192  # Tokens, for an unknown model on someone's own server.
_MIN_CONTEXT = 4096
_DEFAULT_MAX_OUTPUT = 16_000  # Tokens, or a quarter of the context if that is less.
_DEFAULT_TIMEOUT_SECONDS = 600
_DEFAULT_PARALLEL_CALLS = 3

_EMPTY_PROFILE = ModelProfile()


class _Route(Struct, frozen=True):
    """How to open one back end, and what to assume of its models."""

    open: Callable[[Setup], Model]
    context: int  # Tokens.
    default_model: str | None = None  # None if the name must give one. Empty leaves it to the program.
    overhead: int = 0  # Tokens that the program adds to a request.


ROUTES = {
    "claude-cli": _Route(ClaudeCli, context=200_000, default_model="sonnet", overhead=700),
    "codex-cli": _Route(CodexCli, context=200_000, default_model="", overhead=100),
    "anthropic": _Route(AnthropicApi, context=200_000),
    "openai": _Route(OpenAiApi, context=128_000),
    "replay": _Route(Replay, context=200_000),
}


class OpenedModel(Struct, frozen=True):
    """A model that is ready to be asked."""

    name: str  # As --model takes it.
    model: Model
    listed_as: str  # The name that its list price is looked up by.
    profile: ModelProfile  # A price in it outranks the list price.
    overhead: int  # Tokens that the back end adds to a request.
    own_price: bool  # The user set the price, so it holds even when the back end reports another.

    @property
    def assumed(self) -> bool:
        """Whether either of its prices is unknown, so that `ASSUMED_PRICES` stands in."""
        return not _has_prices(self.profile) and prices.list_prices(self.listed_as) is None

    @property
    def room(self) -> int:
        """The most tokens that a request may have."""
        return self.profile.context - self.profile.max_output - self.overhead

    def tokens(self, request: Request) -> int:
        """Return a cautious count of the input tokens that a request will use, with the overhead."""
        return self.overhead + count_tokens(request)

    def price(self, input_tokens: int, output_tokens: int) -> float:
        """Return the price of a call, in dollars."""
        input_price, output_price = ASSUMED_PRICES
        if not _has_prices(self.profile):
            input_price, output_price = prices.list_prices(self.listed_as, input_tokens) or ASSUMED_PRICES
        if self.profile.input_price is not None:
            input_price = self.profile.input_price
        if self.profile.output_price is not None:
            output_price = self.profile.output_price
        return (input_tokens * input_price + output_tokens * output_price) / _TOKENS_PER_PRICE


def count_tokens(request: Request) -> int:
    """Return a cautious count of the tokens in a request, with its schema."""
    schema = json.dumps(request.schema, separators=(",", ":"))
    return cautious(request.system + request.prompt + schema)


def open_model(
    name: str, step: Stage, settings: Mapping[str, ModelProfile], environ: Mapping[str, str], home: Path
) -> OpenedModel:
    """Return the model of this name, for one step of a run. Nothing is started or sent until it is asked.

    `settings` holds the user's own profiles, each under a whole name or a back end's.
    """
    backend, model_name = _parse_name(name)
    route = ROUTES[backend]
    if backend == "replay":
        model_name = str(expand(model_name, home))

    user_profile = _overlay(settings.get(backend, _EMPTY_PROFILE), settings.get(name, _EMPTY_PROFILE))

    address = _server_address(backend, environ)
    is_on_this_machine = prices.is_on_loopback(address)

    # Someone's own server may hold any model, and some cut a long request short without a word.
    is_own_server = backend == "openai" and bool(address)
    is_context_guessed = False
    if is_own_server and not user_profile.context:
        is_context_guessed = is_on_this_machine or prices.list_prices(model_name) is None
    default_profile = ModelProfile(
        context=_GUESSED_CONTEXT if is_context_guessed else route.context,
        timeout=_DEFAULT_TIMEOUT_SECONDS,
    )
    if is_on_this_machine and user_profile.input_price is None and user_profile.output_price is None:
        default_profile = replace(default_profile, input_price=0, output_price=0)
    profile = _fill_in_limits(_overlay(default_profile, user_profile), is_own_server=is_own_server)
    _check_context(name, profile)

    setup = Setup(name=model_name, profile=profile, environ=environ, home=home, guessed_context=is_context_guessed)
    model = route.open(setup)
    if isinstance(model, Replay):
        profile = _replay_profile(model, step, profile)
    overhead = route.overhead
    if backend == "codex-cli":
        overhead += codex_setup.global_instruction_tokens(environ, home)
    return OpenedModel(
        name=name,
        model=model,
        listed_as=model_name,
        profile=profile,
        overhead=overhead,
        own_price=_has_prices(user_profile),
    )


def _parse_name(name: str) -> tuple[str, str]:
    """Return the back end and the model that a name gives, or raise an error if it is no model's name."""
    backend, _, model_name = name.partition(":")
    looks_like_an_option = model_name.startswith("-")
    if backend in ROUTES and name.isprintable() and not looks_like_an_option:
        if model_name:
            return backend, model_name
        default_model = ROUTES[backend].default_model
        if default_model is not None:
            return backend, default_model
    raise DreamingError(
        f'"{name}" is not a model. Nothing was done. Use --model local, claude-cli, codex-cli, anthropic:NAME, '
        "openai:NAME or replay:DIR."
    )


def _server_address(backend: str, environ: Mapping[str, str]) -> str:
    """Return the address that we send a back end's requests to in the place of its vendor's, or ""."""
    if backend == "anthropic":
        return environ.get("ANTHROPIC_BASE_URL", "").strip()
    if backend == "openai":
        return environ.get("OPENAI_BASE_URL", "").strip()
    if backend == "codex-cli":
        return codex_setup.server_address(environ)
    return ""  # Claude Code has its own ways to choose a server, and reports its own price.


def _overlay(base: ModelProfile, overrides: ModelProfile) -> ModelProfile:
    """Return `base`, with every field that is set in `overrides` taken from there."""
    set_fields = {}
    for field, value in asdict(overrides).items():
        if value != getattr(_EMPTY_PROFILE, field):
            set_fields[field] = value
    return replace(base, **set_fields)


def _fill_in_limits(profile: ModelProfile, *, is_own_server: bool) -> ModelProfile:
    """Return the profile with a length of answer and a number of calls at a time, if it lacks them."""
    max_output = profile.max_output or min(_DEFAULT_MAX_OUTPUT, profile.context // 4)
    # Someone's own server would only queue further calls.
    default_parallel = 1 if is_own_server else _DEFAULT_PARALLEL_CALLS
    return replace(profile, max_output=max_output, parallel=profile.parallel or default_parallel)


def _check_context(name: str, profile: ModelProfile) -> None:
    if profile.context < _MIN_CONTEXT or profile.context < 2 * profile.max_output:
        raise DreamingError(
            f"The context of {name} must be {_MIN_CONTEXT} tokens or more, and twice its max_output or more. "
            "Nothing was done. Correct the settings."
        )


def _replay_profile(replay: Replay, step: Stage, profile: ModelProfile) -> ModelProfile:
    """Return the profile of a replay: it is free, and the evidence must be split as it was for the recording."""
    recorded_room = replay.room(step)
    context = profile.context
    if recorded_room:
        context = recorded_room + profile.max_output
    return ModelProfile(input_price=0, output_price=0, context=context, max_output=profile.max_output, parallel=1)


def _has_prices(profile: ModelProfile) -> bool:
    return profile.input_price is not None and profile.output_price is not None
