"""What bitranox keeps beside a tree: its settings, its records on facts, and when it last dreamed."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.records.changes import Dream
from dreaming.records.contents import StoreSettings
from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.stores.editing import json_files
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree.levels import POINTER_FILE, STORE_FOLDER
from dreaming.stores.store import Location

AUDIT_FOLDER = "self-improve-audit"  # In Claude Code's folder.

_MODES = ("propose", "auto", "off")


class _Settings(Struct):
    dream_mode: str = "propose"
    promotion: str = "corroborated"


class _Cleared(Struct):
    """The hashes of those summaries of a fact whose claims of status a person has checked."""

    hook_sha256: str = ""
    hook_sha256s: list[str] = []


class _Baseline(Struct):
    cleared: dict[str, _Cleared] = {}  # By slug.


class _Marker(Struct):
    """The record of a project's last dream."""

    ts: float = 0  # In seconds since 1970.
    sig: str = ""  # The signature of its facts at that time.


class LastDream(Struct, frozen=True):
    """When a project last had a dream, and whether its facts have changed since."""

    time: str = ""
    has_changed: bool = True


def project_key(project: Path | str) -> str:
    """Return the name that bitranox gives a project in its own files."""
    return _sha1(str(project))[:16]


def store_settings(location: Location, reader: FileReader) -> StoreSettings:
    """Return what bitranox's settings ask of a dream."""
    path = location.claude / ".bitranox-memory.json"
    settings = reader.json(path, _Settings) or _Settings()
    mode = settings.dream_mode.strip().lower()
    if mode not in _MODES:
        reader.mark_unread(path, f'{path} has the dream_mode "{mode}". Make it one of {", ".join(_MODES)}.')
        mode = "propose"
    return StoreSettings(
        mode=mode,
        settings=str(path),
        framed=True,
        prunes=True,
        eager=settings.promotion == "eager",
    )


def annotate(facts: Sequence[Memory], anchor: Path, location: Location, reader: FileReader) -> list[Memory]:
    """Return the facts with whether a person has checked each one, and the projects that have seen it."""
    baseline_path = anchor / STORE_FOLDER / "statusrot-baseline.json"
    baseline = reader.json(baseline_path, _Baseline) or _Baseline()
    candidates_path = location.claude / AUDIT_FOLDER / "promotion-candidates.json"
    projects_by_slug = reader.json(candidates_path, dict[str, list[str] | int]) or {}

    annotated = []
    for fact in facts:
        cleared = baseline.cleared.get(fact.id, _Cleared())
        summary_hash = hashlib.sha256(fact.summary.encode()).hexdigest()
        is_checked = summary_hash in (cleared.hook_sha256, *cleared.hook_sha256s)

        projects = {project_key(fact.scope)}
        recorded = projects_by_slug.get(fact.id)
        if isinstance(recorded, list):  # A bare count names no project.
            projects.update(recorded)
        annotated.append(replace(fact, vouched=is_checked, projects=tuple(sorted(projects))))
    return annotated


def last_dream(location: Location, reader: FileReader) -> LastDream:
    """Return what the project's marker says of its last dream. The marker may be a bare time."""
    path = _marker_path(location.claude, location.root)
    marker: _Marker | float | None = reader.json(path, cast(Any, _Marker | float))
    if not marker:
        return LastDream()
    if not isinstance(marker, _Marker):
        marker = _Marker(ts=marker)
    signature = _signature(location.root, location.vault, reader.draft)
    return LastDream(instant(marker.ts), has_changed=marker.sig != signature)


def mark_done(dream: Dream, draft: Draft) -> None:
    """Draft the marker that tells bitranox of this dream."""
    project = Path(dream.project)
    marker = {
        "ts": datetime.fromisoformat(dream.at).timestamp(),
        "sig": _signature(project, Path(dream.vault), draft),
    }
    json_files.write(_marker_path(Path(dream.claude), project), marker, draft)


def _marker_path(claude: Path, project: Path) -> Path:
    return claude / AUDIT_FOLDER / f"{project_key(project)}.dream"


def _signature(project: Path, vault: Path, draft: Draft) -> str:
    """Return a hash of a project's vault notes and pointers, or "" if it has none.

    It is computed as bitranox does, so that its own reminder knows when facts have changed.
    """
    reader = FileReader(draft)
    parts = []
    for name in reader.names(vault):
        if name.endswith(".md") and name != "MEMORY.md":
            parts.append(reader.text_or_empty(vault / name))
    lines = reader.text_or_empty(project / POINTER_FILE).split("\n")
    pointer_lines = [line for line in lines if line.startswith("- [")]
    if pointer_lines:
        parts.append("\n".join(pointer_lines))
    if not parts:
        return ""
    return _sha1("\0".join(sorted(parts)))


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
