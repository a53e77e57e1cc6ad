"""`dreaming hook EVENT`: what an agent starts. It reads a briefing, answers, and always exits with 0.

Its start-up is paid before every tool call, so it uses only the cheapest parts of the standard library.
"""

import json
import os
import re
import sys
import time

from dreaming.agents.registry import HOOKS
from dreaming.records import hook_files
from dreaming.records.trigger_matching import BLOCKED, MARK, fires, tool_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_EDITS = ("edit", "multiedit", "write", "notebookedit", "write_file", "replace", "apply_patch")
_MOST, _LONGEST = 5, 20_000  # Reminders at a time, and characters that are searched.


def data_folder() -> str:
    chosen = os.environ.get("DREAMING_HOME")
    if chosen:
        return os.path.abspath(chosen)
    return hook_files.usual_folder("data", os.environ, os.path.expanduser("~"))


def _now() -> str:
    if clock := os.environ.get("DREAMING_NOW"):
        from dreaming.records.events import instant

        return instant(clock)
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())


def _read(*parts: str) -> str:
    if not os.path.isfile(path := os.path.join(*parts)):  # A pipe would never end.
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def _put(path: str, record: object, flag: int) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with open(os.open(path, os.O_CREAT | os.O_WRONLY | flag, 0o600), "w") as file:
        file.write(json.dumps(record) + "\n")


def _root(cwd: str) -> str:
    """The main checkout around a folder. A repository in the home folder claims nothing under it."""
    folder = cwd = os.path.realpath(cwd)
    while not os.path.exists(git := os.path.join(folder, ".git")):
        folder, inner = os.path.dirname(folder), folder
        if folder in (inner, os.path.realpath(os.path.expanduser("~"))):
            return cwd
    linked = re.match(r"gitdir: (.+)[/\\]\.git[/\\]worktrees[/\\]", _read(git)) if os.path.isfile(git) else None
    return os.path.realpath(os.path.join(folder, linked[1])) if linked else folder


def _stamp(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


class _Visit:
    def __init__(self, agent: str, event: str, given: "Json") -> None:
        self.agent, self.event, self.given, self.data = agent, event, given, data_folder()
        self.root, self.session = _root(given.get("cwd") or os.getcwd()), str(given.get("session_id") or "")
        self._log = os.path.join(self.data, hook_files.SHOWN, f"{hook_files.name_for(self.session)}.jsonl")
        found = json.loads(_read(self.data, hook_files.INDEXES, f"{hook_files.name_for(self.root)}.json") or "{}")
        self.briefing: Json = found if found.get("root") == self.root else {}
        self._started = False

    def catch_up(self) -> None:
        """Once, in the background. Importing `subprocess` would take longer than all the rest."""
        command = [sys.executable, "-P", "-m", "dreaming", "catch-up", "--project", self.root]
        if self._started:
            return
        self._started = True
        if sys.platform == "linux":
            streams = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in range(3)]
            try:
                os.posix_spawn(command[0], command, os.environ, file_actions=streams, setsid=True)
                return
            except NotImplementedError:  # Conda's Python is built without `setsid`.
                pass
        from subprocess import DEVNULL, Popen

        apart = 0x208 * (os.name == "nt")  # DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP.
        Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True, creationflags=apart)

    def stands(self, item: "Json") -> bool:
        """After an edit by hand, a file is not shown until it is read again. A guard holds while its words do."""
        if all(_stamp(path) == was for path, was in self.briefing["stamps"][item["source"]].items()):
            return True
        self.catch_up()
        return bool(item.get("guard") and item["guard"][1] in _read(item["guard"][0]))

    def unseen(self, items: "list[Json]") -> "list[Json]":
        seen = _read(self._log) if items else ""
        return [each for each in items if json.dumps(each["id"]) not in seen and self.stands(each)]

    def show(self, items: "list[Json]", *lines: str) -> str:
        if items:
            shown = {
                "at": _now(),
                "project": self.root,
                "session": self.session,
                "memories": [each["id"] for each in items],
            }
            _put(self._log, shown, os.O_APPEND)
        body = "\n".join([*lines, *(f"- {each['text']}" for each in items)]).replace(MARK, "memory")
        return f"<{MARK}>\n{body}\n</{MARK}>"

    def context(self, text: str) -> "Json":
        return {"hookSpecificOutput": {"hookEventName": self.event, "additionalContext": text}}

    def firing(self, texts: dict[str, str]) -> "list[Json]":
        """`texts` are by the kind of trigger that may look at them."""
        texts = {kind: text[:_LONGEST].encode(errors="replace").decode() for kind, text in texts.items() if text}
        lowered = " ".join(texts.values()).lower()
        found = {
            at: None
            for needle, kind, value, at in self.briefing.get("triggers", ())
            if needle in lowered and kind in texts and fires(kind, value, texts[kind])
        }
        return [self.briefing["items"][at] for at in found]

    def remind(self, items: "list[Json]") -> "Json":
        items = self.unseen(items)[:_MOST]
        return self.context(self.show(items, "From this project's memory:")) if items else {}


def _notice(visit: _Visit) -> str:
    health = json.loads(_read(visit.data, hook_files.HEALTH) or "{}")
    if health.get("status") == "red":
        return f"dreaming is red. {health['reasons'][0]['message']} Fix: {health['reasons'][0]['fix']}"
    if (health.get("red_at") or "9") < _now():
        return "dreaming is red. Its nightly run has not succeeded lately. Fix: dreaming status"
    path, today = os.path.join(visit.data, hook_files.INDEXES, f"{hook_files.name_for(visit.root)}.told"), _now()[:10]
    if visit.briefing.get("notice") and today not in _read(path):
        _put(path, today, os.O_TRUNC)
        return str(visit.briefing["notice"])
    return ""


def _start(visit: _Visit) -> "Json":
    if not visit.briefing:
        visit.catch_up()
    top = [visit.briefing["items"][at] for at in visit.briefing.get("top", {}).get(visit.agent, ())]
    items, notice = [each for each in top if visit.stands(each)], _notice(visit)
    lines = [*filter(None, [notice]), *["From this project's memory:"] * bool(items)]
    return ({"systemMessage": notice} if notice else {}) | (visit.context(visit.show(items, *lines)) if lines else {})


def _call(visit: _Visit) -> tuple[str, str, bool]:
    """The command, the paths, and whether it writes to them."""
    given, tool = visit.given.get("tool_input"), str(visit.given.get("tool_name")).lower()
    given = given if isinstance(given, dict) else {}
    command = given.get("command") or given.get("cmd") or tool_name(tool)
    command = " ".join(command) if isinstance(command, list) else str(command)
    if tool == "apply_patch":
        return "", " ".join(re.findall(r"(?m)^\*\*\* \w+ (?:File|to): (.+)", command)), True
    paths = (str(given.get(key) or "") for key in ("file_path", "notebook_path", "absolute_path", "path"))
    return command, next(filter(None, paths), "").removeprefix(visit.root), tool in _EDITS


def _before(visit: _Visit) -> "Json":
    command, paths, writes = _call(visit)
    fired = visit.firing({"command_prefix": command, "path_glob": paths * writes, "regex": command})
    if guards := [each for each in fired if each.get("guard") and visit.stands(each)]:
        reason = visit.show(guards, BLOCKED)
        if HOOKS[visit.agent].denies_at_top_level:
            return {"decision": "deny", "reason": reason}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": visit.event, **denial}}
    if not HOOKS[visit.agent].takes_context_before_a_call:
        return {}
    return visit.remind(visit.firing({"command_prefix": command, "path_glob": paths, "regex": f"{command} {paths}"}))


def _after(visit: _Visit) -> "Json":
    command, paths, _ = _call(visit)
    result = visit.given.get("tool_response")
    output = str((result.get("error") or result.get("llmContent") or "") if isinstance(result, dict) else result or "")
    failed = (isinstance(result, dict) and result.get("error")) or re.search(
        r"(?i)exit(?:ed with)? code:? -?[1-9]", output
    )
    error = str(visit.given.get("error") or output * bool(failed))
    texts = {"command_prefix": command, "path_glob": paths, "regex": f"{command} {paths}\n{error}", "phrase_set": error}
    return visit.remind(visit.firing(texts))


def _answer(arguments: list[str]) -> "Json":
    options = dict(zip(arguments[1::2], arguments[2::2], strict=True))
    os.environ.update({"DREAMING_HOME": options["--home"]} if "--home" in options else {})
    agent, asked = options.get("--agent", "claude"), "".join(arguments[:1]).replace("-", "").lower()
    known = {event.lower(): (event, moment) for event, moment in HOOKS[agent].events.items()}
    event, moment = known[asked]
    visit = _Visit(agent, event, json.loads(sys.stdin.buffer.read().strip() or "{}"))
    if moment == "end":
        visit.catch_up()
        return {}
    if moment == "prompt":
        kinds = ("phrase_set", "regex", "path_glob", "command_prefix")
        return visit.remind(visit.firing(dict.fromkeys(kinds, str(visit.given.get("prompt") or ""))))
    return {"start": _start, "before": _before, "after": _after}[moment](visit)


def main(arguments: list[str]) -> None:
    try:
        if answer := _answer(arguments):
            print(json.dumps(answer), flush=True)
    except Exception as error:  # The action is allowed. The error's own text might hold the user's words.
        message = f'"dreaming hook {" ".join(arguments[:1])}" failed with {type(error).__name__}.'
        try:
            _put(os.path.join(data_folder(), hook_files.FAULT), {"at": _now(), "message": message}, os.O_TRUNC)
        except OSError:
            print(message, file=sys.stderr)
