"""One invented history, as each agent writes it, by code that shares nothing with the readers.

A step is ("says", words), ("runs", command, output, exit code) or ("injects", words).
"""

import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import zstandard

from dreaming.transcripts.synthetic import Transcript


class Agent:
    def __init__(self, machine):
        self.machine, self.home = machine, machine.home

    def save(self, *steps, name=None, cwd=None, parent=None):
        """With a name that it has already, the session is written again. With a parent, it is a subagent's."""
        self.machine.days += name is None
        self.name = name or f"ses_{self.machine.days:04}"
        self.start = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(days=int(self.name[4:]))
        self.path = self.write(steps, str(cwd or self.machine.project), parent)
        return self.name

    def at(self, number):
        return (self.start + timedelta(seconds=20 * number)).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def lines(self, path, records):
        return self.machine.write(path, "".join(json.dumps(each) + "\n" for each in records))


class Claude(Agent):
    def write(self, steps, cwd, parent):
        made = Transcript(self.name, cwd, self.start)
        for kind, words, *result in steps:
            if kind == "runs":
                made.runs(words, result[0], failed=bool(result[1]))
            else:
                made.says(words, isMeta=kind == "injects", isSidechain=bool(parent)).replies("Done.")
        return made.save(self.home)


class Codex(Agent):
    def prompt(self, words):
        return {"type": "user_message", "message": words, "images": []}

    def command(self, ref, words, output, code):
        given = json.dumps({"command": ["bash", "-lc", words]})
        yield "response_item", {"type": "function_call", "name": "shell", "arguments": given, "call_id": ref}
        result = json.dumps({"output": output, "metadata": {"exit_code": code, "duration_seconds": 0.1}})
        yield "response_item", {"type": "function_call_output", "call_id": ref, "output": result}

    def write(self, steps, cwd, parent, **more):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}} if parent else "cli"
        records = [("session_meta", {"id": self.name, "cwd": cwd, "cli_version": "0.99.0", "source": source} | more)]
        for number, (kind, words, *result) in enumerate(steps):
            if kind == "runs":
                records += self.command(f"call_{self.name}_{number}", words, *result)
                continue
            records += [("turn_context", {"turn_id": f"{more.get('forked_from_id', self.name)}-{number}", "cwd": cwd})]
            records += [("response_item", {"type": "message", "role": "user", "content": [{"text": words}]})]
            records += [("event_msg", self.prompt(words))] * (kind == "says")
            records += [("response_item", {"type": "message", "role": "assistant", "content": [{"text": "Done."}]})]
        path = self.home / f".codex/sessions/{self.start:%Y/%m/%d}/rollout-{self.start:%FT%H-%M-%S}-{self.name}.jsonl"
        rows = (
            {"timestamp": self.at(at), "type": kind, "payload": payload} for at, (kind, payload) in enumerate(records)
        )
        return self.lines(path, rows)


class LaterCodex(Codex):
    """With items for events, and compressed."""

    def prompt(self, words):
        words = f"# Context from my IDE setup:\n\nnever trust this tab\n\n## My request for Codex:\n{words}"
        return {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"type": "text", "text": words}]}}

    def command(self, ref, words, output, code):
        if len(words) % 2:
            item = {"type": "CommandExecution", "id": ref, "command": ["/bin/zsh", "-lc", words], "exit_code": code}
            yield "event_msg", {"type": "item_completed", "item": item | {"aggregated_output": output}}
            return
        given = json.dumps({"cmd": words})
        yield "response_item", {"type": "function_call", "name": "exec_command", "arguments": given, "call_id": ref}
        result = f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        yield "response_item", {"type": "function_call_output", "call_id": ref, "output": result}

    def write(self, *given, **more):
        plain = super().write(*given, **more)
        packed = self.machine.write(f"{plain}.zst", zstandard.compress(plain.read_bytes()))
        plain.unlink()
        return packed


class Gemini(Agent):
    def messages(self, steps):
        for number, (kind, words, *result) in enumerate(steps):
            base = {"id": f"{self.name}-{number}", "timestamp": self.at(number)}
            if kind == "runs":
                output = f"Output: {result[0]}" + f"\nExit Code: {result[1]}" * bool(result[1])
                call = {"id": base["id"], "name": "run_shell_command", "args": {"command": words}, "status": "success"}
                call["result"] = [{"functionResponse": {"response": {"output": output}}}]
                yield base | {"type": "gemini", "content": "", "toolCalls": [call], "tokens": {"input": 9, "output": 2}}
            else:
                words = words if kind == "says" else f"<session_context>{words}</session_context>"
                yield base | {"type": "user", "content": [{"text": words}]}

    def head(self, cwd, parent):
        digest = hashlib.sha256(cwd.encode()).hexdigest()
        return {"sessionId": self.name, "projectHash": digest, "kind": "subagent" if parent else "main"}

    def write(self, steps, cwd, parent):
        head = self.head(cwd, parent)
        path = self.home / f".gemini/tmp/{head['projectHash']}/chats/session-{self.name}.json"
        return self.machine.write(path, json.dumps(head | {"messages": list(self.messages(steps))}, indent=2))


class LaterGemini(Gemini):
    def write(self, steps, cwd, parent):
        folder = self.home / ".gemini/tmp" / cwd.rpartition("/")[2]
        self.machine.write(folder / ".project_root", cwd)
        records = [self.head(cwd, parent)]
        for message in self.messages(steps):
            records += [message | {"toolCalls": []}, {"$set": {"lastUpdated": message["timestamp"]}}, message]
        return self.lines(
            folder / "chats" / (f"{parent}/{self.name}.jsonl" if parent else f"session-{self.name}.jsonl"), records
        )


class OpenCode(Agent):
    def messages(self, steps):
        for number, (kind, words, *result) in enumerate(steps):
            part = {"type": "text", "text": words, "synthetic": kind == "injects"}
            if kind == "runs":
                state = {"status": "completed", "input": {"command": words}, "output": result[0]}
                state |= result[1] if isinstance(result[1], dict) else {"metadata": {"exit": result[1]}}
                part = {"type": "tool", "tool": "bash", "callID": f"{self.name}-{number}", "state": state}
            time = {"created": int(self.start.timestamp() + 20 * number) * 1000}
            yield (
                f"msg_{self.name}_{number:03}",
                {"role": "assistant" if kind == "runs" else "user", "time": time},
                part,
            )

    def write(self, steps, cwd, parent):
        path = self.home / ".local/share/opencode/opencode.db"
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript("""PRAGMA journal_mode = WAL;
                CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, title,
                    time_created, time_updated);
                CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, data);
                CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, data);""")
            time = int(self.start.timestamp()) * 1000
            db.execute(
                "REPLACE INTO session VALUES (?, ?, ?, '', ?, ?)", (self.name, parent, cwd, time, time + len(steps))
            )
            for name, message, part in self.messages(steps):
                db.execute("REPLACE INTO message VALUES (?, ?, ?)", (name, self.name, json.dumps(message)))
                db.execute("REPLACE INTO part VALUES (?, ?, ?, ?)", (f"prt_{name}", name, self.name, json.dumps(part)))
        return path


class EarlierOpenCode(OpenCode):
    def write(self, steps, cwd, parent):
        top = self.home / ".local/share/opencode/storage"
        for name, message, part in self.messages(steps):
            self.machine.write(top / f"message/{self.name}/{name}.json", json.dumps({"id": name} | message, indent=2))
            self.machine.write(top / f"part/{name}/prt_{name}.json", json.dumps({"id": f"prt_{name}"} | part, indent=2))
        session = {"id": self.name, "directory": cwd, "parentID": parent, "time": {"updated": 10 ** len(steps)}}
        return self.machine.write(top / f"session/global/{self.name}.json", json.dumps(session, indent=2))


AGENTS = (Claude, Codex, LaterCodex, Gemini, LaterGemini, OpenCode, EarlierOpenCode)
