"""Coverage and speed on the corpus: `python bench/corpus.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 7
DREAMING = [sys.executable, "-m", "dreaming"]
BARE_LOOP = """
import json, pathlib
for path in pathlib.Path.home().glob(".claude/projects/*/*.jsonl"):
    for line in open(path, "rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


def environment(folder: Path) -> dict[str, str]:
    return {"HOME": str(folder / "home"), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.defpath}


def find_corpus() -> Path | None:
    corpus = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2] / "shared/corpus").resolve()
    if (corpus / "unpack.py").exists():
        return corpus
    print(f"Skipped: there is no corpus at {corpus}. Pass its folder as an argument.")
    return None


class Machine:
    """The unpacked corpus. Every command gets a cleared environment and, if it is cold, an empty ledger."""

    def __init__(self, corpus: Path | None, folder: Path) -> None:
        self.corpus, self.folder = corpus, folder
        self.env = environment(folder)
        if corpus:
            subprocess.run([sys.executable, corpus / "unpack.py", folder], check=True, capture_output=True)

    def start(self, command: list[str], cold: bool = True) -> subprocess.Popen[bytes]:
        if cold:
            shutil.rmtree(self.folder / "ledger", ignore_errors=True)
        with open(self.folder / "out.json", "wb") as out:
            return subprocess.Popen(
                command, cwd=self.folder / "repo", env=self.env, stdout=out, stderr=subprocess.DEVNULL
            )

    def seconds(self, command: list[str], cold: bool = True) -> float:
        process, began = self.start(command, cold), time.perf_counter()
        if process.wait():
            sys.exit(f"{command} failed")
        return time.perf_counter() - began

    def megabytes(self, command: list[str]) -> float:
        """The most that the processes alive at one time had each ever held, which is at least the peak of their sum."""
        process, most = self.start(command), 0
        while process.poll() is None:
            try:
                children = " ".join(path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/children"))
                states = (Path(f"/proc/{pid}/status").read_text() for pid in (process.pid, *children.split()))
                most = max(most, sum(int(each.split("VmHWM:")[1].split()[0]) for each in states))
            except (OSError, IndexError):
                pass  # It ended between two reads.
            time.sleep(0.005)
        return most / 1024 or float("nan")

    def score(self, command: list[str]) -> dict:
        self.seconds(command)
        output = self.folder / "out.json"
        scored = subprocess.run([sys.executable, self.corpus / "score.py", output], check=True, capture_output=True)
        return json.loads(output.read_bytes()) | json.loads(scored.stdout)


def main() -> int:
    if not (corpus := find_corpus()):
        return 0
    mine, run = [*DREAMING, "mine", "--json"], [*DREAMING, "run", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(corpus, Path(folder).resolve())
        bundle = machine.score(mine)
        commands = ([sys.executable, "-c", BARE_LOOP], mine, run)
        rounds = [[machine.seconds(command) for command in commands] for _ in range(ROUNDS)]
        loop, mining, running = map(statistics.median, zip(*rounds, strict=True))
        memory = machine.megabytes(mine)
    rows = [
        ("Recurring lessons in the bundle", bundle["coverage"], ">=", 0.9),
        ("Tokens in the bundle", bundle["tokens"], "<=", 60_000),
        (f"Cold mine ({mining:.2f} s) / json.loads loop ({loop:.2f} s)", mining / loop, "<=", 1),
        (f"Cold run ({running:.2f} s) / json.loads loop", running / loop, "<=", 3),
    ]
    if sys.platform == "linux":
        rows.append(("Peak MB of mine, all processes", memory, "<=", 300))
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores; medians of {ROUNDS}")
    passed = [value >= bar if sign == ">=" else value <= bar for _, value, sign, bar in rows]
    for (name, value, sign, bar), ok in zip(rows, passed, strict=True):
        print(f"{name:<54}{round(value, 2):>8} {sign} {bar:<6} {'ok' if ok else 'MISSED'}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
