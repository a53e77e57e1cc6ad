"""Our counts of rules kept and broken, against the teams' own: `python bench/adherence.py [-v]`.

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

import dreaming
from dreaming.adherence.check_files import as_toml, read_check
from dreaming.pipeline.env import open_env
from dreaming.pipeline.read import gather

SHARED = Path(__file__).parents[2] / "shared"
CHECKS = tomllib.loads(Path(__file__).with_name("adherence.toml").read_text())
MATCHES_NEEDED = 24
TIMED_CHECKS = 100
ROUNDS = 7


def unpack(team: str, folder: Path) -> None:
    source = [] if team == "corpus" else [SHARED / "teams" / team]
    subprocess.run([sys.executable, SHARED / "corpus/unpack.py", folder, *source], check=True, capture_output=True)


def environment(folder: Path) -> dict[str, str]:
    return {"HOME": str(folder / "home"), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.defpath}


def is_near(ours: list[int], theirs: list[int]) -> bool:
    """Return whether each of the four counts is within a tenth of the reference's total for its side, or within one."""
    for position, (our_count, their_count) in enumerate(zip(ours, theirs, strict=True)):
        side = theirs[:2] if position < 2 else theirs[2:]
        if abs(our_count - their_count) > max(1, sum(side) / 10):
            return False
    return True


def compare(team: str, folder: Path, references: list[dict]) -> int:
    """Print each of a team's counts beside the reference's, and return how many match."""
    options = dreaming.Options(project=folder / "repo", environ=environment(folder))
    with open_env(options, writing=False) as env:
        observations = gather(env)[0].observations
    matches = 0
    for table in CHECKS[team]:
        (reference,) = [entry for entry in references if (entry["corpus"], entry["rule"]) == (team, table["rule"])]
        counts: Counter[tuple[bool, str]] = Counter()
        for occasion in observations.occasions(read_check(table)):
            # The reference counts a breach that the person asked for like any other.
            result = "broken" if occasion.result == "asked" else occasion.result
            counts[occasion.at >= reference["since"], result] += 1
        ours = [counts[False, "kept"], counts[False, "broken"], counts[True, "kept"], counts[True, "broken"]]
        theirs = reference["before"] + reference["after"]
        unknown = counts[False, "unknown"] + counts[True, "unknown"]
        matches += is_near(ours, theirs)
        mark = "same" if ours == theirs else "near"
        print(
            f"{mark if is_near(ours, theirs) else 'DIFFERS':<8}{table['rule'][:50]:<52}{ours} {theirs} unknown {unknown}"
        )
    return matches


def many_checks() -> str:
    """Return a project file with the checks of all teams, and with variants of them that each need a search of their own."""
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


def speed_ratio(folder: Path) -> float:
    (folder / "repo/.dreaming.toml").write_text(many_checks())
    mine_times = []
    measure_times = []
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "ledger")
        mine_times.append(seconds(folder, "mine"))
        measure_times.append(seconds(folder, "measure"))
    mine_time = statistics.median(mine_times)
    measure_time = statistics.median(measure_times)
    ratio = measure_time / mine_time
    print(f"measure with {TIMED_CHECKS} checks, {measure_time:.2f} s / cold mine, {mine_time:.2f} s = {ratio:.2f} <= 1")
    return ratio


def main() -> int:
    if not (SHARED / "teams/adherence.json").exists():
        print(f"Skipped: the teams' histories are not in {SHARED}.")
        return 0
    references = json.loads((SHARED / "teams/adherence.json").read_text())
    matches = 0
    with tempfile.TemporaryDirectory() as name:
        for team in CHECKS:
            unpack(team, Path(name).resolve() / team)
            matches += compare(team, Path(name).resolve() / team, references)
        print(f"{matches} of {len(references)} counts match >= {MATCHES_NEEDED}")
        ratio = speed_ratio(Path(name).resolve() / "corpus")
    return 0 if matches >= MATCHES_NEEDED and ratio <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
