"""Each history as a new user meets it: `python bench/teams.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed.

It prints the size of a model's first requests, and what fifteen nights of `auto` with no model write. Whether a
lesson is worth keeping takes a judge: see docs/benchmarks.md.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from corpus import DREAMING, environment, find_corpus

NIGHTS = 15
CORPUS_MESSAGES = 886


def ask(folder, *words, now=""):
    env = environment(folder) | {"DREAMING_NOW": now}
    done = subprocess.run([*DREAMING, *words, "--json"], cwd=folder / "repo", env=env, capture_output=True)
    return json.loads(done.stdout)


def request_tokens(folder):
    """At four bytes a token. The reduce step's lessons are not known before a model has answered."""
    requests = ask(folder, "run", "--model", "claude-cli", "--dry-run")["requests"]
    texts = [request["system"] + request["prompt"] + json.dumps(request["schema"]) for request in requests]
    return sum(len(text.encode()) // 4 for text in texts)


def dated_lines(file):
    """Each line, with the latest time up to there."""
    lines = []
    latest = ""
    for line in file.read_bytes().splitlines(keepends=True):
        with suppress(ValueError):
            latest = max(latest, json.loads(line).get("timestamp") or "")
        lines.append((latest, line))
    return lines


def nights(times):
    """Pairs of nights spread over the history, since a change dwells for one, and then three after its end."""
    first = date.fromisoformat(min(times)[:10])
    span = date.fromisoformat(max(times)[:10]) - first
    pairs = (NIGHTS - 3) // 2
    days = [first + span * step / (pairs + 1) + timedelta(later) for step in range(1, pairs + 1) for later in (0, 1)]
    days += [first + span + timedelta(later) for later in (1, 2, 3)]
    return [f"{day}T03:00:00Z" for day in sorted(set(days))]


def written_unattended(folder):
    """Each night sees only the lines that had been written by then."""
    files = {file: dated_lines(file) for file in folder.glob("home/.claude/projects/**/*.jsonl")}
    for file in files:
        file.unlink()
    for file in (folder / "ledger").iterdir():
        file.unlink()
    written = {}
    for now in nights([at for lines in files.values() for at, _ in lines if at]):
        for file, lines in files.items():
            so_far = [(at, line) for at, line in lines if at < now]
            data = b"".join(line for _, line in so_far)
            if so_far and so_far[-1][0] and not (file.exists() and file.stat().st_size == len(data)):
                file.write_bytes(data)
        for change in ask(folder, "run", "--mode", "auto", "--model", "local", now=now)["changes"]:
            if change["status"] == "applied":
                written[change["id"]] = change
    return list(written.values())


def main():
    corpus = find_corpus()
    if not corpus:
        return 0
    histories = {corpus: CORPUS_MESSAGES}
    for labels in sorted(corpus.parent.glob("teams/*/lessons.json")):
        histories[labels.parent] = len(labels.with_name("typed.tsv").read_bytes().splitlines())
    missed = False
    for history, messages in histories.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            subprocess.run([sys.executable, corpus / "unpack.py", folder, history], check=True, capture_output=True)
            tokens = request_tokens(folder)
            bar = 15_000 + 130 * messages
            missed |= tokens > bar
            print(f"{history.name}: first requests {tokens:,} <= {bar:,} {'MISSED' if tokens > bar else 'ok'}")
            for change in written_unattended(folder):
                print(f"  {change['decided_at'][:10]} {change['op']}: {change['text']}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
