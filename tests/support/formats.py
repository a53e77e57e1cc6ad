"""Stores as their own systems write them, by code that shares nothing with the product."""

import hashlib
import json
import re

from dreaming.files import Draft
from dreaming.stores.registry import open_store

# The markers of a tree's pointer block.
BEGIN = "<!-- BITRANOX-MEMORY-INDEX:BEGIN managed by bitranox self-improve; do not hand-edit. -->"
END = "<!-- BITRANOX-MEMORY-INDEX:END -->"

NOW = "2026-04-01T10:00:00Z"
UNKNOWN = "x_unknown"  # A key that the product does not know, and so must keep.
SEEDS = {
    "staging-host": "Staging is on the blue host.",
    "report-timing": "Reports are made at midnight.",
    "invoice-rounding": "Invoices round to the cent.",
}

# A whole pointer line, with its slug as group 1: "- [Paper](mem:paper) - When low, reorder."
_POINTER = re.compile(r"(?m)^- \[.*\]\(mem:([^)]+)\).*")
# What becomes one dash in a slug, such as a space.
_NOT_IN_A_SLUG = re.compile(r"[^a-z0-9]+")


class Format:
    """Writes one store.

    Each subclass has `folder`, which holds its files, and `put(slug, text)`, which adds a memory
    that has the UNKNOWN key and returns its id.
    """

    def __init__(self, machine, path):
        self.machine = machine
        self.path = path
        self.format_name = type(self).__name__.lower()
        self.name = f"{self.format_name}:{path}"

    def append(self, path, text):
        if path.exists():
            text = path.read_text() + text
        return self.machine.write(path, text)

    def load(self):
        """Return the store's contents, as the product reads them."""
        return open_store(self.name).load(Draft())

    def texts(self):
        """Return the text of each memory, by its id."""
        return {memory.id: memory.text for memory in self.load().memories}


class Vault(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.vault)
        self.folder = machine.vault

    def put(self, slug, text):
        return self.machine.note(slug, text, **{UNKNOWN: "kept"}).name


class Instructions(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.project / "AGENTS.md")
        self.folder = machine.project
        self.lines = []

    def put(self, slug, text):
        self.lines.append(f"- {text}\n")
        block = f"<!-- dreaming:begin -->\n{''.join(self.lines)}<!-- dreaming:end -->\n"
        self.machine.write(self.path, f"<!-- {UNKNOWN} -->\n\n{block}")
        return self.load().memories[-1].id


class Learnings(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.home / ".claude/learnings")
        self.folder = self.path
        self.count = 0
        self.ours = self.path / "shop/agents/dreaming.jsonl"  # The shard that the product writes.

    def row(self, op, target=None, *, scope="shop", shard="solo", **fields):
        """Append a row, a minute after the last, and return its id."""
        self.count += 1
        row = {
            "id": f"{self.count:012x}",
            "op": op,
            "target_id": target,
            "timestamp": f"2026-02-01T00:{self.count:02}:00.000Z",
            "project": scope,
        }
        if op == "add":
            row |= {"type": "tool", "source": "observed", "confidence": 8}
        row |= fields
        row["last_verified"] = row["timestamp"]
        self.append(self.path / scope / "agents" / f"{shard}.jsonl", json.dumps(row, sort_keys=True) + "\n")
        return row["id"]

    def put(self, slug, text, **fields):
        return self.row("add", content=text, **{UNKNOWN: "kept"}, **fields)

    def search_across_projects(self):
        """Switch on the setting without which ccgm never reads `_global`."""
        self.machine.write(self.path / "config.json", '{"cross_project_search": true}')

    def rows(self, scope="shop"):
        """Return the rows of the product's own shard."""
        shard = self.path / scope / "agents/dreaming.jsonl"
        return [json.loads(line) for line in shard.read_text().splitlines()]


_CARD = """\
---
name: {slug}
description: |
  {title}. Use when: {when} Provides: {text}
version: 1.0.0
{unknown}: kept
---

# {title}

## Provenance
- domain: {domain}
- type: heuristic
- status: {status}
- confidence: 0.90
- last_verified: 2026-02-01

## WHEN
{when}

## DO
{text}

## BECAUSE
It went wrong otherwise.

## EVIDENCE
- (none)

## WEB SOURCES
- (none)
"""


class Skills(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.project)
        self.folder = machine.project / ".claude/skills/strategies"

    def put(self, slug, text, when="In all work here.", status="active", domain="general"):
        title = slug.replace("-", " ").capitalize()
        card = _CARD.format(slug=slug, title=title, text=text, when=when, status=status, domain=domain, unknown=UNKNOWN)
        self.machine.write(self.folder / domain / slug / "SKILL.md", card)
        return slug

    def chat(self, name, *messages, day=2, **fields):
        """Write a chat in which the person and the agent take turns, and return its path."""
        lines = []
        for turn, text in enumerate(messages):
            message = {"timestamp": f"2026-03-{day:02}T08:0{turn}:00Z", "isAgent": turn % 2 == 1, "message": text}
            lines.append(json.dumps(message | fields) + "\n")
        return self.machine.write(f".etienne/chat.history-{name}.jsonl", "".join(lines))


class Tree(Format):
    def __init__(self, machine, path=None):
        super().__init__(machine, path or machine.project)
        self.folder = self.path
        self.facts = self.path / ".claude-memory/facts"
        self.descriptors = {}  # By the folder of each level.
        self.pointer_lines = {}  # The same.

    def level(self, folder, what="A folder.", children=()):
        """Make a folder a level, and return it. With no `what`, its descriptor is empty."""
        descriptor = ""
        if what:
            listed = "".join(f"- {name}/: a part\n" for name in children) or "- none\n"
            descriptor = (
                f"WHAT: {what}\nSTACK: mixed\nCHILDREN:\n{listed}PLACE-HERE: its own\nPLACE-ELSEWHERE: the rest"
            )
        self.descriptors[folder] = descriptor
        self.pointer_lines[folder] = []
        self.facts.mkdir(parents=True, exist_ok=True)
        self.machine.write(folder / "CLAUDE.md", "<!-- a level -->\n")
        self._write_pointer_file(folder)
        return folder

    def fact(self, level, title, summary, body="", *, pin=False):
        """Add a fact with its pointer at a level, and return its slug."""
        if level not in self.descriptors:
            self.level(level)
        slug = _NOT_IN_A_SLUG.sub("-", title.lower()).strip("-")
        head = f"---\nname: {slug}\ndescription: {summary}\nmetadata:\n  type: reference\n  {UNKNOWN}: kept\n---\n\n"
        self.machine.write(self.facts / f"{slug}.md", f"{head}{body or summary}\n")

        line = f"- [{title}](mem:{slug}) - {summary}"
        if pin:
            line += " <!-- bx:pin -->"
        self.pointer_lines[level].append(line)
        self._write_pointer_file(level)
        return slug

    def _write_pointer_file(self, folder):
        pinned = [line for line in self.pointer_lines[folder] if "bx:pin" in line]
        unpinned = [line for line in self.pointer_lines[folder] if "bx:pin" not in line]
        lines = ["<!-- mine -->", "", BEGIN]
        lines += ["<!-- bitranox:self-learning -->", self.descriptors[folder], "<!-- /bitranox:self-learning -->", ""]
        lines += ["# Memory index", "(Read the body at the anchor.)", ""]
        if pinned:
            lines += ["## Iron rules", *pinned, ""]
        lines += ["## Memory index", *unpinned, END, ""]
        self.machine.write(folder / "CLAUDE.local.md", "\n".join(lines))

    def put(self, slug, text):
        return self.fact(self.path, slug, f"When it comes up, see {slug}.", text)

    def pointers(self):
        """Return the level and the line of each pointer that is on disk, by its slug."""
        by_slug = {}
        for file in self.path.rglob("CLAUDE.local.md"):
            for pointer in _POINTER.finditer(file.read_text()):
                by_slug.setdefault(pointer[1], []).append((file.parent, pointer[0]))
        return by_slug

    def where(self, slug):
        """Return the levels that point to a fact."""
        return [level for level, _ in self.pointers().get(slug, [])]

    def key(self, folder):
        """Return bitranox's name for a project."""
        return hashlib.sha1(str(folder).encode()).hexdigest()[:16]


class Tiers(Format):
    def __init__(self, machine, agent="scout"):
        super().__init__(machine, machine.project / ".agents" / agent)
        self.folder = self.path
        self.memory = self.path / "memory"

    def put(self, slug, text, log="what-works.md", **fields):
        path = self.memory / log
        if not path.exists():  # It starts as mhlavac's template does, with samples that are no entries.
            sample = "## a-sample\n\\`\\`\\`yaml\nimportance: 7\n\\`\\`\\`\n"
            self.append(path, f"# A log\n\n```markdown\n{sample}```\n\n---\n\n<!-- Like so:\n\n{sample}-->\n")
        fields = {"importance": 5, "captured": "2026-02-01", UNKNOWN: "kept"} | fields
        block = "".join(f"{key}: {value}\n" for key, value in fields.items())
        self.append(path, f"\n## {slug}\n```yaml\n{block}```\n\n{text}\n")
        return slug

    def fill(self):
        """Add enough entries to be worth a dream, none of which needs one."""
        words = ("amber", "birch", "cedar", "dune", "elm", "fern", "gorse", "heath", "ivy", "juniper")
        for number, word in enumerate(words):
            self.put(word, f"The {word} board shows the {word[::-1]} feed.", importance=4 + number % 4)


FORMATS = (Vault, Instructions, Learnings, Skills, Tree, Tiers)
