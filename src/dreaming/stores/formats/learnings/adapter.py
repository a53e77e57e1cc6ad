"""The `learnings` store. Every change is a row appended to a shard of our own."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, expand, real
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, FileEdit, Op, PostWriteAction
from dreaming.records.contents import Decay, Defect, StoreContents, StoreSettings
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.stores.editing import entries
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.learnings import FORMAT, rows
from dreaming.stores.formats.learnings.projection import Learning, project
from dreaming.stores.formats.learnings.rows import ShardRow
from dreaming.stores.store import Location, Store
from dreaming.text.compare import identical
from dreaming.text.redaction import redact, shorten

GLOBAL = "_global"
_TYPES = {"user": "preference", "feedback": "preference", "project": "pitfall", "reference": "pattern"}


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _clean(text: str) -> str:
    return redact(text.encode(errors="replace").decode())


def _trigger(row: ShardRow) -> Trigger | None:
    found = msgspec.convert(row.get("trigger"), Trigger | None)
    return found and Trigger(found.kind, tuple(map(_clean, found.values)))


def _row_id(change: Change, *more: str) -> str:
    return rows.digest(" ".join([change.id, *more]))[:12]


def _views(found: Sequence[Learning]) -> dict[str, str]:
    """Each shard as the passes read it: what an entry says, on the line of its row."""
    lines: dict[str, dict[int, str]] = {}
    for entry in found:
        text = entry.row["content"].encode(errors="replace").decode()
        lines.setdefault(str(entry.path), {})[entry.line] = " ".join(text.split())
    return {path: "\n".join(own.get(at + 1, "") for at in range(max(own))) for path, own in lines.items()}


def _conflicts(found: dict[str, Learning]) -> list[Defect]:
    heads = ([found[name] for name in each.successors if name in found] for each in found.values())
    rivals = (live for group in heads if len(live := [each for each in group if each.retired is None]) > 1)
    advice = "superseded the same entry, so ccgm shows neither at the start of a session. Deprecate one."
    return [
        Defect(str(last.path), last.line, f"{last.id} and {first.id} {advice}", "contradiction")
        for first, *_, last in rivals
    ]


class Learnings(Store):
    format = FORMAT
    holds = frozenset({"paragraphs", "confidence", "tags", "type"})

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.loaded, self.bounds = f"learnings:{path}", path, path, path

    def is_in_use(self, location: Location) -> bool:
        """It serves every project, and is this one's once it has a folder for it."""
        return os.path.isdir(self.path / self.scope(location))

    def watched_files(self, memory: Memory) -> list[Path]:
        """A row in any shard can retire a learning, and a new shard changes its folder."""
        shards = list((self.path / memory.scope).rglob("*.jsonl"))
        return shards + [shard.parent for shard in shards]

    def scope(self, location: Location) -> str:
        remote = re.search(r"[:/]([^/:]+/[^/]+?)(?:\.git)?/?$", location.origin)
        return rows.slug(
            location.environ.get("CCGM_LEARNINGS_PROJECT") or (remote[1] if remote else location.root.name)
        )

    def _memory(self, entry: Learning, scope: str) -> Memory:
        row = entry.row
        return Memory(
            _clean(entry.id),
            self.name,
            _clean(row["content"]),
            "note",
            path=str(entry.path),
            line=entry.line,
            head=entry.line - 1,
            end=entry.line,
            type=row["type"],
            written=(entry.retired or entry.verified)[:10],
            created=rows.time(row.get("timestamp"))[:10],
            tags=tuple(map(_clean, _texts(row.get("tags")))),
            scope=scope,
            contested=entry.contradictions > 0,
            confidence=row.get("confidence", 5),
            uses=entry.uses,
            disputes=entry.contradictions,
            dwell_until=entry.dwell_until,
            sessions=tuple(map(_clean, _texts([row.get("source_session"), *_texts(row.get("evidence_sessions"))]))),
            trigger=_trigger(row),
        )

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reading, memories, retired, elsewhere = (
            FileReader(draft, self.path),
            list[Memory](),
            list[Memory](),
            list[Memory](),
        )
        is_admin = not location or location.environ.get("CCGM_LEARNINGS_ADMIN") == "1"
        for scope in (name for name in reading.names(self.path) if not (self.path / name).is_file()):
            if location and scope not in (self.scope(location), GLOBAL):  # Its faults are that project's to hear of.
                others = project(self.path / scope, FileReader(draft, self.path)).values()
                elsewhere += (self._memory(each, scope) for each in others if each.retired is None)
                continue
            found = project(self.path / scope, reading)
            reading.texts |= _views([each for each in found.values() if each.retired is None])
            reading.defects += _conflicts(found)
            rivals = {name for each in found.values() if len(each.successors) > 1 for name in each.successors}
            for entry in found.values():
                memory = replace(self._memory(entry, scope), read_only=scope == GLOBAL and not is_admin)
                memory = replace(memory, contested=True) if entry.id in rivals else memory
                (memories if entry.retired is None else retired).append(memory)
        store_settings = StoreSettings(
            decay=reading.json(self.path / "config.json", Decay) or Decay(), mirrors_vault=True
        )
        return reading.contents(
            memories, store_settings=store_settings, retired=tuple(retired), elsewhere=tuple(elsewhere), widest=GLOBAL
        )

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return _row_id(change)

    def renames(self, change: Change) -> bool:
        rewords = change.revises and change.op in ("update", "merge") and change.text != change.revises.text
        return bool(rewords or change.moves)

    def can(self, op: Op, memory: Memory) -> bool:
        return True

    def _live(self, memory: Memory, draft: Draft) -> ShardRow:
        entry = project(self.path / memory.scope, FileReader(draft, self.path)).get(memory.id)
        if entry is None or entry.retired is not None:
            raise DreamingError(f"The learning {memory.id} has been superseded or deprecated since this was proposed.")
        return entry.row

    def _append(self, scope: str, row: ShardRow, change: Change, draft: Draft) -> None:
        rows.append(self.path / scope, row, change.decided_at or change.proposed_at, draft)

    def _act(self, op: str, memory: Memory, change: Change, draft: Draft, **more: object) -> None:
        expected = rows.digest(self._live(memory, draft)["content"])
        row = {"id": _row_id(change, op, memory.id), "op": op, "target_id": memory.id, "expected_sha256": expected}
        self._append(memory.scope, row | more, change, draft)

    def _supersede(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Tags and files do not pass on by themselves. The source is never raised, since that needs proof."""
        old, merged = self._live(memory, draft), (tag for each in change.retires for tag in each.tags)
        kept = {"type": old["type"], "source": old.get("source", "observed"), "confidence": old.get("confidence", 5)}
        kept |= {"tags": sorted({*_texts(old.get("tags")), *merged}), "files": _texts(old.get("files"))}
        reason = rows.sanitised(shorten(change.reason, rows.LONGEST // 2))
        given = kept | _origin(change) | {"id": change.targets[0], "content": change.text, "supersede_reason": reason}
        self._act("supersede", memory, change, draft, **given)

    def _replaced(self, change: Change) -> Memory | None:
        own = (each for each in change.retires if each.store == self.name)
        return next(own, None) if change.op == "supersede" and change.adds and change.store == self.name else None

    def add(self, change: Change, draft: Draft) -> None:
        if replaced := self._replaced(change):
            self._supersede(replaced, change, draft)
            return
        new, said = entries.written(change), any(item.typed for item in change.evidence)
        confidence = new.confidence or change.confidence or new.importance or min(9, 5 + change.sessions)
        row = {"id": change.targets[0], "op": "add", "content": change.text, "deprecated": False, "files": []}
        row |= {
            "type": new.type if new.type in rows.TYPES else _TYPES[change.type],
            "source": "user-stated" if said else "inferred" if change.author else "observed",
            "confidence": min(10, max(1, round(confidence))),
            "tags": sorted({tag.lower() for tag in new.tags}),
        }
        self._append(change.scope, row | _origin(change), change, draft)

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        if self.renames(change):
            self._supersede(change.revises, change, draft)
        elif change.op in ("verify", "contest"):
            self._act("verify" if change.op == "verify" else "contradict", change.revises, change, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        self.revise(change, draft)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        if memory != self._replaced(change):
            self._act("deprecate", memory, change, draft, deprecated=True)

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        """A promotion: the entry starts again in the wider scope, with the sessions that bear it out."""
        old = self._live(memory, draft)
        row = {key: old[key] for key in ("type", "content", "trigger") if old.get(key)}
        row |= {"source": old.get("source", "observed"), "confidence": old.get("confidence", 5)}
        row |= {key: _texts(old.get(key)) for key in ("tags", "files")}
        row |= {"id": change.targets[0], "op": "add", "deprecated": False, "reviewed_by": rows.WRITER}
        there = project(self.path / change.scope, FileReader(draft, self.path)).values()
        # Each project that has it may propose this, and only the first adds it.
        if not any(each.retired is None and identical(str(each.row["content"]), memory.text) for each in there):
            self._append(change.scope, row | _origin(change), change, draft)
        self.archive(memory, change, draft)

    def post_write_actions(self, edits: Sequence[FileEdit], location: Location) -> Sequence[PostWriteAction]:
        """ccgm takes a shard to have only grown, unless its cache is gone."""
        chosen = location.environ.get("CCGM_LEARNINGS_CACHE_DIR")
        cache = expand(chosen, location.home) if chosen else self.path.with_name(f"{self.path.name}-cache")
        shrunk = [Path(each.path) for each in edits if not (each.after or b"").startswith(each.before or b"")]
        own = (each for each in shrunk if each.is_relative_to(real(self.path)))
        return [
            PostWriteAction("clear", str(cache / each.parents[1].name), ("snapshot.jsonl", "watermark.json"))
            for each in own
        ]


def _origin(change: Change) -> ShardRow:
    sessions = list(entries.written(change).sessions)
    found: ShardRow = {"source_session": sessions[-1], "evidence_sessions": sessions} if sessions else {}
    return found | ({"trigger": msgspec.to_builtins(change.trigger)} if change.trigger else {})
