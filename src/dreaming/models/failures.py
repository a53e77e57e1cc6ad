"""What to tell the user when a call to a model fails: the cause, and the fix."""

from collections.abc import Mapping

from dreaming.models.registry import OpenedModel
from dreaming.records.calls import Failure, Fault, Reply
from dreaming.text.redaction import excerpt

# These faults may be peculiar to one request. Any other would only come again with the next.
PER_REQUEST_FAULTS: tuple[Fault, ...] = ("invalid", "cut-off", "refusal")

_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY")
_MIN_KEY_LENGTH = 8  # A shorter value is a placeholder, which may also occur in ordinary words.
_MAX_DETAIL_LENGTH = 600
_LOGIN_COMMANDS = {"claude-cli": "claude auth login", "codex-cli": "codex login"}
_KEY_VARIABLE_BY_BACKEND = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "codex-cli": "CODEX_API_KEY"}
_URL_VARIABLE_BY_BACKEND = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "claude-cli": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "codex-cli": "OPENAI_BASE_URL",
}

# `detail` is what the back end itself said.
_MESSAGES: dict[Fault, str] = {
    "invalid": "{name} gave an invalid answer three times. {detail} Run again, or choose a more capable --model.",
    "cut-off": "The answer of {name} was cut off at its limit of {max_output} tokens. Raise max_output {in_settings}.",
    "refusal": "{name} refused to answer. {detail} Choose another --model, or leave out those sessions with --since.",
    "too-long": (
        "The request is too long for {name}. {detail} Set context {in_settings} to what the model really takes."
    ),
    "timeout": "{name} timed out after {timeout:g} seconds. Run again, or raise timeout {in_settings}.",
    "rate-limit": "{name} is at its rate or usage limit (429). {detail} Run again later.",
    "key": "{name} has no valid API key. {detail} Set {key_variable}, or use claude-cli or codex-cli, which need none.",
    "logged-out": '{name} is not logged in. {detail} Run "{login_command}", then run again.',
    "missing": "{name} cannot be used. {detail}",
    "unreachable": (
        "{name} could not be reached, or its server is overloaded or down. {detail} Run again later. "
        "If it lasts, check the network, the server and {url_variable}."
    ),
    "error": "{name} failed. {detail} Check the model's name, and that its program or server is up to date.",
}


def failure(reply: Reply, model: OpenedModel, environ: Mapping[str, str]) -> Failure:
    """Return the failure to report for a reply that has a fault. Its message is one line, with no secret in it."""
    fault = reply.fault or "error"
    backend, _, _ = model.name.partition(":")
    message = _MESSAGES[fault].format(
        name=model.name,
        detail=_as_sentence(_hide_keys(reply.text, environ)),
        max_output=model.profile.max_output,
        timeout=model.profile.timeout,
        in_settings=f'under [models."{model.name}"] in the settings',
        key_variable=_KEY_VARIABLE_BY_BACKEND.get(backend, ""),
        url_variable=_URL_VARIABLE_BY_BACKEND.get(backend, ""),
        login_command=_LOGIN_COMMANDS.get(backend, ""),
    )
    return Failure(fault, " ".join(message.split()))


def _hide_keys(text: str, environ: Mapping[str, str]) -> str:
    """Take the user's API keys out of a text, because servers echo a key that they reject."""
    for variable in _KEY_VARIABLES:
        key = environ.get(variable, "").strip()
        if len(key) >= _MIN_KEY_LENGTH:
            text = text.replace(key, "[redacted key]")
    return text


def _as_sentence(text: str) -> str:
    """Return the redacted start of a text, on one line, and ending as a sentence does."""
    sentence = excerpt(" ".join(text.split()), _MAX_DETAIL_LENGTH)
    if sentence and not sentence.endswith((".", "!", "?", "…")):
        sentence += "."
    return sentence
