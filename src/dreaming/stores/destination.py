"""Which store takes new lessons when the user has named none: the one that most of their agents load."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.files import Draft, real
from dreaming.stores.agent_files import AgentFiles
from dreaming.stores.editing.lesson_block import BEGIN
from dreaming.stores.instruction_files import InstructionFiles, is_prose
from dreaming.stores.registry import INSTRUCTIONS
from dreaming.stores.store import Store

# The files at a project's root that a lesson goes to when it makes no difference to any agent, the most wanted first.
MAIN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
# Those that are meant for one person, and are not committed.
PERSONAL_FILES = ("CLAUDE.local.md", "AGENTS.override.md")


class Choices(Struct, frozen=True, kw_only=True):
    """What there is to choose from."""

    files: InstructionFiles
    agents_in_use: Sequence[str]
    other_systems: Sequence[Store]  # The stores of other memory systems that were found.
    vault: Store | None  # None if Claude Code's auto-memory is switched off.
    is_vault_shared: bool  # Another project has the same one.
    # A person has sent a lesson to a place of their choice. So a file with our block need not be where lessons belong.
    was_one_sent_elsewhere: bool = False


def default_destination(choices: Choices) -> Store:
    """Return the store for new lessons."""
    location = choices.files.location
    for_subagents = [store for store in choices.other_systems if store.format.is_for_one_subagent]
    for_the_project = [store for store in choices.other_systems if not store.format.is_for_one_subagent]
    for store in for_the_project:
        if store.is_in_use(location):
            return store

    candidates = []
    vault = choices.vault
    if vault and vault.is_in_use(location):
        candidates.append(vault)
    if not choices.was_one_sent_elsewhere:
        candidates += map(INSTRUCTIONS.open, files_with_our_block(choices.files))
    if len(for_subagents) == 1:
        candidates.append(for_subagents[0])
    candidates += for_the_project[-1:]
    if location.claude.is_dir():
        if vault and not choices.is_vault_shared:
            candidates.append(vault)
        else:
            candidates.append(INSTRUCTIONS.open(_usual_file(choices.files)))
    candidates += map(INSTRUCTIONS.open, _possible_files(choices))
    return _reaching_most(candidates, choices)


def default_instruction_file(choices: Choices) -> Store:
    """Return the instruction file for notes that keep being ignored."""
    files = [_usual_file(choices.files), *_possible_files(choices)]
    return _reaching_most([INSTRUCTIONS.open(file) for file in files], choices)


def team_file(files: InstructionFiles, agents_in_use: Sequence[str]) -> Store:
    """Return the instruction file of the repository that most of the agents load. A person's own file is none."""
    choices = _among_files(files, agents_in_use)
    root = files.location.root
    candidates = [_usual_file(files), *_possible_files(choices), root / "CLAUDE.md"]
    shared = [file for file in candidates if file.name not in PERSONAL_FILES]
    return _reaching_most([INSTRUCTIONS.open(file) for file in shared], choices)


def personal_file(files: InstructionFiles, agents_in_use: Sequence[str]) -> Store | None:
    """Return an instruction file for one person in this project, or None if it would hide another from an agent."""
    store = INSTRUCTIONS.open(files.location.root / PERSONAL_FILES[0])
    if _reach(store, _among_files(files, agents_in_use or [CLAUDE.name])) < 0:
        return None
    return store


def _among_files(files: InstructionFiles, agents_in_use: Sequence[str]) -> Choices:
    return Choices(files=files, agents_in_use=agents_in_use, other_systems=(), vault=None, is_vault_shared=False)


def files_with_our_block(files: InstructionFiles) -> list[Path]:
    """Return the instruction files at the project's root that have lessons of ours."""
    existing = files.find(files.location.root, root_file_names())
    return [file for file in existing if BEGIN in files.text(file)]


def root_file_names() -> list[str]:
    """Return the name of each instruction file that some agent loads from a project's root."""
    names = list(MAIN_FILES)
    for agent in AGENTS.values():
        names += [pattern for pattern in agent.loading.files if "*" not in pattern]
    return list(dict.fromkeys(names))


def _usual_file(files: InstructionFiles) -> Path:
    """Return Claude Code's instruction file. A new CLAUDE.md would hide AGENTS.md from it, so that comes last."""
    root = files.location.root
    existing = files.find(root, MAIN_FILES)
    for file in existing:
        if BEGIN in files.text(file) and file.name not in CLAUDE.loading.fallback_files:
            return file
    if existing:
        return existing[0]
    if is_prose(root / "CLAUDE.md"):
        return root / "CLAUDE.md"
    return root / ".claude/CLAUDE.md"


def _possible_files(choices: Choices) -> list[Path]:
    """Return AGENTS.md, the other files that exist, and the one that each agent in use would like to have."""
    root = choices.files.location.root
    existing = choices.files.find(root, root_file_names())
    files = [root / "AGENTS.md", *existing]
    if choices.agents_in_use:
        files = [*choices.files.find(root, ["AGENTS.md"]), *existing, root / "AGENTS.md"]
    for name in choices.agents_in_use:
        if AGENTS[name].loading.main_file:
            files.append(root / AGENTS[name].loading.main_file)
    files.append(_usual_file(choices.files))
    return [file for file in dict.fromkeys(files) if is_prose(file)]


def _reaching_most(candidates: Sequence[Store], choices: Choices) -> Store:
    """Return the first of the stores that reach the most agents in use."""
    best = candidates[0]
    best_reach = -1
    for store in candidates:
        reach = _reach(store, choices)
        if reach == len(choices.agents_in_use):
            return store
        if reach > best_reach:
            best = store
            best_reach = reach
    return best


def _reach(store: Store, choices: Choices) -> int:
    """Return how many of the agents in use would get a lesson there, or -1 if it would take a file from one of them."""
    if store.format.is_for_one_subagent:
        return 1 if CLAUDE.name in choices.agents_in_use else 0
    if not store.format.is_instruction_file:
        return len([agent for agent in store.format.agents if agent.name in choices.agents_in_use])

    reach = 0
    with_the_file = InstructionFiles(choices.files.location, Draft(), assumed=store.main_path)
    for name in choices.agents_in_use:
        before = AgentFiles(AGENTS[name], choices.files, (), is_in_use=True)
        after = AgentFiles(AGENTS[name], with_the_file, (), is_in_use=True)
        if not before.loaded.keys() <= after.loaded.keys():
            return -1
        if real(store.main_path) in after.loaded:
            reach += 1
    return reach
