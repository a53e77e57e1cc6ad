"""Stand-ins for the paid models: a loopback server that speaks both APIs, and programs that act as the agents.

All of them follow one script, a list of turns. A turn is an answer, as JSON or as raw text, or a `Fails`.
The last turn is repeated.
"""

import fcntl
import json
import re
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY = "a-key-of-no-known-shape"
ECHO = "A turn that answers from the prompt."
NOTHING = {"lessons": [], "edits": []}


@dataclass
class Fails:
    how: str


class Double:
    """What the tests need of any back end. The script and the requests are files, which another process can use."""

    def __init__(self, machine, model):
        self.machine, self.model = machine, model
        self.folder = machine.folder / f"double-{model.replace(':', '-')}"
        self.folder.mkdir()
        self.will(NOTHING)

    def will(self, *turns):
        script = [{"fails": each.how} if isinstance(each, Fails) else {"says": each} for each in turns]
        (self.folder / "script.json").write_text(json.dumps(script))
        (self.folder / "requests.jsonl").write_text("")

    @property
    def requests(self):
        return [json.loads(line) for line in (self.folder / "requests.jsonl").read_text().splitlines()]

    @property
    def prompts(self):
        return [request["prompt"] for request in self.requests]

    def run(self, *words):
        return self.machine.cli("run", "--model", self.model, *words)

    def json(self, *words):
        return json.loads(self.run("--json", *words).stdout)


def _echo(prompt):
    """Each thing that was repeated, in the words that were used last."""
    cited = {}
    for name, words, copies in re.findall(r"(?m)^- (\w{10}) ` (?:no, |again: )?(?:always )?(.*?) `( \(typed)?", prompt):
        cited.setdefault(words, []).extend([name, name] if copies else [name])
    lessons = [
        {"title": do, "do": f"{do.capitalize()}.", "confidence": 9, "signals": names, "known": ""}
        for do, names in cited.items()
        if len(names) > 1 and do.startswith(("use", "never", "squash"))
    ]
    return {"lessons": lessons, "edits": []}


def take_turn(folder, request):
    """Returns how to fail, or else the text to say."""
    with open(folder / "requests.jsonl", "a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)  # Requests can come at once.
        log.seek(0)
        number = len(log.readlines())
        log.write(json.dumps(request) + "\n")
    script = json.loads((folder / "script.json").read_text())
    turn = script[min(number, len(script) - 1)]
    says = turn.get("says", "")
    says = _echo(request["prompt"]) if says == ECHO else says
    return turn.get("fails"), says if isinstance(says, str) else json.dumps(says)


def _anthropic(fails, text):
    stop = {"cut-off": "max_tokens", "refusal": "refusal"}.get(fails, "end_turn")
    content = [{"type": "thinking", "thinking": "", "signature": ""}, {"type": "text", "text": text}]
    usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 200}
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}


def _openai(fails, text):
    message = {"content": None, "refusal": "I cannot help."} if fails == "refusal" else {"content": text}
    choice = {"index": 0, "message": message, "finish_reason": "length" if fails == "cut-off" else "stop"}
    usage = {"prompt_tokens": 2048 if fails == "truncated" else 1000, "completion_tokens": 200}
    return {"object": "chat.completion", "choices": [choice]} | ({} if fails == "no-usage" else {"usage": usage})


_ERRORS = {
    "rate-limit": (429, "Slow down."),
    "denied": (401, f"Incorrect key: {KEY}"),
    "too-long": (400, "prompt is too long: it exceeds the context window"),
    "no-schema": (400, "response_format is not supported"),
    "old-limit": (400, "Use max_completion_tokens instead."),
    "error": (404, "No such model."),
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, data, **headers):
        self.send_response(status)
        for name, value in {"content-length": len(data), "retry-after-ms": 1, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.server.fetched.append(self.path)
        if self.path == "/away":
            self.send(302, b"", location=f"http://localhost:{self.server.server_port}/page")
        else:
            self.send(200, b"<script>hidden()</script><p>The manual&#39;s words.</p>")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if anthropic := self.path == "/v1/messages":
            system, schema = body["system"], body["output_config"]["format"]["schema"]
        else:
            system = body["messages"][0]["content"]
            schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        request = {"system": system, "prompt": body["messages"][-1]["content"], "schema": schema}
        fails, text = take_turn(self.server.folder, request | {"body": body, "key": key})
        if fails == "waits":
            self.server.closing.wait(30)
            text = json.dumps(NOTHING)
        if fails == "timeout":
            self.server.closing.wait(30)
        elif fails == "web-page":
            self.send(200, b"<html></html>")
        else:
            status, message = _ERRORS.get(fails, (200, ""))
            reply = {"error": {"message": message}} if message else (_anthropic if anthropic else _openai)(fails, text)
            self.send(status, json.dumps(reply).encode(), **{"content-type": "application/json"})


def serve(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder, server.closing, server.fetched = folder, threading.Event(), []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server


def install(double, name, place):
    place.mkdir(parents=True, exist_ok=True)
    program = place / name
    program.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        f"import doubles\ndoubles.be({name!r}, {str(double.folder)!r})\n"
    )
    program.chmod(0o755)
    return program


def _claude(fails, text):
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 990, "output_tokens": 200}
    result = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.007, "usage": usage}
    errors = {
        "rate-limit": (429, "API Error: Slow down."),
        "denied": (None, "Not logged in · Please run /login"),
        "cut-off": (None, "API Error: Claude's response exceeded the 16000 output token maximum."),
        "too-long": (400, "Prompt is too long"),
        "error": (404, "No such model."),
    }
    if fails in errors:
        result |= {"is_error": True, "api_error_status": errors[fails][0], "result": errors[fails][1]}
    elif fails == "refusal":
        result |= {"is_error": True, "stop_reason": "refusal", "result": "I cannot help."}
    elif fails == "gives-up":
        result |= {"is_error": True, "subtype": "error_max_structured_output_retries", "errors": ["Five times."]}
    else:
        result |= {"result": "", "structured_output": json.loads(text)} if text[:1] == "{" else {"result": text}
    print(json.dumps(result))
    return result["is_error"]


def _codex(fails, text):
    errors = {
        "rate-limit": "exceeded retry limit, last status: 429 Too Many Requests",
        "denied": "unexpected status 401 Unauthorized",
        "cut-off": "Incomplete response returned, reason: max_output_tokens",
        "refusal": "Incomplete response returned, reason: content_filter",
        "too-long": "Codex ran out of room in the model's context window.",
        "error": "No such model.",
    }
    events = [{"type": "thread.started", "thread_id": "t"}, {"type": "error", "message": "Reconnecting... 1/5"}]
    if fails in errors:
        events.append({"type": "turn.failed", "error": {"message": errors[fails]}})
    else:
        events += [{"type": "item.completed", "item": {"type": "command_execution"}}] * (fails == "uses-a-tool")
        events.append({"type": "item.completed", "item": {"id": "0", "type": "agent_message", "text": text}})
        events.append({"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 200}})
    print("A newer version is out.", *map(json.dumps, events), sep="\n")
    return fails in errors


def be(name, folder):
    """The body of a stand-in program."""
    import os
    import subprocess

    words, given, folder = sys.argv[1:], sys.stdin.read(), Path(folder)

    def after(flag):
        return words[words.index(flag) + 1]

    if name == "claude":
        request = {"system": after("--system-prompt"), "prompt": given, "schema": json.loads(after("--json-schema"))}
    else:
        system, mark, prompt = given.rpartition("\n\n[dreaming:")
        schema = json.loads(Path(after("--output-schema")).read_text())
        request = {"system": system, "prompt": mark[2:] + prompt, "schema": schema}
    fails, text = take_turn(folder, request | {"words": words, "cwd": os.getcwd(), "env": dict(os.environ)})
    if fails == "timeout":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        (folder / "child").write_text(str(child.pid))
        time.sleep(60)
    if fails == "old":
        sys.exit("error: unknown option '--safe-mode'")
    if fails == "crash":
        sys.exit("\x1b[31mSegmentation fault")
    sys.exit((_claude if name == "claude" else _codex)(fails, text))
