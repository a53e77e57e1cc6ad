"""How `check` and `run` treat the pairs of rules in pairs.tsv: `python bench/pairs.py`. Exits 1 if a bar is missed.

Each pair is two notes in a vault of its own. With the semantic extra on the path, its model is fetched once.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import bars

import dreaming
from dreaming.tidy import embeddings

DIFFERENT_RULES = ("opposite", "swapped", "number", "topic")  # The labels of pairs that must never be merged.
LABELS = ("paraphrase", *DIFFERENT_RULES)
UNSEEN_PARTS = ("held out", "late")  # The thresholds were not tuned on these.
PARTS = ("tuning", *UNSEEN_PARTS)
OUTCOMES = ("all", "nominated", "duplicate", "merge", "contradiction")  # Every pair counts under "all".
MODELS = Path(sys.prefix) / "models"


class Pair(NamedTuple):
    label: str
    first: str
    second: str
    part: str


def read_pairs() -> list[Pair]:
    """Return the pairs. The file has two sections, each under a comment. Every third pair of the first is held out."""
    early_section, late_section = Path(__file__).with_suffix(".tsv").read_text("utf-8").split("\n#")
    pairs = []
    for number, line in enumerate(early_section.splitlines()[1:], 1):
        part = "held out" if number % 3 == 0 else "tuning"
        pairs.append(Pair(*line.split("\t"), part=part))
    for line in late_section.splitlines()[1:]:
        pairs.append(Pair(*line.split("\t"), part="late"))
    return pairs


def lay_out(folder: Path, pair: Pair, *, semantic: bool) -> dreaming.Options:
    """Write a vault that holds the pair, and return the options that point at it."""
    vault = folder / "vault"
    ledger = folder / "ledger"
    project = folder / "project"
    for path in (vault, ledger, project):
        path.mkdir(parents=True)
    (vault / "a.md").write_text(pair.first, "utf-8")
    (vault / "b.md").write_text(pair.second, "utf-8")
    (vault / "MEMORY.md").write_text("- [a](a.md)\n- [b](b.md)\n")
    (ledger / "config.toml").write_text(f"semantic = {str(semantic).lower()}")
    if semantic:
        MODELS.mkdir(exist_ok=True)
        (ledger / "models").symlink_to(MODELS)
    environ = {"HOME": str(folder), "DREAMING_HOME": str(ledger)}
    return dreaming.Options(project=project, stores=[f"vault:{vault}"], environ=environ)


def outcomes_of(pair: Pair, *, semantic: bool) -> set[str]:
    """Return the kinds of the pair's findings, the ops of its changes, and "nominated" if it may be a duplicate."""
    with tempfile.TemporaryDirectory() as folder:
        options = lay_out(Path(folder).resolve(), pair, semantic=semantic)
        run = dreaming.run(options)
        audit = dreaming.check(options)
    for warning in run.warnings:
        if "could not" in warning:
            sys.exit(warning)

    outcomes = {"all"}
    outcomes.update(finding.kind for finding in audit.findings)
    outcomes.update(change.op for change in run.changes)
    if any(finding.kind == "duplicate" for finding in (*audit.findings, *audit.nominated)):
        outcomes.add("nominated")
    return outcomes


def count_outcomes(*, semantic: bool) -> Counter:
    """Return the number of pairs for each label, part and outcome."""
    counts = Counter()
    for pair in read_pairs():
        for outcome in outcomes_of(pair, semantic=semantic):
            counts[pair.label, pair.part, outcome] += 1
    return counts


def print_table(counts: Counter) -> None:
    for label in LABELS:
        cells = []
        for outcome in OUTCOMES:
            by_part = ", ".join(str(counts[label, part, outcome]) for part in PARTS)
            cells.append(f"{outcome} {by_part}")
        print(f"  {label:<11}", " | ".join(cells))


def measure(*, semantic: bool) -> bool:
    """Print the results with or without the extra, and return whether they meet the bars."""
    counts = count_outcomes(semantic=semantic)
    print(f"{'With' if semantic else 'Without'} the semantic extra ({', '.join(PARTS)}):")
    print_table(counts)

    wrongly_merged = 0
    for label in DIFFERENT_RULES:
        for part in PARTS:
            wrongly_merged += counts[label, part, "merge"]
    print(f"  Wrongly merged: {wrongly_merged} (bar 0)")

    recall = min(counts["paraphrase", part, "nominated"] / counts["paraphrase", part, "all"] for part in UNSEEN_PARTS)
    recall_line = f"  Paraphrases nominated, in the worse unseen part: {recall:.0%}"
    if not semantic:  # Words alone have no bar for recall.
        print(recall_line)
        return wrongly_merged == 0
    print(f"{recall_line} (bar {bars.PARAPHRASES_NOMINATED:.0%})")
    return wrongly_merged == 0 and recall >= bars.PARAPHRASES_NOMINATED


def main() -> int:
    results = [measure(semantic=False)]
    if embeddings.is_installed():
        results.append(measure(semantic=True))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
