"""Changing one memory at a person's word: editing, moving, pinning or removing it. Each is written at once.

Each takes the `Memory` that the person saw, and does nothing if that has changed since. `undo` takes each back.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.api.remember import new_change, one_project, write_change
from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.pipeline import guards, routing
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.planning.rewording import as_one_line, tidied
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Entry
from dreaming.records.destinations import Destination
from dreaming.records.findings import MissingImport
from dreaming.records.memories import Memory
from dreaming.settings import Options
from dreaming.stores.editing import markdown, typed_text
from dreaming.stores.editing.entries import memory_type
from dreaming.stores.editing.escaping import inert, squeeze, without_surrogates
from dreaming.stores.editing.lesson_block import BEGIN, END
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import INSTRUCTIONS, open_store
from dreaming.text.leaks import worst_leak
from dreaming.text.redaction import MARK, warning_about
from dreaming.text.sentences import title_of

_PIN = "<!-- pin -->"
_NOT_PROSE = ("```", "~~~", "<")  # How a code block or a block of HTML starts.


def editable_text(memory: Memory) -> str:
    """Return the text that `edit_memory` replaces: a note's body, or a rule's lines without their bullet."""
    if memory.kind == "note":
        return memory.text
    return typed_text.read(memory)


def has_a_summary_of_its_own(memory: Memory) -> bool:
    """Return whether a note's summary says something else than its first paragraph, and so is edited apart."""
    if not memory.summary or open_store(memory.store).format.derives_summaries:
        return False
    return squeeze(memory.summary) != as_one_line(memory.first_paragraph)


def can_be_pinned(memory: Memory) -> bool:
    """Return whether a memory's format has a place for a pin."""
    return "pin" in open_store(memory.store).features and not memory.read_only


def edit_memory(memory: Memory, text: str, options: Options | None = None, *, summary: str | None = None) -> Entry:
    """Give a memory this text. Without a `summary`, one that only repeats a note's opening follows the new opening."""
    text = tidied(without_surrogates(text))
    if not text:
        raise DreamingError(f"{memory.place} cannot have an empty text. It was left as it was. To drop it, remove it.")
    with open_env(options, writing=True) as env:
        memory = _as_it_is_now(memory)
        _require_unpinned(memory)
        new_summary = _new_summary(memory, text, summary)
        if text == tidied(editable_text(memory)) and not new_summary:
            raise DreamingError(f"{memory.place} says that already, so nothing was written.")
        _require_safe_to_write(env, f"{text}\n{new_summary}")
        change = replace(_update(env, memory, text, reason="You edited it."), summary=new_summary)
        return _write(env, load(env, one_project(env)), change, memory)


def pin_memory(memory: Memory, options: Options | None = None, *, off: bool = False) -> Entry:
    """Pin a memory, so that no run rewords or removes it. With `off`, unpin it."""
    with open_env(options, writing=True) as env:
        memory = _as_it_is_now(memory)
        if off and not memory.pinned:
            raise DreamingError(f"{memory.place} is not pinned. Nothing was done.")
        if memory.pinned and not off:
            raise DreamingError(f"{memory.place} is pinned already. Nothing was done.")
        reason = "You unpinned it." if off else "You pinned it."
        if memory.kind == "note":
            repair = Repair("unpin" if off else "pin", memory.store, memory.id)
            change = replace(_update(env, memory, memory.text, reason=reason), repair=repair)
        else:
            _require_no_secret(memory)
            change = _update(env, memory, _with_pin(memory, off=off), reason=reason)
        return _write(env, load(env, one_project(env)), change, memory)


def remove_memory(memory: Memory, options: Options | None = None) -> Entry:
    """Archive a memory. A list item takes the items under it along."""
    with open_env(options, writing=True) as env:
        memory = _as_it_is_now(memory)
        change = replace(
            new_change(env, memory.store, memory.text),
            op="archive",
            kind="fix",
            reason="You removed it.",
            scope=memory.scope,
            retires=_with_nested(memory),
        )
        return write_change(env, load(env, one_project(env)), change, key=f"forget:{memory.id}")


def add_import(missing: MissingImport, options: Options | None = None) -> Entry:
    """Add the line that a finding asks for to an instruction file, so that an agent loads another file."""
    with open_env(options, writing=True) as env:
        store = INSTRUCTIONS.open(Path(missing.file))
        if any(memory.text == missing.line for memory in store.load(Draft()).memories):
            raise DreamingError(f"{missing.file} has the line {missing.line} already. Nothing was done.")
        change = replace(
            new_change(env, store.name, missing.line),
            op="update",
            kind="fix",
            reason="You had it imported.",
            repair=Repair("import", store.name, text=missing.line),
        )
        # The line is for the agent that reads this one file, so no mirror gets it.
        project_memory = load(env, one_project(env))
        unmirrored = replace(project_memory, settings=replace(project_memory.settings, mirror=False))
        return write_change(env, unmirrored, change, key=f"user-import-{change.id}")


def memory_destinations(memory: Memory, options: Options | None = None) -> list[Destination]:
    """Return the places that a memory can be moved to, with who would see it there."""
    with open_env(options, writing=False) as env:
        places = routing.Places(env, load(env, one_project(env), only_files=()))
        return places.destinations(_where_it_is(env, memory))


def move_memory(memory: Memory, to: str, options: Options | None = None) -> Entry:
    """Move a memory to "personal", "team", "global" or FORMAT:PATH. The original is archived."""
    with open_env(options, writing=True) as env:
        memory = _as_it_is_now(memory)
        _require_no_secret(memory)
        moving = _with_nested(memory)
        project_memory = load(env, one_project(env))
        place = routing.Places(env, project_memory).find(to, _where_it_is(env, memory))
        if (place.store, place.scope) == (memory.store, memory.scope):
            raise DreamingError(f"{memory.place} is there already. Nothing was done.")

        text = _text_to_move(memory)
        change = replace(
            new_change(env, place.store, text),
            op="move",
            kind="fix",
            reason=f"You moved it from {memory.place}.",
            title=title_of(as_one_line(text)),
            type=memory_type(memory),
            scope=place.scope,
            mirrors=place.mirrors,
            projects=(project_memory.project.root,) if to == "global" else (),
        )
        if place.store == memory.store and open_store(memory.store).supports("move", memory):
            return _write(env, project_memory, replace(change, moves=(memory,)), memory)
        retires = (*moving, *_mirror_copies(project_memory, moving))
        change = replace(change, retires=retires, summary=as_one_line(text), is_verbatim=True)
        return _write(env, project_memory, change, memory)


def _as_it_is_now(memory: Memory) -> Memory:
    """Return the memory on the line that it has now. Raise an error if it has changed, or may not be changed."""
    if memory.read_only:
        raise DreamingError(f"Its store does not allow us to change {memory.place}. Nothing was done.")
    alike = []
    for current in open_store(memory.store).load(Draft()).memories:
        is_same_memory = (current.id, current.scope, current.kind) == (memory.id, memory.scope, memory.kind)
        if is_same_memory and current.text == memory.text and current.pinned == memory.pinned:
            alike.append(current)
    if not alike:
        raise DreamingError(f"{memory.place} has changed since it was shown, or is gone. Nothing was done.")
    return min(alike, key=lambda current: abs(current.line - memory.line))


def _require_unpinned(memory: Memory) -> None:
    if memory.pinned:
        raise DreamingError(f"{memory.place} is pinned. Nothing was done. Unpin it first.")


def _require_no_secret(memory: Memory) -> None:
    if MARK in memory.text:
        raise DreamingError(f"{memory.place} seems to hold a secret. Nothing was done. Edit that out first.")


def _require_safe_to_write(env: Env, text: str) -> None:
    leak = worst_leak(text)
    if leak and leak.is_sure:
        raise DreamingError(f"That holds a {leak.kind}, which we never write. Nothing was written. Reword it.")
    if MARK in text:
        raise DreamingError(
            f'"{MARK} …]" stands for a secret that we do not show, and would be written in its place. '
            "Nothing was written. Delete it, or type something else there."
        )
    if BEGIN in text or END in text:
        raise DreamingError(f"A memory cannot hold the lines {BEGIN} and {END}. Nothing was written.")
    warning = warning_about(text)
    if warning:
        env.diagnostics.warn(warning)


def _new_summary(memory: Memory, text: str, summary: str | None) -> str:
    """Return the summary that an edit gives a note, or "" if it stays."""
    if summary is None and memory.summary and not has_a_summary_of_its_own(memory):
        summary = as_one_line(replace(memory, text=text).first_paragraph)
    summary = squeeze(without_surrogates(summary or ""))
    if memory.kind != "note" or summary == squeeze(memory.summary):
        return ""
    return summary


def _update(env: Env, memory: Memory, text: str, *, reason: str) -> Change:
    change = new_change(env, memory.store, text)
    return replace(
        change,
        op="update",
        kind="fix",
        reason=reason,
        title=memory.title or change.title,
        type=memory_type(memory),
        scope=memory.scope,
        revises=memory,
        is_verbatim=True,
    )


def _with_pin(rule: Memory, *, off: bool) -> str:
    """Return a rule's lines with the comment that pins it, or without."""
    lines = editable_text(rule).split("\n")
    if off:
        return "\n".join(markdown.PIN.sub("", line).rstrip() if markdown.PIN.search(line) else line for line in lines)
    if lines[0].startswith(_NOT_PROSE):
        raise DreamingError(f"{rule.place} is a block of code or HTML, which has no place for a pin. Nothing was done.")
    return "\n".join([f"{lines[0].rstrip()} {_PIN}", *lines[1:]])


def _with_nested(memory: Memory) -> tuple[Memory, ...]:
    """Return a memory and the items under it. Raise an error if any of them is pinned."""
    memories = [memory]
    if memory.kind != "note":
        memories += typed_text.nested_in(memory)
    for item in memories:
        _require_unpinned(item)
    return tuple(memories)


def _mirror_copies(project_memory: ProjectMemory, memories: Sequence[Memory]) -> list[Memory]:
    if memories[0].store not in project_memory.mirrors:
        return []
    ids = {memory.id for memory in memories if memory.kind == "lesson"}
    copies = []
    for other in project_memory.memories:
        is_in_a_mirror = other.store in project_memory.mirrors and other.store != memories[0].store
        if is_in_a_mirror and other.kind == "lesson" and other.id in ids:
            copies.append(other)
    return copies


def _text_to_move(memory: Memory) -> str:
    """Return a rule's lines, or a note's text. A short note leaves its "Why" behind, which may be private."""
    if memory.kind != "note":
        return typed_text.read(memory, with_nested=True)
    return inert(memory.gist or memory.text)


def _where_it_is(env: Env, memory: Memory) -> Change:
    """Return a change that would write a memory where it is, from which the other places are worked out."""
    return replace(new_change(env, memory.store, memory.text), scope=memory.scope, type=memory_type(memory))


def _write(env: Env, project_memory: ProjectMemory, change: Change, memory: Memory) -> Entry:
    """Apply a change to a memory. Hooks know a memory by its id, so one that gets a new id takes its hooks along."""
    past = changes.all_changes(env.db, env.project)
    checks = guards.enforced_checks(past).get((memory.store, memory.id), [])
    hooked = guards.changes_with_triggers(past).get((memory.store, memory.id))
    if change.adds or open_store(change.store).needs_new_id(change):
        if hooked and (hooked.guard or not checks):
            change = replace(change, trigger=hooked.trigger, guard=hooked.guard)
        if checks:
            change = replace(change, checks=tuple(checks), guard=True)
        if change.guard:
            env.diagnostics.warn("Its guard stays on, and blocks what it did before.")
    elif memory.kind != "note" and (checks or hooked):
        env.diagnostics.warn("Its guard or reminder went by its old words, and has ended.")
    return write_change(env, project_memory, change, key=f"user-{change.op}-{change.id}")
