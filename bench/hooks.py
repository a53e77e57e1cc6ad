"""The speed of each hook with 1,000 lessons and 10 guards: `python bench/hooks.py`. Exits 1 if the bar is missed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bars
import msgspec

from dreaming.adherence.check_files import read_check
from dreaming.agents.registry import HOOKS
from dreaming.ledger import changes, database
from dreaming.records.changes import Change, Proposal
from dreaming.records.triggers import Trigger

LESSONS = 1000
ROUNDS = 21
ROUNDS_AT_THE_END = 5  # Each of these starts work in the background, which is waited for.
GUARDS = 10
DREAMING = [sys.executable, "-m", "dreaming"]
TRIGGERS = (("command_prefix", "tool{} build"), ("path_glob", "src/part{}/*"), ("phrase_set", "topic{} again"))
PAYLOAD = {
    "prompt": "topic2 again",
    "tool_name": "Bash",
    "tool_input": {"command": "git status | head"},
    "tool_response": "failed",
    "error": "topic5 again",
    "tool_use_id": "last",
    "transcript_path": "../rollout.jsonl",
}
# Commands that a hook must parse, before a call: one is near a reminder, and one near a guard.
PARSED_COMMANDS = ("tool3 build", "git add -A && git commit -m 'Fix the cart'")
# Every agent's hooks run the same code, but for Codex's after a call, which reads the end of the transcript too.
TIMED_HOOKS = [*(("claude", event) for event in HOOKS["claude"].events), ("codex", "PostToolUse")]


def lay_out(folder: Path) -> None:
    """Make each lesson a note with a trigger in the ledger, and write a transcript of 20 MB."""
    for name in ("project/.git", "vault", "home/.claude", "ledger"):
        (folder / name).mkdir(parents=True)
    store = f"vault:{folder / 'vault'}"
    root = str(folder / "project")
    (folder / "ledger/config.toml").write_text(f"stores = [{json.dumps(store)}]\n")

    proposals = []
    for number in range(LESSONS):
        text = f"Service {number} listens on port {8000 + number}."
        kind, value = TRIGGERS[number % len(TRIGGERS)]
        (folder / f"vault/n{number}.md").write_text(f"{text}\n")
        change = Change(str(number), "add", "applied", store, (f"n{number}.md",), text, "", 2, (), project=root)
        change = msgspec.structs.replace(change, trigger=Trigger(kind, value.format(number)))
        if number < GUARDS:
            gate = {"at": {"command": "git commit"}, "require": {"command": f"make lint{number}"}}
            checks = (read_check({"rule": text} | gate),)
            guard = msgspec.structs.replace(change, id=f"guard{number}", trigger=None, guard=True, checks=checks)
            proposals.append(Proposal(guard, root, "", 0))
        proposals.append(Proposal(change, root, "", 0))
    with database.connect(folder / "ledger", durable=False) as db:
        changes.save(db, proposals)

    with open(folder / "rollout.jsonl", "wb") as transcript:
        for call_id in [*range(1000), "last"]:
            item = {"id": call_id, "status": "failed", "aggregated_output": "line " * 4000}
            transcript.write(msgspec.json.encode({"payload": {"item": item}}) + b"\n")


def run(folder: Path, command: list[str], session: str = "", shell_command: str = "") -> tuple[float, bytes]:
    """Return the seconds that a command took, and what it printed."""
    env = {"HOME": str(folder / "home"), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.defpath}
    fields = PAYLOAD | {"session_id": session}
    if shell_command:
        fields["tool_input"] = {"command": shell_command}
    payload = json.dumps(fields).encode()
    began = time.perf_counter()
    done = subprocess.run(command, input=payload, cwd=folder / "project", env=env, capture_output=True, check=True)
    return time.perf_counter() - began, done.stdout


def measure(folder: Path, agent: str, event: str, shell_command: str = "") -> tuple[float, float]:
    """Return the median seconds of a hook, and of a bare interpreter that is run in turn with it."""
    moment = HOOKS[agent].events[event]
    is_the_end = moment == "end"
    rounds = ROUNDS_AT_THE_END if is_the_end else ROUNDS
    hook_times = []
    bare_times = []
    for number in range(rounds):
        bare_time, _ = run(folder, [sys.executable, "-c", "pass"])
        hook_time, answer = run(
            folder, [*DREAMING, "hook", event, "--agent", agent], f"{event}{number}{shell_command}", shell_command
        )
        bare_times.append(bare_time)
        hook_times.append(hook_time)
        if (shell_command or moment in ("prompt", "after")) and not answer:
            sys.exit(f"{event} gave no reminder.")
        if is_the_end:
            time.sleep(3)
    return statistics.median(hook_times), statistics.median(bare_times)


def main() -> int:
    timed = [(agent, event, "", bars.HOOK) for agent, event in TIMED_HOOKS]
    timed += [("claude", "PreToolUse", shell_command, bars.HOOK_THAT_PARSES) for shell_command in PARSED_COMMANDS]
    is_missed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        lay_out(folder)
        run(folder, [*DREAMING, "init", "--hooks"])
        for agent, event, shell_command, bar in timed:
            hook_time, bare_time = measure(folder, agent, event, shell_command)
            ratio = hook_time / bare_time
            is_missed = is_missed or ratio > bar
            times = f"{1000 * hook_time:4.0f} ms / {1000 * bare_time:.0f} ms bare"
            print(f"{agent:<8}{event:<20}{times} = {ratio:.2f} <= {bar}  {shell_command}")
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
