"""Adds our hooks to each agent's settings, and takes them out again.

Every agent's settings have this shape, in which each event has a list of groups:

    {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "..."}]}]}}

To hold our groups we may have to add an event, the "hooks" table or the file itself. These additions are recorded
beside the ledger, so that taking the hooks out gives back every byte.
"""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.errors import DreamingError
from dreaming.files import Draft, read_bytes
from dreaming.ledger import side_files
from dreaming.pipeline.env import Env
from dreaming.text import jsonc

# For each settings file that has our hooks, what we added to hold them: events, "hooks" and `_WHOLE_FILE`.
Additions = dict[str, list[str]]

_ADDITIONS_FILE = "hooks.json"
_WHOLE_FILE = ""
_EMPTY_SETTINGS = "{\n}\n"
_TIMEOUT_SECONDS = 5

# A command that we installed, as in "/usr/bin/python3 -P -m dreaming hook PreToolUse --agent claude".
_OUR_COMMAND = re.compile(r" -P -m dreaming hook \w+ --agent \w+")


class _Settings(NamedTuple):
    """The text of a settings file, and what we added to it to hold our hooks."""

    text: str
    additions: list[str]


def settings_files(env: Env) -> dict[str, Path]:
    """Return the file for our hooks, for each agent that takes hooks and has a folder on this machine."""
    paths = {}
    for name, hooks in HOOKS.items():
        folder = AGENTS[name].folder(env.home, env.environ)
        if folder and folder.is_dir():
            paths[name] = folder / hooks.settings_file
    return paths


def draft_hooks(env: Env, draft: Draft, *, install: bool) -> Additions:
    """Draft each agent's settings with our hooks, or without them. Return what to save once the draft is written.

    A file that cannot be parsed is left alone, with a warning.
    """
    additions = _read_additions(env)
    agent_by_file = {str(path): agent for agent, path in settings_files(env).items()}
    # A file that has our hooks loses them if no agent reads it now.
    for file in dict.fromkeys([*agent_by_file, *additions]):
        path = Path(file)
        gets_hooks = install and file in agent_by_file
        data = draft.read(path)
        try:
            settings = _without_our_hooks(data, additions.get(file, []))
            if gets_hooks:
                settings = _with_our_hooks(settings, agent_by_file[file], env)
            jsonc.load(settings.text)  # Never write what cannot be read back.
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            env.diagnostics.warn(f"{file} could not be parsed ({cause}), and was left alone. Repair it and try again.")
            continue

        if gets_hooks:
            draft.write(path, settings.text.encode())
            additions[file] = settings.additions
        else:
            is_only_ours = _WHOLE_FILE in settings.additions
            draft.write(path, None if is_only_ours else settings.text.encode())
            additions.pop(file, None)
    return additions


def save_additions(env: Env, additions: Additions) -> None:
    """Record what `draft_hooks` returned."""
    side_files.save(env.data / _ADDITIONS_FILE, additions)


def _read_additions(env: Env) -> Additions:
    path = env.data / _ADDITIONS_FILE
    try:
        return msgspec.json.decode(read_bytes(path) or b"{}", type=Additions)
    except msgspec.MsgspecError as error:
        raise DreamingError(f"{path} is damaged: {error}. Delete it, and try again.") from error


def _without_our_hooks(data: bytes | None, additions: list[str]) -> _Settings:
    """Return a file's settings without our hooks, and without those of our additions that are then empty."""
    if data is None:
        return _Settings(_EMPTY_SETTINGS, [_WHOLE_FILE])

    text = data.decode()
    while True:
        path = _find_our_hook(text)
        if path is None:
            break
        text = jsonc.remove(text, path)

    for event, groups in _groups_by_event(text).items():
        if event in additions and not groups:
            text = jsonc.remove(text, ("hooks", event))
    document = jsonc.load(text)
    if "hooks" in additions and isinstance(document, dict) and document.get("hooks") == {}:
        text = jsonc.remove(text, ("hooks",))

    if _WHOLE_FILE in additions and text == _EMPTY_SETTINGS:
        return _Settings(text, [_WHOLE_FILE])
    return _Settings(text, [])


def _find_our_hook(text: str) -> jsonc.KeyPath | None:
    """Return what to remove to take out the first of our hooks, or None if there is none.

    That is its group, unless someone has added a hook of their own to the group.
    """
    for event, groups in _groups_by_event(text).items():
        for group_position, group in enumerate(groups):
            hooks = _hooks_in(group)
            for hook_position, hook in enumerate(hooks):
                if not _is_ours(hook):
                    continue
                if len(hooks) == 1:
                    return ("hooks", event, group_position)
                return ("hooks", event, group_position, "hooks", hook_position)
    return None


def _groups_by_event(text: str) -> dict[str, list[Any]]:
    """Return each event's groups. Raise ValueError if the settings have a shape that we cannot add to."""
    document = jsonc.load(text)
    table = None
    if isinstance(document, dict):
        table = document.get("hooks", {})
    if not isinstance(table, dict):
        raise ValueError("`hooks` is not a table of lists")

    groups_by_event = {}
    for key, value in table.items():
        if isinstance(value, list):
            groups_by_event[key] = value
        elif _is_known_event(key):  # Another key may be a setting, such as "enabled".
            raise ValueError("`hooks` is not a table of lists")
    return groups_by_event


def _is_known_event(key: str) -> bool:
    return any(key in hooks.events for hooks in HOOKS.values())


def _hooks_in(group: object) -> list[Any]:
    if isinstance(group, dict) and isinstance(group.get("hooks"), list):
        return list(group["hooks"])
    return []


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and _OUR_COMMAND.search(str(hook.get("command"))) is not None


def _with_our_hooks(settings: _Settings, agent: str, env: Env) -> _Settings:
    """Return the settings with a group of ours for each of the agent's events."""
    text = settings.text
    additions = list(settings.additions)
    events = HOOKS[agent].events

    document = jsonc.load(text)
    if isinstance(document, dict) and "hooks" not in document:
        table = {event: [_our_group(agent, event, env)] for event in events}
        return _Settings(jsonc.insert(text, (), "hooks", table), [*additions, "hooks", *events])

    for event in reversed(events):  # Each is inserted first, so they end up in order.
        group = _our_group(agent, event, env)
        if event in _groups_by_event(text):
            text = jsonc.insert(text, ("hooks", event), None, group)
        else:
            text = jsonc.insert(text, ("hooks",), event, [group])
            additions.append(event)
    return _Settings(text, additions)


def _our_group(agent: str, event: str, env: Env) -> dict[str, object]:
    python = sys.executable.replace(os.sep, "/")
    words = [python, "-P", "-m", "dreaming", "hook", event, "--agent", agent]
    if env.environ.get("DREAMING_HOME"):
        words += ["--home", str(env.data)]
    timeout = _TIMEOUT_SECONDS * HOOKS[agent].timeout_units_per_second
    return {"hooks": [{"type": "command", "command": shlex.join(words), "timeout": timeout}]}
