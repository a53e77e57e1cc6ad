"""Our hooks in each agent's settings."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.errors import DreamingError
from dreaming.files import Draft, read_bytes
from dreaming.hosts import jsonc
from dreaming.pipeline.env import Env

MADE = "hooks.json"  # Beside the ledger: for each file, the tables that we had to add, and "" for the file itself.


_OURS = re.compile(r" -P -m dreaming hook \w+ --agent \w+")
_SECONDS = 5


def files(env: Env) -> dict[str, Path]:
    """Return the file for our hooks, for each agent that takes hooks and has a folder on this machine."""
    paths = {}
    for name, hooks in HOOKS.items():
        folder = AGENTS[name].folder(env.home, env.environ)
        if folder and folder.is_dir():
            paths[name] = folder / hooks.settings_file
    return paths


def made(env: Env) -> dict[str, list[str]]:
    try:
        return msgspec.json.decode(read_bytes(env.data / MADE) or b"{}", type=dict[str, list[str]])
    except msgspec.MsgspecError as error:
        raise DreamingError(f"{env.data / MADE} is damaged: {error}. Delete it, and try again.") from error


def _hooks(text: str) -> dict[str, list[Any]]:
    found = jsonc.load(text)
    hooks = found.get("hooks", {}) if isinstance(found, dict) else None
    if not isinstance(hooks, dict) or not all(
        isinstance(hooks.get(each, []), list) for known in HOOKS.values() for each in known.events
    ):
        raise ValueError("`hooks` is not a table of lists")
    return {event: groups for event, groups in hooks.items() if isinstance(groups, list)}


def _ours(text: str) -> Iterator[jsonc.Path]:
    """A group that someone has added their own hook to loses only ours."""
    for event, groups in _hooks(text).items():
        for at, group in enumerate(groups):
            inner = group.get("hooks") if isinstance(group, dict) else None
            for place, hook in enumerate(inner if isinstance(inner, list) else ()):
                if isinstance(hook, dict) and _OURS.search(str(hook.get("command"))):
                    yield ("hooks", event, at, *(("hooks", place) if len(group["hooks"]) > 1 else ()))


def _without(text: str, added: list[str]) -> str:
    while path := next(_ours(text), None):
        text = jsonc.remove(text, path)
    for event in (event for event, groups in _hooks(text).items() if not groups and event in added):
        text = jsonc.remove(text, ("hooks", event))
    settings = jsonc.load(text)
    return (
        jsonc.remove(text, ("hooks",))
        if "hooks" in added and isinstance(settings, dict) and settings.get("hooks") == {}
        else text
    )


def _group(agent: str, event: str, env: Env) -> dict[str, object]:
    home = ["--home", str(env.data)] if env.environ.get("DREAMING_HOME") else []
    words = [sys.executable.replace(os.sep, "/"), "-P", "-m", "dreaming", "hook", event, "--agent", agent, *home]
    timeout = _SECONDS * HOOKS[agent].timeout_units_per_second
    return {"hooks": [{"type": "command", "command": shlex.join(words), "timeout": timeout}]}


def _with(text: str, agent: str, env: Env, added: list[str]) -> str:
    groups, settings = {event: _group(agent, event, env) for event in HOOKS[agent].events}, jsonc.load(text)
    if isinstance(settings, dict) and "hooks" not in settings:
        added += ("hooks", *groups)
        return jsonc.insert(text, (), "hooks", {event: [group] for event, group in groups.items()})
    for event, group in reversed(groups.items()):
        if event in _hooks(text):
            text = jsonc.insert(text, ("hooks", event), None, group)
        else:
            text = jsonc.insert(text, ("hooks",), event, [group])
            added.append(event)
    return text


def draft(env: Env, edits: Draft, *, wanted: bool) -> dict[str, list[str]]:
    """Returns what `made` should say afterwards."""
    record = made(env)
    agents = {str(path): agent for agent, path in files(env).items()}
    for name in dict.fromkeys([*agents, *record]):
        added, data = record.get(name, []), edits.read(Path(name))
        try:
            text = _without("{\n}\n" if data is None else data.decode(), added)
            added = [""] * (data is None or ("" in added and text == "{\n}\n"))
            is_wanted = wanted and name in agents
            text = _with(text, agents[name], env, added) if is_wanted else text
            jsonc.load(text)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            env.diagnostics.warn(f"{name} could not be parsed ({cause}), and was left alone. Repair it and try again.")
            continue
        edits.write(Path(name), None if added == [""] and not is_wanted else text.encode())
        record[name] = added
        if not is_wanted:
            del record[name]
    return record
