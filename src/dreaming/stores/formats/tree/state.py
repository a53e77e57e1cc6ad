"""What bitranox keeps beside a tree: its settings, its records on facts, and when it last dreamed."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream
from dreaming.records.contents import StoreSettings
from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.stores.editing import json_files
from dreaming.stores.editing.date_fields import parse_day
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree.levels import POINTER_FILE, STORE_FOLDER
from dreaming.stores.store import Location

AUDIT_FOLDER = "self-improve-audit"  # In Claude Code's folder.

_BASELINE_FILE = f"{STORE_FOLDER}/statusrot-baseline.json"  # At the anchor.
_SIGHTINGS_FILE = f"{AUDIT_FOLDER}/promotion-candidates.json"
_MODES = ("propose", "auto", "off")

_Sightings = dict[str, list[str] | int]  # By a fact's slug, the keys of the projects that have seen it.


class _Settings(Struct):
    dream_mode: str = "propose"
    promotion: str = "corroborated"


class _Cleared(Struct):
    """The hashes of those summaries of a fact whose claims of status a person has checked."""

    hook_sha256: str = ""
    hook_sha256s: list[str] = []
    cleared: str = ""  # The date of the check.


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
        is_curated=True,
        eager=settings.promotion == "eager",
    )


def annotate(facts: Sequence[Memory], anchor: Path, location: Location, reader: FileReader) -> list[Memory]:
    """Return the facts with whether a person has checked each one, and the projects that have seen it."""
    baseline = reader.json(anchor / _BASELINE_FILE, _Baseline) or _Baseline()
    projects_by_slug = reader.json(location.claude / _SIGHTINGS_FILE, _Sightings) or {}

    annotated = []
    for fact in facts:
        cleared = baseline.cleared.get(fact.id, _Cleared())
        is_checked = _sha256(fact.summary) in (cleared.hook_sha256, *cleared.hook_sha256s)

        own_project = project_key(fact.scope)
        recorded = _projects_that_saw(fact.id, projects_by_slug)
        annotated_fact = replace(
            fact,
            vouched=is_checked,
            checked_on=parse_day(cleared.cleared),
            projects=tuple(sorted({own_project, *recorded})),
            is_sighted=own_project in recorded,
        )
        annotated.append(annotated_fact)
    return annotated


def _projects_that_saw(slug: str, sightings: _Sightings) -> list[str]:
    recorded = sightings.get(slug)
    if isinstance(recorded, list):  # A bare count names no project.
        return recorded
    return []


def vouch(anchor: Path, repair: Repair, summary: str, day: str, draft: Draft) -> None:
    """Draft an entry in the baseline, which says that this summary of a fact has been checked."""
    path = anchor / _BASELINE_FILE
    reader = FileReader(draft, anchor)
    reader.json(path, _Baseline)
    baseline = reader.json(path, dict[str, Any]) or {"version": 1}
    if reader.defects:  # To write it afresh would lose every earlier check.
        raise DreamingError(reader.defects[0].message)
    entry = {"level": repair.scope, "hook_sha256": _sha256(summary), "cleared": day, "note": repair.text}
    baseline.setdefault("cleared", {})[repair.name] = entry
    json_files.write(path, baseline, draft)


def record_sightings(anchor: Path, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
    """Draft a dream's sightings. Those of a fact that has reached the top are cleared, as bitranox does."""
    path = Path(dream.claude) / _SIGHTINGS_FILE
    reader = FileReader(draft)
    before = reader.json(path, _Sightings) or {}
    sightings = dict(before)
    for change in changes:
        repair = change.repair
        if repair and repair.action == "sight":
            sightings[repair.name] = sorted({project_key(repair.scope), *_projects_that_saw(repair.name, sightings)})
        if change.scope == str(anchor):
            for fact in change.touched:
                sightings.pop(fact.id, None)
    if sightings != before and reader.is_complete:
        json_files.write(path, sightings, draft)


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


def _sha256(summary: str) -> str:
    return hashlib.sha256(summary.encode(errors="replace")).hexdigest()


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
