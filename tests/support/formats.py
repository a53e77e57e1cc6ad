"""Stores as their own systems write them, by code that shares nothing with the product."""

import hashlib
import json
import re

from dreaming.files import Draft
from dreaming.stores.registry import open_store

BEGIN = "<!-- BITRANOX-MEMORY-INDEX:BEGIN managed by bitranox self-improve; do not hand-edit. -->"
END = "<!-- BITRANOX-MEMORY-INDEX:END -->"
NOW = "2026-04-01T10:00:00Z"
UNKNOWN = "x_unknown"
SEEDS = {
    "staging-host": "Staging is on the blue host.",
    "report-timing": "Reports are made at midnight.",
    "invoice-rounding": "Invoices round to the cent.",
}


class Format:
    """`put` adds a memory with a key that we do not know, and returns its id."""

    def __init__(self, machine, path):
        self.machine, self.path = machine, path
        self.name = f"{type(self).__name__.lower()}:{path}"

    def append(self, path, text):
        return self.machine.write(path, (path.read_text() if path.exists() else "") + text)

    def load(self):
        return open_store(self.name).load(Draft())

    def texts(self):
        return {each.id: each.text for each in self.load().memories}


class Vault(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.vault)
        self.folder = machine.vault

    def put(self, slug, text):
        return self.machine.note(slug, text, **{UNKNOWN: "kept"}).name


class Instructions(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.project / "AGENTS.md")
        self.folder, self.lines = machine.project, []

    def put(self, slug, text):
        self.lines.append(f"- {text}\n")
        block = f"<!-- dreaming:begin -->\n{''.join(self.lines)}<!-- dreaming:end -->\n"
        self.machine.write(self.path, f"<!-- {UNKNOWN} -->\n\n{block}")
        return self.load().memories[-1].id


class Learnings(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.home / ".claude/learnings")
        self.folder, self.count = self.path, 0
        self.ours = self.path / "shop/agents/dreaming.jsonl"

    def row(self, op, target=None, *, scope="shop", shard="solo", **fields):
        self.count += 1
        at = f"2026-02-01T00:{self.count:02}:00.000Z"
        row = {"id": f"{self.count:012x}", "op": op, "target_id": target, "timestamp": at, "project": scope}
        row |= {"type": "tool", "source": "observed", "confidence": 8} if op == "add" else {}
        row |= fields | {"last_verified": fields.get("timestamp", at)}
        self.append(self.path / scope / "agents" / f"{shard}.jsonl", json.dumps(row, sort_keys=True) + "\n")
        return row["id"]

    def put(self, slug, text, **fields):
        return self.row("add", content=text, **{UNKNOWN: "kept"}, **fields)

    def rows(self, scope="shop"):
        return [json.loads(line) for line in (self.path / scope / "agents/dreaming.jsonl").read_text().splitlines()]


class Skills(Format):
    def __init__(self, machine):
        super().__init__(machine, machine.project)
        self.folder = machine.project / ".claude/skills/strategies"

    def put(self, slug, text, when="In all work here.", status="active", domain="general"):
        title = slug.replace("-", " ").capitalize()
        self.machine.write(
            self.folder / domain / slug / "SKILL.md",
            f"---\nname: {slug}\ndescription: |\n  {title}. Use when: {when} Provides: {text}\nversion: 1.0.0\n"
            f"{UNKNOWN}: kept\n---\n\n# {title}\n\n## Provenance\n- domain: {domain}\n- type: heuristic\n"
            f"- status: {status}\n- confidence: 0.90\n- last_verified: 2026-02-01\n\n"
            f"## WHEN\n{when}\n\n## DO\n{text}\n\n"
            "## BECAUSE\nIt went wrong otherwise.\n\n## EVIDENCE\n- (none)\n\n## WEB SOURCES\n- (none)\n",
        )
        return slug

    def chat(self, name, *messages, day=2, **fields):
        lines = (
            json.dumps(
                {"timestamp": f"2026-03-{day:02}T08:0{at}:00Z", "isAgent": at % 2 == 1, "message": text} | fields
            )
            for at, text in enumerate(messages)
        )
        return self.machine.write(f".etienne/chat.history-{name}.jsonl", "".join(f"{line}\n" for line in lines))


class Tree(Format):
    def __init__(self, machine, path=None):
        super().__init__(machine, path or machine.project)
        self.folder, self.facts = self.path, self.path / ".claude-memory/facts"
        self.levels = {}

    def level(self, folder, what="A folder.", children=()):
        listed = "".join(f"- {name}/: a part\n" for name in children) or "- none\n"
        whole = f"WHAT: {what}\nSTACK: mixed\nCHILDREN:\n{listed}PLACE-HERE: its own\nPLACE-ELSEWHERE: the rest"
        self.levels[folder] = (whole if what else "", [])
        self.facts.mkdir(parents=True, exist_ok=True)
        self.machine.write(folder / "CLAUDE.md", "<!-- a level -->\n")
        self._write(folder)
        return folder

    def _write(self, folder):
        descriptor, lines = self.levels[folder]
        pinned = "".join(each for each in lines if "bx:pin" in each)
        self.machine.write(
            folder / "CLAUDE.local.md",
            f"<!-- mine -->\n\n{BEGIN}\n"
            f"<!-- bitranox:self-learning -->\n{descriptor}\n<!-- /bitranox:self-learning -->\n\n"
            "# Memory index\n(Read the body at the anchor.)\n\n"
            + (f"## Iron rules\n{pinned}\n" if pinned else "")
            + f"## Memory index\n{''.join(each for each in lines if 'bx:pin' not in each)}{END}\n",
        )

    def fact(self, level, title, hook, body="", *, pin=False):
        if level not in self.levels:
            self.level(level)
        slug = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
        head = f"---\nname: {slug}\ndescription: {hook}\nmetadata:\n  type: reference\n  {UNKNOWN}: kept\n---\n\n"
        self.machine.write(self.facts / f"{slug}.md", f"{head}{body or hook}\n")
        self.levels[level][1].append(f"- [{title}](mem:{slug}) - {hook}{' <!-- bx:pin -->' * pin}\n")
        self._write(level)
        return slug

    def put(self, slug, text):
        return self.fact(self.path, slug, f"When it comes up, see {slug}.", text)

    def pointers(self):
        """Each slug's lines, with their levels."""
        found = {}
        for file in self.path.rglob("CLAUDE.local.md"):
            for match in re.finditer(r"(?m)^- \[.*\]\(mem:([^)]+)\).*", file.read_text()):
                found.setdefault(match[1], []).append((file.parent, match[0]))
        return found

    def where(self, slug):
        return [level for level, _ in self.pointers().get(slug, [])]

    def key(self, folder):
        return hashlib.sha1(str(folder).encode()).hexdigest()[:16]


class Tiers(Format):
    def __init__(self, machine, agent="scout"):
        super().__init__(machine, machine.project / ".agents" / agent)
        self.folder, self.memory = self.path, self.path / "memory"

    def put(self, slug, text, log="what-works.md", **fields):
        fields = {"importance": 5, "captured": "2026-02-01", UNKNOWN: "kept"} | fields
        if not (self.memory / log).exists():
            sample = "## a-sample\n\\`\\`\\`yaml\nimportance: 7\n\\`\\`\\`\n"
            self.append(
                self.memory / log, f"# A log\n\n```markdown\n{sample}```\n\n---\n\n<!-- Like so:\n\n{sample}-->\n"
            )
        block = "".join(f"{key}: {value}\n" for key, value in fields.items())
        self.append(self.memory / log, f"\n## {slug}\n```yaml\n{block}```\n\n{text}\n")
        return slug

    def fill(self):
        """With enough entries to be worth a dream, none of which needs one."""
        for number, word in enumerate("amber birch cedar dune elm fern gorse heath ivy juniper".split()):  # noqa: SIM905
            self.put(word, f"The {word} board shows the {word[::-1]} feed.", importance=4 + number % 4)


FORMATS = (Vault, Instructions, Learnings, Skills, Tree, Tiers)
