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
MODELS = Path(sys.prefix) / "models"


def pairs() -> list[tuple[str, str, str, bool]]:
    """Each with its label first, and last whether it is held out."""
    lines = [line for line in Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines() if line[0] != "#"]
    return [(*line.split("\t"), number % 3 == 2) for number, line in enumerate(lines)]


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
    run = dreaming.run(dreaming.Options(project=folder / "project", stores=[f"vault:{vault}"], environ=environ))
    if unloaded := [warning for warning in run.warnings if "could not" in warning]:
        sys.exit(unloaded[0])
    return {finding.kind for finding in run.findings} | {change.op for change in run.changes}


def main() -> int:
    passed = True
    for semantic in (False, True) if meaning.is_installed() else (False,):
        counts = Counter()
        for label, first, second, held_out in pairs():
            with tempfile.TemporaryDirectory() as folder:
                found = outcome(Path(folder).resolve(), first, second, semantic=semantic)
            counts.update((label, held_out, what) for what in {*found, "all"})
        print(f"{'With' if semantic else 'Without'} the semantic extra (tuning pairs, held-out pairs):")
        for label in KINDS:
            cells = (
                f"{what} {counts[label, False, what]}, {counts[label, True, what]}"
                for what in ("all", "duplicate", "merge", "contradiction")
            )
            print(f"  {label:<11}", " | ".join(cells))
        merged = sum(counts[label, part, "merge"] for label in KINDS[1:] for part in (False, True))
        recall = counts["paraphrase", True, "duplicate"] / counts["paraphrase", True, "all"]
        passed &= merged == 0 and (recall >= 0.8 or not semantic)
        print(
            f"  Wrongly merged: {merged} (bar 0). Held-out paraphrases nominated: {recall:.0%}{' (bar 80%)' * semantic}"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
