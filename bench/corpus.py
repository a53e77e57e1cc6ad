"""Coverage and speed on the corpus: `python bench/corpus.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import bars
from bars import Figure, exit_code, medians

ROUNDS = 7
MEMORY_POLL_SECONDS = 0.005

DREAMING = [sys.executable, "-m", "dreaming"]
MINE = [*DREAMING, "mine", "--json"]
RUN = [*DREAMING, "run", "--json"]

# The yardstick for speed: a program that only parses each line of each transcript.
_JSON_LOOP_SOURCE = """
import json, pathlib
for path in pathlib.Path.home().glob(".claude/projects/*/*.jsonl"):
    for line in open(path, "rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""
JSON_LOOP = [sys.executable, "-c", _JSON_LOOP_SOURCE]


def environment(folder: Path) -> dict[str, str]:
    """Return a cleared environment whose home and ledger are in this folder."""
    return {"HOME": str(folder / "home"), "DREAMING_HOME": str(folder / "ledger"), "PATH": os.defpath}


def find_corpus() -> Path | None:
    """Return the folder that the command line names, or else the usual one. With no corpus there, return None."""
    if len(sys.argv) > 1:
        corpus = Path(sys.argv[1]).resolve()
    else:
        corpus = (Path(__file__).parents[2] / "shared/corpus").resolve()
    if (corpus / "unpack.py").exists():
        return corpus
    print(f"Skipped: there is no corpus at {corpus}. Pass its folder as an argument.")
    return None


class Machine:
    """A folder with the corpus unpacked in it, if one is given.

    Every command gets a cleared environment and, if it is cold, an empty ledger.
    """

    def __init__(self, corpus: Path | None, folder: Path) -> None:
        self.corpus = corpus
        self.folder = folder
        self.home = folder / "home"
        self.project = folder / "repo"
        self.ledger = folder / "ledger"
        self.output = folder / "out.json"  # What the last command printed.
        self.env = environment(folder)
        if corpus:
            subprocess.run([sys.executable, corpus / "unpack.py", folder], check=True, capture_output=True)

    def seconds(self, command: list[str], *, cold: bool = True) -> float:
        """Return how long a command takes. Exit if it fails."""
        process = self._start(command, cold=cold)
        began = time.perf_counter()
        if process.wait() != 0:
            sys.exit(f"{command} failed")
        return time.perf_counter() - began

    def megabytes(self, command: list[str]) -> float:
        """Return the peak memory of a cold command and its children, or NaN if it could not be read. For Linux only.

        It adds up the most that the processes alive at one time had each ever held, which is at
        least the peak of their sum.
        """
        process = self._start(command, cold=True)
        peak_kilobytes = 0
        while process.poll() is None:
            with suppress(OSError, IndexError):  # A process ended between two reads.
                family = [process.pid, *_children(process.pid)]
                kilobytes = sum(_most_kilobytes_held(pid) for pid in family)
                peak_kilobytes = max(peak_kilobytes, kilobytes)
            time.sleep(MEMORY_POLL_SECONDS)
        if peak_kilobytes == 0:
            return float("nan")
        return peak_kilobytes / 1024

    def score(self, command: list[str]) -> dict:
        """Return a cold command's JSON output, together with the figures that the corpus's scorer gives it."""
        self.seconds(command)
        scorer = [sys.executable, self.corpus / "score.py", self.output]
        scores = subprocess.run(scorer, check=True, capture_output=True).stdout
        return json.loads(self.output.read_bytes()) | json.loads(scores)

    def _start(self, command: list[str], *, cold: bool) -> subprocess.Popen[bytes]:
        if cold:
            shutil.rmtree(self.ledger, ignore_errors=True)
        with open(self.output, "wb") as output:
            return subprocess.Popen(command, cwd=self.project, env=self.env, stdout=output, stderr=subprocess.DEVNULL)


def _children(pid: int) -> list[int]:
    children: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        children.extend(map(int, listing.read_text().split()))
    return children


def _most_kilobytes_held(pid: int) -> int:
    """Return the number in a process's line "VmHWM: 1234 kB". Raise IndexError if it has ended, and has none."""
    status = Path(f"/proc/{pid}/status").read_text()
    after_label = status.split("VmHWM:")[1]
    return int(after_label.split()[0])


def measure(machine: Machine) -> list[Figure]:
    bundle = machine.score(MINE)
    timers = {
        "loop": lambda: machine.seconds(JSON_LOOP),
        "mine": lambda: machine.seconds(MINE),
        "run": lambda: machine.seconds(RUN),
    }
    seconds = medians(timers, ROUNDS)
    loop = seconds["loop"]
    mine = seconds["mine"]
    run = seconds["run"]
    figures = [
        Figure("Recurring lessons in the bundle", bundle["coverage"], bar=bars.BUNDLE_COVERAGE, must_be=">="),
        Figure("Tokens in the bundle", bundle["tokens"], bar=bars.BUNDLE_TOKENS),
        Figure(
            f"Cold mine ({mine:.2f} s) / json.loads loop ({loop:.2f} s)",
            mine / loop,
            bar=bars.COLD_MINE,
            known_miss="COLD_MINE",
        ),
        Figure(f"Cold run ({run:.2f} s) / json.loads loop", run / loop, bar=bars.COLD_RUN),
    ]
    if sys.platform == "linux":
        figures.append(Figure("Peak MB of mine, all processes", machine.megabytes(MINE), bar=bars.MEGABYTES_OF_MINE))
    return figures


def main() -> int:
    corpus = find_corpus()
    if not corpus:
        return 0
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(Machine(corpus, Path(folder).resolve()))

    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores; medians of {ROUNDS}")
    for figure in figures:
        print(f"{figure.label:<54}{round(figure.value, 2):>8} {figure.must_be} {figure.bar:<6} {figure.verdict}")
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
