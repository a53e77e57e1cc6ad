"""The `skills` store: a card for each strategy, under the domain of the sessions that it came from."""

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
from dreaming.stores.editing import note_edits, rules
from dreaming.stores.editing.escaping import one_line
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.names import new_slug
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.editing.whole_files import move_to_archive, require_absent
from dreaming.stores.formats.skills import FORMAT, artifacts, card, card_edits, settings
from dreaming.stores.formats.skills.feedback import Verdicts
from dreaming.stores.registry import format_of
from dreaming.stores.store import Location, Store
from dreaming.text.patterns import lazy_pattern

_CARD_FILE = "SKILL.md"
# Outside .claude, because the agent is offered every card there, even a deprecated one.
_ARCHIVE_FOLDER = ".agent/wiki/dreaming-archive"
_MAX_DOMAIN_LENGTH = 100

# What a domain's log says was done to a card, for each op that revises one.
_LOGGED_AS = {"update": "revised", "merge": "merged", "verify": "verified", "contest": "contested"}

# What becomes a dash in the name of a domain, such as the space of "data loads".
_NOT_IN_A_DOMAIN = lazy_pattern(r"[^a-z0-9-]")


class Skills(Store):
    """A project's strategy cards, each at `.claude/skills/strategies/DOMAIN/NAME/SKILL.md`."""

    format = FORMAT
    features = frozenset({"title", "paragraphs", "pin", "confidence", "dates"})

    def __init__(self, path: Path) -> None:
        self.name = f"skills:{path}"
        self.path = path
        self.main_path = path / ".claude/skills/strategies"
        self.boundary = path

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reader = FileReader(draft, self.path)
        past_artifacts = artifacts.read_all(self.path, reader)
        verdicts = Verdicts(self.path, past_artifacts, reader)
        memories = []
        for domain, name in _domains_and_names(self.main_path, reader):
            path = self._card_path(domain, name)
            if path.parent.is_file():  # Such as the domain's log.
                continue
            text = reader.memory_text(path)
            if text is None:
                continue
            parsed = card.read(self.name, path, text, name=name, domain=domain)
            if parsed.fault:
                reader.defects.append(Defect(str(path), 1, parsed.fault))
            memories.append(verdicts.apply_to(parsed))

        store_settings = StoreSettings()
        if location:
            store_settings = settings.store_settings(self.path, reader, location.now)
        return reader.contents(
            memories,
            store_settings=store_settings,
            retired=(*self._archived(draft), *verdicts.refused(self.name)),
            feedback=verdicts.as_feedback(),
            dreamed=artifacts.last_dream(past_artifacts),
        )

    def _archived(self, draft: Draft) -> list[Memory]:
        """Return the archived cards. They have no date, since none says when it was archived."""
        reader = FileReader(draft, self.path)
        memories = []
        for domain, file_name in _domains_and_names(self.path / _ARCHIVE_FOLDER, reader):
            path = self.path / _ARCHIVE_FOLDER / domain / file_name
            text = reader.memory_text(path)
            if text:
                parsed = card.read(self.name, path, text, name=path.stem, domain=domain)
                memories.append(replace(parsed.memory, written=""))
        return memories

    def always(self, path: str, data: bytes) -> bytes:
        # The agent loads a card's frontmatter, and reads its body only when it picks the card.
        if Path(path).name != _CARD_FILE:
            return b""
        head, _ = split_frontmatter(decode(data))
        return head.encode()

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        names = [name for _, name in _domains_and_names(self.main_path, FileReader(draft))]
        return new_slug(change, [*taken, *names])

    def reason_to_wait(self, change: Change) -> str | None:
        score = card_edits.score(change)
        if round(score, 6) >= card_edits.GATE:
            return None
        return f"it scores {score:.2f}, and a card needs {card_edits.GATE}, so it waits until it comes up again"

    def supports(self, op: Op, memory: Memory) -> bool:
        return op != "move"

    def add(self, change: Change, draft: Draft) -> None:
        name = change.memory_id
        domain = _domain_of(change)
        path = self._card_path(domain, name)
        require_absent(path, draft)
        draft.write(path, card_edits.new_card(name, domain, change).encode())
        figures = f"support={card_edits.support_count(change)} score={card_edits.score(change):.3f}"
        self._log(domain, f"promoted | {name} | {figures}", change, draft)

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        file = self._open_unchanged(memory, draft)
        if change.op == "contest":
            card_edits.set_provenance(file, "status", "contested")
            card_edits.set_section(file, "CONTROVERSY", f"{change.day}: {one_line(change.text)}")
        elif change.op == "verify":
            card_edits.set_provenance(file, "status", "active")
            card_edits.set_provenance(file, "last_verified", change.day)
        else:
            card_edits.reword(file, change)
            card_edits.set_provenance(file, "last_verified", change.day)
        file.save(shared=False)
        self._log(memory.scope, f"{_LOGGED_AS[change.op]} | {memory.id}", change, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        file = self._open_unchanged(memory, draft)
        rules.swap(file, 0, memory.end or len(file.lines), repair.swaps)
        file.save(shared=False)

    def pin(self, memory: Memory, draft: Draft, *, is_pinned: bool) -> None:
        note_edits.pin(self._open_unchanged(memory, draft), is_pinned=is_pinned, yes='"true"')

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        target = self.path / _ARCHIVE_FOLDER / memory.scope / f"{memory.id}.md"
        move_to_archive(Path(memory.file), target, draft)
        self._log(memory.scope, f"deprecated | {memory.id}", change, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        items = []
        for change in changes:
            if change.store != self.name or not change.has_wording:
                continue
            name = change.memory_id
            domain = _domain_of(change)
            text = decode(draft.read(self._card_path(domain, name)) or b"")
            if not text:
                continue
            item = {
                "id": name,
                "domain": domain,
                "title": one_line(change.title),
                "body": text,
                "evidence": card_edits.evidence(change),
                "compositeScore": card.score_of(text) or round(card_edits.score(change), 3),
                "status": card.status_of(text),
                "dismissedByUser": False,
            }
            items.append(item)
        artifacts.add_items(self.path, dream, items, draft)

    def _card_path(self, domain: str, name: str) -> Path:
        return self.main_path / domain / name / _CARD_FILE

    def _open_unchanged(self, memory: Memory, draft: Draft) -> Lines:
        """Return a card's file for editing, or raise DreamingError if it says something else now."""
        path = Path(memory.file)
        file = Lines(path, draft)
        text = decode(file.text.encode())
        current = card.read(self.name, path, text, name=memory.id, domain=memory.scope)
        if current.memory.text != memory.text:
            raise DreamingError(f"{path} is no longer as it was when this was proposed.")
        return file

    def _log(self, domain: str, event: str, change: Change, draft: Draft) -> None:
        log = Lines(self.main_path / domain / "log.md", draft)
        log.append(f"## [{change.day}] {event}")
        log.save()


def _domains_and_names(folder: Path, reader: FileReader) -> Iterator[tuple[str, str]]:
    for domain in reader.names(folder):
        for name in reader.names(folder / domain):
            yield domain, name


def _domain_of(change: Change) -> str:
    """Return the domain of the card that a change revises or adds."""
    if change.revises:
        return change.revises.scope
    name = _commonest_domain(change) or _inherited_domain(change)
    return _NOT_IN_A_DOMAIN.sub("-", name.lower())[:_MAX_DOMAIN_LENGTH] or "general"


def _commonest_domain(change: Change) -> str:
    """Return the domain of most of a change's sessions, or "" if none has one."""
    sessions = {(item.session, item.domain) for item in change.evidence if item.domain}
    counts = Counter(domain for _, domain in sessions)
    return min(counts, key=lambda domain: (-counts[domain], domain), default="")


def _inherited_domain(change: Change) -> str:
    """Return the domain of the first card that a change retires or copies, or ""."""
    for memory in (*change.retires, change.copies):
        if memory and format_of(memory.store) is FORMAT:
            return memory.scope
    return ""
