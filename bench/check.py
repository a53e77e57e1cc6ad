"""The speed of `check` on invented vaults: `python bench/check.py`. Exits 1 if a bar is missed."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
VAULT_SIZES = (200, 1000, 10_000)
MAX_TIMES_BARE_START = 40  # For the smallest vault.
MAX_GROWTH = 15  # For ten times the notes.

WORDS = 4000
FILES = 300  # The project has a file for each of the first so many words.
DEAD_PATHS = 500

BARE_START = [sys.executable, "-c", "pass"]
CHECK = [sys.executable, "-m", "dreaming", "check", "--json", "--store", "vault:../vault"]

RULE = "When the {} is {}, keep the {} {} in the {} and not in the {} {}."
NOTE = """---
name: note-{number}
description: "{rule}"
metadata:
  type: feedback
  created: 2026-01-{day:02}
---

{rule} The code is in `src/{path}.py`.

**Why:** {why}

**How to apply:** when changing the {topic}, check this first.
"""


def invent_words(chance: random.Random) -> list[str]:
    syllables = []
    for consonant in "bdfgklmnprstvz":
        for vowel in "aeiou":
            syllables.append(consonant + vowel)
    return ["".join(chance.choices(syllables, k=3)) for _ in range(WORDS)]


def write_project(project: Path, words: list[str]) -> None:
    (project / "src").mkdir(parents=True)
    for word in words[:FILES]:
        (project / f"src/{word}.py").touch()
    subprocess.run(["git", "init", "-q", project], check=True, env={"PATH": os.environ["PATH"]})


def write_vault(vault: Path, size: int, words: list[str], chance: random.Random) -> None:
    """Write notes whose words follow Zipf's law, as in real ones. One in fifty is a copy, and one names a dead path."""
    vault.mkdir(parents=True)
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    index_lines = []
    rule = ""
    for number in range(size):
        is_copy = number % 50 == 1
        has_dead_path = number % 50 == 7
        note_words = chance.choices(words, weights, k=16)
        rule_words = note_words[:7]
        reason_words = note_words[7:]
        if not is_copy:
            rule = RULE.format(*rule_words)
        if has_dead_path:
            path = words[FILES + number % DEAD_PATHS]
        else:
            path = chance.choice(words[:FILES])
        note = NOTE.format(
            number=number, rule=rule, day=number % 28 + 1, path=path, why=" ".join(reason_words), topic=rule_words[0]
        )
        (vault / f"note-{number}.md").write_text(note)
        index_lines.append(f"- [Note {number}](note-{number}.md) — {rule}\n")
    (vault / "MEMORY.md").write_text("".join(index_lines), "utf-8")


def lay_out(folder: Path, size: int) -> None:
    """Write a project, and a vault with this many notes. The same size always gives the same files."""
    chance = random.Random(size)
    words = invent_words(chance)
    write_project(folder / "project", words)
    write_vault(folder / "vault", size, words, chance)


def time_command(command: list[str], folder: Path, *, exit_code: int) -> float:
    """Return the seconds that a command takes in the folder's project."""
    env = {"HOME": str(folder), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.environ["PATH"]}
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder / "project", env=env, capture_output=True)
    if result.returncode != exit_code:
        sys.exit(f"{command} failed: {result.stderr.decode()}")
    return time.perf_counter() - start


def report(label: str, ratio: float, bar: int) -> bool:
    """Print one result, and return whether it meets its bar."""
    is_met = ratio <= bar
    print(f"{label:<54}{ratio:>8.1f} <= {bar:<6} {'ok' if is_met else 'MISSED'}")
    return is_met


def main() -> int:
    bare_times = []
    check_times = {size: [] for size in VAULT_SIZES}
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        for size in VAULT_SIZES:
            lay_out(top / str(size), size)
        # In turn, so that a busy moment on the machine slows them all.
        for _ in range(ROUNDS):
            bare_times.append(time_command(BARE_START, top / str(VAULT_SIZES[0]), exit_code=0))
            for size in VAULT_SIZES:
                check_times[size].append(time_command(CHECK, top / str(size), exit_code=1))

    bare = statistics.median(bare_times)
    small, middle, large = map(statistics.median, check_times.values())
    start_label = f"check on 200 notes ({small:.2f} s) / bare start ({bare * 1000:.0f} ms)"
    growth_label = f"check on 10,000 ({large:.2f} s) / on 1,000 ({middle:.2f} s)"
    starts_fast = report(start_label, small / bare, MAX_TIMES_BARE_START)
    scales = report(growth_label, large / middle, MAX_GROWTH)
    return 0 if starts_fast and scales else 1


if __name__ == "__main__":
    sys.exit(main())
