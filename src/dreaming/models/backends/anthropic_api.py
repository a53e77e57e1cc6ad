"""`anthropic:NAME`: the Messages API."""

from typing import Any

from msgspec import Struct

from dreaming.models.backends import sdk
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply, Request

STOPS: dict[str | None, Fault] = {
    "max_tokens": "cut-off",
    "model_context_window_exceeded": "too-long",
    "refusal": "refusal",
}


class Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None

    @property
    def read(self) -> int:
        return self.input_tokens + (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)


class _Block(Struct):
    text: str = ""  # A thinking block has none.


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: Usage | None = None


class AnthropicApi:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def ask(self, request: Request) -> Reply:
        environ, profile = self._setup.environ, self._setup.profile
        key, token = (environ.get(name, "").strip() or None for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        if not key and not token:
            return Reply("ANTHROPIC_API_KEY is not set.", fault="key")

        def send(anthropic: Any, retries: int) -> Any:
            with anthropic.Anthropic(
                api_key=key,
                auth_token=None if key else token,
                base_url=environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com",
                timeout=profile.timeout,
                max_retries=retries,
            ) as client:
                # Nothing is said about thinking or temperature: each has values that some model rejects.
                response = client.messages.with_raw_response.create(
                    model=self._setup.name,
                    max_tokens=profile.max_output,
                    system=request.system,
                    messages=[{"role": "user", "content": request.prompt}],
                    output_config={"format": {"type": "json_schema", "schema": request.schema}},
                )
                response.http_response.read()
                return response

        message = sdk.call("anthropic", send, _Message)
        if isinstance(message, Reply):
            return message
        used, text = message.usage or Usage(), "".join(block.text for block in message.content)
        return Reply(text, used.read, used.output_tokens, fault=STOPS.get(message.stop_reason))
