"""Speed and size on large histories: `python bench/scale.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import itertools
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import bars
import histories
from bars import Figure, exit_code, medians
from corpus import DREAMING, JSON_LOOP, MINE, Machine, find_corpus

COLD_ROUNDS = 3
WARM_ROUNDS = 9
COPIES = 10
SMALL_SESSIONS = 10_000
MIDDLE_BY_SIZE = slice(51, 60)  # Of the corpus's 111 sessions: one for each warm round.

_READ_BYTES_SOURCE = """
import pathlib
for path in pathlib.Path.home().glob(".claude/projects/*/*.jsonl"):
    path.read_bytes()
"""
READ_BYTES = [sys.executable, "-c", _READ_BYTES_SOURCE]
BARE_START = [sys.executable, "-c", "pass"]
RUN = [*DREAMING, "run", "--model", "local", "--json"]


class WarmSeconds(NamedTuple):
    """How long each command takes once the ledger holds the whole history."""

    bare_start: float
    help: float
    status: float
    run_with_nothing_new: float
    run_after_one_session: float


def time_warm_commands(machine: Machine, add_session: Callable[[int], object]) -> WarmSeconds:
    """Return the median times. `add_session` is called once in each round, with the round's number."""
    round_numbers = itertools.count()

    def run_after_one_session() -> float:
        add_session(next(round_numbers))
        return machine.seconds(RUN, cold=False)

    timers = {
        "bare_start": lambda: machine.seconds(BARE_START, cold=False),
        "help": lambda: machine.seconds([*DREAMING, "--help"], cold=False),
        "status": lambda: machine.seconds([*DREAMING, "status"], cold=False),
        "run_with_nothing_new": lambda: machine.seconds(RUN, cold=False),
        "run_after_one_session": run_after_one_session,
    }
    return WarmSeconds(**medians(timers, WARM_ROUNDS))


def in_bare_starts(label: str, seconds: float, bare_start: float, *, bar: int, known_miss: str = "") -> Figure:
    """Return a time as a multiple of the time that a bare interpreter takes to start."""
    return Figure(
        f"{label} ({seconds:.2f} s) / bare ({bare_start * 1000:.0f} ms)",
        seconds / bare_start,
        bar,
        known_miss=known_miss,
    )


def start_up_figures(history_name: str, warm: WarmSeconds) -> list[Figure]:
    return [
        in_bare_starts(f"{history_name}: --help", warm.help, warm.bare_start, bar=bars.HELP),
        in_bare_starts(f"{history_name}: status", warm.status, warm.bare_start, bar=bars.STATUS, known_miss="STATUS"),
    ]


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def ledger_percentage(machine: Machine) -> float:
    """Return the size of the ledger, in percent of the transcripts'."""
    return 100 * bytes_in(machine.ledger) / bytes_in(machine.home)


def append_50_mb_line(transcript: Path) -> None:
    tool_result = {"type": "tool_result", "content": "data " * 10_000_000}
    record = {"type": "user", "message": {"content": [tool_result]}}
    with open(transcript, "a") as file:
        file.write(json.dumps(record) + "\n")


def measure_tenfold_corpus(corpus: Path, folder: Path) -> list[Figure]:
    original = Machine(corpus, folder / "once")
    machine = Machine(corpus, folder / "tenfold")
    by_size = sorted(histories.transcript_files(machine.home), key=lambda path: path.stat().st_size)
    typical_sessions = by_size[MIDDLE_BY_SIZE]
    histories.multiply(machine.home, COPIES)
    print(f"Ten times the corpus: {bytes_in(machine.home) / 1e9:.2f} GB", flush=True)

    timers = {
        "original": lambda: original.seconds(RUN),
        "read": lambda: machine.seconds(READ_BYTES),
        "loop": lambda: machine.seconds(JSON_LOOP),
        "mine": lambda: machine.seconds(MINE),
        "run": lambda: machine.seconds(RUN),  # It comes last, so that its ledger is there for the warm commands.
    }
    cold = medians(timers, COLD_ROUNDS)
    share_of_loop = cold["read"] / cold["loop"]
    print(
        f"Reading the bytes, which is the limit: {cold['read']:.2f} s, or {share_of_loop:.2f} of the loop", flush=True
    )

    def add_session(number: int) -> None:
        histories.write_copies(typical_sessions[number], [COPIES + number])

    percentage = ledger_percentage(machine)
    warm = time_warm_commands(machine, add_session)
    figures = [
        Figure(
            label=f"Cold mine ({cold['mine']:.1f} s) / json.loads loop ({cold['loop']:.1f} s)",
            value=cold["mine"] / cold["loop"],
            bar=bars.COLD_MINE_TENFOLD,
            known_miss="COLD_MINE_TENFOLD",
        ),
        Figure(
            label=f"Cold run ({cold['run']:.1f} s) / the same on the corpus ({cold['original']:.1f} s)",
            value=cold["run"] / cold["original"],
            bar=bars.COLD_RUN_TENFOLD,
        ),
        *start_up_figures("1.7 GB", warm),
        Figure(
            label=f"1.7 GB: run, one new session ({warm.run_after_one_session:.1f} s) / cold run",
            value=warm.run_after_one_session / cold["run"],
            bar=bars.RUN_AFTER_ONE_SESSION,
            known_miss="RUN_AFTER_ONE_SESSION",
        ),
        Figure("1.7 GB: the ledger, in % of the transcripts", percentage, bar=bars.LEDGER_PERCENT),
    ]
    if sys.platform == "linux":
        append_50_mb_line(typical_sessions[0])
        megabytes = machine.megabytes(RUN)
        figures.append(
            Figure("Peak MB of a cold run, all processes, with a 50 MB line", megabytes, bar=bars.MEGABYTES_TENFOLD)
        )
    return figures


def measure_small_sessions(folder: Path) -> list[Figure]:
    machine = Machine(None, folder / "many")
    histories.write_small_sessions(machine.home, machine.project, SMALL_SESSIONS)
    megabytes = bytes_in(machine.home) / 1e6
    cold_run = machine.seconds(RUN)
    print(f"10,000 sessions: {megabytes:.0f} MB, and a cold run takes {cold_run:.1f} s", flush=True)

    def add_session(number: int) -> None:
        histories.small_session(machine.project, SMALL_SESSIONS + number).save(machine.home)

    percentage = ledger_percentage(machine)
    warm = time_warm_commands(machine, add_session)
    print(f"10,000: a run after one new session takes {warm.run_after_one_session:.1f} s")
    print(
        f"10,000: the ledger, in % of the transcripts: {percentage:.0f}. "
        "These have no tool output, which is what the ledger leaves out."
    )
    return [
        *start_up_figures("10,000", warm),
        in_bare_starts(
            "10,000: run, nothing new",
            warm.run_with_nothing_new,
            warm.bare_start,
            bar=bars.RUN_WITH_NOTHING_NEW,
            known_miss="RUN_WITH_NOTHING_NEW",
        ),
    ]


def main() -> int:
    corpus = find_corpus()
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        if corpus:
            figures += measure_tenfold_corpus(corpus, folder)
        figures += measure_small_sessions(folder)

    for figure in figures:
        print(f"{figure.label:<62}{figure.value:>8.2f} <= {figure.bar:<6} {figure.verdict}")
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
