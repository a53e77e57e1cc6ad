"""Speed and size on large histories: `python bench/scale.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import histories
from corpus import BARE_LOOP, DREAMING, Machine, find_corpus

ROUNDS, QUICK_ROUNDS = 3, 9
BARE = [sys.executable, "-c", "pass"]
READ = "import pathlib\nfor path in pathlib.Path.home().glob('.claude/projects/*/*.jsonl'): path.read_bytes()"
MINE, RUN = [*DREAMING, "mine", "--json"], [*DREAMING, "run", "--model", "local", "--json"]
Row = tuple[str, float, float]


def medians(work: list[Callable[[], float]], rounds: int) -> list[float]:
    """Taken in turn, so that a busy moment falls on all alike."""
    return [statistics.median(each) for each in zip(*([one() for one in work] for _ in range(rounds)), strict=True)]


def size(folder: Path) -> int:
    return sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())


def warm(machine: Machine, name: str, add: Callable[[int], object], cold: float = 0) -> list[Row]:
    """With the seconds of a `cold` run, the run after one new session is held against that."""

    def timed(*command: str) -> Callable[[], float]:
        return lambda: machine.seconds(list(command), cold=False)

    added = iter(range(QUICK_ROUNDS))

    def after_one() -> float:
        add(next(added))
        return timed(*RUN)()

    share = 100 * size(machine.folder / "ledger") / size(machine.folder / "home")
    work = [timed(*BARE), timed(*DREAMING, "--help"), timed(*DREAMING, "status"), timed(*RUN), after_one]
    bare, *times, one_new = medians(work, QUICK_ROUNDS)
    bars = (("--help", 8), ("status", 8), ("run, nothing new", 20))
    rows = [
        (f"{name}: {label} ({took:.2f} s) / bare ({bare * 1000:.0f} ms)", took / bare, bar)
        for (label, bar), took in zip(bars, times, strict=True)
    ]
    if cold:
        rows.append((f"{name}: run, one new session ({one_new:.1f} s) / cold run", one_new / cold, 0.5))
    else:
        print(f"{name}: a run after one new session takes {one_new:.1f} s")
    return [*rows, (f"{name}: the ledger, in % of the transcripts", share, 5)]


def tenfold(corpus: Path, folder: Path) -> list[Row]:
    once, machine = Machine(corpus, folder / "once"), Machine(corpus, folder / "tenfold")
    home = machine.folder / "home"
    typical = sorted(home.glob(".claude/projects/*/*.jsonl"), key=lambda each: each.stat().st_size)[51:60]
    histories.multiply(home, 10)
    print(f"Ten times the corpus: {size(home) / 1e9:.2f} GB", flush=True)
    commands = ([sys.executable, "-c", READ], [sys.executable, "-c", BARE_LOOP], MINE, RUN)
    work = [lambda: once.seconds(RUN), *(lambda each=each: machine.seconds(each) for each in commands)]
    small, read, loop, mine, run = medians(work, ROUNDS)
    print(f"Reading the bytes, which is the limit: {read:.2f} s, or {read / loop:.2f} of the loop", flush=True)
    rows = [(f"Cold mine ({mine:.1f} s) / json.loads loop ({loop:.1f} s)", mine / loop, 0.33)]
    rows += [(f"Cold run ({run:.1f} s) / the same on the corpus ({small:.1f} s)", run / small, 12)]
    rows += [
        each
        for each in warm(machine, "1.7 GB", lambda at: histories.copy(typical[at], [10 + at]), run)
        if "nothing" not in each[0]
    ]
    line = {"type": "user", "message": {"content": [{"type": "tool_result", "content": "data " * 10_000_000}]}}
    with open(typical[0], "a") as file:
        file.write(json.dumps(line) + "\n")
    return rows + [("Peak MB of a cold run, all processes, with a 50 MB line", machine.megabytes(RUN), 400)] * (
        sys.platform == "linux"
    )


def many(folder: Path) -> list[Row]:
    machine = Machine(None, folder / "many")
    home, project = machine.folder / "home", machine.folder / "repo"
    histories.many(home, project, 10_000)
    print(f"10,000 sessions: {size(home) / 1e6:.0f} MB, and a cold run takes {machine.seconds(RUN):.1f} s", flush=True)
    *rows, (label, share, _) = warm(
        machine, "10,000", lambda at: histories.small_session(project, 10_000 + at).save(home)
    )
    print(f"{label}: {share:.0f}. These have no tool output, which is what the ledger leaves out.")
    return rows


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        corpus, folder = find_corpus(), Path(name).resolve()
        rows = [*(tenfold(corpus, folder) if corpus else ()), *many(folder)]
    for label, value, bar in rows:
        print(f"{label:<62}{value:>8.2f} <= {bar:<6} {'ok' if value <= bar else 'MISSED'}")
    return 0 if all(value <= bar for _, value, bar in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
