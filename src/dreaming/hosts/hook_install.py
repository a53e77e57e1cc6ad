"""Adds our hooks to each agent's settings, and takes them out again.

Most agents' settings have this shape, in which each event has a list of groups:

    {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "..."}]}]}}

An agent that starts no commands itself gets a plugin, which is a file of our own that starts them.
"""

import json
import re
import shlex
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.files import decode, read_bytes
from dreaming.hosts.agent_settings import WHOLE_FILE, AgentSettings, CannotEditError, SettingsText, dreaming_command
from dreaming.pipeline.env import Env, open_env
from dreaming.settings import Options
from dreaming.text import jsonc

_TIMEOUT_SECONDS = 5
_PLUGIN_START = "// Written by `dreaming init`"

# A command that we installed, as in "/usr/bin/python3 -P -m dreaming hook PreToolUse --agent claude".
_OUR_COMMAND = re.compile(r" -P -m dreaming hook \w+ --agent \w+")


def settings_files(env: Env) -> dict[str, Path]:
    """Return the file for our hooks, for each agent that takes hooks and has a folder on this machine."""
    paths = {}
    for name, hooks in HOOKS.items():
        folder = AGENTS[name].folder(env.home, env.environ)
        if folder and folder.is_dir():
            paths[name] = folder / hooks.settings_file
    return paths


def agents_without_a_turn_end_hook(options: Options) -> list[str]:
    """Return the titles of the agents whose hooks were installed before there was one for the end of a turn."""
    titles = []
    with open_env(options, writing=False) as env:
        for name, path in settings_files(env).items():
            settings = decode(read_bytes(path) or b"")
            stop_events = [event for event, moment in HOOKS[name].events.items() if moment == "stop"]
            if _OUR_COMMAND.search(settings) and any(
                f" dreaming hook {event} " not in settings for event in stop_events
            ):
                titles.append(AGENTS[name].title)
    return titles


def draft_hooks(env: Env, settings: AgentSettings, *, install: bool) -> None:
    """Draft each agent's settings with our hooks, or without them."""
    agent_by_file = {path: agent for agent, path in settings_files(env).items()}
    # A file that has our hooks loses them if no agent reads it now.
    for path in dict.fromkeys([*agent_by_file, *settings.files_with("hooks")]):
        is_plugin = path.suffix != ".json"
        if install and path in agent_by_file:
            add = _with_our_plugin if is_plugin else _with_our_hooks
            settings.add("hooks", path, partial(add, agent=agent_by_file[path], env=env))
        else:
            settings.remove("hooks", path, _without_our_plugin if is_plugin else _without_our_hooks)


def _with_our_plugin(settings: SettingsText, *, agent: str, env: Env) -> SettingsText:
    """Return the text of our plugin for an agent, to replace any earlier one."""
    if _without_our_plugin(settings).text:
        raise CannotEditError("It is not our plugin. To have ours, rename that one first.")
    commands = {event: _our_command(agent, event, env) for event in HOOKS[agent].events}
    text = files("dreaming.hosts").joinpath(HOOKS[agent].plugin).read_text("utf-8")
    text = text.replace("__TIMEOUT_MILLISECONDS__", str(_TIMEOUT_SECONDS * 1000))
    text = text.replace("__COMMANDS__", json.dumps(commands, indent=2))
    return SettingsText(text, [WHOLE_FILE])


def _without_our_plugin(settings: SettingsText) -> SettingsText:
    if settings.text.startswith(_PLUGIN_START):
        return SettingsText("", [WHOLE_FILE])
    return settings


def _without_our_hooks(settings: SettingsText) -> SettingsText:
    """Return the settings without our hooks, and without those of our additions that are then empty."""
    text, additions = settings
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

    jsonc.load(text)  # Never write what cannot be read back.
    return SettingsText(text, [addition for addition in additions if addition == WHOLE_FILE])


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


def _with_our_hooks(settings: SettingsText, *, agent: str, env: Env) -> SettingsText:
    """Return the settings with our hooks. If they have just those already, every byte stays."""
    edited = _with_new_groups(settings, agent, env)
    if jsonc.load(edited.text) == jsonc.load(settings.text):  # This also proves that it can be read back.
        return settings
    return edited


def _with_new_groups(settings: SettingsText, agent: str, env: Env) -> SettingsText:
    """Return the settings with a group of ours for each of the agent's events, in the place of any earlier one."""
    earlier_groups = _groups_by_event(settings.text)
    text, additions = _without_our_hooks(settings)
    events = HOOKS[agent].events

    document = jsonc.load(text)
    if isinstance(document, dict) and "hooks" not in document:
        table = {event: [_our_group(agent, event, env)] for event in events}
        return SettingsText(jsonc.insert(text, (), "hooks", table), [*additions, "hooks", *events])

    for event in reversed(events):  # Each is inserted first, so they end up in order.
        group = _our_group(agent, event, env)
        if event in _groups_by_event(text):
            position = 0
            if HOOKS[agent].trusts_by_position:
                position = _position_that_moves_no_other(earlier_groups[event])
            text = jsonc.insert(text, ("hooks", event), None, group, position)
        else:
            text = jsonc.insert(text, ("hooks",), event, [group])
            additions.append(event)
    return SettingsText(text, additions)


def _position_that_moves_no_other(groups: list[Any]) -> int:
    """Return where our group is among an event's groups, or else the position after the last."""
    for position, group in enumerate(groups):
        hooks = _hooks_in(group)
        if hooks and all(_is_ours(hook) for hook in hooks):
            return position
    return len(groups)


def _our_group(agent: str, event: str, env: Env) -> dict[str, object]:
    hooks = HOOKS[agent]
    timeout = hooks.longest_timeouts.get(event, _TIMEOUT_SECONDS) * hooks.timeout_units_per_second
    command = shlex.join(_our_command(agent, event, env))
    if hooks.blocks_if_a_hook_fails:
        command += " ; exit 0"  # Otherwise, removing this Python would block every tool call.
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _our_command(agent: str, event: str, env: Env) -> list[str]:
    words = dreaming_command("hook", event, "--agent", agent)
    if env.environ.get("DREAMING_HOME"):
        words += ["--home", str(env.data)]
    return words
