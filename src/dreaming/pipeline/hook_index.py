"""The file that a project's hooks read: all that they may show, worked out beforehand."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.adherence import wording
from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.errors import DreamingError
from dreaming.ledger import changes, side_files, transcripts
from dreaming.pipeline import guards
from dreaming.pipeline.auto.notice import written_overnight
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.planning import decay
from dreaming.records import hook_files, trigger_matching
from dreaming.records.changes import Change
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.records.note_text import LABEL
from dreaming.records.signals import short_id
from dreaming.records.times import later
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count, escape_controls, full_stop, sanitize
from dreaming.text.redaction import shorten
from dreaming.text.tokens import estimate

_SESSIONS_UNTIL_DUE = 5  # A dream is due when there are so many that none has used.
_LONGEST_TEXT = 500  # Characters.
_TOKENS_FOR_A_BULLET = 2


class IndexedMemory(Struct, frozen=True, omit_defaults=True):
    """A memory, as a hook shows it."""

    id: str
    source: str  # Its file.
    text: str
    guard: tuple[str, str] | None = None  # Its file, and words that the file must still hold.


class IndexedGuard(Struct, frozen=True):
    """A guard that has a check."""

    id: str
    memory: IndexedMemory  # Its text says what the agent is to do.
    check: str  # As JSON, which a hook decodes only when there is a call to judge.


class CheckedOutLesson(Struct, frozen=True):
    """A lesson that an agent loads from a file in the checkout. Until that is committed, no worktree has it."""

    item: int
    files: list[str]  # From the top of the checkout. The agent loads them all.
    line: str  # A worktree has the lesson if one of them has this text.
    is_inherited: bool  # A worktree inside the main checkout loads it from there.


class HookIndex(Struct, frozen=True):
    """All that one project's hooks need. Memories are referred to by their position in `items`."""

    root: str
    notice: str  # For the person, at the start of a session.
    items: list[IndexedMemory]
    top: dict[str, list[int]]  # By agent, the items for the start of a session.
    in_worktrees: dict[str, list[CheckedOutLesson]]  # By agent, further ones that a worktree may lack.
    triggers: list[tuple[str, str, str, int]]  # Each is a needle, a kind, a value and an item.
    stamps: dict[str, dict[str, int]]  # By source, when each file and folder last changed.
    checks: list[IndexedGuard]


def refresh(env: Env, projects: Iterable[Project]) -> None:
    """Write the index of each project, if hooks are in use."""
    if not env.has_hooks:
        return
    # The index has the project's own stores, whatever this command was pointed at.
    plain_env = replace(env.with_own_diagnostics(), options=replace(env.options, stores=(), mode=None))
    for project in set(projects):
        if not os.path.isdir(project.root):
            continue
        path = env.data / hook_files.INDEXES / f"{hook_files.name_for(project.root)}.json"
        try:
            side_files.put(path, msgspec.json.encode(build(plain_env, load(plain_env, project))))
        except (DreamingError, OSError):  # The project's own commands say why. An old index must not be shown.
            with suppress(OSError):
                path.unlink()


def build(env: Env, project_memory: ProjectMemory) -> HookIndex:
    """Return the index for a project's memory."""
    project_changes = changes.all_changes(env.db, project_memory.project)
    trigger_changes = guards.changes_with_triggers(project_changes)
    index = HookIndex(
        root=project_memory.project.root,
        notice=_notice(env, project_memory, project_changes),
        items=[],
        top={agent: [] for agent in HOOKS},
        in_worktrees={agent: [] for agent in HOOKS},
        triggers=[],
        stamps={},
        checks=[],
    )
    start_lists = _StartLists(index, project_memory, env.settings.start_tokens)
    for memory in _most_trusted_first(project_memory):
        change = trigger_changes.get((memory.store, memory.id))
        item = _to_item(memory, is_guard=bool(change and change.guard))
        position = len(index.items)
        is_listed = start_lists.add(memory, item, position)
        if change and change.trigger:
            kind = change.trigger.kind
            for value in change.trigger.values:
                index.triggers.append((trigger_matching.needle(kind, value), kind, value, position))
        elif not is_listed:
            continue

        index.items.append(item)
        _add_stamps(index, memory, project_memory)
    _add_guards(index, project_memory, project_changes)
    return index


class _StartLists:
    """Fills in what each agent is given as a session starts: what it does not load by itself."""

    def __init__(self, index: HookIndex, project_memory: ProjectMemory, start_tokens: int) -> None:
        self._index = index
        self._project_memory = project_memory
        self._tokens_left = dict.fromkeys(HOOKS, start_tokens)
        self._copies_by_id = defaultdict(list)  # A lesson has the same id in each file that mirrors it.
        for memory in project_memory.in_view:
            self._copies_by_id[memory.id].append(memory)

    def add(self, memory: Memory, item: IndexedMemory, position: int) -> bool:
        """List a memory for the agents that need it and have room. Return whether there are any."""
        copies = self._copies_by_id.pop(memory.id, [])  # So a mirrored lesson is listed once.
        if not copies or any(copy.kind == "rule" for copy in copies):
            return False  # What a person wrote for one agent is not passed to another.
        cost = estimate(item.text.encode()) + _TOKENS_FOR_A_BULLET
        is_listed = False
        for agent in HOOKS:
            loaded_copies = [copy for copy in copies if self._project_memory.loads(agent, copy)]
            if loaded_copies:
                lesson = _in_the_checkout(agent, loaded_copies, position, self._project_memory)
                if lesson:
                    self._index.in_worktrees[agent].append(lesson)
                    is_listed = True
            elif cost <= self._tokens_left[agent]:
                self._tokens_left[agent] -= cost
                self._index.top[agent].append(position)
                is_listed = True
        return is_listed


def _in_the_checkout(
    agent: str, loaded_copies: Sequence[Memory], position: int, project_memory: ProjectMemory
) -> CheckedOutLesson | None:
    """Return where a worktree would have a lesson, or None if the agent loads it from outside the checkout."""
    root = project_memory.location.root
    files = []
    for copy in loaded_copies:
        if copy.kind != "lesson" or not Path(copy.file).is_relative_to(root):
            return None
        files.append(Path(copy.file).relative_to(root).as_posix())
    first_line, _, _ = loaded_copies[0].text.partition("\n")
    is_inherited = any(file in AGENTS[agent].loading.inherited_files for file in files)
    return CheckedOutLesson(position, files, first_line, is_inherited)


def _add_guards(index: HookIndex, project_memory: ProjectMemory, project_changes: Sequence[Change]) -> None:
    """Add the checks that a person has approved as guards. They come from the ledger, never from the project's file."""
    enforced = guards.enforced_checks(project_changes)
    for memory in project_memory.in_view:
        for check in enforced.get((memory.store, memory.id), ()):
            item = _to_item(memory, is_guard=True)
            text = f"{full_stop(check.rule)} ({memory.place}) {wording.remedy(check)}".strip()
            encoded = msgspec.json.encode(check).decode()
            guard = IndexedGuard(short_id(encoded), replace(item, text=_safe_to_show(text)), encoded)
            index.checks.append(guard)
            _add_stamps(index, memory, project_memory)


def _add_stamps(index: HookIndex, memory: Memory, project_memory: ProjectMemory) -> None:
    if memory.file not in index.stamps:
        watched = project_memory.store_by_name[memory.store].watched_files(memory)
        index.stamps[memory.file] = {str(path): path.stat().st_mtime_ns for path in watched}


def _safe_to_show(text: str) -> str:
    return escape_controls(sanitize(shorten(text, _LONGEST_TEXT)))


def _most_trusted_first(project_memory: ProjectMemory) -> list[Memory]:
    """Return the memories that may be shown: none that has faded, or is in dispute."""
    now = project_memory.location.now
    trust_by_memory = {}
    # Of equally trusted ones, the newest come first, so that old notes do not crowd out a new lesson.
    oldest_first = sorted(project_memory.in_view, key=_by_age)
    for memory in reversed(oldest_first):
        rules = project_memory.by_name[memory.store].store_settings.decay
        if decay.is_live(memory, rules, now) and not memory.in_dispute:
            trust_by_memory[memory] = decay.trust(memory, rules, now)
    return sorted(trust_by_memory, key=lambda memory: -trust_by_memory[memory])


def _by_age(memory: Memory) -> tuple[bool, str]:
    return memory.kind == "lesson", memory.written  # A line of our block has no date. Later lines are newer.


def _to_item(memory: Memory, *, is_guard: bool) -> IndexedMemory:
    text = memory.summary
    if not memory.is_tree_fact:
        text = LABEL.split(memory.text)[0] or memory.summary
    words = text.split()
    shown = _safe_to_show(" ".join(words))
    if not is_guard:
        return IndexedMemory(memory.id, memory.file, shown)
    longest_word = max(words, key=len, default="")
    return IndexedMemory(memory.id, memory.file, shown, guard=(memory.file, longest_word))


def _notice(env: Env, project_memory: ProjectMemory, project_changes: Sequence[Change]) -> str:
    """Return the line that tells the person what needs them, or an empty one if nothing does."""
    yesterday = later(env.now, days=-1)
    written = []
    waiting = 0
    for change in project_changes:
        if change.status == "applied" and change.batch and change.decided_at > yesterday:
            written.append(change)
        elif change.is_open:
            waiting += 1
    new_sessions = 0
    for head in transcripts.heads(env.db).values():
        if head.project == project_memory.project and head.is_new:
            new_sessions += 1

    parts = []
    if written:
        parts.append(written_overnight(written))
    if waiting:
        parts.append(f'{count(waiting, "change")} open ("dreaming review")')
    if new_sessions >= _SESSIONS_UNTIL_DUE and project_memory.mode == "propose":
        parts.append(f'a run is due, after {new_sessions} new sessions ("dreaming run")')
    if not parts:
        return ""
    return f"dreaming: {'; '.join(parts)}."
