"""How `check` and `run` treat the pairs of rules in pairs.tsv: `python bench/pairs.py`. Exits 1 if a bar is missed.

Each pair is two notes in a vault of its own. With the semantic extra on the path, its model is fetched once.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import dreaming
from dreaming.tidy import meaning

KINDS = ("paraphrase", "opposite", "swapped", "number", "topic")
PARTS = ("tuning", "held out", "late")
MODELS = Path(sys.prefix) / "models"


def pairs() -> list[tuple[str, str, str, str]]:
    """Each with its label first, and its part last."""
    first, late = Path(__file__).with_suffix(".tsv").read_text("utf-8").split("\n#")
    found = [(*line.split("\t"), PARTS[number % 3 == 2]) for number, line in enumerate(first.splitlines()[1:])]
    return found + [(*line.split("\t"), PARTS[2]) for line in late.splitlines()[1:]]


def outcome(folder: Path, first: str, second: str, *, semantic: bool) -> set[str]:
    vault, ledger = folder / "vault", folder / "ledger"
    for path in (vault, ledger, folder / "project"):
        path.mkdir(parents=True)
    (vault / "a.md").write_text(first, "utf-8")
    (vault / "b.md").write_text(second, "utf-8")
    (vault / "MEMORY.md").write_text("- [a](a.md)\n- [b](b.md)\n")
    (ledger / "config.toml").write_text(f"semantic = {str(semantic).lower()}")
    if semantic:
        MODELS.mkdir(exist_ok=True)
        (ledger / "models").symlink_to(MODELS)
    environ = {"HOME": str(folder), "DREAMING_HOME": str(ledger)}
    options = dreaming.Options(project=folder / "project", stores=[f"vault:{vault}"], environ=environ)
    run, audit = dreaming.run(options), dreaming.check(options)
    if unloaded := [warning for warning in run.warnings if "could not" in warning]:
        sys.exit(unloaded[0])
    nominated = any(finding.kind == "duplicate" for finding in (*audit.findings, *audit.nominated))
    return {*(each.kind for each in audit.findings), *(each.op for each in run.changes), *["nominated"] * nominated}


def main() -> int:
    passed = True
    for semantic in (False, True) if meaning.is_installed() else (False,):
        counts = Counter()
        for label, first, second, part in pairs():
            with tempfile.TemporaryDirectory() as folder:
                found = outcome(Path(folder).resolve(), first, second, semantic=semantic)
            counts.update((label, part, what) for what in {*found, "all"})
        print(f"{'With' if semantic else 'Without'} the semantic extra ({', '.join(PARTS)}):")
        for label in KINDS:
            cells = (
                f"{what} {', '.join(str(counts[label, part, what]) for part in PARTS)}"
                for what in ("all", "nominated", "duplicate", "merge", "contradiction")
            )
            print(f"  {label:<11}", " | ".join(cells))
        merged = sum(counts[label, part, "merge"] for label in KINDS[1:] for part in PARTS)
        recall = min(counts["paraphrase", part, "nominated"] / counts["paraphrase", part, "all"] for part in PARTS[1:])
        passed &= merged == 0 and (recall >= 0.8 or not semantic)
        print(f"  Wrongly merged: {merged} (bar 0)")
        print(f"  Paraphrases nominated, in the worse unseen part: {recall:.0%}{' (bar 80%)' * semantic}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
