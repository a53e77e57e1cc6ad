"""What the tests of hooks, the MCP server and the plugin need to know about each real agent."""

import json
import re

from support.formats import Learnings
from support.scripted_model import Use

OPTIONS = {
    "codex": [
        "--dangerously-bypass-hook-trust",  # Otherwise a person must trust each hook in the terminal.
        "--config=mcp_optional_startup_grace_ms=30000",  # The scripted model answers before a server has started.
        "--config=analytics.enabled=false",  # Offline, it would wait five seconds to send them.
    ]
}
# With any plugin, OpenCode first waits for npm, which tries for over a minute if it is not told that it is offline.
NPM_OFFLINE = {"npm_config_offline": "true"}


def use_a_store_that_no_agent_loads(machine):
    """Return the store. Whatever of it reaches the model has come through us."""
    store = Learnings(machine)
    machine.configure(f'stores = ["{store.name}"]\n')
    return store


def ask(agent, prompt, *steps, cwd=None):
    """Run one turn, with our hooks allowed, and return the text of its last request."""
    agent.machine.env |= NPM_OFFLINE
    return agent.ask(prompt, *steps, cwd=cwd, options=OPTIONS.get(agent.name, ()))


def marks_by_request(agent):
    """Return, for each request of the last turn, the words like MARK_PUSH that it has more of than the one before."""
    new_marks = []
    earlier = []
    for request in agent.model.turns:
        marks = re.findall(r"MARK_[A-Z]+", request.text)
        added = sorted(marks)
        for mark in earlier:
            added.remove(mark)
        new_marks.append(added)
        earlier = marks
    return new_marks


def call_our_server(agent, tool, arguments):
    """Return the step that calls a tool of the server that `init` registered."""
    if agent.name == "codex":
        return Use("exec", f"text(await tools.mcp__dreaming__{tool}({json.dumps(arguments)}));")
    if agent.name == "claude":
        return Use(f"mcp__dreaming__{tool}", arguments)
    return Use(tool, arguments)


def write_file(agent, path):
    """Return the step that makes a file with the agent's own tool for edits."""
    patch = f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch"
    steps = {
        "claude": Use("Write", {"file_path": str(path), "content": "text"}),
        "codex": Use("exec", f"text(await tools.apply_patch({json.dumps(patch)}));"),
        "gemini": Use("write_file", {"file_path": str(path), "content": "text"}),
        "opencode": Use("write", {"filePath": str(path), "content": "text"}),
        "copilot": Use("create", {"path": str(path), "file_text": "text"}),
    }
    return steps[agent.name]
