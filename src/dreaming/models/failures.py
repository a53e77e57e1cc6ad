"""Each way that a call can fail, with its cause and its fix."""

from collections.abc import Mapping

from dreaming.models.registry import OpenedModel
from dreaming.records.calls import Failure, Fault, Reply
from dreaming.text.redaction import excerpt

# These may be the fault of one request. Any other would only come again.
PASSING: tuple[Fault, ...] = ("invalid", "cut-off", "refusal")

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY")
_LOGIN = {"claude-cli": "claude auth login", "codex-cli": "codex login"}
_MESSAGES: dict[Fault, str] = {
    "invalid": "{name} gave an invalid answer three times. {said} Run again, or choose a more capable --model.",
    "cut-off": "The answer of {name} was cut off at its limit of {output} tokens. Raise max_output {there}.",
    "refusal": "{name} refused to answer. {said} Choose another --model, or leave out those sessions with --since.",
    "too-long": "The request is too long for {name}. {said} Set context {there} to what the model really takes.",
    "timeout": "{name} timed out after {timeout:g} seconds. Run again, or raise timeout {there}.",
    "rate-limit": "{name} is at its rate or usage limit (429). {said} Run again later.",
    "key": "{name} has no valid API key. {said} Set {variable}, or use claude-cli or codex-cli, which need none.",
    "logged-out": '{name} is not logged in. {said} Run "{login}", then run again.',
    "missing": "{name} cannot be used. {said}",
    "unreachable": "{name} could not be reached. {said} Check the network, the server and {address}.",
    "error": "{name} failed. {said} Check the model's name, and that its program or server is up to date.",
}


def failure(reply: Reply, offer: OpenedModel, environ: Mapping[str, str]) -> Failure:
    fault, said, kind = reply.fault or "error", reply.text, offer.name.partition(":")[0]
    for key in (environ.get(name, "").strip() for name in _KEYS):
        said = said.replace(key, "[redacted key]") if len(key) >= 8 else said  # Servers echo a key that they reject.
    said = excerpt(" ".join(said.split()), 600)
    message = _MESSAGES[fault].format(
        name=offer.name,
        said=said + "." * (said[-1:] not in ".!?…"),
        output=offer.profile.max_output,
        timeout=offer.profile.timeout,
        there=f'under [models."{offer.name}"] in the settings',
        variable=f"{kind.upper()}_API_KEY",
        address=f"{kind.upper()}_BASE_URL",
        login=_LOGIN.get(kind, ""),
    )
    return Failure(fault, " ".join(message.split()))
