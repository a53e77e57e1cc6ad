"""The settings that make Codex a plain model, and those that send it to another server."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dreaming.agents.codex import Codex
from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.text.tokens import cautious

KEY_VARIABLE = "CODEX_API_KEY"

# Codex has no one switch for its tools. Each is turned off with -c, where a feature that it lacks is no error.
_DISABLED_FEATURES = (
    "shell_tool",
    "shell_snapshot",
    "unified_exec",
    "view_image",
    "apps",
    "plugins",
    "tool_suggest",
    "multi_agent",
    "goals",
    "sleep_tool",
    "browser_use",
    "computer_use",
    "image_generation",
    "hooks",
    "codex_hooks",
    "memories",
    "incremental_tools",  # With no tools, it sends the system text twice.
    "unbounded_connection_retries",  # A server that is down would look like a slow one, whose call is charged.
)
_DISABLED_SETTINGS = (
    "tools.experimental_request_user_input.enabled",
    "tools.update_plan.enabled",
    "skills.include_instructions",
    "skills.bundled.enabled",
    "include_apps_instructions",
    "include_collaboration_mode_instructions",
    "include_environment_context",
    "include_permissions_instructions",
    "analytics.enabled",
)

# No setting outranks these fields of a model's entry in Codex's catalogue. They bring `exec`, `spawn_agent` and more.
_NO_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class _Catalogue(msgspec.Struct):
    models: list[dict[str, Any]]


def plain_model_arguments(instructions_path: Path, catalogue_path: Path) -> list[str]:
    """Return the arguments that take away Codex's tools, and put a file's text in the place of its own prompt."""
    settings = ['web_search="disabled"', "project_doc_max_bytes=0"]
    for feature in _DISABLED_FEATURES:
        settings.append(f"features.{feature}=false")
    for name in _DISABLED_SETTINGS:
        settings.append(f"{name}=false")
    settings.append(f"model_instructions_file={_quoted(str(instructions_path))}")
    settings.append(f"model_catalog_json={_quoted(str(catalogue_path))}")
    return _as_arguments(settings)


def catalogue_without_tools(output: str) -> bytes | None:
    """Return the catalogue that `codex debug models` printed, less each model's tools. None if it printed none."""
    # A launcher may print a line before the JSON.
    for text in (output, *reversed(output.split("\n"))):
        try:
            models = msgspec.json.decode(text, type=_Catalogue).models
        except (msgspec.MsgspecError, RecursionError):
            continue
        for model in models:
            model.update(_NO_TOOLS)
        return msgspec.json.encode(_Catalogue(models))
    return None


def has_key(environ: Mapping[str, str]) -> bool:
    """Return whether Codex will sign in with an API key, and not with the user's login."""
    return bool(environ.get(KEY_VARIABLE, "").strip())


def server_address(environ: Mapping[str, str]) -> str:
    """Return the other server that `codex-cli` is to use, or "" for OpenAI.

    Under a login it is always OpenAI: the address may be there for an `openai:` model of the same run.
    """
    if not has_key(environ):
        return ""
    return environ.get("OPENAI_BASE_URL", "").strip()


def server_arguments(address: str, environ: Mapping[str, str]) -> list[str]:
    """Return the arguments that send Codex to an address, if one is given. It does not read OPENAI_BASE_URL itself.

    The server becomes a provider of its own, so it is given the API key or nothing, and never the login.
    """
    if not address:
        return []
    fields = [
        'name="OPENAI_BASE_URL"',
        f"base_url={_quoted(address)}",
        'wire_api="responses"',
        "request_max_retries=1",
        "stream_max_retries=1",
    ]
    if has_key(environ):
        fields.append(f"env_key={_quoted(KEY_VARIABLE)}")
    settings = ['model_provider="dreaming"']
    for field in fields:
        settings.append(f"model_providers.dreaming.{field}")
    return _as_arguments(settings)


def global_instruction_tokens(environ: Mapping[str, str], home: Path) -> int:
    """Return the tokens of the user's global AGENTS.md, which Codex adds to every request under a login."""
    if has_key(environ):
        return 0
    folder = Codex().folder(home, environ)
    for name in (*Codex.loading.user_files, *Codex.loading.user_fallback_files):  # It loads the first that has text.
        with suppress(DreamingError):  # Codex goes on without a file that cannot be read.
            text = decode(read_bytes(folder / name) or b"").strip()
            if text:
                return cautious(text)
    return 0


def _quoted(text: str) -> str:
    """Return a text as a TOML string."""
    return json.dumps(text, ensure_ascii=False)


def _as_arguments(settings: Sequence[str]) -> list[str]:
    arguments = []
    for setting in settings:
        arguments += ["-c", setting]
    return arguments
