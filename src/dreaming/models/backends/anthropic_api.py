"""The back end `anthropic:NAME`, which calls Anthropic's Messages API."""

from functools import partial
from typing import Any

from msgspec import Struct

from dreaming.models.backends import sdk
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply, Request

FAULTS_BY_STOP_REASON: dict[str | None, Fault] = {
    "max_tokens": "cut-off",
    "model_context_window_exceeded": "too-long",
    "refusal": "refusal",
    "schema_enforcement_failed": "invalid",
}

_DEFAULT_BASE_URL = "https://api.anthropic.com"


class Usage(Struct):
    """The tokens that a call used, as the API and Claude Code report them."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None

    @property
    def all_input_tokens(self) -> int:
        """The input tokens, with those that were written to the cache or read from it."""
        written_to_cache = self.cache_creation_input_tokens or 0
        read_from_cache = self.cache_read_input_tokens or 0
        return self.input_tokens + written_to_cache + read_from_cache


class _Block(Struct):
    text: str = ""  # A thinking block has none.


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: Usage | None = None


class AnthropicApi:
    """A model behind the Messages API."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def ask(self, request: Request) -> Reply:
        """Return the model's answer, or a reply that has a fault."""
        credentials = self._credentials()
        if credentials is None:
            return Reply("ANTHROPIC_API_KEY is not set.", fault="key")

        message = sdk.call("anthropic", partial(self._send, request, credentials), _Message)
        if isinstance(message, Reply):
            return message
        usage = message.usage or Usage()
        return Reply(
            text="".join(block.text for block in message.content),
            input_tokens=usage.all_input_tokens,
            output_tokens=usage.output_tokens,
            fault=FAULTS_BY_STOP_REASON.get(message.stop_reason),
        )

    def _credentials(self) -> dict[str, str | None] | None:
        """Return the client's arguments for the user's key or, failing that, token. None if neither is set."""
        key = self._setup.environ.get("ANTHROPIC_API_KEY", "").strip()
        if key:
            return {"api_key": key, "auth_token": None}
        token = self._setup.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        if token:
            return {"api_key": None, "auth_token": token}
        return None

    def _send(self, request: Request, credentials: dict[str, str | None], anthropic: Any, retries: int) -> Any:
        """Return the raw response to a request. `sdk.call` supplies the SDK's module and the retries."""
        setup = self._setup
        with anthropic.Anthropic(
            **credentials,
            base_url=setup.environ.get("ANTHROPIC_BASE_URL") or _DEFAULT_BASE_URL,
            timeout=setup.profile.timeout,
            max_retries=retries,
        ) as client:
            # Nothing is said about thinking or temperature: each has values that some model rejects.
            response = client.messages.with_raw_response.create(
                model=setup.name,
                max_tokens=setup.profile.max_output,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                output_config={"format": {"type": "json_schema", "schema": request.schema}},
            )
            response.http_response.read()  # Before the client closes.
            return response
