"""The corpus, night by night, in `auto`: `python bench/nights.py [CORPUS_FOLDER]`. Exits 1 if nothing is integrated."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from corpus import DREAMING, Machine, environment, find_corpus

AFTER = 4  # Nights after the last session, for what is open to come to an end.


def dated(file: Path) -> list[tuple[str, bytes]]:
    """Each line, with the latest time up to there."""
    lines, latest = [], ""
    for line in file.read_bytes().splitlines(keepends=True):
        with suppress(ValueError):
            latest = max(latest, json.loads(line).get("timestamp") or "")
        lines.append((latest, line))
    return lines


def main() -> int:
    if not (corpus := find_corpus()):
        return 0
    with tempfile.TemporaryDirectory() as name:
        folder = Machine(corpus, Path(name).resolve()).folder
        files = {file: dated(file) for file in folder.glob("home/.claude/projects/**/*.jsonl")}
        times = sorted(at for lines in files.values() for at, _ in lines if at)
        first, last = (date.fromisoformat(at[:10]) for at in (times[0], times[-1]))
        env = environment(folder)

        def ask(*words: str) -> dict:
            done = subprocess.run([*DREAMING, *words, "--json"], cwd=folder / "repo", env=env, capture_output=True)
            return json.loads(done.stdout)

        for file in files:
            file.unlink()
        colours = Counter()
        for number in range(1, (last - first).days + AFTER + 1):
            now = env["DREAMING_NOW"] = f"{first + timedelta(number)}T03:00:00Z"
            for file, lines in files.items():
                so_far = [(at, line) for at, line in lines if at < now]
                data = b"".join(line for _, line in so_far)
                if so_far and so_far[-1][0] and not (file.exists() and file.stat().st_size == len(data)):
                    file.write_bytes(data)
            ask("run", "--mode", "auto", "--model", "local")
            colours[ask("status")["status"]] += 1
        report = ask("report", "--since", str(first))
        changes = [change for project in report["projects"] for change in project["changes"]]
        written = [each for each in changes if each["status"] == "applied"]
        moved = {memory["id"] for each in written for memory in each["retires"]}
        live = [each for each in written if each["op"] != "verify" and each["targets"][0] not in moved]
        (folder / "out.json").write_text(json.dumps({"changes": [each | {"status": "pending"} for each in live]}))
        scored = subprocess.run([sys.executable, corpus / "score.py", folder / "out.json"], capture_output=True)
    for each in changes:
        print(f"{each['decided_at'][:10]} {each['op']:<9} {each['code'] or each['status']:<15} {each['text'][:90]!r}")
    print(f"{colours.total()} nights: {dict(colours)}; content faults: {len(report['anomalies'])}")
    print(f"Written: {dict(Counter(each['op'] for each in written))}; discarded: {report['discards']}")
    print(f"Still open: {sum(each['status'] in ('pending', 'dwelling') for each in changes)}")
    print(f"Always-loaded tokens: {report['net_tokens']:+}")
    score = json.loads(scored.stdout)
    print(f"Lessons in memory at the end: {len(live)}; right: {score['right']} of {score['proposed']} scored")
    return 0 if live else 1


if __name__ == "__main__":
    sys.exit(main())
