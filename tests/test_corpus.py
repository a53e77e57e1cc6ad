"""The whole job, as separate processes, on real sessions."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[2] / "shared/corpus"


@pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no corpus at {CORPUS}")
def test_the_corpus_is_dreamed_applied_and_undone(machine):
    machine.home.rmdir()  # The corpus brings its own.
    subprocess.run([sys.executable, CORPUS / "unpack.py", machine.folder], check=True, capture_output=True)
    machine.project = machine.folder / "repo"
    before = machine.snapshot()

    def scored(command):
        output = machine.write("../out.json", machine.process(command, "--json").stdout)
        score = subprocess.run([sys.executable, CORPUS / "score.py", output], check=True, capture_output=True)
        return json.loads(output.read_text()) | json.loads(score.stdout)

    bundle, run = scored("mine"), scored("run")
    assert bundle["coverage"] >= 0.9
    assert bundle["tokens"] <= 60_000
    assert run["right"] >= 2
    assert "draft" in run["recurring"][0]["text"]
    dry_run = machine.process("run", "--model", "anthropic:claude-sonnet-5", "--dry-run", "--json")
    assert 0 < json.loads(dry_run.stdout)["estimate"]["input_tokens"] <= 15_000 + 150 * 886
    assert (run["sessions"], scored("run")["changes"], machine.snapshot()) == (111, run["changes"], before)
    assert machine.process("apply", "--all").returncode == 0
    assert machine.snapshot() != before
    assert scored("run")["changes"] == []
    assert machine.process("undo").returncode == 0
    assert (machine.snapshot(), scored("run")["changes"]) == (before, [])
