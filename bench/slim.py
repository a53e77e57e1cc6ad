"""Slimming and routines with no model, on real histories: `python bench/slim.py [CORPUS_FOLDER]`.

It exits 1 if a bar is missed. Whether a routine is worth keeping, and what a model adds, takes a judge.
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import bars
from bars import Figure, exit_code, medians
from corpus import find_corpus
from teams import find_histories, output_of

ROUNDS = 5
MUST_SHRINK = ("corpus", "context-evaluator")  # By a third.


def markdown_files(repo):
    return {path: path.read_bytes() for path in repo.rglob("*.md") if path.is_file()}


def slim_figures(name, folder):
    """Apply all that `slim` proposes and undo it. Return the share saved, the lines lost and the files not restored."""
    repo = folder / "repo"
    before = markdown_files(repo)
    run = output_of(folder, "slim")
    if not run["changes"]:
        return []
    output_of(folder, "apply", *[change["id"] for change in run["changes"]])
    after = markdown_files(repo)
    output_of(folder, "undo")

    files = [Path(file["path"]) for file in run["loaded"]]
    share_saved = 1 - sum(len(after[file]) for file in files) / sum(len(before[file]) for file in files)
    kept_lines = set(b"\n".join(after.values()).splitlines())
    old_lines = set(b"\n".join(before[file] for file in files).splitlines())
    lost = [line for line in old_lines - kept_lines if b"](" not in line]  # A line with a link may have been mended.
    restored = markdown_files(repo)
    not_restored = [path for path in {*before, *restored} if before.get(path) != restored.get(path)]

    in_the_average_session = sum(change["cut"]["saves"] for change in run["changes"])
    print(f"{name}: {len(run['changes'])} changes, {run['net_tokens']} tokens, -{in_the_average_session} on average")
    return [
        Figure(f"{name}: share saved", round(share_saved, 2), bars.SHARE_SLIMMED if name in MUST_SHRINK else 0, ">="),
        Figure(f"{name}: lines lost", len(lost), 0),
        Figure(f"{name}: files not restored", len(not_restored), 0),
    ]


def seconds(folder, command):
    start = time.perf_counter()
    output_of(folder, command)
    return time.perf_counter() - start


def speed_figure(name, folder):
    """Return the time of `slim`, with that of `run` as its bar. Both find the transcripts read already."""
    times = medians({command: partial(seconds, folder, command) for command in ("slim", "run")}, ROUNDS)
    return Figure(f"{name}: seconds of slim", round(times["slim"], 2), round(times["run"], 2))


def print_routines(folder, labels_file):
    """Print each proposed routine, with the labelled routine that most of its messages belong to."""
    labels = json.loads(labels_file.read_text("utf-8")) if labels_file.exists() else []
    for change in output_of(folder, "run")["changes"]:
        if change["kind"] != "routine":
            continue
        cited = {item["message"] for item in change["evidence"]}
        matches = [label["id"] for label in labels if 2 * len(cited & set(label["messages"])) > len(cited)]
        print(f"  routine {change['title']}, {change['sessions']} sessions: {', '.join(matches) or 'no label'}")


def main():
    corpus = find_corpus()
    if corpus is None:
        return 0
    figures = []
    for history in find_histories(corpus):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary).resolve() / "history"
            subprocess.run([sys.executable, corpus / "unpack.py", folder, history], check=True, capture_output=True)
            print_routines(folder, history / "routines.json")
            own_figures = [speed_figure(history.name, folder), *slim_figures(history.name, folder)]
        for figure in own_figures:
            print(f"{figure.label} {figure.value} {figure.must_be} {figure.bar:.2f} {figure.verdict}")
        figures += own_figures
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
