"""The `skills` store: a card for each strategy, under the domain of the sessions that it came from."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, Op
from dreaming.records.contents import Defect, StoreContents, StoreSettings
from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback, FeedbackStatus, short_id
from dreaming.stores.editing import entries, markdown, notes, rules
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.skills import FORMAT, card, interface
from dreaming.stores.store import Location, Store

_CARD = "SKILL.md"
_ARCHIVE = ".agent/wiki/dreaming-archive"  # The agent is offered every card under .claude, even a deprecated one.
_VERDICTS: dict[str, FeedbackStatus] = {"good": "accepted", "bad": "rejected", "deepen": "deepen"}
_DONE = {"update": "revised", "merge": "merged", "verify": "verified", "contest": "contested"}


def _domain(change: Change) -> str:
    """That of most of its sessions."""
    if change.revises:
        return change.revises.scope
    named = Counter(domain for _, domain in {(item.session, item.domain) for item in change.evidence} if domain)
    own = (each.scope for each in (*change.retires, change.copies) if each and each.store.startswith("skills:"))
    name = min(named, key=lambda each: (-named[each], each)) if named else next(own, "")
    return re.sub(r"[^a-z0-9-]", "-", name.lower())[:100] or "general"


def _judged(memory: Memory, status: str, verdict: interface.CardFeedback | None) -> Memory:
    """With the verdict that the card does not show yet. One that is older than its wording is about other words."""
    if status == "deprecated":
        return replace(memory, verdict="bad")
    if verdict is None or (verdict.day and verdict.day < memory.written):
        return memory
    is_shown = verdict.word == "good" and status == "active"
    return memory if is_shown else replace(memory, verdict=verdict.word)


class Skills(Store):
    format = FORMAT
    holds = frozenset({"title", "paragraphs", "pin", "confidence", "dates"})

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.bounds = f"skills:{path}", path, path
        self.loaded = path / ".claude/skills/strategies"

    def _places(self, folder: Path, reading: FileReader) -> Iterator[tuple[str, str]]:
        return ((domain, name) for domain in reading.names(folder) for name in reading.names(folder / domain))

    def _retired(self, draft: Draft) -> Iterator[Memory]:
        reading = FileReader(draft, self.path)
        for domain, name in self._places(self.path / _ARCHIVE, reading):
            path = self.path / _ARCHIVE / domain / name
            if text := reading.text(path):
                yield replace(card.read(self.name, path, path.stem, domain, text)[0], written="")

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reading, memories = FileReader(draft, self.path), []
        dreamed, verdicts = interface.history(self.path, reading)
        for domain, name in self._places(self.loaded, reading):
            path = self.loaded / domain / name / _CARD
            if not path.parent.is_file() and (text := reading.text(path)) is not None:
                memory, fault = card.read(self.name, path, name, domain, text)
                reading.defects += [Defect(str(path), 1, fault)] * bool(fault)
                memories.append(_judged(memory, card.status(text), verdicts.get((domain, memory.title.lower()))))
        refused = [
            Memory(each.title, self.name, each.title, "note", each.title)
            for each in verdicts.values()
            if each.word == "bad"
        ]
        latest = sorted(verdicts.values(), key=lambda each: each.day, reverse=True)
        return reading.contents(
            memories,
            store_settings=interface.store_settings(self.path, reading, location.now) if location else StoreSettings(),
            retired=(*self._retired(draft), *refused),
            feedback=tuple(
                Feedback(short_id(each.day, each.title)[:8], _VERDICTS[each.word], each.title) for each in latest
            ),
            dreamed=dreamed,
        )

    def always(self, path: str, data: bytes) -> bytes:
        return split_frontmatter(decode(data))[0].encode() if Path(path).name == _CARD else b""

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return entries.unused(change, [*taken, *(name for _, name in self._places(self.loaded, FileReader(draft)))])

    def can(self, op: Op, memory: Memory) -> bool:
        return op != "move"

    def _log(self, domain: str, what: str, name: str, change: Change, draft: Draft) -> None:
        log = Lines(self.loaded / domain / "log.md", draft)
        figures = f" | support={change.sessions} score={card.score(change)[1]:.3f}" * (what == "promoted")
        log.insert(len(log.lines), f"## [{change.day}] {what} | {name}{figures}")
        log.save()

    def add(self, change: Change, draft: Draft) -> None:
        name, domain = change.targets[0], _domain(change)
        if draft.read(path := self.loaded / domain / name / _CARD) is not None:
            raise DreamingError(f"{path} has appeared since this plan was made.")
        draft.write(path, card.new(name, domain, change).encode())
        self._log(domain, "promoted", name, change, draft)

    def _open(self, memory: Memory, draft: Draft) -> Lines:
        file = Lines(path := Path(memory.file), draft)
        if card.read(self.name, path, memory.id, memory.scope, decode(file.text.encode()))[0].text != memory.text:
            raise DreamingError(f"{path} is no longer as it was when this was proposed.")
        return file

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        file = self._open(change.revises, draft)
        if change.op == "contest":
            card.set_fact(file, "status", "contested")
            card.set_section(file, "CONTROVERSY", f"{change.day}: {markdown.one_line(change.text)}")
        elif change.op == "verify":
            card.set_fact(file, "status", "active")
        else:
            card.reword(file, change)
        if change.op != "contest":
            card.set_fact(file, "last_verified", change.day)
        file.save(shared=False)
        self._log(change.revises.scope, _DONE[change.op], change.revises.id, change, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        assert change.revises
        file = self._open(change.revises, draft)
        rules.swap(file, 0, change.revises.end or len(file.lines), repair.swaps)
        file.save(shared=False)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        notes.shelve(Path(memory.file), self.path / _ARCHIVE / memory.scope / f"{memory.id}.md", draft)
        self._log(memory.scope, "deprecated", memory.id, change, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        items = []
        for change in (each for each in changes if each.store == self.name and each.has_wording):
            name, domain = change.targets[0], _domain(change)
            if body := decode(draft.read(self.loaded / domain / name / _CARD) or b""):
                item = {"id": name, "domain": domain, "title": markdown.one_line(change.title), "body": body}
                figures = {"evidence": card.evidence(change), "compositeScore": round(card.score(change)[1], 3)}
                items.append(item | figures | {"status": card.status(body), "dismissedByUser": False})
        interface.list_items(self.path, dream, items, draft)
