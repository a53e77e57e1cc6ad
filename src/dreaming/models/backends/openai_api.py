"""The back end `openai:NAME`, which calls the Chat Completions API, at OpenAI or at OPENAI_BASE_URL."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct

from dreaming.models.backends import sdk
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply, Request
from dreaming.text.tokens import estimate

_OPENAI_BASE_URL = "https://api.openai.com/v1"
_PLACEHOLDER_KEY = "none"  # The SDK wants a key, even for a server that does not.
_FAULTS_BY_FINISH_REASON: dict[str | None, Fault] = {"length": "cut-off", "content_filter": "refusal"}

# The two names of the limit on an answer's length.
_OLD_LIMIT_NAME = "max_tokens"
_NEW_LIMIT_NAME = "max_completion_tokens"

# Ollama drops what is past its context, and the only sign is that it read just that much:
# 2048 or 4096 tokens, or one fewer, or two more.
_FULL_CONTEXT_COUNTS = {2047, 2048, 2050, 4095, 4096, 4098}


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
    """A model behind the Chat Completions API. It learns from a server's complaints what that server accepts."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._base_url = setup.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI_BASE_URL
        self._is_openai = self._base_url.startswith(_OPENAI_BASE_URL)
        # OpenAI's reasoning models reject the old name, and several other servers ignore the new one.
        self._limit_name = _NEW_LIMIT_NAME if self._is_openai else _OLD_LIMIT_NAME
        self._takes_schema = True

    def ask(self, request: Request) -> Reply:
        """Return the model's answer, or a reply that has a fault."""
        key = self._setup.environ.get("OPENAI_API_KEY", "").strip()
        if not key and self._is_openai:
            return Reply("OPENAI_API_KEY is not set.", fault="key")

        send = partial(self._send, self._request_body(request), key or _PLACEHOLDER_KEY)
        result = sdk.call("openai", send, _Completion)
        if isinstance(result, _Completion):
            return self._to_reply(result, request)
        # Some servers answer a field that they do not know with a 500.
        if result.fault in ("error", "unreachable") and self._adapt_to(result.text):
            return self.ask(request)
        return result

    def _request_body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._setup.name,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.prompt},
            ],
            self._limit_name: self._setup.profile.max_output,
        }
        if self._takes_schema:
            schema = {"name": request.step, "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def _send(self, body: dict[str, Any], key: str, openai: Any, retries: int) -> Any:
        """Return the raw response to a request. `sdk.call` supplies the SDK's module and the retries."""
        with openai.OpenAI(
            api_key=key,
            base_url=self._base_url,
            timeout=self._setup.profile.timeout,
            max_retries=retries,
        ) as client:
            response = client.chat.completions.with_raw_response.create(**body)
            response.http_response.read()  # Before the client closes.
            return response

    def _adapt_to(self, complaint: str) -> bool:
        """Change later requests to meet a server's complaint, and return whether there was anything to change."""
        if self._limit_name == _OLD_LIMIT_NAME and _NEW_LIMIT_NAME in complaint:
            self._limit_name = _NEW_LIMIT_NAME
            return True
        if self._takes_schema and ("response_format" in complaint or "json_schema" in complaint):
            self._takes_schema = False  # The prompt describes the answer too.
            return True
        return False

    def _to_reply(self, completion: _Completion, request: Request) -> Reply:
        choice = completion.choices[0]
        usage = completion.usage or _Usage()
        fault: Fault | None
        if self._was_truncated(request, usage):
            text = f"The server read only {usage.prompt_tokens} tokens of it."
            fault = "too-long"
        elif choice.message.refusal:
            text = choice.message.refusal
            fault = "refusal"
        else:
            text = choice.message.content or ""
            fault = _FAULTS_BY_FINISH_REASON.get(choice.finish_reason)
        return Reply(
            text=text,
            input_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
            fault=fault,
        )

    def _was_truncated(self, request: Request, usage: _Usage) -> bool:
        """Return whether a server whose context we had to guess seems to have dropped part of the request."""
        if not self._setup.guessed_context or usage.prompt_tokens not in _FULL_CONTEXT_COUNTS:
            return False
        sent_tokens = estimate((request.system + request.prompt).encode())
        return usage.prompt_tokens < sent_tokens
