"""A project's entries in the forms that shared code reads: memories, texts and defects."""

from collections.abc import Mapping

import msgspec

from dreaming.records.contents import Defect
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.stores.editing.escaping import squeeze, without_surrogates
from dreaming.stores.formats.learnings import rows
from dreaming.stores.formats.learnings.projection import Learning
from dreaming.stores.formats.learnings.rows import ShardRow
from dreaming.text.redaction import redact


def to_memory(entry: Learning, store_name: str, scope: str) -> Memory:
    """Return an entry as a memory. `scope` is the name of its project's folder."""
    row = entry.row
    return Memory(
        id=_clean(entry.id),
        store=store_name,
        text=_clean(row["content"]),
        kind="note",
        path=str(entry.path),
        line=entry.line,
        head=entry.line - 1,
        end=entry.line,
        type=row["type"],
        written=(entry.retired or entry.verified)[:10],
        created=rows.parse_time(row.get("timestamp"))[:10],
        tags=tuple(map(_clean, rows.strings_in(row, "tags"))),
        scope=scope,
        contested=entry.contradictions > 0,
        confidence=row.get("confidence", rows.DEFAULT_CONFIDENCE),
        uses=entry.uses,
        disputes=entry.contradictions,
        dwell_until=entry.dwell_until,
        sessions=_sessions_of(row),
        trigger=_trigger_of(row),
        files=tuple(map(_clean, rows.strings_in(row, "files"))),
        writer=_clean(str(row.get("writer") or entry.path.stem)),
    )


def _sessions_of(row: ShardRow) -> tuple[str, ...]:
    sessions = rows.strings_in(row, "evidence_sessions")
    source_session = row.get("source_session")
    if isinstance(source_session, str):
        sessions.insert(0, source_session)
    return tuple(map(_clean, sessions))


def _trigger_of(row: ShardRow) -> Trigger | None:
    trigger = msgspec.convert(row.get("trigger"), Trigger | None)
    if trigger is None:
        return None
    return Trigger(trigger.kind, tuple(map(_clean, trigger.values)))


def _clean(text: str) -> str:
    return redact(without_surrogates(text))


def shard_texts(entries: Mapping[str, Learning]) -> dict[str, str]:
    """Return each shard as the tidy passes read it: what a live entry says, on the line of its row."""
    contents_by_path: dict[str, dict[int, str]] = {}
    for entry in entries.values():
        if entry.is_live:
            contents = contents_by_path.setdefault(str(entry.path), {})
            contents[entry.line] = squeeze(without_surrogates(entry.row["content"]))

    texts = {}
    for path, contents in contents_by_path.items():
        lines = [contents.get(number, "") for number in range(1, max(contents) + 1)]
        texts[path] = "\n".join(lines)
    return texts


def rival_ids(entries: Mapping[str, Learning]) -> set[str]:
    """Return the ids of the entries that supersede the same entry as another does."""
    ids: set[str] = set()
    for entry in entries.values():
        if len(entry.successors) > 1:
            ids.update(entry.successors)
    return ids


def rivalry_defects(entries: Mapping[str, Learning]) -> list[Defect]:
    """Return a defect for each entry that is superseded by several that are still live."""
    defects = []
    for entry in entries.values():
        rivals = []
        for successor_id in entry.successors:
            if successor_id in entries and entries[successor_id].is_live:
                rivals.append(entries[successor_id])
        if len(rivals) < 2:
            continue
        first = rivals[0]
        last = rivals[-1]
        message = (
            f"{last.id} and {first.id} superseded the same entry, "
            "so ccgm shows neither at the start of a session. Deprecate one."
        )
        defects.append(Defect(str(last.path), last.line, message, kind="contradiction"))
    return defects


def hidden_twin_defects(entries: Mapping[str, Learning]) -> list[Defect]:
    """Return a defect for each live entry that ccgm does not show, because its newest twin is deprecated."""
    unsuperseded = [entry for entry in entries.values() if not entry.is_superseded]
    newest_by_key = {}
    for entry in sorted(unsuperseded, key=lambda entry: rows.parse_time(entry.row.get("timestamp"))):
        newest_by_key[rows.key_of(entry.row)] = entry

    defects = []
    for entry in unsuperseded:
        newest = newest_by_key[rows.key_of(entry.row)]
        if entry.is_live and not newest.is_live:
            message = (
                f"ccgm does not show {entry.id}, because {newest.id} is newer, has the same words and is deprecated. "
                "Log it again, or deprecate it too."
            )
            defects.append(Defect(str(entry.path), entry.line, message))
    return defects
