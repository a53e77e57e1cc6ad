"""`measure` and `backtest` on the corpus: `python bench/effects.py [CORPUS_FOLDER]`. Exits 1 if a bar is missed."""

import json
import tempfile
from pathlib import Path

from corpus import DREAMING, Machine, find_corpus

AFTER_THE_LAST_SESSION = "2026-02-16"
CHECKLIST = "Before Every Commit"
WANTED = ("issue-project", "draft-prs")


def first_times(folder: Path, messages: set[str]) -> list[str]:
    """Of each session that has one of these messages, when it began. A fork's copies count for the earlier session."""
    starts: dict[str, str] = {}
    for file in folder.glob("home/.claude/projects/*/*.jsonl"):
        data = file.read_bytes()
        if own := {each for each in messages if f'"uuid":"{each}"'.encode() in data.replace(b'": "', b'":"')}:
            records = (json.loads(line) for line in data.splitlines() if b'"timestamp"' in line and line.endswith(b"}"))
            start = min(each["timestamp"] for each in records if each.get("timestamp"))
            starts |= {each: min(start, starts.get(each, start)) for each in own}
    return sorted(set(starts.values()))


def main() -> int:
    if not (corpus := find_corpus()):
        return 0
    with tempfile.TemporaryDirectory() as name:
        machine = Machine(corpus, Path(name).resolve())
        machine.env["DREAMING_NOW"] = AFTER_THE_LAST_SESSION
        results, ok = {}, True
        for command in ("measure", "backtest"):
            print(f"{command}: {machine.seconds([*DREAMING, command, '--json']):.1f} s, cold")
            results[command] = json.loads((machine.folder / "out.json").read_bytes())
        print(f"Verdicts: {results['measure']['counts']}")
        rule = next(
            each for each in results["measure"]["verdicts"] if each["memory"].get("title", "").startswith(CHECKLIST)
        )
        print(f"The checklist, since {rule['since'][:10]}: {rule['verdict']}, interval {rule['interval']}")
        print(*(f"  {side}: {rule[side]}" for side in ("before", "after")), sep="\n")
        test = results["backtest"]
        for kind in ("correction", "wrong-guess"):
            own = [each for each in test["lessons"] if each["kind"] == kind]
            print(
                f"Waiting for {sum(each['waiting'] for each in own)} of {sum(each['repeats'] for each in own)}: {kind}"
            )
        print(
            f"{len(test['nights'])} nights; {test['tokens']} tokens at the end, {test['tokens_loaded']} loaded in all"
        )
        for label in (each for each in json.loads((corpus / "lessons.json").read_bytes()) if each["id"] in WANTED):
            messages = set(label["messages"])
            found = max(test["lessons"], key=lambda each: sum(item["message"] in messages for item in each["evidence"]))
            again = first_times(machine.folder, messages)[1:]
            waiting = sum(start >= found["waiting_since"] for start in again)
            print(f"{label['id']}: {found['waiting']} of {found['repeats']}; by the labels, {waiting} of {len(again)}")
            ok = ok and 2 * found["waiting"] > found["repeats"] and 2 * waiting > len(again)
    return 0 if ok and rule["before"]["sessions"] and rule["after"]["sessions"] else 1


if __name__ == "__main__":
    raise SystemExit(main())
