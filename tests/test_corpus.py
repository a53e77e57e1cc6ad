"""The whole job, as separate processes: on real sessions where they are at hand, and always on invented ones."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import ANY

import pytest
from support import agents
from support.machine import TASKS

CORPUS = Path(__file__).parents[2] / "shared/corpus"
CORPUS_SESSIONS = 111
CORPUS_MESSAGES = 886  # That people typed.


def run_and_score(machine, command):
    """Return a command's JSON output, together with the figures that the corpus's scorer gives it."""
    output = machine.write("../out.json", machine.process(command, "--json").stdout)
    scorer = subprocess.run([sys.executable, CORPUS / "score.py", output], check=True, capture_output=True)
    return json.loads(output.read_text()) | json.loads(scorer.stdout)


@pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no corpus at {CORPUS}")
def test_the_corpus_is_dreamed_applied_and_undone(machine):
    machine.home.rmdir()  # The corpus brings its own.
    subprocess.run([sys.executable, CORPUS / "unpack.py", machine.folder], check=True, capture_output=True)
    machine.project = machine.folder / "repo"
    before = machine.snapshot()

    bundle = run_and_score(machine, "mine")
    assert bundle["coverage"] >= 0.9
    assert bundle["tokens"] <= 60_000

    first_run = run_and_score(machine, "run")
    assert first_run["sessions"] == CORPUS_SESSIONS
    assert first_run["right"] >= 2
    assert "draft" in first_run["recurring"][0]["text"]

    dry_run = machine.process("run", "--model", "anthropic:claude-sonnet-5", "--dry-run", "--json")
    characters = Counter()
    for request in json.loads(dry_run.stdout)["requests"]:
        characters[request["step"]] += len(request["system"] + request["prompt"])
    for_lessons = characters["map"] + characters["reduce"] + characters["tidy"]
    assert 0 < for_lessons / 4 <= 15_000 + 130 * CORPUS_MESSAGES
    assert 0 < characters["checks"] + characters["routines"] <= for_lessons / 2
    assert run_and_score(machine, "run")["changes"] == first_run["changes"]
    assert machine.snapshot() == before

    assert machine.process("apply", "--all").returncode == 0
    assert machine.snapshot() != before
    assert run_and_score(machine, "run")["changes"] == []

    assert machine.process("undo").returncode == 0
    assert machine.snapshot() == before
    assert run_and_score(machine, "run")["changes"] == []


def output_of(machine, *words, exit_code=0):
    """Run a command in a process of its own, check how it exits, and return its JSON output."""
    result = machine.process(*words, "--json")
    assert result.returncode == exit_code, result.stderr
    return json.loads(result.stdout)


def commit_instructions_with_a_stale_path(machine):
    """Commit an AGENTS.md that every agent loads, with Windows line ends. Then rename a file that it names."""
    files = {
        "AGENTS.md": b"# Shop\r\n\r\n- Prices are in cents.\r\n- Routes are in `src/routes.py`.\r\n",
        "CLAUDE.md": "@AGENTS.md\n",
        "GEMINI.md": "@AGENTS.md\n",
        "src/routes.py": "routes = []\n",
    }
    machine.commit(files)
    machine.commit({"src/routes.py": None, "src/urls.py": "routes = []\n"}, "2026-02-01")


def test_a_history_of_several_agents_is_dreamed_applied_checked_measured_and_undone(machine):
    commit_instructions_with_a_stale_path(machine)
    instructions = machine.project / "AGENTS.md"
    machine.configure(f'stores = ["instructions:{instructions}"]')
    writers = [agent(machine) for agent in (agents.Claude, agents.Codex, agents.Gemini, agents.OpenCode)]

    # In March, each agent is corrected once. What it injects under the user's role is no lesson.
    for number, writer in enumerate(writers):
        writer.save(
            ("says", TASKS[number]),
            ("runs", "npm install zod", "added 1 package"),
            ("says", "no, use pnpm, not npm"),
            ("injects", "always use yarn, not bun"),
        )
    machine.at(0)
    before = machine.snapshot()

    # `check` and `run` find the stale path and the lesson, and write nothing.
    (finding,) = output_of(machine, "check", exit_code=1)["findings"]
    assert finding["kind"] == "dead-path"
    lesson, repair = output_of(machine, "run")["changes"]
    assert lesson["text"] == "Use pnpm, not npm."
    assert lesson["sessions"] == len(writers)
    assert repair["text"] == "Routes are in `src/urls.py`."
    assert machine.snapshot() == before

    # `apply` writes both in the one file, and leaves nothing to find.
    output_of(machine, "apply", "--all")
    assert b"- Use pnpm, not npm.\r\n" in instructions.read_bytes()
    assert b"- Routes are in `src/urls.py`.\r\n" in instructions.read_bytes()
    assert machine.snapshot() == before | {instructions: ANY}
    assert output_of(machine, "check")["findings"] == []
    assert output_of(machine, "run")["changes"] == []

    # In April, each agent keeps the rule twice, and `measure` counts them all.
    machine.days = 31
    for writer in writers:
        for task in TASKS[:2]:
            writer.save(("says", task), ("runs", "pnpm add dayjs", "added 1 package"))
    machine.at(12)
    with_new_sessions = machine.snapshot()
    verdict = output_of(machine, "measure")["verdicts"][0]
    assert verdict["memory"]["text"] == lesson["text"]
    assert verdict["verdict"] == "avoided"
    assert verdict["before"]["failures"] == len(writers)
    assert verdict["after"]["sessions"] == 2 * len(writers)
    assert verdict["after"]["failures"] == 0

    # `undo` puts that file back to the byte, and touches no other.
    output_of(machine, "undo")
    assert machine.snapshot() == with_new_sessions | {instructions: before[instructions]}
