"""The file that a project's hooks read: all that they may show, worked out beforehand."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from dreaming.agents.registry import HOOKS
from dreaming.errors import DreamingError
from dreaming.ledger import changes, side_files, transcripts
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.planning import decay
from dreaming.records import hook_files, trigger_matching
from dreaming.records.changes import Change
from dreaming.records.events import Project
from dreaming.records.memories import LABEL, Memory
from dreaming.records.times import later
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count, escape_controls, sanitize
from dreaming.text.redaction import shorten
from dreaming.text.tokens import estimate

_DUE = 5  # Sessions that no dream has used.
_LONGEST = 500


class IndexedMemory(Struct, frozen=True, omit_defaults=True):
    id: str
    source: str  # Its file.
    text: str
    guard: tuple[str, str] | None = None  # Its file, and words that the file must still hold.


class HookIndex(Struct, frozen=True):
    root: str
    notice: str
    items: list[IndexedMemory]
    top: dict[str, list[int]]  # By agent, the items for the start of a session.
    triggers: list[tuple[str, str, str, int]]  # Each with its needle first and its item last.
    stamps: dict[str, dict[str, int]]  # By source, when each file and folder last changed.


def _live(context: ProjectMemory) -> list[Memory]:
    """The most trusted first."""
    rules, now = {name: each.store_settings.decay for name, each in context.by_name.items()}, context.location.now
    found = (each for each in context.in_view if decay.is_live(each, rules[each.store], now) and not each.in_dispute)
    return sorted(found, key=lambda each: -decay.trust(each, rules[each.store], now))


def _item(memory: Memory, change: Change | None) -> IndexedMemory:
    words = " ".join((memory.summary if memory.hooked else LABEL.split(memory.text)[0] or memory.summary).split())
    guard = (memory.file, max(words.split(), key=len, default="")) if change and change.guard else None
    return IndexedMemory(
        memory.id,
        memory.file,
        escape_controls(sanitize(shorten(words, _LONGEST))),
        guard,
    )


def _notice(env: Env, context: ProjectMemory, found: Sequence[Change]) -> str:
    written = sum(
        each.status == "applied" and bool(each.batch) and each.decided_at > later(env.now, days=-1) for each in found
    )
    heads = (each for each in transcripts.heads(env.db).values() if each.project == context.project)
    fresh = sum(each.dreamed != each.cursor.digest for each in heads)
    waiting = sum(each.is_open for each in found)
    parts = {
        f'{count(written, "change")} written overnight ("dreaming report")': written,
        f'{count(waiting, "change")} open ("dreaming review")': waiting,
        f'a dream is due, after {fresh} new sessions ("dreaming run")': fresh >= _DUE and context.mode == "propose",
    }
    said = "; ".join(text for text, holds in parts.items() if holds)
    return said and f"dreaming: {said}."


def _briefing(env: Env, project: Project) -> HookIndex:
    context, found = load(env, project), [each.change for each in changes.proposals(env.db, project)]
    wrote = (
        each for each in sorted(found, key=lambda each: each.decided_at) if each.status == "applied" and each.trigger
    )
    origins = {(each.store, each.targets[0]): each for each in wrote if not each.report}
    briefing = HookIndex(project.root, _notice(env, context, found), [], {each: [] for each in HOOKS}, [], {})
    room = dict.fromkeys(HOOKS, env.settings.start_tokens)
    # What a person wrote for one agent is not passed to another.
    loaded = {
        (agent, each.id)
        for each in context.in_view
        for agent in room
        if each.kind == "rule" or context.loads(agent, each)
    }
    for memory in _live(context):
        change, at = origins.get((memory.store, memory.id)), len(briefing.items)
        trigger, item = change and change.trigger, _item(memory, change)
        cost = estimate(item.text.encode()) + 2
        agents = [each for each in room if not trigger and (each, memory.id) not in loaded and cost <= room[each]]
        for agent in agents:
            room[agent] -= cost
            briefing.top[agent].append(at)
        if trigger:
            briefing.triggers.extend(
                (trigger_matching.needle(trigger.kind, each), trigger.kind, each, at) for each in trigger.values
            )
        if agents or trigger:
            briefing.items.append(item)
            if item.source not in briefing.stamps:
                watched = context.store_by_name[memory.store].watched_files(memory)
                briefing.stamps[item.source] = {str(path): path.stat().st_mtime_ns for path in watched}
    return briefing


def refresh(env: Env, projects: Iterable[Project]) -> None:
    """Only once hooks are in use. The briefing has the project's own stores, whatever this command was pointed at."""
    if not (folder := env.data / hook_files.INDEXES).is_dir():
        return
    own = msgspec.structs.replace(
        env.with_own_diagnostics(), options=msgspec.structs.replace(env.options, stores=(), mode=None)
    )
    for project in (each for each in set(projects) if os.path.isdir(each.root)):
        path = folder / f"{hook_files.name_for(project.root)}.json"
        try:
            side_files.put(path, msgspec.json.encode(_briefing(own, project)))
        except (DreamingError, OSError):  # Its own commands say why. An old briefing must not be shown.
            with suppress(OSError):
                path.unlink()
