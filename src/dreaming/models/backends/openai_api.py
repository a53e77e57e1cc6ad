"""`openai:NAME`: the Chat Completions API, at OpenAI or at OPENAI_BASE_URL."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from dreaming.models.backends import sdk
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply, Request
from dreaming.text.tokens import estimate

_OPENAI = "https://api.openai.com/v1"
_STOPS: dict[str | None, Fault] = {"length": "cut-off", "content_filter": "refusal"}
# Ollama drops what is past its context, and the only sign is that it read just that much.
_FULL = {size + slack for size in (2048, 4096) for slack in (-1, 0, 2)}


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class OpenAiApi:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._address = setup.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI
        # OpenAI's reasoning models reject the old name, and several other servers ignore the new one.
        self._limit = "max_completion_tokens" if self._address.startswith(_OPENAI) else "max_tokens"
        self._takes_schema = True

    def _send(self, request: Request, key: str) -> _Completion | Reply:
        body: dict[str, Any] = {self._limit: self._setup.profile.max_output}
        if self._takes_schema:
            schema = {"name": request.step, "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]

        def send(openai: Any, retries: int) -> Any:
            limits = {"timeout": self._setup.profile.timeout, "max_retries": retries}
            with openai.OpenAI(api_key=key, base_url=self._address, **limits) as client:
                create = client.chat.completions.with_raw_response.create
                response = create(model=self._setup.name, messages=messages, **body)
                response.http_response.read()
                return response

        return sdk.call("openai", send, _Completion)

    def _adapts_to(self, complaint: str) -> bool:
        if self._limit == "max_tokens" and "max_completion_tokens" in complaint:
            self._limit = "max_completion_tokens"
        elif self._takes_schema and ("response_format" in complaint or "json_schema" in complaint):
            self._takes_schema = False  # The prompt describes the answer too.
        else:
            return False
        return True

    def ask(self, request: Request) -> Reply:
        key = self._setup.environ.get("OPENAI_API_KEY", "").strip()
        if not key and self._address.startswith(_OPENAI):
            return Reply("OPENAI_API_KEY is not set.", fault="key")
        completion = self._send(request, key or "none")
        if isinstance(completion, Reply):
            return self.ask(request) if completion.fault == "error" and self._adapts_to(completion.text) else completion
        choice, used = completion.choices[0], completion.usage or _Usage()
        text = choice.message.refusal or choice.message.content or ""
        fault = "refusal" if choice.message.refusal else _STOPS.get(choice.finish_reason)
        sent = estimate((request.system + request.prompt).encode())
        if self._setup.guessed_context and used.prompt_tokens in _FULL and used.prompt_tokens < sent:
            text, fault = f"The server read only {used.prompt_tokens} tokens of it.", "too-long"
        return Reply(text, used.prompt_tokens, used.completion_tokens, fault=fault)
