"""The speed of `check` on invented memory: `python bench/check.py`. Exits 1 if a bar is missed."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bars
from corpus import Machine

ROUNDS = 5
VAULT_SIZES = (200, 1000, 10_000)

LONG_FILE_LINES = 5000

WORDS = 4000
FILES = 300  # The project has a file for each of the first so many words.
DEAD_PATHS = 500

BARE_START = [sys.executable, "-c", "pass"]
CHECK_PROJECT = [sys.executable, "-m", "dreaming", "check", "--json"]
CHECK = [*CHECK_PROJECT, "--store", "vault:../vault"]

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


def write_long_file(project: Path) -> None:
    """Commit a CLAUDE.md of rules, paths and commands, and then remove or rename one in ten of the files."""
    chance = random.Random(LONG_FILE_LINES)
    words = invent_words(chance)
    write_project(project, words)
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    lines = []
    while len(lines) < LONG_FILE_LINES:
        lines += [f"## The {chance.choice(words)}", ""]
        for _ in range(20):
            rule = RULE.format(*chance.choices(words, weights, k=7))
            lines.append(f"- {rule} The code is in `src/{chance.choice(words[:FILES])}.py`.")
        lines += ["", "```sh", f"python src/{chance.choice(words[:FILES])}.py", "```", ""]
    (project / "CLAUDE.md").write_text("\n".join(lines[:LONG_FILE_LINES]) + "\n")
    for word in words[:FILES]:
        (project / f"src/{word}.py").write_text(f"print({word!r})\n")
    commit(project)

    for word in words[:FILES:20]:
        (project / f"src/{word}.py").unlink(missing_ok=True)
        commit(project)
    for word in words[10:FILES:20]:
        (project / f"src/{word}.py").rename(project / f"src/{word}_2.py")
        commit(project)


def commit(project: Path) -> None:
    git = ["git", "-C", project, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for words in (["add", "--all"], ["commit", "--quiet", "--allow-empty", "--message", "Work"]):
        subprocess.run([*git, *words], check=True, env={"PATH": os.environ["PATH"]})


def time_command(command: list[str], folder: Path, *, exit_code: int) -> float:
    """Return the seconds that a command takes in the folder's project."""
    env = {"HOME": str(folder), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.environ["PATH"]}
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder / "project", env=env, capture_output=True)
    if result.returncode != exit_code:
        sys.exit(f"{command} failed: {result.stderr.decode()}")
    return time.perf_counter() - start


def report(label: str, ratio: float, bar: int, known_miss: str = "") -> bool:
    """Print one result, and return whether it is acceptable."""
    figure = bars.Figure(label, ratio, bar, known_miss=known_miss)
    print(f"{label:<54}{ratio:>8.1f} <= {bar:<6} {figure.verdict}")
    return bars.exit_code([figure]) == 0


def main() -> int:
    bare_times = []
    long_file_times = []
    check_times = {size: [] for size in VAULT_SIZES}
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        for size in VAULT_SIZES:
            lay_out(top / str(size), size)
        long_file = top / "long"
        write_long_file(long_file / "project")
        # In turn, so that a busy moment on the machine slows them all.
        for _ in range(ROUNDS):
            bare_times.append(time_command(BARE_START, top / str(VAULT_SIZES[0]), exit_code=0))
            for size in VAULT_SIZES:
                check_times[size].append(time_command(CHECK, top / str(size), exit_code=1))
            long_file_times.append(time_command(CHECK_PROJECT, long_file, exit_code=1))
        machine = Machine(None, long_file)
        machine.project = long_file / "project"
        megabytes = machine.megabytes(CHECK_PROJECT)

    bare = statistics.median(bare_times)
    small, middle, large = map(statistics.median, check_times.values())
    start_label = f"check on 200 notes ({small:.2f} s) / bare start ({bare * 1000:.0f} ms)"
    growth_label = f"check on 10,000 ({large:.2f} s) / on 1,000 ({middle:.2f} s)"
    starts_fast = report(start_label, small / bare, bars.CHECK_SMALL_VAULT)
    scales = report(growth_label, large / middle, bars.CHECK_TEN_TIMES_THE_NOTES)
    long_time = statistics.median(long_file_times)
    long_label = f"check on 5,000 lines ({long_time:.2f} s) / bare start"
    is_quick = report(long_label, long_time / bare, bars.CHECK_LONG_FILE, "CHECK_LONG_FILE")
    is_small = report("Its peak MB", megabytes, bars.MEGABYTES_OF_CHECK)
    return 0 if starts_fast and scales and is_quick and is_small else 1


if __name__ == "__main__":
    sys.exit(main())
