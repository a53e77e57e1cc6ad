"""What every reader keeps of a call so that checks can judge it: its edits, its arguments and its branch."""

import json
import os
import re

from dreaming.records.events import CallKind, Edit
from dreaming.records.tool_arguments import edits_in
from dreaming.transcripts.readers.loose_json import Json

# In lower case, the tools by which the agents hand work to a subagent.
_DELEGATING_TOOLS = ("task", "agent", "workflow", "spawn_agent", "delegate_to_agent", "invoke_agent")
# In lower case, the agents' built-in subagents that only read.
_READING_SUBAGENTS = ("explore", "plan", "claude-code-guide", "codebase_investigator")
_SUBAGENT_ARGUMENTS = ("subagent_type", "agent_type", "agent_name")

# What git prints for a commit: "[fix-totals 1a2b3c4] Round half up". The group is the branch.
_COMMIT_LINE = re.compile(r"(?m)^\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,40}\] ")


def edits_of(action: CallKind, arguments: Json, cwd: str) -> tuple[Edit, ...]:
    """Return the files that a call changes. A relative path is joined to the session's folder."""
    if action != "edit":
        return ()
    edits = []
    for requested in edits_in(arguments):
        path = requested.path
        if not path.startswith(("/", "~")):
            path = os.path.normpath(os.path.join(cwd, path))
        edits.append(Edit(path, requested.added, requested.removed, is_new=requested.is_whole_file))
    return tuple(edits)


def details_of(action: CallKind, arguments: Json) -> str:
    """Return a call's arguments as JSON, or "" if the call's other fields hold them."""
    if action != "other" or not arguments:
        return ""
    # The text is cut later, so the short values come first.
    shortest_first = sorted(arguments.items(), key=lambda item: len(str(item[1])))
    return json.dumps(dict(shortest_first), ensure_ascii=False)


def starts_subagent(tool: str, arguments: Json) -> bool:
    """Return whether a call starts a subagent that may edit files and run commands."""
    if tool.lower() not in _DELEGATING_TOOLS:
        return False
    return not any(str(arguments.get(name)).lower() in _READING_SUBAGENTS for name in _SUBAGENT_ARGUMENTS)


def branch_committed_to(output: str) -> str:
    """Return the branch that git names in the output of a commit, or "". It is surer than the agent's own record."""
    commit_line = _COMMIT_LINE.search(output)
    return commit_line[1] if commit_line else ""
