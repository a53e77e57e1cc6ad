"""The `tiers` store. Nothing outside the agent's own folder is read or written."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, Op
from dreaming.records.contents import StoreContents, StoreSettings
from dreaming.records.memories import Memory
from dreaming.stores.editing import entries, markdown, notes, rules
from dreaming.stores.editing.lines import Lines, split
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tiers import FORMAT, critical, diary, logs
from dreaming.stores.store import Location, Store
from dreaming.text.redaction import redact

_CUSTOMS = StoreSettings(sums_up=True, fewest=10, rest_days=7, due_days=30, words=critical.WORDS)
_PATTERNS = f"memory/{logs.SHARED}"
_NAME = re.compile(r"\w+(?:[-.]\w+)*")


def _with_mentions(memories: list[Memory], others: str) -> list[Memory]:
    """No syntax marks a link between entries, so any mention of a slug is one."""
    slugs = {each.id.lower() for each in memories if each.kind == "note"}
    phrases = [each for each in slugs if not _NAME.fullmatch(each)]

    def named(text: str) -> set[str]:
        return slugs.intersection(_NAME.findall(text.lower())) | {each for each in phrases if each in text.lower()}

    mentions = [named(f"{each.text} {each.successor}") - {each.id.lower()} for each in memories]
    cited = Counter(name for found in (*mentions, named(others)) for name in found)
    return [
        replace(each, mentions=tuple(sorted(found)), cited=each.id.lower() in cited)
        for each, found in zip(memories, mentions, strict=True)
    ]


def _listed(tags: Sequence[str]) -> str:
    return "[" + ", ".join(re.sub(r"[^\w .+/-]", "", tag) for tag in tags) + "]"


class Tiers(Store):
    format = FORMAT
    holds = frozenset({"paragraphs", "links", "pin", "importance", "tags", "dates"})

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.bounds = f"tiers:{path}", path, path
        self._memory, self.loaded = path / "memory", path / "memory" / critical.NAME

    def _entries(self, path: Path, text: str, slug: str | None = None) -> Iterator[tuple[logs.LogEntry, Memory]]:
        lines = split(text)
        for entry in (each for each in logs.entries(text) if slug is None or slug == each.slug):
            body = redact("".join(lines[entry.body.start : entry.body.stop]).strip())
            memory = Memory(redact(entry.slug), self.name, body, "note", path=str(path), line=entry.start + 1)
            memory = replace(memory, name=memory.id, title=memory.id.replace("-", " "), contested="**Contested" in body)
            kind = "feedback" if path.name == logs.NAMES[0] else "project"
            yield (
                entry,
                notes.described(replace(memory, type=kind, head=entry.body.start, end=entry.body.stop), entry.meta),
            )

    def _logs(self, folder: Path, reading: FileReader) -> Iterator[Memory]:
        for path in logs.paths(folder, reading):
            try:
                yield from [memory for _, memory in self._entries(path, reading.text(path) or "")]
            except ValueError as error:
                reading.failed(path, f"{path} {error}, so its entries cannot be told apart. Close it.")

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reading = FileReader(draft, self.path)
        memories = critical.read(self.name, self.loaded, reading.text(self.loaded) or "")
        memories += self._logs(self._memory, reading)
        for path in (self._memory / logs.SHARED / name for name in reading.names(self._memory / logs.SHARED)):
            if path.suffix == ".md" and (text := reading.text(path)):
                pattern = notes.read(self.name, path, text, "", "")[0]
                memories.append(replace(pattern, id=path.stem, name=path.stem, type="reference", scope=_PATTERNS))
        index = decode(reading.data(self._memory / "INDEX.md") or b"")
        return reading.contents(
            _with_mentions(memories, index),
            store_settings=_CUSTOMS,
            retired=tuple(
                replace(each, written="") for each in self._logs(self.path / "archive", FileReader(draft, self.path))
            ),
            dreamed=diary.last_dream(self.path, reading),
        )

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return entries.unused(change, [*taken, *(each.id for each in self.load(draft).memories)])

    def can(self, op: Op, memory: Memory) -> bool:
        if memory.kind != "note":
            return rules.can(op, memory)
        return op != "move" and (op != "verify" or memory.scope != _PATTERNS)

    def _append(self, path: Path, lines: Sequence[str], draft: Draft) -> None:
        file = Lines(path, draft)
        self._parsed(path, file, "")
        file.append(*lines)
        file.save()

    def _parsed(self, path: Path, file: Lines, slug: str) -> list[tuple[logs.LogEntry, Memory]]:
        try:
            return list(self._entries(path, decode(file.text.encode()), slug))
        except ValueError as error:
            raise DreamingError(f"{path} {error}. Close it.") from error

    def _find(self, memory: Memory, draft: Draft) -> tuple[Lines, logs.LogEntry]:
        """Of two that are alike, the later."""
        file = Lines(Path(memory.file), draft)
        alike = [entry for entry, each in self._parsed(Path(memory.file), file, memory.id) if each.text == memory.text]
        if not alike:
            raise DreamingError(f'"{memory.id}" in {memory.file} is no longer as it was when this was proposed.')
        return file, max(alike, key=lambda entry: (entry.start + 1 == memory.line, entry.start))

    def _write(self, slug: str, entry: Memory, log: str, draft: Draft) -> None:
        fields = {"importance": entry.importance, "captured": entry.created, "tags": _listed(entry.tags)}
        fields |= {"attribution": markdown.one_line(entry.cause), "pinned": "true" * entry.pinned}
        block = (f"{key}: {value}" for key, value in fields.items() if value)
        self._append(self._memory / log, [f"## {slug}", "```yaml", *block, "```", "", *logs.prose(entry.text)], draft)

    def _promote(self, change: Change, draft: Draft) -> None:
        """The entries stay, each with a pointer to the pattern, unless they are to be kept as they are."""
        name = f"{logs.SHARED}/{change.targets[0]}.md"
        if draft.read(self._memory / name) is not None:
            raise DreamingError(f"{self._memory / name} has appeared since this plan was made.")
        own = [each for each in change.sums if each.store == self.name and each.end and each.kind == "note"]
        sources = [f"- {each.id} ({Path(each.file).relative_to(self._memory).as_posix()})" for each in own]
        text = [
            f"# {markdown.one_line(change.title)}",
            "",
            markdown.inert(change.text),
            "",
            "Source entries:",
            "",
            *sources,
        ]
        draft.write(self._memory / name, "".join(f"{line}\n" for line in text).encode())
        for memory in (each for each in own if not each.resists("archive")):
            file = Lines(Path(memory.file), draft)
            for entry, _ in self._parsed(Path(memory.file), file, memory.id)[:1]:
                logs.set_fields(
                    file, entry, {"promoted_to": ", ".join(filter(None, [entry.meta.get("promoted_to"), name]))}
                )
                file.save()

    def add(self, change: Change, draft: Draft) -> None:
        if change.op == "summarize":
            self._promote(change, draft)
            return
        entry = entries.written(change)
        weight = entry.importance or round(entry.confidence) or entries.importance(change.sessions)
        text = entry.text if change.copies else f"{entry.text}\n\n**Why:** {markdown.one_line(change.reason)}"
        log = (
            logs.NAMES[1]
            if change.type == "project" and not (change.author or change.copies) and change.sessions
            else logs.NAMES[0]
        )
        self._write(change.targets[0], replace(entry, importance=weight, text=text), log, draft)

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        if memory.kind != "note":
            critical.revise(memory, change, draft)
            return
        if memory.scope == _PATTERNS:
            notes.rebased("", memory, notes.body(Path(memory.file), draft))
            notes.rewrite(file := Lines(Path(memory.file), draft), change)
            file.save(shared=False)
            return
        file, entry = self._find(memory, draft)
        fields, merged = {"revised": change.day}, (memory, *change.retires)
        if change.op == "contest":
            file.insert(entry.body.stop, "", f"**Contested ({change.day}):** {markdown.one_line(change.text)}")
        elif change.op != "verify" and change.text != memory.text:
            del file.lines[entry.body.start : entry.body.stop]
            file.insert(entry.body.start, *logs.prose(change.text))
        weights = [each.importance for each in merged] + [entries.importance(change.sessions)] * (change.op == "verify")
        fields |= {"importance": str(max(weights))} if max(weights) > memory.importance else {}
        tags = tuple(dict.fromkeys(tag for each in merged for tag in each.tags))
        logs.set_fields(file, entry, fields | ({"tags": _listed(tags)} if tags != memory.tags else {}))
        file.save()

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        if (memory := change.revises) and memory.kind == "note":
            self.revise(change, draft)
        elif memory:
            critical.revise(memory, change, draft)
        else:
            critical.add(self.loaded, repair.text.split("\n"), draft)

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        """From the critical facts, which have no room for it, down into a log."""
        rule = rules.find(file := Lines(self.loaded, draft), memory)
        rules.remove(file, rule)
        slug = self.new_id(replace(change, title=memory.text), draft, ())
        self._write(slug, Memory("", "", rule.text, importance=8, created=change.day), logs.NAMES[2], draft)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Into a log of the same name under archive/, where the agent does not look."""
        path = Path(memory.file)
        shelf = self.path / "archive" / path.relative_to(self._memory)
        if memory.scope == _PATTERNS:
            notes.shelve(path, shelf, draft)
        elif memory.kind != "note":
            rules.remove(file := Lines(path, draft), rules.find(file, memory))
        else:
            file, entry = self._find(memory, draft)
            copy = Lines(shelf, draft)
            copy.append(*(line.rstrip("\r\n") for line in file.lines[entry.start : entry.body.stop]))
            if change.op in ("merge", "supersede") and not memory.successor:
                logs.set_fields(copy, self._parsed(shelf, copy, memory.id)[-1][0], {"superseded_by": change.targets[0]})
            copy.save()
            logs.remove(file, entry)
            file.save()

    def back_up(self, dream: Dream, draft: Draft) -> None:
        diary.take_snapshot(self.path, dream, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        diary.record(self.name, self.path, dream, changes, draft)
