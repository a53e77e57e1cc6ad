"""Opening a model by name, with its limits and its price."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.models.backends import replay
from dreaming.models.backends.anthropic_api import AnthropicApi
from dreaming.models.backends.claude_cli import ClaudeCli
from dreaming.models.backends.codex_cli import CodexCli
from dreaming.models.backends.openai_api import OpenAiApi
from dreaming.models.model import Model, Setup
from dreaming.records.calls import ModelProfile, Request, Stage
from dreaming.text import datafiles
from dreaming.text.tokens import cautious

ASSUMED = (15.0, 75.0)  # For a model with no price: more than any in the list.

_SMALL, _SMALLEST = 8192, 4096  # Tokens of context.
_OUTPUT = 16_000
_TIMEOUT = 600
_PARALLEL = 3


class _Route(Struct, frozen=True):
    open: Callable[[Setup], Model]
    context: int
    name: str | None = None  # The default, if it may be left out.
    overhead: int = 0  # Tokens that the program adds to a request.


ROUTES = {
    "claude-cli": _Route(ClaudeCli, 200_000, "sonnet", 700),
    "codex-cli": _Route(CodexCli, 200_000, "", 5000),
    "anthropic": _Route(AnthropicApi, 200_000),
    "openai": _Route(OpenAiApi, 128_000),
    "replay": _Route(replay.Replay, 200_000),
}


class OpenedModel(Struct, frozen=True):
    """A model, ready to be asked."""

    name: str
    model: Model
    profile: ModelProfile
    overhead: int
    own_price: bool  # The user set it, so it holds even when the back end reports another.

    @property
    def assumed(self) -> bool:
        return None in (self.profile.input_price, self.profile.output_price)

    @property
    def room(self) -> int:
        """For a request."""
        return self.profile.context - self.profile.max_output - self.overhead

    def tokens(self, request: Request) -> int:
        return self.overhead + size(request)

    def price(self, input_tokens: int, output_tokens: int) -> float:
        known = (self.profile.input_price, self.profile.output_price)
        reading, writing = (guess if price is None else price for price, guess in zip(known, ASSUMED, strict=True))
        return (input_tokens * reading + output_tokens * writing) / 1e6


def size(request: Request) -> int:
    return cautious(request.system + request.prompt + json.dumps(request.schema, separators=(",", ":")))


def _over(base: ModelProfile, own: ModelProfile) -> ModelProfile:
    blank = asdict(ModelProfile())
    return replace(base, **{key: value for key, value in asdict(own).items() if value != blank[key]})


def open_model(
    name: str, step: Stage, settings: Mapping[str, ModelProfile], environ: Mapping[str, str], home: Path
) -> OpenedModel:
    """Nothing is started or sent until it is asked."""
    kind, _, rest = name.partition(":")
    route = ROUTES.get(kind)
    if route is None or (not rest and route.name is None) or rest.startswith("-") or not name.isprintable():
        raise DreamingError(
            f'"{name}" is not a model. Nothing was done. Use --model local, claude-cli, codex-cli, anthropic:NAME, '
            "openai:NAME or replay:DIR."
        )
    rest = str(expand(rest, home)) if kind == "replay" else rest or route.name or ""
    prices = datafiles.load(Path(__file__).with_name("prices.toml"), dict[str, ModelProfile])
    listed = prices.get(re.sub(r"-(?:\d{8}|\d{4}-\d\d-\d\d)$", "", rest), ModelProfile())
    own = _over(settings.get(kind, ModelProfile()), settings.get(name, ModelProfile()))
    # Someone's own server may hold anything, and some cut a long request short without a word.
    guessed = kind == "openai" and bool(environ.get("OPENAI_BASE_URL")) and listed == ModelProfile() and not own.context
    profile = _over(replace(listed, context=_SMALL if guessed else route.context, timeout=_TIMEOUT), own)
    profile = replace(profile, max_output=profile.max_output or min(_OUTPUT, profile.context // 4))
    is_own_server = kind == "openai" and bool(environ.get("OPENAI_BASE_URL"))  # It would only queue them.
    profile = replace(profile, parallel=profile.parallel or (1 if is_own_server else _PARALLEL))
    if profile.context < _SMALLEST or 2 * profile.max_output > profile.context:
        raise DreamingError(
            f"The context of {name} must be {_SMALLEST} tokens or more, and twice its max_output or more. "
            "Nothing was done. Correct the settings."
        )
    model = route.open(Setup(rest, profile, environ, home, guessed))
    if isinstance(model, replay.Replay):  # It is free, and the evidence must be split as it was for the recording.
        room = model.room(step) or profile.context - profile.max_output
        profile = ModelProfile(0, 0, room + profile.max_output, profile.max_output, parallel=1)
    return OpenedModel(name, model, profile, route.overhead, None not in (own.input_price, own.output_price))
