"""The speed of each hook with 1,000 lessons: `python bench/hooks.py`. Exits 1 if the bar is missed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from dreaming.agents.registry import HOOKS
from dreaming.ledger import changes, database
from dreaming.records.changes import Change, Proposal
from dreaming.records.triggers import Trigger

LESSONS, ROUNDS, BAR = 1000, 21, 3
DREAMING = [sys.executable, "-m", "dreaming"]
TRIGGERS = (("command_prefix", "tool{} build"), ("path_glob", "src/part{}/*"), ("phrase_set", "topic{} again"))
GIVEN = {"prompt": "topic2 again", "tool_name": "Bash", "tool_input": {"command": "tool3 build"}, "error": "failed"}


def lay_out(folder: Path) -> None:
    """Each lesson is a note, and has a trigger in the ledger."""
    for name in ("project/.git", "vault", "home/.claude", "ledger"):
        (folder / name).mkdir(parents=True)
    store, root, found = f"vault:{folder / 'vault'}", str(folder / "project"), []
    (folder / "ledger/config.toml").write_text(f"stores = [{json.dumps(store)}]\n")
    for number in range(LESSONS):
        text, (kind, value) = f"Service {number} listens on port {8000 + number}.", TRIGGERS[number % 3]
        (folder / f"vault/n{number}.md").write_text(f"{text}\n")
        change = Change(str(number), "add", "applied", store, (f"n{number}.md",), text, "", 2, (), project=root)
        found.append(
            Proposal(msgspec.structs.replace(change, trigger=Trigger(kind, value.format(number))), root, "", 0)
        )
    with database.connect(folder / "ledger", durable=False) as db:
        changes.save(db, found)


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        lay_out(folder := Path(name).resolve())
        env = {"HOME": str(folder / "home"), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.defpath}

        def timed(command: list[str], session: str = "") -> tuple[float, bytes]:
            given, began = json.dumps(GIVEN | {"session_id": session}).encode(), time.perf_counter()
            done = subprocess.run(
                command, input=given, cwd=folder / "project", env=env, capture_output=True, check=True
            )
            return time.perf_counter() - began, done.stdout

        timed([*DREAMING, "init", "--hooks"])
        ratios = {}
        for event in list(HOOKS["claude"].events):
            ends, pairs = event in list(HOOKS["claude"].events)[4:], []
            for number in range(5 if ends else ROUNDS):
                bare = timed([sys.executable, "-c", "pass"])[0]
                took, said = timed([*DREAMING, "hook", event], f"{event}{number}")
                pairs.append((bare, took))
                if bool(said) != (event in list(HOOKS["claude"].events)[1:4]):
                    sys.exit(f"{event} gave {said!r}")
                time.sleep(3 * ends)  # For what it started in the background.
            bare, took = map(statistics.median, zip(*pairs, strict=True))
            ratios[event] = took / bare
            print(f"{event:<20}{1000 * took:4.0f} ms / {1000 * bare:.0f} ms bare = {took / bare:.2f} <= {BAR}")
    return 0 if max(ratios.values()) <= BAR else 1


if __name__ == "__main__":
    sys.exit(main())
