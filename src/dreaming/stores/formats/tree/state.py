"""What bitranox keeps beside a tree: its settings, its verdicts on status, its backups, and when it last dreamed."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import Draft, decode
from dreaming.records.changes import Dream
from dreaming.records.contents import StoreSettings
from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.stores.editing.lines import split
from dreaming.stores.editing.reading import FileReader, write_json
from dreaming.stores.formats.tree.facts import Facts
from dreaming.stores.formats.tree.levels import POINTERS, STORE
from dreaming.stores.store import Location

_AUDIT = "self-improve-audit"
_MODES = ("propose", "auto", "off")


class _Settings(Struct):
    dream_mode: str = "propose"
    promotion: str = "corroborated"


class _Cleared(Struct):
    hook_sha256: str = ""
    hook_sha256s: list[str] = []


class _Baseline(Struct):
    cleared: dict[str, _Cleared] = {}


class _Marker(Struct):
    ts: float = 0
    sig: str = ""


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def project_key(project: Path | str) -> str:
    return _sha1(str(project))[:16]


def store_settings(location: Location, reading: FileReader) -> StoreSettings:
    path = location.claude / ".bitranox-memory.json"
    settings = reading.json(path, _Settings) or _Settings()
    if (mode := settings.dream_mode.strip().lower()) not in _MODES:
        reading.failed(path, f'{path} has the dream_mode "{mode}". Make it one of {", ".join(_MODES)}.')
    mode = mode if mode in _MODES else "propose"
    return StoreSettings(mode, str(path), framed=True, prunes=True, eager=settings.promotion == "eager")


def annotated(memories: Sequence[Memory], top: Path, location: Location, reading: FileReader) -> list[Memory]:
    """With whether its status has been checked, and the projects that have seen it."""
    cleared = (reading.json(top / STORE / "statusrot-baseline.json", _Baseline) or _Baseline()).cleared
    seen = reading.json(location.claude / _AUDIT / "promotion-candidates.json", dict[str, list[str] | int]) or {}

    def annotate(memory: Memory) -> Memory:
        verdict, keys = cleared.get(memory.id, _Cleared()), seen.get(memory.id)
        vouched = hashlib.sha256(memory.summary.encode()).hexdigest() in (verdict.hook_sha256, *verdict.hook_sha256s)
        projects = {project_key(memory.scope), *(keys if isinstance(keys, list) else ())}
        return replace(memory, vouched=vouched, projects=tuple(sorted(projects)))

    return list(map(annotate, memories))


def _signature(project: Path, vault: Path, draft: Draft) -> str:
    """As bitranox computes it, so that its own reminder knows when facts have changed."""
    reading = FileReader(draft)
    notes = (name for name in reading.names(vault) if name.endswith(".md") and name != "MEMORY.md")
    parts = [decode(reading.data(vault / name) or b"") for name in notes]
    lines = [
        line.rstrip("\n") for line in split(decode(reading.data(project / POINTERS) or b"")) if line.startswith("- [")
    ]
    parts += ["\n".join(lines)] * bool(lines)
    return _sha1("\0".join(sorted(parts))) if parts else ""


def _marker(claude: Path, project: Path) -> Path:
    return claude / _AUDIT / f"{project_key(project)}.dream"


def last_dream(location: Location, reading: FileReader) -> tuple[str, bool]:
    """Its time, and whether facts have changed since."""
    found: _Marker | float | None = reading.json(_marker(location.claude, location.root), cast(Any, _Marker | float))
    if not found:
        return "", True
    marker = found if isinstance(found, _Marker) else _Marker(found)
    return instant(marker.ts), marker.sig != _signature(location.root, location.vault, reading.draft)


def mark_done(dream: Dream, draft: Draft) -> None:
    project = Path(dream.project)
    marker = {"ts": datetime.fromisoformat(dream.at).timestamp(), "sig": _signature(project, Path(dream.vault), draft)}
    write_json(_marker(Path(dream.claude), project), marker, draft)


def back_up(store: str, top: Path, dream: Dream, draft: Draft) -> None:
    when = datetime.fromisoformat(dream.local)
    folder = Path(dream.claude) / _AUDIT / "backups" / f"{project_key(dream.project)}-{when:%Y%m%d-%H%M%S}"
    blocks = {
        level: block for level, block in Facts(store, top, FileReader(draft, top), None).blocks.items() if block.fences
    }
    for path in draft.walk(top / STORE):
        draft.copy(path, folder / "store" / path.relative_to(top / STORE))
    for level in blocks:
        draft.copy(level / POINTERS, folder / "levels" / level.relative_to(top) / POINTERS)
    entries = [
        {"level": str(level), "slug": each.slug, "title": each.title, "pin": each.pinned}
        for level, block in blocks.items()
        for each in sorted(block.pointers, key=lambda each: each.slug)
    ]
    head = {"scope": "tree", "anchor": str(top), "start": dream.project, "exclude": [str(folder)]}
    write_json(folder / "manifest.json", head | {"generated": dream.local[:19], "entries": entries}, draft)
