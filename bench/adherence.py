"""Our counts of rules kept and broken, against the teams' own: `python bench/adherence.py`.

It also times `measure` with 100 checks against a cold `mine`. Exits 1 if a bar is missed.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

import bars
from msgspec.structs import replace

import dreaming
from dreaming.adherence.check_files import as_toml, read_check
from dreaming.measure.observations import Observations
from dreaming.pipeline.env import open_env
from dreaming.pipeline.read import gather
from dreaming.records.events import Call, Session

SHARED = Path(__file__).parents[2] / "shared"
CHECKS = tomllib.loads(Path(__file__).with_name("adherence.toml").read_text())
TIMED_CHECKS = 100
ROUNDS = 7


def unpack(team: str, folder: Path) -> None:
    source = [] if team == "corpus" else [SHARED / "teams" / team]
    subprocess.run([sys.executable, SHARED / "corpus/unpack.py", folder, *source], check=True, capture_output=True)


def environment(folder: Path) -> dict[str, str]:
    return {"HOME": str(folder / "home"), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.defpath}


def is_near(ours: list[int], theirs: list[int]) -> bool:
    """Return whether each of the four counts is within a tenth of the reference's, or differs from it by one."""
    for our_count, their_count in zip(ours, theirs, strict=True):
        if abs(our_count - their_count) > max(1, their_count / 10):
            return False
    return True


def as_the_reference_sees(session: Session, counted: str) -> Session:
    """Return a session as a `counted` sentence takes it, where that departs from the product's own rules.

    No sentence allows for a subagent that cannot be seen. One that says "attempted" counts a call that was rejected or
    blocked, and one that says "executed" counts a gate that failed.
    """
    threads = []
    for thread in session.threads:
        events = []
        for event in thread:
            if not isinstance(event, Call):
                events.append(event)
            elif "attempted" in counted or ("executed" in counted and event.error.startswith("Exit code")):
                events.append(replace(event, starts_subagent=False, outcome="ok"))
            else:
                events.append(replace(event, starts_subagent=False))
        threads.append(tuple(events))
    return replace(session, threads=tuple(threads))


def counts_of(table: dict, sessions: list[Session], since: str) -> list[int]:
    """Return how often a check was kept and broken before a time, and then after it."""
    counts: Counter[tuple[bool, str]] = Counter()
    for occasion in Observations(lambda: sessions).occasions(read_check(table)):
        result = "broken" if occasion.result == "asked" else occasion.result
        counts[occasion.at >= since, result] += 1
    return [counts[False, "kept"], counts[False, "broken"], counts[True, "kept"], counts[True, "broken"]]


def compare(team: str, folder: Path, references: list[dict]) -> Counter[str]:
    """Print each of a team's counts beside the reference's, and return how many match in each way."""
    (folder / "repo/.dreaming.toml").write_text(many_checks())  # With checks, the text of edits is read too.
    options = dreaming.Options(project=folder / "repo", environ=environment(folder))
    with open_env(options, writing=False) as env:
        sessions = gather(env)[0].sessions
    matches: Counter[str] = Counter()
    for table in CHECKS[team]:
        (reference,) = [entry for entry in references if (entry["corpus"], entry["rule"]) == (team, table["rule"])]
        theirs = reference["before"] + reference["after"]
        shown = counts_of(table, sessions, reference["since"])
        alike_sessions = [as_the_reference_sees(session, reference["counted"]) for session in sessions]
        alike = counts_of(table, alike_sessions, reference["since"])
        matches["as shown"] += is_near(shown, theirs)
        matches["alike"] += is_near(alike, theirs)
        mark = "matches" if is_near(alike, theirs) else "differs"
        print(f"{mark}  {table['rule'][:45]:<46}theirs {theirs}, counted alike {alike}, as shown {shown}")
    return matches


def many_checks() -> str:
    """Return a project file with all teams' checks, and with variants of them that are judged afresh."""
    tables = []
    for team_tables in CHECKS.values():
        tables += team_tables
    texts = []
    for number in range(TIMED_CHECKS):
        table = tables[number % len(tables)] | {"rule": f"Rule {number}"}
        if number >= len(tables):
            table["unless"] = {"text": f"exempt{number}"}
        texts.append(as_toml(read_check(table)))
    return "\n\n".join(texts)


def seconds(folder: Path, command: str) -> float:
    began = time.perf_counter()
    words = [sys.executable, "-m", "dreaming", command, "--json"]
    subprocess.run(words, cwd=folder / "repo", env=environment(folder), check=True, capture_output=True)
    return time.perf_counter() - began


def time_measuring(folder: Path) -> bars.Figure:
    mine_times = []
    measure_times = []
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "ledger")
        mine_times.append(seconds(folder, "mine"))
        measure_times.append(seconds(folder, "measure"))
    mine_time = statistics.median(mine_times)
    measure_time = statistics.median(measure_times)
    label = f"measure with {TIMED_CHECKS} checks ({measure_time:.2f} s) / cold mine ({mine_time:.2f} s)"
    figure = bars.Figure(label, measure_time / mine_time, bars.MEASURE, known_miss="MEASURE")
    print(f"{label}: {figure.value:.2f} <= {figure.bar} {figure.verdict}")
    return figure


def main() -> int:
    if not (SHARED / "teams/adherence.json").exists():
        print(f"Skipped: the teams' histories are not in {SHARED}.")
        return 0
    references = json.loads((SHARED / "teams/adherence.json").read_text())
    matches: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        for team in CHECKS:
            unpack(team, Path(name).resolve() / team)
            matches += compare(team, Path(name).resolve() / team, references)
        print(f"{matches['alike']} of {len(references)} match when counted alike >= {bars.COUNTS_MATCHED}")
        print(f"{matches['as shown']} match as `measure` shows them")
        speed = time_measuring(Path(name).resolve() / "corpus")
    return bars.exit_code([bars.Figure("matches", matches["alike"], bars.COUNTS_MATCHED, ">="), speed])


if __name__ == "__main__":
    sys.exit(main())
