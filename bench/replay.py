"""How many real removals `check` reports: `python bench/replay.py FOLDER`, where FOLDER holds clones of repositories.

It takes commits that deleted or renamed a path which an instruction file named. It makes each commit again, with the
instruction files left as they were before, and looks for a finding on that path. The clones are not changed.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bars import Figure, exit_code
from corpus import DREAMING, environment

MAX_COMMITS = 6  # For each repository.
MAX_PATHS = 4  # For each commit.
MAX_MISSED_PERCENT = 10

INSTRUCTION_FILES = [":(glob)**/CLAUDE.md", ":(glob)**/AGENTS.md", "GEMINI.md", ".claude/rules", ".cursor/rules"]
IDENTITY = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]


class Case(NamedTuple):
    """A path that went, as one instruction file writes it."""

    file: str
    name: str


def git(folder: Path, *words: str) -> str:
    """Return what git prints, or "" if it fails, as it does for an old commit whose large files a clone lacks."""
    command = ["git", *IDENTITY, "-c", "core.quotePath=false", "-c", "core.hooksPath=/dev/null", *words]
    env = {"PATH": os.defpath, "HOME": os.devnull}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, errors="replace")
    return result.stdout if result.returncode == 0 else ""


def removed_paths(clone: Path, commit: str) -> list[str]:
    """Return the files that a commit removed or renamed, and the folders that it emptied."""
    options = ["-r", "-t", "--no-commit-id", "--no-renames", "--diff-filter=D", "--name-only"]
    return git(clone, "diff-tree", *options, commit).splitlines()


def cases_of(clone: Path, commit: str) -> list[Case]:
    """Return the removed paths that an instruction file named in full, from the root or from its own folder."""
    paths = removed_paths(clone, commit)
    listing = git(clone, "grep", "-l", "-e", "", f"{commit}^", "--", *INSTRUCTION_FILES)
    cases = []
    for entry in listing.splitlines():
        _, _, file = entry.partition(":")
        if file in paths:
            continue
        text = git(clone, "show", entry)
        folder = f"{PurePosixPath(file).parent}/"
        for path in paths:
            for name in dict.fromkeys([path, path.removeprefix(folder)]):
                if is_named(name, text):
                    cases.append(Case(file, name))
                    break
    return cases


def is_named(name: str, text: str) -> bool:
    """Return whether a text has a path whole. A folder at the top needs its slash, or it is only a word."""
    if name not in text:
        return False
    if "/" not in name and "." not in name:
        name += "/"
    return bool(re.search(rf"(?<![\w./-])(?:\./)?{re.escape(name)}/?(?![\w/-]|\.\w)", text, re.ASCII))


def replay(clone: Path, commit: str, cases: list[Case], scratch: Path) -> list[Case] | None:
    """Return the cases that `check` does not report, or None if the commit cannot be checked out."""
    copy = scratch / "repo"
    git(scratch, "clone", "--quiet", "--shared", "--no-checkout", str(clone), str(copy))
    git(copy, "checkout", "--quiet", "--detach", commit)
    if not git(copy, "rev-parse", "HEAD").startswith(commit) or git(copy, "ls-files", "--deleted"):
        return None
    git(copy, "checkout", f"{commit}^", "--", *{case.file for case in cases})
    git(copy, "commit", "--quiet", "--amend", "--no-edit", "--allow-empty")

    command = [*DREAMING, "check", "--repo-only", "--json"]
    output = subprocess.run(command, cwd=copy, env=environment(scratch), capture_output=True).stdout
    findings = [finding for finding in json.loads(output)["findings"] if finding["kind"].startswith("dead-")]
    missed = []
    for case in cases:
        if not any(reports(finding, case, copy) for finding in findings):
            missed.append(case)
    return missed


def reports(finding: dict, case: Case, copy: Path) -> bool:
    is_in_the_file = os.path.realpath(finding["path"]) == os.path.realpath(copy / case.file)
    names_the_file = f" in {case.file}:" in finding["message"]
    subject = finding["message"].split("`")[1].removeprefix("./").strip("/")  # It may be the path's end.
    return (is_in_the_file or names_the_file) and f"/{case.name}".endswith(f"/{subject}")


def count_cases(clone: Path) -> tuple[int, int]:
    """Return how many cases of one repository were replayed, and how many of those were missed."""
    chance = random.Random(clone.name)
    commits = git(clone, "log", "--no-merges", "--no-renames", "--diff-filter=D", "--format=%H", "-s").split()
    chance.shuffle(commits)
    replayed_commits = 0
    case_count = 0
    missed_count = 0
    for commit in commits:
        cases = cases_of(clone, commit)
        if not cases:
            continue
        cases = chance.sample(cases, min(len(cases), MAX_PATHS))
        with tempfile.TemporaryDirectory() as scratch:
            missed = replay(clone, commit, cases, Path(scratch).resolve())
        if missed is None:
            continue
        for case in missed:
            print(f"Missed: {clone.name} {commit[:10]} {case.file}: {case.name}", flush=True)
        case_count += len(cases)
        missed_count += len(missed)
        replayed_commits += 1
        if replayed_commits == MAX_COMMITS:
            break
    return case_count, missed_count


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    counts = [count_cases(clone) for clone in sorted(Path(sys.argv[1]).resolve().iterdir())]
    case_count = sum(cases for cases, _ in counts)
    missed_count = sum(missed for _, missed in counts)
    if not case_count:
        sys.exit("No commit there removed a path that an instruction file named.")
    figure = Figure(f"Missed {missed_count} of {case_count}, in %", 100 * missed_count / case_count, MAX_MISSED_PERCENT)
    print(f"{figure.label}: {figure.value:.1f} <= {figure.bar} {figure.verdict}")
    return exit_code([figure])


if __name__ == "__main__":
    sys.exit(main())
