"""One invented history, as each agent writes it, by code that shares nothing with the readers.

A session is a series of steps, each one of:

    ("says", text)                          a person types a prompt
    ("injects", text)                       the agent files text of its own under the user's role
    ("runs", command, output, exit_code)    the agent runs a shell command
"""

import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import zstandard

from dreaming.transcripts.synthetic import Transcript

FIRST_DAY = datetime(2026, 3, 1, 9, tzinfo=UTC)
SECONDS_BETWEEN_RECORDS = 20


class Step(NamedTuple):
    kind: str
    text: str  # The prompt, or the command.
    output: str = ""
    exit_code: int | dict = 0  # For OpenCode, it may be fields of the call's state instead.


class Agent:
    """Saves sessions in a machine's home. A subclass has a `write` for one agent's format."""

    def __init__(self, machine):
        self.machine = machine
        self.home = machine.home

    def save(self, *steps, name=None, cwd=None, parent=None):
        """Write a session a day after the last, set `path` to its file, and return its name.

        With a name that it has already, that session is written again. With a parent, it is a
        subagent's.
        """
        if name is None:
            self.machine.days += 1
            name = f"ses_{self.machine.days:04}"
        self.name = name
        self.start = FIRST_DAY + timedelta(days=int(name.removeprefix("ses_")))
        steps = [Step(*step) for step in steps]
        self.path = self.write(steps, str(cwd or self.machine.project), parent)
        return name

    def time_of(self, position):
        return self.start + timedelta(seconds=SECONDS_BETWEEN_RECORDS * position)

    def timestamp(self, position):
        return self.time_of(position).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def write_lines(self, path, records):
        return self.machine.write(path, "".join(json.dumps(record) + "\n" for record in records))

    def write_document(self, path, document):
        return self.machine.write(path, json.dumps(document, indent=2))


class Claude(Agent):
    def write(self, steps, cwd, parent):
        transcript = Transcript(self.name, cwd, self.start)
        for step in steps:
            if step.kind == "runs":
                transcript.runs(step.text, step.output, failed=bool(step.exit_code))
            else:
                transcript.says(step.text, isMeta=step.kind == "injects", isSidechain=bool(parent))
                transcript.replies("Done.")
        return transcript.save(self.home)


class Codex(Agent):
    """Its methods give records as pairs of a type and a payload."""

    def prompt_event(self, text):
        return "event_msg", {"type": "user_message", "message": text, "images": []}

    def message(self, role, text):
        return "response_item", {"type": "message", "role": role, "content": [{"text": text}]}

    def function_call(self, ref, tool, arguments, output):
        call = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments), "call_id": ref}
        result = {"type": "function_call_output", "call_id": ref, "output": output}
        return [("response_item", call), ("response_item", result)]

    def command(self, ref, step):
        metadata = {"exit_code": step.exit_code, "duration_seconds": 0.1}
        output = json.dumps({"output": step.output, "metadata": metadata})
        return self.function_call(ref, "shell", {"command": ["bash", "-lc", step.text]}, output)

    def write(self, steps, cwd, parent, **header_fields):
        header = {"id": self.name, "cwd": cwd, "cli_version": "0.99.0", "source": "cli"}
        if parent:
            header["source"] = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}
        records = [("session_meta", header | header_fields)]

        first_session = header_fields.get("forked_from_id", self.name)  # A fork keeps its turns' ids.
        for position, step in enumerate(steps):
            if step.kind == "runs":
                records.extend(self.command(f"call_{self.name}_{position}", step))
                continue
            records.append(("turn_context", {"turn_id": f"{first_session}-{position}", "cwd": cwd}))
            records.append(self.message("user", step.text))
            if step.kind == "says":
                records.append(self.prompt_event(step.text))
            records.append(self.message("assistant", "Done."))

        lines = []
        for position, (kind, payload) in enumerate(records):
            lines.append({"timestamp": self.timestamp(position), "type": kind, "payload": payload})
        folder = self.home / f".codex/sessions/{self.start:%Y/%m/%d}"
        return self.write_lines(folder / f"rollout-{self.start:%FT%H-%M-%S}-{self.name}.jsonl", lines)


class LaterCodex(Codex):
    """Later versions record items in place of events, and compress their rollouts."""

    def completed_item(self, item):
        return "event_msg", {"type": "item_completed", "item": item}

    def prompt_event(self, text):
        editor_context = "# Context from my IDE setup:\n\nnever trust this tab\n\n"
        content = [{"type": "text", "text": f"{editor_context}## My request for Codex:\n{text}"}]
        return self.completed_item({"type": "UserMessage", "content": content})

    def command(self, ref, step):
        # A command is recorded in one of two ways. Its length picks one, so that both are tested.
        if len(step.text) % 2:
            execution = {
                "type": "CommandExecution",
                "id": ref,
                "command": ["/bin/zsh", "-lc", step.text],
                "exit_code": step.exit_code,
                "aggregated_output": step.output,
            }
            return [self.completed_item(execution)]
        header = f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {step.exit_code}"
        output = f"{header}\nOutput:\n{step.output}"
        return self.function_call(ref, "exec_command", {"cmd": step.text}, output)

    def write(self, steps, cwd, parent, **header_fields):
        plain = super().write(steps, cwd, parent, **header_fields)
        compressed = self.machine.write(f"{plain}.zst", zstandard.compress(plain.read_bytes()))
        plain.unlink()
        return compressed


class Gemini(Agent):
    def header(self, cwd, parent):
        return {
            "sessionId": self.name,
            "projectHash": hashlib.sha256(cwd.encode()).hexdigest(),
            "kind": "subagent" if parent else "main",
        }

    def tool_call(self, ref, step):
        output = f"Output: {step.output}"
        if step.exit_code:
            output += f"\nExit Code: {step.exit_code}"
        return {
            "id": ref,
            "name": "run_shell_command",
            "args": {"command": step.text},
            "status": "success",
            "result": [{"functionResponse": {"response": {"output": output}}}],
        }

    def messages(self, steps):
        for position, step in enumerate(steps):
            message = {"id": f"{self.name}-{position}", "timestamp": self.timestamp(position)}
            if step.kind == "runs":
                yield message | {
                    "type": "gemini",
                    "content": "",
                    "toolCalls": [self.tool_call(message["id"], step)],
                    "tokens": {"input": 9, "output": 2},
                }
            elif step.kind == "says":
                yield message | {"type": "user", "content": [{"text": step.text}]}
            else:
                injected = f"<session_context>{step.text}</session_context>"
                yield message | {"type": "user", "content": [{"text": injected}]}

    def write(self, steps, cwd, parent):
        header = self.header(cwd, parent)
        path = self.home / f".gemini/tmp/{header['projectHash']}/chats/session-{self.name}.json"
        return self.write_document(path, header | {"messages": list(self.messages(steps))})


class LaterGemini(Gemini):
    """Later versions keep a log, in which a message is written again once it has its calls."""

    def note_typed_lines(self, folder, lines):
        """Add to the list of what was entered at the keyboard, which all of a project's chats share."""
        path = folder / "logs.json"
        entries = json.loads(path.read_text()) if path.exists() else []
        entries = [entry for entry in entries if entry.get("sessionId") != self.name]
        for line in lines:
            entries.append({"sessionId": self.name, "message": line, "timestamp": self.timestamp(0)})
        self.write_document(path, entries)

    def write(self, steps, cwd, parent):
        folder = self.home / ".gemini/tmp" / cwd.rpartition("/")[2]
        self.machine.write(folder / ".project_root", cwd)
        self.note_typed_lines(folder, [step.text for step in steps if step.kind == "says" and not parent])
        records = [self.header(cwd, parent) | {"startTime": self.timestamp(0)}]
        for message in self.messages(steps):
            records.append(message | {"toolCalls": []})
            records.append({"$set": {"lastUpdated": message["timestamp"]}})
            records.append(message)
        if parent:
            return self.write_lines(folder / "chats" / parent / f"{self.name}.jsonl", records)
        return self.write_lines(folder / "chats" / f"session-{self.name}.jsonl", records)


class OpenCode(Agent):
    SCHEMA = """
        PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS session (
            id PRIMARY KEY, parent_id, directory, title, time_created, time_updated, permission
        );
        CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, data);
        CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, data);
    """

    def milliseconds(self, position):
        return int(self.time_of(position).timestamp()) * 1000

    def tool_part(self, ref, step):
        state = {"status": "completed", "input": {"command": step.text}, "output": step.output}
        if isinstance(step.exit_code, dict):
            state.update(step.exit_code)
        else:
            state["metadata"] = {"exit": step.exit_code}
        return {"type": "tool", "tool": "bash", "callID": ref, "state": state}

    def messages(self, steps):
        """Yield the id, the fields and the one part of each step's message."""
        for position, step in enumerate(steps):
            if step.kind == "runs":
                role = "assistant"
                part = self.tool_part(f"{self.name}-{position}", step)
            else:
                role = "user"
                part = {"type": "text", "text": step.text, "synthetic": step.kind == "injects"}
            message = {"role": role, "time": {"created": self.milliseconds(position)}}
            yield f"msg_{self.name}_{position:03}", message, part

    def write(self, steps, cwd, parent):
        path = self.home / ".local/share/opencode/opencode.db"
        path.parent.mkdir(parents=True, exist_ok=True)
        created = self.milliseconds(0)
        updated = created + len(steps)
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(self.SCHEMA)
            session_row = (self.name, parent, cwd, created, updated)
            db.execute("REPLACE INTO session VALUES (?, ?, ?, '', ?, ?, NULL)", session_row)
            for message_id, message, part in self.messages(steps):
                message_row = (message_id, self.name, json.dumps(message))
                db.execute("REPLACE INTO message VALUES (?, ?, ?)", message_row)
                part_row = (f"prt_{message_id}", message_id, self.name, json.dumps(part))
                db.execute("REPLACE INTO part VALUES (?, ?, ?, ?)", part_row)
        return path


class EarlierOpenCode(OpenCode):
    """Earlier versions keep a JSON file for each session, message and part."""

    def write(self, steps, cwd, parent):
        storage = self.home / ".local/share/opencode/storage"
        for message_id, message, part in self.messages(steps):
            message_path = storage / f"message/{self.name}/{message_id}.json"
            self.write_document(message_path, {"id": message_id} | message)
            part_path = storage / f"part/{message_id}/prt_{message_id}.json"
            self.write_document(part_path, {"id": f"prt_{message_id}"} | part)

        updated = 10 ** len(steps)  # So that the session's file grows with each step.
        session = {"id": self.name, "directory": cwd, "parentID": parent, "time": {"updated": updated}}
        return self.write_document(storage / f"session/global/{self.name}.json", session)


class Copilot(Agent):
    """Its methods give events as pairs of a type and its data."""

    def call(self, ref, tool, arguments, **result):
        start = {"toolCallId": ref, "toolName": tool, "arguments": arguments}
        end = {"toolCallId": ref, "success": True} | result
        return [("tool.execution_start", start), ("tool.execution_complete", end)]

    def command(self, ref, step):
        result = {"content": f"{step.output}\n<shellId: 0 completed with exit code {step.exit_code}>"}
        exit_code = {"exitCode": step.exit_code}
        return self.call(ref, "bash", {"command": step.text}, result=result, shellExecution=exit_code)

    def prompt(self, shown, sent=None, **fields):
        transformed = f"<current_datetime>today</current_datetime>\n\n{sent or shown}"
        return "user.message", {"content": shown, "transformedContent": transformed} | fields

    def write(self, steps, cwd, parent):
        events = []
        for position, step in enumerate(steps):
            if step.kind == "runs":
                events.extend(self.command(f"call_{self.name}_{position}", step))
                continue
            source = "skill-lint" if step.kind == "injects" else None
            events.append(self.prompt(step.text, source=source))
            events.append(("assistant.message", {"content": "Done."}))
        return self.write_events(events, cwd, agent_id=parent)

    def write_events(self, events, cwd, agent_id=None):
        start = {"sessionId": self.name, "copilotVersion": "1.0.0", "context": {"cwd": cwd, "branch": "main"}}
        lines = []
        for position, (kind, data) in enumerate([("session.start", start), *events]):
            line = {"type": kind, "data": data, "id": f"{self.name}-{position}", "timestamp": self.timestamp(position)}
            if agent_id and position:
                line["agentId"] = agent_id
            lines.append(line)
        return self.write_lines(self.home / f".copilot/session-state/{self.name}/events.jsonl", lines)


AGENTS = (Claude, Codex, LaterCodex, Gemini, LaterGemini, OpenCode, EarlierOpenCode, Copilot)
