"""Stand-ins for the paid models: a loopback server that speaks both APIs, and programs that act as the agents.

All of them follow one script, which is a list of turns. A turn is an answer, as JSON or as raw text, or a `Fails`.
The last turn is repeated.

A stand-in program imports this file by itself, so it may import only the standard library.
"""

import fcntl
import json
import os
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY = "a-key-of-no-known-shape"
ECHO = "A turn that answers from the prompt."
NOTHING = {"lessons": [], "edits": []}

_SCRIPT_FILE = "script.json"
_REQUESTS_FILE = "requests.jsonl"
_WRITES_CHECKS_FILE = "writes-checks"


@dataclass
class Fails:
    """A turn in which the stand-in misbehaves in the way named, such as "timeout" or "rate-limit"."""

    how: str


class Double:
    """What the tests need of any back end. The script and the requests are files, which another process can use."""

    def __init__(self, machine, model):
        self.machine = machine
        self.model = model
        self.folder = machine.folder / f"double-{model.replace(':', '-')}"
        self.folder.mkdir()
        self.will(NOTHING)

    def will(self, *turns):
        """Set the script, and forget the requests so far."""
        script = []
        for turn in turns:
            if isinstance(turn, Fails):
                script.append({"fails": turn.how})
            else:
                script.append({"says": turn})
        (self.folder / _SCRIPT_FILE).write_text(json.dumps(script))
        (self.folder / _REQUESTS_FILE).write_text("")

    def writes_checks(self):
        """Have the requests for checks follow the script too. Otherwise they get an empty answer, unlogged."""
        (self.folder / _WRITES_CHECKS_FILE).touch()

    @property
    def requests(self):
        *lines, _still_being_written = (self.folder / _REQUESTS_FILE).read_text().split("\n")
        return [json.loads(line) for line in lines]

    @property
    def prompts(self):
        return [request["prompt"] for request in self.requests]

    def run(self, *words):
        """Run `dreaming run` with this model, and return the command's result."""
        return self.machine.cli("run", "--model", self.model, *words)

    def json(self, *words):
        """Run `dreaming run --json` with this model, and return the parsed output."""
        return json.loads(self.run("--json", *words).stdout)


# Following the script.

# A quote in a prompt, such as "- 0123456789 ` no, use pnpm ` (typed". Its groups are the signal's id,
# the words without their lead-in, and the mark of a message that was typed more than once.
_QUOTE = r"(?m)^- (\w{10}) ` (?:no, |again: )?(?:always )?(.*?) `( \(typed)?"


def take_turn(folder, request):
    """Log a request, and return its turn as a pair: how to fail, or None, and the text to say."""
    is_for_checks = request["schema"] and not {"rules", "confirmations"}.isdisjoint(request["schema"]["properties"])
    if is_for_checks and not (folder / _WRITES_CHECKS_FILE).exists():
        return None, json.dumps({"rules": [], "confirmations": []})

    with open(folder / _REQUESTS_FILE, "a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)  # Several requests can come at once.
        log.seek(0)
        earlier_count = len(log.readlines())
        log.write(json.dumps(request) + "\n")

    script = json.loads((folder / _SCRIPT_FILE).read_text())
    turn = script[min(earlier_count, len(script) - 1)]
    answer = turn.get("says", "")
    if answer == ECHO:
        answer = _echo(request["prompt"])
    if not isinstance(answer, str):
        answer = json.dumps(answer)
    return turn.get("fails"), answer


def _echo(prompt):
    """Return an answer with a lesson for each rule that a prompt quotes more than once."""
    citations = {}
    for signal_id, words, repeat_mark in re.findall(_QUOTE, prompt):
        signal_ids = citations.setdefault(words, [])
        signal_ids.append(signal_id)
        if repeat_mark:
            signal_ids.append(signal_id)

    lessons = []
    for words, signal_ids in citations.items():
        if len(signal_ids) > 1 and words.startswith(("use", "never", "squash")):
            rule = f"{words.capitalize()}."
            lessons.append({"title": words, "do": rule, "confidence": 9, "signals": signal_ids, "known": ""})
    return {"lessons": lessons, "edits": []}


# The server.

_POLL_SECONDS = 0.01
_MAX_STALL_SECONDS = 30
_HTTP_ERRORS = {
    "rate-limit": (429, "Slow down."),
    "denied": (401, f"Incorrect key: {KEY}"),
    "too-long": (400, "prompt is too long: it exceeds the context window"),
    "no-schema": (400, "response_format is not supported"),
    "old-limit": (400, "Use max_completion_tokens instead."),
    "error": (404, "No such model."),
    "overloaded": (529, "Overloaded."),
    "broken": (500, "The authentication service fell over."),
    "gateway": (504, "No answer upstream."),
    "chokes-on-schema": (500, "json_schema is unknown"),
}


def serve(folder):
    """Start a server on the loopback address that follows the script in a folder, and return it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder = folder
    server.closing = threading.Event()  # Set it to release the requests that are stalling.
    server.fetched = []  # The path of each GET.
    threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
    return server


class Handler(BaseHTTPRequestHandler):
    """Answers a POST as Anthropic's or OpenAI's API does, and a GET with a web page."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.fetched.append(self.path)
        if self.path == "/away":  # The same server, but by a name that the tests do not allow.
            self.send(302, b"", location=f"http://localhost:{self.server.server_port}/page")
        else:
            self.send(200, b"<script>hidden()</script><p>The manual&#39;s words.</p>")

    def do_POST(self):
        is_anthropic = self.path == "/v1/messages"
        failure, text = take_turn(self.server.folder, self._read_request(is_anthropic))
        if failure == "waits":
            self.server.closing.wait(_MAX_STALL_SECONDS)
            text = json.dumps(NOTHING)

        if failure == "timeout":
            self.server.closing.wait(_MAX_STALL_SECONDS)
        elif failure == "web-page":
            self.send(200, b"<html></html>")
        elif failure in _HTTP_ERRORS:
            status, message = _HTTP_ERRORS[failure]
            self._send_json(status, {"error": {"message": message}})
        elif is_anthropic:
            self._send_json(200, _anthropic_response(failure, text))
        else:
            self._send_json(200, _openai_response(failure, text))

    def send(self, status, data, **extra_headers):
        self.send_response(status)
        headers = {"content-length": len(data), "retry-after-ms": 1, **extra_headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _send_json(self, status, document):
        self.send(status, json.dumps(document).encode(), **{"content-type": "application/json"})

    def _read_request(self, is_anthropic):
        """Return the request in the form that `Double.requests` gives."""
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if is_anthropic:
            system = body["system"]
            schema = body["output_config"]["format"]["schema"]
        else:
            system = body["messages"][0]["content"]
            schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        bearer_token = self.headers.get("authorization", "").removeprefix("Bearer ")
        return {
            "system": system,
            "prompt": body["messages"][-1]["content"],
            "schema": schema,
            "body": body,
            "key": self.headers.get("x-api-key") or bearer_token,
        }


def _anthropic_response(failure, text):
    stop_reasons = {"cut-off": "max_tokens", "refusal": "refusal", "off-schema": "schema_enforcement_failed"}
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "", "signature": ""}, {"type": "text", "text": text}],
        "stop_reason": stop_reasons.get(failure, "end_turn"),
        "usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 200},
    }


def _openai_response(failure, text):
    choice = {"index": 0, "message": {"content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 200}
    response = {"object": "chat.completion", "choices": [choice], "usage": usage}
    if failure == "refusal":
        choice["message"] = {"content": None, "refusal": "I cannot help."}
    elif failure == "cut-off":
        choice["finish_reason"] = "length"
    elif failure == "truncated":
        usage["prompt_tokens"] = 2048
    elif failure == "no-usage":
        del response["usage"]
    return response


# The programs.

_PROGRAM = """\
#!{python}
import sys
sys.path.insert(0, {support_folder!r})
import doubles
doubles.be({name!r}, {script_folder!r})
"""


def install(double, name, place):
    """Write a stand-in for "claude" or "codex" in the folder `place`, and return its path."""
    place.mkdir(parents=True, exist_ok=True)
    source = _PROGRAM.format(
        python=sys.executable,
        support_folder=str(Path(__file__).parent),
        name=name,
        script_folder=str(double.folder),
    )
    program = place / name
    program.write_text(source)
    program.chmod(0o755)
    return program


def be(name, folder):
    """Act as the program "claude" or "codex" for one turn of the script in a folder, and exit."""
    folder = Path(folder)
    if sys.argv[1:3] == ["debug", "models"]:
        print(json.dumps({"models": []}))
        return
    request = _claude_request() if name == "claude" else _codex_request()
    request.update(words=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ))
    failure, text = take_turn(folder, request)

    if failure == "timeout":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        (folder / "child").write_text(str(child.pid))
        time.sleep(60)
    if failure == "old":
        sys.exit("error: unknown option '--safe-mode'")
    if failure == "crash":
        sys.exit("\x1b[31mSegmentation fault")
    if name == "claude":
        _exit_as_claude(text)
    else:
        _exit_as_codex(failure, text)


def _option_value(option):
    return sys.argv[sys.argv.index(option) + 1]


def _claude_request():
    return {
        "system": _option_value("--system-prompt"),
        "prompt": sys.stdin.read(),
        "schema": json.loads(_option_value("--json-schema")),
    }


def _codex_request():
    schema_path = Path(_option_value("--output-schema"))
    return {
        "system": schema_path.with_name("instructions.md").read_text(),
        "prompt": sys.stdin.read(),
        "schema": json.loads(schema_path.read_text()),
    }


def _exit_as_claude(text):
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 990, "output_tokens": 200}
    result = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.007, "usage": usage}
    if text.startswith("{"):
        result.update(result="", structured_output=json.loads(text))
    else:
        result.update(result=text)
    print(json.dumps(result))
    sys.exit(0)


def _exit_as_codex(failure, text):
    print("A newer version is out.")  # As a launcher might.
    print(json.dumps({"type": "thread.started", "thread_id": "t"}))
    print(json.dumps({"type": "error", "message": "Reconnecting... 1/5"}))
    if failure == "denied":  # A login that has run out, which only OpenAI can give.
        print(json.dumps({"type": "turn.failed", "error": {"message": "unexpected status 401 Unauthorized"}}))
        sys.exit(1)
    if failure == "uses-a-tool":
        print(json.dumps({"type": "item.completed", "item": {"type": "command_execution"}}))
    print(json.dumps({"type": "item.completed", "item": {"id": "0", "type": "agent_message", "text": text}}))
    print(json.dumps({"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 200}}))
    sys.exit(0)
