"""Copying memories from one store to another, as changes to review."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.ledger import changes
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.planning import decay
from dreaming.planning.drafting import drafted, named
from dreaming.records.changes import Change, Proposal, Run
from dreaming.records.contents import StoreContents
from dreaming.records.events import Project
from dreaming.records.lessons import Skipped
from dreaming.records.memories import Memory, split_trigger
from dreaming.records.signals import Evidence, short_id
from dreaming.settings import Options
from dreaming.stores.editing import entries
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import FORMATS, open_store
from dreaming.stores.store import Feature, Location, Store
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import MARK, excerpt, shorten
from dreaming.tidy.pairs import claims

_USES: dict[Feature, Callable[[Memory], object]] = {
    "title": lambda memory: memory.kind == "note" and memory.title,
    "paragraphs": lambda memory: "\n\n" in memory.text,
    "links": lambda memory: memory.links,
    "pin": lambda memory: memory.pinned,
    "importance": lambda memory: memory.importance,
    "confidence": lambda memory: memory.confidence,
    "tags": lambda memory: memory.tags,
    "dates": lambda memory: memory.written,
    "type": lambda memory: memory.type,
}
_STANDS_IN: dict[Feature, Feature] = {"importance": "confidence", "confidence": "importance"}


def _open(name: str, env: Env, context: ProjectMemory) -> Store:
    """A format alone is the project's store of that format."""
    if name not in FORMATS:
        return open_store(name, Path(), env.home)
    found = [each for each in context.stores if each.format.name == name]
    found = [
        each for each in found if not each.format.is_instruction_file or each.path.is_relative_to(context.location.root)
    ]
    if len(found) == 1:
        return found[0]
    if found or (place := FORMATS[name].usual_place(context.location)) is None:
        raise DreamingError(f'"{name}" does not say which store. Nothing was done. Write {name}:PATH.')
    return open_store(f"{name}:{place}")


def _obstacle(memory: Memory, contents: StoreContents, location: Location) -> str:
    is_inside = any(location.root.is_relative_to(each.folder) for each in contents.levels)
    is_beside = (
        memory.hooked
        and is_inside
        and not (location.root.is_relative_to(memory.scope) or location.root in Path(memory.scope).parents)
    )
    obstacles = {
        "it holds a secret or an address, which we never write": MARK in memory.text + memory.summary + memory.title,
        "it belongs to another project of the tree": is_beside,
        "its own store no longer shows it, or does not yet": not decay.is_shown(
            memory, contents.store_settings.decay, location.now
        ),
        "it has been superseded, or marked bad": memory.successor or memory.verdict == "bad",
        "it has no text": not claims(memory),
    }
    return next((obstacle for obstacle, found in obstacles.items() if found), "")


def _lost(memory: Memory, source: Store, target: Store, location: Location) -> list[str]:
    """Return what the memory has that the target has no place for."""
    lost: list[str] = []
    for feature, uses in _USES.items():
        if uses(memory) and not {feature, _STANDS_IN.get(feature)} & target.holds:
            lost.append(feature)
    if memory.scope not in ("", "general", source.scope(location)):
        lost.append("scope")
    return lost


def _copy(memory: Memory, source: Store, target: Store, location: Location) -> Change:
    summary, point = memory.summary * ("summary" in source.holds), claims(memory)[0]
    is_said = set(normalized_tokens(summary)) <= set(normalized_tokens(memory.text))
    text = (
        memory.text if is_said or ("summary" in target.holds and memory.text) else f"{summary}\n\n{memory.text}".strip()
    )
    if memory.contested and "Contested" not in text:
        text += "\n\n**Contested:** its earlier store had it in dispute."
    title = (
        memory.title
        if memory.kind == "note" and memory.title
        else shorten(split_trigger(point)[1] or point, 70).rstrip(".")
    )
    lost = _lost(memory, source, target, location)
    reason = f"Copied from {memory.place}." + f" The target cannot hold its {', '.join(lost)}." * bool(lost)
    evidence = (Evidence("", None, location.now, excerpt(memory.text, 400), memory.place),)
    change = Change("", "add", "pending", target.name, (), text, reason, 0, evidence, title=title)
    # A name that is only a hash is not worth keeping.
    copy = replace(memory, name=memory.link if "links" in source.holds else memory.name)
    return replace(
        change,
        type=entries.memory_type(memory),
        summary=summary or shorten(point, 300),
        copies=copy,
        scope=target.scope(location),
        by_hand=True,
    )


def _words(text: str) -> tuple[str, ...]:
    return normalized_tokens(re.sub(r"(?s)\*\*(?:Why|How to apply):.*", "", text))


def convert(source: str, target: str, options: Options | None = None) -> Run:
    """Propose a copy of every memory of `source` in `target`. Each is FORMAT:PATH, or a format that the project has."""
    with open_env(options, writing=True) as env:
        if (project := env.project) is None:
            raise DreamingError("convert works on one project. Nothing was done. Leave out --all-projects.")
        context = load(env, project)
        old, new = _open(source, env, context), _open(target, env, context)
        if real(old.loaded) == real(new.loaded):
            raise DreamingError(f"{old.name} is both the source and the target. Nothing was done.")
        if not old.path.exists():
            raise DreamingError(f"{old.path} does not exist. Nothing was done. Check the source's path.")
        return _plan(env, project, old, new, context.location)


def _plan(env: Env, project: Project, old: Store, new: Store, location: Location) -> Run:
    name, contents, there = env.new_id("run"), old.load(Draft(), location), new.load(Draft(), location)
    held = {_words(each.text) for each in there.memories}
    past = {each.change.id: each.change for each in changes.proposals(env.db, project)}
    taken = [name for each in past.values() if each.is_open and not each.copies for name in each.targets]
    proposals, asides = list[Proposal](), []
    for position, memory in enumerate(contents.memories):
        if obstacle := _obstacle(memory, contents, location):
            asides.append(Skipped(memory.place, "refused", obstacle))
            continue
        change, key = (
            _copy(memory, old, new, location),
            short_id(project.key, old.name, new.name, memory.id, memory.text),
        )
        status = past[key[:8]].status if key[:8] in past else ""
        if status in ("applied", "rejected") or _words(change.text) in held:
            asides.append(
                Skipped(
                    memory.place, "known", f"it was {status} before" if status == "rejected" else "the target has it"
                )
            )
            continue
        held.add(_words(change.text))
        change = named(replace(change, id=key[:8], run=name, project=project.root, proposed_at=env.now), taken)
        proposal, problem = drafted(Proposal(change, project.key, f"copy-{key}", 1 - position / 1e6), Draft())
        taken += change.targets
        asides += [Skipped(memory.place, "refused", problem.rstrip("."))] * bool(problem)
        proposals += [proposal] * (not problem)
    found = tuple(each.change for each in proposals)
    with transaction(env.db):
        changes.save(env.db, proposals)
        changes.log(env.db, project, changes.LoggedEntry(name, "run", env.now, tuple(each.id for each in found)))
    refused = (f"{each.title} was not copied: {each.reason}." for each in asides if each.status == "refused")
    losses = dict.fromkeys(part for each in found if each.copies for part in _lost(each.copies, old, new, location))
    said = [f"{new.name} cannot hold: {', '.join(losses)}. Each change says what it would lose."] * bool(losses)
    warnings = tuple(dict.fromkeys([*env.diagnostics.warnings, *contents.warnings, *there.warnings, *refused, *said]))
    tokens, unread = sum(each.tokens for each in found), (*contents.unread, *there.unread)
    return Run(name, 0, warnings, found, len(found), tokens, tuple(asides), incomplete=unread)
