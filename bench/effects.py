"""`measure` and `backtest` on the corpus: `python bench/effects.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import json
import tempfile
from pathlib import Path

from corpus import DREAMING, Machine, find_corpus

AFTER_THE_LAST_SESSION = "2026-02-16"


def run_timed(machine, command):
    """Run a command, print how long it took, and return its parsed output."""
    seconds = machine.seconds([*DREAMING, command, "--json"])
    print(f"{command}: {seconds:.1f} s, cold")
    return json.loads((machine.folder / "out.json").read_bytes())


def print_backtest(backtest):
    for kind in ("correction", "wrong-guess"):
        waiting = 0
        repeats = 0
        for lesson in backtest["lessons"]:
            if lesson["kind"] == kind:
                waiting += lesson["waiting"]
                repeats += lesson["repeats"]
        print(f"Waiting for {waiting} of {repeats}: {kind}")
    nights = len(backtest["nights"])
    print(f"{nights} nights; {backtest['tokens']} tokens at the end, {backtest['tokens_loaded']} loaded in all")


def main() -> int:
    corpus = find_corpus()
    if not corpus:
        return 0
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(corpus, Path(folder).resolve())
        machine.env["DREAMING_NOW"] = AFTER_THE_LAST_SESSION
        measurement = run_timed(machine, "measure")
        backtest = run_timed(machine, "backtest")

    print(f"Verdicts: {measurement['counts']}")
    print_backtest(backtest)
    if backtest["waiting"] and measurement["verdicts"]:
        return 0
    return 1


if __name__ == "__main__":
    raise SystemExit(main())
