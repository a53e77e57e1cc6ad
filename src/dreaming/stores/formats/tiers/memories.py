"""The entries of a subagent's logs as memories, and the links between them."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.memories import Memory
from dreaming.stores.editing import notes
from dreaming.stores.editing.lines import split
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tiers import logs
from dreaming.stores.formats.tiers.logs import LogEntry
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

# A word, or several joined as in a slug: "warm-the-cache" or "node.js".
_SLUG = lazy_pattern(r"\w+(?:[-.]\w+)*")


def read_logs(store_name: str, folder: Path, reader: FileReader) -> list[Memory]:
    """Return the entries of all the logs in a folder."""
    memories = []
    for path in logs.paths(folder, reader):
        text = reader.memory_text(path) or ""
        try:
            entries = logs.parse(text)
        except logs.UnclosedBlockError as error:
            reader.mark_unread(path, f"{path} {error}, so its entries cannot be told apart. Close it.")
            continue
        lines = split(text)
        for entry in entries:
            memories.append(_to_memory(store_name, path, entry, entry_text(lines, entry)))
    return memories


def entry_text(lines: Sequence[str], entry: LogEntry) -> str:
    """Return the text of an entry's memory, given the lines of its log."""
    body = entry.body_lines
    return redact("".join(lines[body.start : body.stop]).strip())


def _to_memory(store_name: str, path: Path, entry: LogEntry, text: str) -> Memory:
    slug = redact(entry.slug)
    memory = Memory(
        id=slug,
        store=store_name,
        text=text,
        kind="note",
        title=slug.replace("-", " "),
        path=str(path),
        line=entry.start + 1,
        type="feedback" if path.name == logs.WHAT_WORKS else "project",
        name=slug,
        head=entry.body_lines.start,
        end=entry.body_lines.stop,
        contested=notes.CONTESTED_MARK in text,
    )
    return notes.with_fields(memory, entry.fields)


def with_mentions(memories: Sequence[Memory], index_text: str) -> list[Memory]:
    """Return the memories with those that each mentions, and whether another or the index mentions it.

    No syntax marks a link between entries, so any mention of a slug is one.
    """
    slugs = {memory.id.lower() for memory in memories if memory.kind == "note"}
    phrases = [slug for slug in slugs if not _SLUG.fullmatch(slug)]  # Headings with spaces or signs.

    def slugs_in(text: str) -> set[str]:
        text = text.lower()
        mentioned = slugs.intersection(_SLUG.findall(text))
        mentioned.update(phrase for phrase in phrases if phrase in text)
        return mentioned

    cited = slugs_in(index_text)
    linked = []
    for memory in memories:
        mentions = slugs_in(f"{memory.text} {memory.successor}") - {memory.id.lower()}
        cited |= mentions
        linked.append(replace(memory, mentions=tuple(sorted(mentions))))
    return [replace(memory, cited=memory.id.lower() in cited) for memory in linked]
