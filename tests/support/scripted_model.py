"""A model server on loopback that follows a script, for the real agents. It keeps every request.

It speaks the four APIs that they use: Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini's.
"""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# The name of each agent's shell tool, with the name of its argument.
SHELL_TOOLS = {
    "Bash": "command",
    "bash": "command",
    "exec_command": "cmd",
    "run_shell_command": "command",
    "shell_command": "command",
}


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    """Runs a command through whichever shell tool the agent offers."""

    command: str


@dataclass
class Use:
    """Calls the tool whose name ends in this. A text in the place of arguments is a script, for Codex's `exec`."""

    tool: str
    arguments: dict | str = field(default_factory=dict)


@dataclass
class Structured:
    """Answers with a JSON document, in the way that the request asks for one."""

    document: dict


@dataclass
class Stop:
    """Ends an answer early, for a reason in the words of the Messages or the Responses API."""

    reason: str


@dataclass
class Refuse:
    status: int
    body: dict


@dataclass
class Request:
    api: str
    body: dict
    key: str = ""  # The API key or token that came with it.

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []

    @property
    def text(self):
        """Every string in the request, but for the descriptions of tools."""
        return "\n".join(_strings({key: value for key, value in self.body.items() if key != "tools"}))

    @property
    def tools(self):
        offered = list(self.body.get("tools") or [])
        for message in self.messages:
            offered += message.get("tools") or []
        names = []
        for tool in offered:
            for member in tool.get("functionDeclarations") or tool.get("tools") or [tool]:
                names.append(member.get("name") or member.get("function", {}).get("name") or member["type"])
        return names


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _strings(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)


class ScriptedModel:
    """Each request that offers tools takes the next step. Side requests, such as for a title, take none."""

    def __init__(self):
        self.requests = []
        self._steps = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def will(self, *steps):
        """Forget earlier requests, and answer the next ones with these steps."""
        self.requests = []
        self._steps = list(steps)

    @property
    def turns(self):
        """The requests of the conversation itself."""
        return [request for request in self.requests if request.tools]

    def answer(self, request):
        self.requests.append(request)
        takes_any_request = self._steps and isinstance(self._steps[0], (Structured, Stop, Refuse))
        if not self._steps or not (request.tools or takes_any_request):
            return Say("Done.")
        step = self._steps.pop(0)
        if isinstance(step, Shell):
            return _shell_call(step.command, request.tools)
        if isinstance(step, Structured):
            if "StructuredOutput" in request.tools:
                return Use("StructuredOutput", step.document)
            return Say(json.dumps(step.document))
        if isinstance(step, Use):
            named = [name for name in request.tools if name == step.tool]
            named += [name for name in request.tools if name.endswith(step.tool)]
            return Use([*named, step.tool][0], step.arguments)
        return step


def _shell_call(command, tools):
    for name, argument in SHELL_TOOLS.items():
        if name in tools:
            extra = {"description": "A step"} if name == "bash" else {}
            return Use(name, {argument: command, **extra})
    return Use("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}));")


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.headers.get("upgrade") == "websocket":
            self._send({"error": "Use HTTP."}, status=426)  # After any other status, Codex tries five times.
            return
        self._send({"error": "Not scripted."}, status=404)

    def do_HEAD(self):
        self._send_bytes(b"", "text/plain", 200)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if "count" in self.path.lower():
            self._send({"input_tokens": 100, "totalTokens": 100})
            return
        replies = {"/messages": self._messages, "/responses": self._responses, "/chat/": self._chat, "": self._gemini}
        api = next(part for part in replies if part in self.path)
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        step = self.server.model.answer(Request(api.strip("/") or "gemini", body, key))
        if isinstance(step, Refuse):
            self._send(step.body, status=step.status)
        else:
            replies[api](body, step)

    def _send_bytes(self, data, content_type, status):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _send(self, document, status=200):
        self._send_bytes(json.dumps(document).encode(), "application/json", status)

    def _stream(self, events, ending=""):
        lines = []
        for event in events:
            if "type" in event:
                lines.append(f"event: {event['type']}\n")
            lines.append(f"data: {json.dumps(event)}\n\n")
        self._send_bytes(("".join(lines) + ending).encode(), "text/event-stream", 200)

    def _messages(self, body, step):
        if isinstance(step, Use):
            start = {"type": "tool_use", "id": _new_id("toolu"), "name": step.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
            whole = start | {"input": step.arguments}
            stop = "tool_use"
        elif isinstance(step, Stop):
            start = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": "I"}
            whole = start | {"text": "I"}
            stop = step.reason
        else:
            start = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": step.text}
            whole = start | {"text": step.text}
            stop = "end_turn"
        message = {
            "id": _new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "stop_reason": None,
            "usage": {"input_tokens": 1000, "output_tokens": 50},
        }
        if not body.get("stream"):
            self._send(message | {"content": [whole], "stop_reason": stop})
            return
        self._stream(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": start},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}},
                {"type": "message_stop"},
            ]
        )

    def _responses(self, body, step):
        if isinstance(step, Stop):
            response = {"id": _new_id("resp"), "incomplete_details": {"reason": step.reason}}
            self._stream([{"type": "response.incomplete", "response": response}])
            return
        if isinstance(step, Say):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        elif isinstance(step.arguments, str):
            item = {"type": "custom_tool_call", "call_id": _new_id("call"), "name": step.tool, "input": step.arguments}
        else:
            arguments = json.dumps(step.arguments)
            item = {"type": "function_call", "call_id": _new_id("call"), "name": step.tool, "arguments": arguments}
        response = {"id": _new_id("resp")}
        usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
        self._stream(
            [
                {"type": "response.created", "response": response},
                {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": _new_id("item")}},
                {"type": "response.completed", "response": response | {"usage": usage}},
            ]
        )

    def _chat(self, body, step):
        if isinstance(step, Use):
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
            message = {"role": "assistant", "tool_calls": [call]}
            finish = "tool_calls"
        else:
            message = {"role": "assistant", "content": step.text}
            finish = "stop"
        head = {"id": _new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
        usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
        if not body.get("stream"):
            self._send(head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage})
            return
        content = head | {"choices": [{"index": 0, "delta": message}]}
        end = head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}
        self._stream([content, end], ending="data: [DONE]\n\n")

    def _gemini(self, body, step):
        if isinstance(step, Use):
            part = {"functionCall": {"name": step.tool, "args": step.arguments}, "thoughtSignature": "c2lnbg=="}
        elif body.get("generationConfig", {}).get("responseMimeType") == "application/json":
            part = {"text": json.dumps({"reasoning": "Done.", "next_speaker": "user"})}  # It asks who speaks next.
        else:
            part = {"text": step.text}
        response = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 50, "totalTokenCount": 1050},
        }
        if "stream" in self.path:
            self._stream([response])
        else:
            self._send(response)
