"""What each store's own system would show an agent, by code that shares nothing with the product.

Each reader follows that system's rules, with its default settings, and returns the text of each memory on show.
"""

import json
import re

from ruamel.yaml import YAML

# The file that a line of an index leads to: "- [Paper](paper.md) — When low, reorder."
_INDEX_LINK = re.compile(r"(?m)^- \[.*?\]\((.+?\.md)\)")
# The slug of a pointer: "- [Paper](mem:paper) - When low, reorder."
_POINTER = re.compile(r"(?m)^- \[.*?\]\(mem:([^)]+)\) - ")
# An HTML comment, or a fenced block. A heading in either is a sample.
_COMMENT_OR_FENCE = re.compile(r"(?ms)<!--.*?-->|^```.*?^```")
_LOGS = ("what-works.md", "what-doesnt.md", "decisions.md", "failures.md")


def _body(path):
    _, _, body = path.read_text().split("---\n", 2)
    return body


def claude_code(store):
    """Return the notes that the index lists. A line that leads nowhere fails, and so does a note with no line."""
    names = _INDEX_LINK.findall((store.path / "MEMORY.md").read_text())
    assert sorted([*names, "MEMORY.md"]) == sorted(path.name for path in store.path.glob("*.md"))
    return [_body(store.path / name) for name in names]


def instruction_file(store):
    """Return the list items."""
    return store.path.read_text().split("\n- ")[1:]


def ccgm_entries(store, scopes=("shop",)):
    """Return the rows that ccgm's search shows.

    The order matters: superseded entries go first, then all but the newest of each key, and deprecated entries last.
    """
    rows = []
    for scope in scopes:
        for shard in (store.path / scope).glob("agents/*.jsonl"):
            rows += [json.loads(line) for line in shard.read_text().splitlines()]
    superseded = {row["target_id"] for row in rows if row["op"] == "supersede"}
    deprecated = {row["target_id"] for row in rows if row["op"] == "deprecate"}
    newest_by_key = {}
    for row in sorted(rows, key=lambda row: row["timestamp"]):
        if row["op"] in ("add", "supersede") and row["id"] not in superseded:
            newest_by_key[row["type"], *row["content"].lower().split()] = row
    return [row for row in newest_by_key.values() if row["id"] not in deprecated]


def ccgm(store):
    return [row["content"] for row in ccgm_entries(store)]


def etienne(store):
    """Return every card, whatever its status. A card with no name or description fails."""
    texts = []
    for path in store.folder.glob("*/*/SKILL.md"):
        _, head, body = path.read_text().split("---\n", 2)
        fields = YAML(typ="safe").load(head)
        assert fields["name"] == path.parent.name
        assert fields["description"]
        texts.append(body.partition("\n## DO\n")[2].partition("\n## ")[0])
    return texts


def bitranox(store):
    """Return the facts that the project's level points to. A pointer with no body fails, as does a spare body."""
    slugs = _POINTER.findall((store.path / "CLAUDE.local.md").read_text())
    assert sorted(slugs) == sorted(path.stem for path in store.facts.glob("*.md"))
    return [_body(store.facts / f"{slug}.md") for slug in slugs]


def mhlavac(store):
    """Return the entries of the logs, and the shared patterns."""
    texts = [path.read_text() for path in store.memory.glob("_shared/*.md")]
    for name in _LOGS:
        log = store.memory / name
        if log.exists():
            texts += _COMMENT_OR_FENCE.sub("", log.read_text()).split("\n## ")[1:]
    return texts


READERS = {
    "vault": claude_code,
    "instructions": instruction_file,
    "learnings": ccgm,
    "skills": etienne,
    "tree": bitranox,
    "tiers": mhlavac,
}
