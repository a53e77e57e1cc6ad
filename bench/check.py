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
FILES = 300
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


def lay_out(folder: Path, size: int) -> None:
    """Words follow Zipf's law, as in real notes. One note in fifty is a copy, and one in fifty names a dead path."""
    chance = random.Random(size)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(4000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    for name in ("vault", "project/src"):
        (folder / name).mkdir(parents=True)
    for name in words[:FILES]:
        (folder / f"project/src/{name}.py").touch()
    subprocess.run(["git", "init", "-q", folder / "project"], check=True, env={"PATH": os.environ["PATH"]})
    lines, rule = [], ""
    for number in range(size):
        drawn = chance.choices(words, weights, k=16)
        if number % 50 != 1:
            rule = "When the {} is {}, keep the {} {} in the {} and not in the {} {}.".format(*drawn)
        path = words[FILES + number % 500] if number % 50 == 7 else chance.choice(words[:FILES])
        fields = {"day": number % 28 + 1, "path": path, "why": " ".join(drawn[7:]), "topic": drawn[0]}
        (folder / f"vault/note-{number}.md").write_text(NOTE.format(number=number, rule=rule, **fields))
        lines.append(f"- [Note {number}](note-{number}.md) — {rule}\n")
    (folder / "vault/MEMORY.md").write_text("".join(lines), "utf-8")


def seconds(command: list[str], folder: Path, code: int) -> float:
    env = {"HOME": str(folder), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.environ["PATH"]}
    began = time.perf_counter()
    result = subprocess.run(command, cwd=folder / "project", env=env, capture_output=True)
    if result.returncode != code:
        sys.exit(f"{command} failed: {result.stderr.decode()}")
    return time.perf_counter() - began


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folders = {size: Path(name).resolve() / str(size) for size in (200, 1000, 10_000)}
        for size, folder in folders.items():
            lay_out(folder, size)
        check = [sys.executable, "-m", "dreaming", "check", "--json", "--store", "vault:../vault"]
        work = [([sys.executable, "-c", "pass"], folders[200], 0), *((check, folder, 1) for folder in folders.values())]
        rounds = [[seconds(*each) for each in work] for _ in range(ROUNDS)]
    bare, small, middle, large = map(statistics.median, zip(*rounds, strict=True))
    rows = [
        (f"check on 200 notes ({small:.2f} s) / bare start ({bare * 1000:.0f} ms)", small / bare, 40),
        (f"check on 10,000 ({large:.2f} s) / on 1,000 ({middle:.2f} s)", large / middle, 15),
    ]
    for label, value, bar in rows:
        print(f"{label:<54}{value:>8.1f} <= {bar:<6} {'ok' if value <= bar else 'MISSED'}")
    return 0 if all(value <= bar for _, value, bar in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
