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
from typing import NamedTuple

from bars import Figure, exit_code
from corpus import DREAMING, environment, find_corpus

NIGHTS = 15
NIGHTS_AFTER_THE_END = 3
CORPUS_MESSAGES = 886
BYTES_PER_TOKEN = 4

# The bar for the first requests grows with the number of messages that people typed.
BASE_TOKENS = 15_000
TOKENS_PER_MESSAGE = 130


class DatedLine(NamedTuple):
    at: str  # The latest time in its transcript up to there, or "" if there is none yet.
    data: bytes


def find_histories(corpus):
    """Return how many messages people typed in the corpus and in each team's history beside it, by folder."""
    message_counts = {corpus: CORPUS_MESSAGES}
    for labels in sorted(corpus.parent.glob("teams/*/lessons.json")):
        messages = labels.with_name("typed.tsv").read_bytes().splitlines()
        message_counts[labels.parent] = len(messages)
    return message_counts


def output_of(folder, *words, now=""):
    """Run a command on the history that is unpacked in a folder, and return its JSON output."""
    env = environment(folder) | {"DREAMING_NOW": now}
    result = subprocess.run([*DREAMING, *words, "--json"], cwd=folder / "repo", env=env, capture_output=True)
    return json.loads(result.stdout)


def request_tokens(folder):
    """Return the size of a first run's requests for lessons, and that of its other requests.

    What depends on a model's earlier answers is left out.
    """
    dry_run = output_of(folder, "run", "--model", "claude-cli", "--dry-run")
    for_lessons = 0
    for_the_rest = 0
    for request in dry_run["requests"]:
        text = request["system"] + request["prompt"] + json.dumps(request["schema"])
        tokens = len(text.encode()) // BYTES_PER_TOKEN
        if request["step"] in ("checks", "confirm", "routines"):
            for_the_rest += tokens
        else:
            for_lessons += tokens
    return for_lessons, for_the_rest


def dated_lines(transcript):
    lines = []
    latest = ""
    for line in transcript.read_bytes().splitlines(keepends=True):
        with suppress(ValueError):
            latest = max(latest, json.loads(line).get("timestamp") or "")
        lines.append(DatedLine(latest, line))
    return lines


def choose_nights(times):
    """Return when to run: on pairs of nights spread over these times, since a change dwells for one, and then after."""
    first_day = date.fromisoformat(min(times)[:10])
    last_day = date.fromisoformat(max(times)[:10])
    pair_count = (NIGHTS - NIGHTS_AFTER_THE_END) // 2
    days = set()
    for pair in range(1, pair_count + 1):
        day = first_day + (last_day - first_day) * pair / (pair_count + 1)
        days.add(day)
        days.add(day + timedelta(days=1))
    for later in range(1, NIGHTS_AFTER_THE_END + 1):
        days.add(last_day + timedelta(days=later))
    return [f"{day}T03:00:00Z" for day in sorted(days)]


def write_as_of(now, transcript, lines):
    """Write a transcript as it stood at this time, unless it had not begun or has not grown."""
    so_far = [line for line in lines if line.at < now]
    if not so_far or not so_far[-1].at:
        return
    data = b"".join(line.data for line in so_far)
    if not transcript.exists() or transcript.stat().st_size != len(data):
        transcript.write_bytes(data)


def written_unattended(folder):
    """Return the changes that `auto` applies when each night sees only the lines that had been written by then."""
    transcripts = {path: dated_lines(path) for path in folder.glob("home/.claude/projects/**/*.jsonl")}
    times = []
    for transcript, lines in transcripts.items():
        times.extend(line.at for line in lines if line.at)
        transcript.unlink()
    for ledger_file in (folder / "ledger").iterdir():
        ledger_file.unlink()

    applied = {}
    for now in choose_nights(times):
        for transcript, lines in transcripts.items():
            write_as_of(now, transcript, lines)
        run = output_of(folder, "run", "--mode", "auto", "--model", "local", now=now)
        for change in run["changes"]:
            if change["status"] == "applied":
                applied[change["id"]] = change
    return list(applied.values())


def main():
    corpus = find_corpus()
    if not corpus:
        return 0
    figures = []
    for history, message_count in find_histories(corpus).items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            subprocess.run([sys.executable, corpus / "unpack.py", folder, history], check=True, capture_output=True)

            bar = BASE_TOKENS + TOKENS_PER_MESSAGE * message_count
            for_lessons, for_the_rest = request_tokens(folder)
            tokens = Figure(f"{history.name}: first requests for lessons", for_lessons, bar)
            figures.append(tokens)
            print(f"{tokens.label} {tokens.value:,} <= {tokens.bar:,} {tokens.verdict}")
            print(f"  and {for_the_rest:,} for checks and routines")
            for change in written_unattended(folder):
                print(f"  {change['decided_at'][:10]} {change['op']}: {change['text']}")
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
