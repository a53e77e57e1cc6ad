"""Speed of each format on a large store: `python bench/stores.py`. Exits 1 if a bar is missed.

Each store has 1,500 memories, of which 33 are there twice. A run finds those, and an apply merges them.
"""

import json
import random
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bars
from bars import Figure, exit_code, medians
from corpus import DREAMING, Machine

MEMORIES = 1500
CHANGES = 33
ROUNDS = 3

NOW = "2026-04-01T10:00:00Z"
LOGS = ("what-works.md", "what-doesnt.md", "decisions.md")
SYLLABLES = ("ba", "ko", "mi", "ru", "ten", "sol", "fa", "gri", "lu", "pon", "dex", "vi", "zo", "har", "nel", "qui")

CARD = """\
---
name: {slug}
description: |
  {slug}. Use when: In all work here. Provides: {text}
version: 1.0.0
---

# {slug}

## Provenance
- domain: general
- type: heuristic
- status: active
- confidence: 0.90
- last_verified: 2026-03-01

## WHEN
In all work here.

## DO
{text}

## BECAUSE
It went wrong otherwise.
"""
POINTER_FILE = """\
<!-- BITRANOX-MEMORY-INDEX:BEGIN managed by bitranox self-improve; do not hand-edit. -->
<!-- bitranox:self-learning -->
WHAT: A shop.
STACK: python
CHILDREN:
- none
PLACE-HERE: all
PLACE-ELSEWHERE: nothing
<!-- /bitranox:self-learning -->

## Memory index
{pointers}<!-- BITRANOX-MEMORY-INDEX:END -->
"""

Texts = dict[str, str]  # By slug.


def invent_texts() -> Texts:
    """Return sentences of made-up words. The last few repeat the first few."""
    chance = random.Random(1)
    texts = {}
    for number in range(MEMORIES - CHANGES):
        words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(9)]
        texts[f"{words[0]}-{words[1]}-{number}"] = f"The {' '.join(words[:4])} feeds the {' '.join(words[4:])}."
    for slug in list(texts)[:CHANGES]:
        texts[f"{slug}-again"] = texts[slug]
    return texts


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


# Each of these writes a store, and returns its path.


def vault(machine: Machine, texts: Texts) -> Path:
    folder = machine.home / "memory"
    for number, (slug, text) in enumerate(texts.items()):
        write(folder / f"{slug}.md", f"---\nname: {slug}\ndescription: {text}\ntype: reference\n---\n\n{text}\n")
        index = "MEMORY.md" if number < 100 else "MEMORY-more.md"
        write(folder / index, f"- [{slug}]({slug}.md) — {text}\n")
    write(folder / "MEMORY.md", "- [More memories](MEMORY-more.md) — the rest of this index\n")
    return folder


def learnings(machine: Machine, texts: Texts) -> Path:
    folder = machine.home / ".claude/learnings"
    for number, text in enumerate(texts.values()):
        row = {"id": f"{number:012x}", "op": "add", "type": "tool", "source": "observed", "confidence": 8}
        row |= {"content": text, "project": "repo", "timestamp": "2026-03-01T00:00:00.000Z"}
        write(folder / "repo/agents/solo.jsonl", json.dumps(row) + "\n")
    return folder


def skills(machine: Machine, texts: Texts) -> Path:
    for slug, text in texts.items():
        card = machine.project / ".claude/skills/strategies/general" / slug / "SKILL.md"
        write(card, CARD.format(slug=slug, text=text))
    return machine.project


def tree(machine: Machine, texts: Texts) -> Path:
    pointers = ""
    for slug, text in texts.items():
        summary = f"When it comes up, know this: {text}"
        head = f"---\nname: {slug}\ndescription: {summary}\nmetadata:\n  type: reference\n---\n"
        write(machine.project / ".claude-memory/facts" / f"{slug}.md", f"{head}\n{text}\n")
        pointers += f"- [{slug}](mem:{slug}) - {summary}\n"
    write(machine.project / "CLAUDE.md", "<!-- a level -->\n")
    write(machine.project / "CLAUDE.local.md", POINTER_FILE.format(pointers=pointers))
    return machine.project


def tiers(machine: Machine, texts: Texts) -> Path:
    folder = machine.project / ".agents/scout"
    for number, (slug, text) in enumerate(texts.items()):
        fields = f"importance: {4 + number % 3}\ncaptured: 2026-03-01\n"
        write(folder / "memory" / LOGS[number % len(LOGS)], f"\n## {slug}\n```yaml\n{fields}```\n\n{text}\n")
    return folder


def seconds_for_a_dream(write_store: Callable[[Machine, Texts], Path], folder: Path) -> float:
    """Return how long a run and the apply of its changes take, on a new store. Exit if they are the wrong changes."""
    shutil.rmtree(folder, ignore_errors=True)
    machine = Machine(None, folder)
    machine.env["DREAMING_NOW"] = NOW
    (machine.project / ".git").mkdir(parents=True)
    machine.home.mkdir(exist_ok=True)
    store = f"{write_store.__name__}:{write_store(machine, invent_texts())}"

    seconds = machine.seconds([*DREAMING, "run", "--model", "local", "--store", store, "--json"])
    changes = json.loads(machine.output.read_bytes())["changes"]
    merges = [change["id"] for change in changes if change["op"] == "merge"]
    seconds += machine.seconds([*DREAMING, "apply", *merges, "--json"], cold=False)
    applied = json.loads(machine.output.read_bytes())["changes"]
    if len(applied) != CHANGES:
        sys.exit(f"{store}: {len(applied)} changes were applied, not {CHANGES}")
    return seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve() / "machine"
        timers: dict[str, Callable[[], float]] = {}
        for write_store in (vault, learnings, skills, tree, tiers):
            timers[write_store.__name__] = partial(seconds_for_a_dream, write_store, folder)
        seconds = medians(timers, ROUNDS)

    in_the_vault = seconds.pop("vault")
    figures = []
    for name, taken in seconds.items():
        figure = Figure(f"{name} ({taken:.1f} s) / vault ({in_the_vault:.1f} s)", taken / in_the_vault, bars.ANY_STORE)
        print(f"{figure.label}: {figure.value:.2f}, at most {figure.bar}: {figure.verdict}")
        figures.append(figure)
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
