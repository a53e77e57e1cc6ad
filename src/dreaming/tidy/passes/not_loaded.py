"""The pass that finds instructions which an agent never gets to see: `not-loaded`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.registry import AGENTS, title_of
from dreaming.files import real
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.stores.agent_files import AgentFiles, NotLoaded
from dreaming.stores.inventory import LoadedStore, folder_of
from dreaming.text.display import count, listing
from dreaming.text.normalize import normalized_tokens
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import new_finding

_SHARED_FILE = "AGENTS.md"  # By convention it is for every agent. Any other may well be meant for one alone.
_SHARE_OF_A_COPY = 0.4  # An agent that has so much of a file from elsewhere has a copy, which another pass compares.


class _Gap(Struct, frozen=True):
    """Some text that one agent does not load."""

    store: str
    path: str
    line: int
    what: str  # Such as "the 12 passages of this file".
    why: NotLoaded
    is_sure: bool = True


def not_loaded(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each file, tail of a file or import that an agent in use never loads."""
    files = [store for store in context.stores if store.own and store.format.is_instruction_file]
    if not any(store.contents.memories for store in files):
        raise NothingToDoError("The project has no instruction file.")
    in_use = context.audience.in_use
    if not in_use:
        context.pass_details["loading"] = "No session shows which agents you use, so its findings are only listed here."

    agents_by_gap = defaultdict(list)
    for name in in_use or AGENTS:
        agent_files = context.audience.files[name]
        if not agent_files.rules.main_file:
            continue
        for store in files:
            for gap in _gaps_in(context, store, agent_files, is_in_use=bool(in_use)):
                agents_by_gap[gap].append(title_of(name))

    for gap, titles in agents_by_gap.items():
        if len(titles) == 1:
            message = f"{titles[0]} never loads {gap.what}: {gap.why.cause}."
        else:
            message = f"{listing(titles)} never load {gap.what}. For each, {gap.why.cause}."
        finding = new_finding(
            context,
            "not-loaded",
            f"{message} {gap.why.remedy}",
            store=gap.store,
            path=gap.path,
            line=gap.line,
            id_parts=[*titles, gap.why.remedy],
        )
        finding = replace(finding, missing_import=gap.why.missing_import)
        yield Diagnosis(finding, low_confidence=not (gap.is_sure and in_use))


def _gaps_in(context: TidyContext, store: LoadedStore, agent_files: AgentFiles, *, is_in_use: bool) -> Iterator[_Gap]:
    if real(Path(store.main_path)) in agent_files.loaded:
        yield from _text_past_the_limit(store, agent_files)
        yield from _unfollowed_imports(context, store, agent_files)
    elif is_in_use and store.always:
        yield from _whole_file(context, store, agent_files)


def _text_past_the_limit(store: LoadedStore, agent_files: AgentFiles) -> Iterator[_Gap]:
    file = Path(store.main_path)
    cut_line = agent_files.first_cut_line.get(real(file))
    if cut_line is None:
        return
    lost = [memory for memory in store.contents.memories if max(memory.line, memory.end) >= cut_line]
    if lost:
        what = f"the {count(len(lost), 'passage')} from here on"
        yield _Gap(store.name, store.main_path, cut_line, what, agent_files.why_not(file, cut_line))


def _unfollowed_imports(context: TidyContext, store: LoadedStore, agent_files: AgentFiles) -> Iterator[_Gap]:
    targets = [item.target for item in agent_files.unfollowed if real(item.importer) == real(Path(store.main_path))]
    if not targets or store.main_path not in store.contents.texts:
        return
    line_number = 1
    for line in context.lines_of_file(store.main_path):
        if "@" in line.text and targets[0].name in line.text:
            line_number = line.number
            break
    names = list(dict.fromkeys(target.name for target in targets))
    yield _Gap(store.name, store.main_path, line_number, listing(names), agent_files.why_not(targets[0], 1))


def _whole_file(context: TidyContext, store: LoadedStore, agent_files: AgentFiles) -> Iterator[_Gap]:
    file = Path(store.main_path)
    has_lessons = any(memory.kind == "lesson" for memory in store.contents.memories)
    is_only_imported = folder_of(file) is None and not has_lessons
    if is_only_imported or any(real(item.target) == real(file) for item in agent_files.unfollowed):
        return  # What imports it is reported.
    loaded_stores = [other for other in context.stores if real(Path(other.main_path)) in agent_files.loaded]
    missing = _said_nowhere_else(store, loaded_stores)
    if not missing:
        return

    has_its_own_file = any(other.own and other.contents.memories for other in loaded_stores)
    is_meant_for_it = file.name == _SHARED_FILE or not store.agents or not has_its_own_file
    has_a_copy = len(missing) <= (1 - _SHARE_OF_A_COPY) * len(store.contents.memories)
    yield _Gap(
        store=store.name,
        path=store.main_path,
        line=missing[0].line,
        what=f"{count(len(missing), 'passage')} of this file",
        why=agent_files.why_not(file, 1),
        is_sure=is_meant_for_it and not has_a_copy,
    )


def _said_nowhere_else(store: LoadedStore, loaded_stores: list[LoadedStore]) -> list[Memory]:
    """Return a file's passages, less those that are in a loaded file too, and those that only point to one."""
    loaded_words: set[tuple[str, ...]] = set()
    for loaded_store in loaded_stores:
        loaded_words.update(normalized_tokens(memory.text) for memory in loaded_store.contents.memories)
    loaded_names = [Path(loaded_store.main_path).name for loaded_store in loaded_stores if loaded_store.own]

    missing = []
    for memory in store.contents.memories:
        is_a_pointer = any(name in memory.text for name in loaded_names)
        if not is_a_pointer and normalized_tokens(memory.text) not in loaded_words:
            missing.append(memory)
    return missing
