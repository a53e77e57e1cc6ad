"""`dreaming hook EVENT`, which an agent starts. It answers from the project's hook index, and always exits with 0.

The index is written by `pipeline/hook_index.py`, whose records describe its fields.

This module's start-up is paid before every tool call, so it uses only the cheapest parts of the standard library.
For the same reason, a pattern is compiled only when it is used.
"""

import json
import os
import re
import sys
import time

from dreaming.agents.registry import HOOKS
from dreaming.hosts.hook_calls import ToolCall, error_in, tool_error
from dreaming.records import hook_files
from dreaming.records.trigger_matching import BLOCKED, MARK, fires

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

    from dreaming.hosts.hook_guards import Outcome

    Json = dict[str, Any]

_HEADING = "From this project's memory:"
_AT_START = '"moment": "start"'  # In a line of the log of what was shown.
_MAX_REMINDERS = 5  # In one answer.
_MAX_SEARCHED_CHARACTERS = 20_000  # Of each text that triggers look at.

_TRIGGER_KINDS = ("phrase_set", "regex", "path_glob", "command_prefix")

# The `.git` file of a worktree, as in "gitdir: /code/shop/.git/worktrees/fix". The group is the main checkout.
_WORKTREE_LINK = r"gitdir: (.+)[/\\]\.git[/\\]worktrees[/\\]"

# Windows' flags for a new process.
_DETACHED_PROCESS = 0x008
_CREATE_NEW_PROCESS_GROUP = 0x200


def main(arguments: list[str]) -> None:
    """Print the answer to the event on stdin, if there is one. `arguments` are the words after `dreaming hook`.

    If anything fails, nothing is printed, so the agent's action is allowed.
    """
    try:
        answer = _answer(arguments)
        if answer:
            print(json.dumps(answer), flush=True)
    except Exception as error:
        _record_fault(arguments, error)


def data_folder() -> str:
    """Return the folder of the ledger and the hook indexes."""
    chosen = os.environ.get("DREAMING_HOME")
    if chosen:
        return os.path.abspath(chosen)
    return hook_files.usual_folder("data", os.environ, os.path.expanduser("~"))


def _answer(arguments: list[str]) -> "Json":
    """Return the answer to the event, which is empty if there is nothing to say."""
    # After the event, each option is followed by its value.
    options = dict(zip(arguments[1::2], arguments[2::2], strict=True))
    if "--home" in options:
        os.environ["DREAMING_HOME"] = options["--home"]
    agent = options.get("--agent", "claude")
    event = _event_named(_event_argument(arguments), agent)
    payload = json.loads(sys.stdin.buffer.read().strip() or "{}")

    handlers = {
        "start": _at_session_start,
        "prompt": _at_prompt,
        "before": _before_tool_call,
        "after": _after_tool_call,
        "stop": _at_turn_end,
        "end": _at_session_end,
    }
    moment = HOOKS[agent].events[event]
    return handlers[moment](_Invocation(agent, event, payload))


def _event_argument(arguments: list[str]) -> str:
    return arguments[0] if arguments else ""


def _event_named(name: str, agent: str) -> str:
    """Return the agent's own spelling of an event: "PreCompact" for "pre-compact". Raise KeyError if it has none."""
    events = {event.lower(): event for event in HOOKS[agent].events}
    return events[name.replace("-", "").lower()]


def _record_fault(arguments: list[str], error: Exception) -> None:
    """Leave a note for `dreaming status`."""
    # The error's own text is left out, because it might hold the user's words.
    message = f'"dreaming hook {_event_argument(arguments)}" failed with {type(error).__name__}.'
    try:
        path = os.path.join(data_folder(), hook_files.FAULT)
        _write_line(path, {"at": _now(), "message": message}, os.O_TRUNC)
    except OSError:
        print(message, file=sys.stderr)


class _Invocation:
    """One start of the hook: the agent's event, and the hook index of the project that it happened in."""

    def __init__(self, agent: str, event: str, payload: "Json") -> None:
        self.agent = agent
        self.event = event
        self.payload = payload
        self.data = data_folder()
        self.hooks = HOOKS[agent]
        self.checkout = _checkout_around(payload.get("cwd") or os.getcwd())
        self.root = _project_root(self.checkout)
        self.session = str(payload.get("session_id") or "")
        self.index = self._read_index()
        self._shown_log = os.path.join(self.data, hook_files.SHOWN, f"{hook_files.name_for(self.session)}.jsonl")
        self._guard_log = os.path.join(self.data, hook_files.GUARDED, hook_files.name_for(self.session))
        self._is_catching_up = False

    def project_file(self, extension: str) -> str:
        """Return the path of one of this project's files in the folder of hook indexes."""
        return os.path.join(self.data, hook_files.INDEXES, f"{hook_files.name_for(self.root)}.{extension}")

    def _read_index(self) -> "Json":
        """Return the project's hook index, which is empty if none has been written."""
        index: Json = json.loads(_read_text(self.project_file("json")) or "{}")
        if index.get("root") != self.root:
            return {}
        return index

    def catch_up(self) -> None:
        """Start the hidden `catch-up` command, which writes a new index, unless this hook has started it already."""
        if self._is_catching_up:
            return
        self._is_catching_up = True
        _start_in_background([sys.executable, "-P", "-m", "dreaming", "catch-up", "--project", self.root])

    def triggered_memories(self, texts: dict[str, str]) -> "list[Json]":
        """Return the memories with a trigger that fires. `texts` has the text for each kind of trigger to look at."""
        searched = {}
        for kind, text in texts.items():
            if text:
                searched[kind] = text[:_MAX_SEARCHED_CHARACTERS].encode(errors="replace").decode()
        all_in_lower_case = " ".join(searched.values()).lower()

        positions = []
        for needle, kind, value, position in self.index.get("triggers", ()):
            # Looking for the needle is cheap, and rules out most triggers.
            if needle in all_in_lower_case and kind in searched and fires(kind, value, searched[kind]):
                positions.append(position)
        return [self.index["items"][position] for position in dict.fromkeys(positions)]

    def tool_call(self) -> ToolCall:
        """Return the tool call that the event is about."""
        return ToolCall(self.payload, self.hooks, (self.checkout, self.root))

    def memories_for(self, call: ToolCall, *, guards: bool = False) -> "list[Json]":
        """Return the memories with a trigger that fits a call. With `guards`, only those that block it."""
        text = call.text.lower()
        positions = []
        for needle, kind, value, position in self.index.get("triggers", ()):
            if needle not in text or kind == "phrase_set" or (guards and "guard" not in self.index["items"][position]):
                continue
            from dreaming.adherence.from_triggers import pattern_fields
            from dreaming.hosts.hook_guards import fits

            # A guard on a path does not block reading it.
            if fits(pattern_fields(kind, [value], with_reads=not guards), call):
                positions.append(position)
        return [self.index["items"][position] for position in dict.fromkeys(positions)]

    def guards_with_checks(self) -> "list[Json]":
        """Return the guards that have a check, and whose rule is still there."""
        return [guard for guard in self.index.get("checks", ()) if self.is_current(guard["memory"])]

    def guard_log(self) -> str:
        """Return what those guards have noted of this session."""
        return _read_text(self._guard_log)

    def follow(self, outcome: "Outcome") -> "tuple[str, Json]":
        """Note an outcome in the session's log. Return the reason to block, or else "" and any notice for the user."""
        if outcome.log:
            _write(self._guard_log, "".join(f"{guard_id} {role}\n" for guard_id, role in outcome.log), os.O_APPEND)
        if outcome.blocking:
            return self.show([BLOCKED], [guard["memory"] for guard, _ in outcome.blocking]), {}
        if not outcome.giving_way:
            return "", {}
        rules = "; ".join(check.rule for check in outcome.giving_way)
        return "", {"systemMessage": f"dreaming: a guard gave way, so as not to trap the agent. Not kept: {rules}"}

    def is_current(self, memory: "Json") -> bool:
        """Return whether a memory in the index may still be shown. If its files have changed, start to catch up.

        After an edit by hand, nothing from a file is shown until it has been read again. A guard is the exception:
        it holds for as long as its file has its words.
        """
        modified_times = self.index["stamps"][memory["source"]]
        if all(_modified_time(path) == indexed_time for path, indexed_time in modified_times.items()):
            return True
        self.catch_up()
        if not memory.get("guard"):
            return False
        file, words = memory["guard"]
        return words in _read_text(file)

    def remind(self, memories: "list[Json]") -> "Json":
        """Return an answer that shows those of the memories that this session has not been shown, if any."""
        return self.add_context(self.reminder(memories))

    def reminder(self, memories: "list[Json]") -> str:
        """Return the text that shows those of the memories that this session has not been shown, or else ""."""
        if not memories:
            return ""
        # Having been listed at the start is no reason to hold back a reminder, which comes at the right moment.
        shown_before = "".join(line for line in _read_text(self._shown_log).splitlines() if _AT_START not in line)
        unseen = []
        for memory in memories:
            if json.dumps(memory["id"]) not in shown_before and self.is_current(memory):
                unseen.append(memory)
        if not unseen:
            return ""
        return self.show([_HEADING], unseen[:_MAX_REMINDERS])

    def show(self, opening_lines: list[str], memories: "list[Json]") -> str:
        """Return the text that shows the memories to the agent, and log that this session has been shown them."""
        if memories:
            record = {
                "at": _now(),
                "project": self.root,
                "session": self.session,
                "memories": [memory["id"] for memory in memories],
                "moment": self.hooks.events[self.event],
            }
            _write_line(self._shown_log, record, os.O_APPEND)
        lines = list(opening_lines)
        for memory in memories:
            lines.append(f"- {memory['text']}")
        body = "\n".join(lines).replace(MARK, "memory")  # No memory may close the tag early.
        return f"<{MARK}>\n{body}\n</{MARK}>"

    def add_context(self, text: str) -> "Json":
        """Return an answer that adds the text to the agent's context. With no text it is empty."""
        if not text:
            return {}
        if self.hooks.takes_context_at_top_level:
            return {"additionalContext": text}
        return {"hookSpecificOutput": {"hookEventName": self.event, "additionalContext": text}}

    def deny(self, reason: str) -> "Json":
        """Return an answer that blocks the tool call."""
        if self.hooks.denies_at_top_level:
            return {"decision": "deny", "reason": reason}
        output = {"hookEventName": self.event, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": output}


def _at_session_start(invocation: _Invocation) -> "Json":
    """Show the memories that this agent does not load by itself, and any notice for the user."""
    index = invocation.index
    if not index:
        invocation.catch_up()
    memories = []
    for position in [*index.get("top", {}).get(invocation.agent, ()), *_missing_from_the_worktree(invocation)]:
        memory = index["items"][position]
        if invocation.is_current(memory):
            memories.append(memory)

    answer: Json = {}
    lines = []
    notice = _health_warning(invocation.data) or _daily_notice(invocation)
    if notice:
        answer["systemMessage"] = notice
        lines.append(notice)
    if memories:
        lines.append(_HEADING)
    if lines:
        answer.update(invocation.add_context(invocation.show(lines, memories)))
    return answer


def _missing_from_the_worktree(invocation: _Invocation) -> list[int]:
    """Return the lessons that the agent loads in the main checkout, and that this worktree's files do not have."""
    checkout = invocation.checkout
    if checkout == invocation.root:
        return []
    is_nested = checkout.startswith(os.path.join(invocation.root, ""))
    positions = []
    for lesson in invocation.index.get("in_worktrees", {}).get(invocation.agent, ()):
        if is_nested and lesson["is_inherited"]:
            continue
        if not any(lesson["line"] in _read_text(os.path.join(checkout, file)) for file in lesson["files"]):
            positions.append(lesson["item"])
    return positions


def _health_warning(data: str) -> str:
    """Return a warning if the status is red, or else ""."""
    health = json.loads(_read_text(os.path.join(data, hook_files.HEALTH)) or "{}")
    if health.get("status") == "red":
        worst = health["reasons"][0]
        return f"dreaming is red. {worst['message']} Fix: {worst['fix']}"
    turns_red_at = health.get("red_at")
    if turns_red_at and turns_red_at < _now():
        return "dreaming is red. Its nightly run has not succeeded lately. Fix: dreaming status"
    return ""


def _daily_notice(invocation: _Invocation) -> str:
    """Return the index's notice the first time on each day, and "" after that."""
    today = _now().partition("T")[0]
    last_told_file = invocation.project_file("told")
    notice = invocation.index.get("notice")
    if not notice or today in _read_text(last_told_file):
        return ""
    _write_line(last_told_file, today, os.O_TRUNC)
    return str(notice)


def _at_prompt(invocation: _Invocation) -> "Json":
    """Remind the agent of the memories that the user's message triggers."""
    prompt = str(invocation.payload.get("prompt") or "")
    if invocation.guard_log() and MARK not in prompt:  # If the last turn did not end by itself, it was interrupted.
        from dreaming.adherence.evaluator import INTERRUPTION
        from dreaming.hosts.hook_guards import judge_moment

        invocation.follow(judge_moment(invocation.guards_with_checks(), INTERRUPTION, invocation.guard_log()))
    return invocation.remind(invocation.triggered_memories(dict.fromkeys(_TRIGGER_KINDS, prompt)))


def _before_tool_call(invocation: _Invocation) -> "Json":
    """Block the call if a guard fires. Otherwise remind the agent of the memories that the call triggers."""
    call = invocation.tool_call()
    guards = [memory for memory in invocation.memories_for(call, guards=True) if invocation.is_current(memory)]
    if guards:
        return invocation.deny(invocation.show([BLOCKED], guards))

    notice: Json = {}
    if invocation.index.get("checks"):
        from dreaming.hosts.hook_guards import judge_call

        reason, notice = invocation.follow(judge_call(invocation.guards_with_checks(), call, invocation.guard_log()))
        if reason:
            return invocation.deny(reason)
    if not invocation.hooks.takes_context_before_a_call:
        return notice
    return notice | invocation.remind(_memories_for_call(invocation, call, error=""))


def _memories_for_call(invocation: _Invocation, call: ToolCall, error: str) -> "list[Json]":
    """Return the memories to remind the agent of, for a call and for its error if it has one."""
    memories = invocation.memories_for(call)
    for memory in invocation.triggered_memories({"regex": f"{call.paths}\n{error}".strip(), "phrase_set": error}):
        if memory not in memories:
            memories.append(memory)
    return memories


def _after_tool_call(invocation: _Invocation) -> "Json":
    """Remind the agent of the memories that the call or its error triggers."""
    error = error_in(invocation.payload, invocation.hooks)
    reminder = invocation.reminder(_memories_for_call(invocation, invocation.tool_call(), error))
    if reminder and invocation.hooks.drops_context_with_an_error and tool_error(invocation.payload):
        # The call has failed already, so this only puts our reason in the place of its error.
        return invocation.deny(f"{error}\n\n{reminder}")
    return invocation.add_context(reminder)


def _at_turn_end(invocation: _Invocation) -> "Json":
    """Keep the agent going, once, if a guard requires something of it before the end of the turn."""
    if not invocation.guard_log():
        return {}
    from dreaming.adherence.evaluator import TURN_END
    from dreaming.hosts.hook_guards import judge_moment

    reason, notice = invocation.follow(judge_moment(invocation.guards_with_checks(), TURN_END, invocation.guard_log()))
    if reason:
        return {"decision": "block", "reason": reason}
    return notice


def _at_session_end(invocation: _Invocation) -> "Json":
    """Have the session's transcript read, in the background."""
    invocation.catch_up()
    return {}


def _checkout_around(cwd: str) -> str:
    """Return the top of the checkout around a folder, or else the folder. A repository at home claims nothing."""
    cwd = os.path.realpath(cwd)
    folder = cwd
    while not os.path.exists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder or parent == os.path.realpath(os.path.expanduser("~")):
            return cwd
        folder = parent
    return folder


def _project_root(checkout: str) -> str:
    """Return the main checkout that a worktree belongs to. Any other folder is its own root."""
    link = re.match(_WORKTREE_LINK, _read_text(os.path.join(checkout, ".git")))
    if link:
        return os.path.realpath(os.path.join(checkout, link[1]))
    return checkout


def _start_in_background(command: list[str]) -> None:
    """Start a command in a session of its own, and do not wait for it."""
    if sys.platform == "linux":  # Importing `subprocess` would take longer than all the rest of the hook.
        null_streams = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 1, 2)]
        try:
            os.posix_spawn(command[0], command, os.environ, file_actions=null_streams, setsid=True)
            return
        except NotImplementedError:  # Conda's Python is built without `setsid`.
            pass

    from subprocess import DEVNULL, Popen

    flags = 0
    if os.name == "nt":
        flags = _DETACHED_PROCESS | _CREATE_NEW_PROCESS_GROUP
    Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True, creationflags=flags)


def _now() -> str:
    fixed_time = os.environ.get("DREAMING_NOW")
    if fixed_time:
        from dreaming.records.events import instant

        return instant(fixed_time)
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())


def _modified_time(path: str) -> int:
    """Return when a file or folder last changed, in nanoseconds, or 0 if that cannot be read."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _read_text(path: str) -> str:
    """Return the text of a regular file, or "" if there is none at the path."""
    if not os.path.isfile(path):  # Reading a pipe would never end.
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def _write_line(path: str, value: object, open_flag: int) -> None:
    """Write a line of JSON, as `_write` does."""
    _write(path, json.dumps(value) + "\n", open_flag)


def _write(path: str, text: str, open_flag: int) -> None:
    """Write to a file that only its owner can read. `open_flag` is O_APPEND or O_TRUNC."""
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    descriptor = os.open(path, os.O_CREAT | os.O_WRONLY | open_flag, 0o600)
    with open(descriptor, "w") as file:
        file.write(text)
