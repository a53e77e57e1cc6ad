"""`measure` and `backtest` on the corpus: `python bench/effects.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import json
import tempfile
from pathlib import Path

from corpus import DREAMING, Machine, find_corpus

AFTER_THE_LAST_SESSION = "2026-02-16"


def main() -> int:
    if not (corpus := find_corpus()):
        return 0
    with tempfile.TemporaryDirectory() as name:
        machine = Machine(corpus, Path(name).resolve())
        machine.env["DREAMING_NOW"] = AFTER_THE_LAST_SESSION
        results = {}
        for command in ("measure", "backtest"):
            print(f"{command}: {machine.seconds([*DREAMING, command, '--json']):.1f} s, cold")
            results[command] = json.loads((machine.folder / "out.json").read_bytes())
        print(f"Verdicts: {results['measure']['counts']}")
        test = results["backtest"]
        for kind in ("correction", "wrong-guess"):
            own = [each for each in test["lessons"] if each["kind"] == kind]
            print(
                f"Waiting for {sum(each['waiting'] for each in own)} of {sum(each['repeats'] for each in own)}: {kind}"
            )
        print(
            f"{len(test['nights'])} nights; {test['tokens']} tokens at the end, {test['tokens_loaded']} loaded in all"
        )
    return 0 if test["waiting"] and results["measure"]["verdicts"] else 1


if __name__ == "__main__":
    raise SystemExit(main())
