"""Whether a skill, a slash command or a subagent that a memory names is there.

"/health" may as well be a route, and "the `billing` agent" a class. Either would occur in the repository's code. A name
that occurs nowhere but in Markdown, and that no agent has built in, can only be a skill.
"""

import os
from pathlib import Path

from dreaming.agents.registry import AGENTS
from dreaming.records.memories import Memory
from dreaming.repository.past import Fate
from dreaming.tidy.context import TidyContext
from dreaming.tidy.hedges import is_hedged
from dreaming.tidy.liveness import DeadReference, ReferenceChecker
from dreaming.tidy.references import Reference, slash_words

# Where an agent's folder may define the name {name}.
_DEFINITIONS = ("skills/{name}", "commands/{name}.md", "agents/{name}.md", "prompts/{name}.md")
# The same for names with a prefix, and for installed plugins.
_DEEPER_DEFINITIONS = ("commands/*/{name}.md", "plugins/cache/*/*/*/skills/{name}", "plugins/cache/*/*/*/*/{name}.md")
_PROJECT_SETTINGS = ".claude/settings.json"


def check_skill(
    context: TidyContext, memory: Memory, reference: Reference, checker: ReferenceChecker
) -> DeadReference | None:
    """Return what is known of a missing skill, or None if it is there or the name may be something else."""
    full_name = reference.text.removeprefix("/")
    prefix, _, name = full_name.rpartition(":")
    if _is_built_in(full_name) or _is_defined_in_project(context, name):
        return None

    message = f"`{reference.text}` is no skill, command or subagent of this repository."
    fate = _fate_of_definition(context, name)
    is_personal = any(_is_defined_in(folder, name) for folder in context.personal_folders)
    if fate and not is_personal and not _may_come_from_a_plugin(context, prefix or name):
        return checker.gone(reference, fate, f"{message} `{fate.path}` went {fate.ended.when}.")

    if is_hedged(reference, memory) or _may_be_something_else(context, reference, prefix or name):
        return None
    if not prefix and reference.text.startswith("/") and _stands_among_routes(context, memory):
        return None
    if is_personal and context.is_shared(memory):
        return DeadReference(reference, message, doubt="You have it, but others who read this file may not.")
    if is_personal:
        return None
    if not prefix and context.repository.has_text('"enabledPlugins"', _PROJECT_SETTINGS):
        return DeadReference(reference, message, doubt="It may come from one of the project's plugins.")
    remedy = "It works only for those who installed it. Commit it, or enable its plugin for the project."
    return DeadReference(reference, f"{message} {remedy}")


def _is_built_in(name: str) -> bool:
    return any(name in agent.built_in_commands.split() for agent in AGENTS.values())


def _is_defined_in_project(context: TidyContext, name: str) -> bool:
    """Return whether a file or a folder has this name, or a file gives it to itself in its frontmatter."""
    if context.repository.has_namesake(name) or _is_defined_in(context.root / ".claude", name):
        return True
    return context.repository.has_text(f"^name: *[\"']?{name}[\"']?[[:space:]]*$", "*.md")


def _is_defined_in(folder: Path, name: str) -> bool:
    for pattern in (*_DEFINITIONS, *_DEEPER_DEFINITIONS):
        if any(folder.glob(pattern.format(name=name))):
            return True
    return False


def _fate_of_definition(context: TidyContext, name: str) -> Fate | None:
    past = context.past_at(context.root)
    for pattern in _DEFINITIONS:
        for path in past.former_paths(pattern.format(name=name)):
            agents_folder = Path(path).parents[1].name  # Such as ".claude". Any other is a product's own.
            if agents_folder.startswith(".") and not context.repository.ignores(path):
                return past.fate(path)
    return None


def _may_come_from_a_plugin(context: TidyContext, name: str) -> bool:
    return context.repository.has_text(f'"{name}@', _PROJECT_SETTINGS)


def _may_be_something_else(context: TidyContext, reference: Reference, plugin_name: str) -> bool:
    """Return whether the name may be a folder of the machine, a word in the code, or a part of a known plugin."""
    if not context.repository.uses_git or _may_come_from_a_plugin(context, plugin_name):
        return True
    name = reference.text.removeprefix("/")
    return os.path.exists(f"/{name}") or context.repository.code_mentions(name)


def _stands_among_routes(context: TidyContext, memory: Memory) -> bool:
    """Return whether the code has any of the slash words under the same heading, other than those that are commands."""
    words = set()
    for neighbour in context.store_of(memory).contents.memories:
        if neighbour.file == memory.file and neighbour.title == memory.title:
            words.update(slash_words(neighbour.text))
    for word in sorted(words):
        name = word.removeprefix("/")
        is_a_command = _is_built_in(name) or _is_defined_in(context.root / ".claude", name)
        if not is_a_command and context.repository.code_mentions(word):
            return True
    return False
