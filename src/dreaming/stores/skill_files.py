"""Agent Skills on disk: which skills a project has, where a new skill goes, and how a routine is written as one."""

import json
from collections.abc import Sequence
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.routines import ARGUMENTS, SkillFiles
from dreaming.stores import inventory
from dreaming.stores.editing.escaping import squeeze, without_surrogates
from dreaming.stores.inventory import Skill
from dreaming.stores.store import Location
from dreaming.text.patterns import lazy_pattern

SKILL_FILE = "SKILL.md"

# Codex takes its settings for a skill from this file, and not from the skill's frontmatter.
_CODEX_SETTINGS = "agents/openai.yaml"
_NOT_STARTED_BY_CODEX = "policy:\n  allow_implicit_invocation: false\n"

_SLOT = "\0"  # Stands for the arguments while a text is made inert. They may be empty, and so join their neighbours.
# What Claude Code acts on as it loads a skill. It runs !`command` and a block that opens with ```!, reads in
# @file, and fills in $1 and ${CLAUDE_SESSION_ID}.
_MARK_BEFORE_CODE = lazy_pattern(r"!(?=\x00*`)")
_MARK_AFTER_CODE = lazy_pattern(r"(?<=[`~\x00])!")
_FILE_MENTION = lazy_pattern(r"(?<![!-~])@(?=\S)")  # No printable ASCII comes before it, as in an address.
_PLACEHOLDER = lazy_pattern(r"(?<!\\)\$(?=\d)")


def existing_skills(location: Location, warnings: list[str]) -> list[Skill]:
    """Return the skills and commands that any agent has in this project, the user's own included."""
    folders = []
    for agent in AGENTS.values():
        for name in agent.skill_folders:
            folders += [(location.root / name).parent, (location.home / name).parent]
        own_folder = agent.folder(location.home, location.environ)
        if own_folder and agent.skill_folders:
            folders.append(own_folder)
    return list(inventory.skills(list(dict.fromkeys(folders)), warnings))


def folders_for(agents: Sequence[str]) -> tuple[str, ...]:
    """Return as few folders as it takes for each of these agents to find a skill. The default is Claude Code's."""
    choices = [AGENTS[name].skill_folders for name in agents if AGENTS[name].skill_folders]
    folders: list[str] = []
    for readable in sorted(choices, key=len):
        if not set(readable) & set(folders):
            folders.append(readable[0])
    return tuple(folders) or CLAUDE.skill_folders


def command_for(name: str, agents: Sequence[str]) -> str:
    """Return what a person types to start a skill in these agents, as in "/ship or $ship"."""
    prefixes = [AGENTS[agent].skill_prefix for agent in agents if AGENTS[agent].skill_prefix]
    return " or ".join(prefix + name for prefix in dict.fromkeys(prefixes)) or name


def draft_skill(skill: SkillFiles, description: str, text: str, root: Path, draft: Draft) -> None:
    """Draft a skill that only a person starts, in each of its folders. Raise DreamingError if its name is taken."""
    for name in skill.folders:
        folder = root / name / skill.name
        if draft.read(folder / SKILL_FILE) is not None:
            raise DreamingError(f"The name {skill.name} is taken: {folder / SKILL_FILE} is there already.")
        if name in CLAUDE.skill_folders:
            content = _for_claude(skill, description, text)
        else:
            content = _for_other_agents(skill, description, text)
            draft.write(folder / _CODEX_SETTINGS, _NOT_STARTED_BY_CODEX.encode())
        draft.write(folder / SKILL_FILE, without_surrogates(content).encode())


def inert(text: str) -> str:
    """Return a skill's text with nothing in it that an agent would run, read in or fill in, but for its arguments."""
    text = text.replace(_SLOT, "").replace(ARGUMENTS, _SLOT)
    text = _MARK_BEFORE_CODE.sub("! ", text)
    text = _MARK_AFTER_CODE.sub(" !", text)
    text = _FILE_MENTION.sub(r"\\@", text)
    text = _PLACEHOLDER.sub(r"\\$", text).replace("${CLAUDE_", "$ {CLAUDE_")
    return text.replace(_SLOT, ARGUMENTS)


def _for_claude(skill: SkillFiles, description: str, text: str) -> str:
    fields = ["disable-model-invocation: true"]
    if skill.argument_hint:
        fields.append(f"argument-hint: {_yaml_text(skill.argument_hint)}")
    return _skill_file(skill.name, description, fields, text)


def _for_other_agents(skill: SkillFiles, description: str, text: str) -> str:
    """Return a skill with only the standard's own fields. These agents fill in no arguments, so the text explains."""
    if ARGUMENTS in text:
        text += f"\n\n{ARGUMENTS} stands for what the user typed after this skill's name."
    return _skill_file(skill.name, f"{description} Use it only when the user asks for it by name.", [], text)


def _skill_file(name: str, description: str, more_fields: Sequence[str], text: str) -> str:
    head = [f"name: {_yaml_name(name)}", f"description: {_yaml_text(description)}", *more_fields]
    return "\n".join(["---", *head, "---", "", inert(text), ""])


def _yaml_name(name: str) -> str:
    """Return a name as a YAML value. A single word is quoted, since it might be read as a number or a truth value."""
    return name if "-" in name and name[0].isalpha() else f'"{name}"'


def _yaml_text(text: str) -> str:
    """Return a text as a YAML value on one line. Some agents end the frontmatter at any three dashes."""
    line = inert(squeeze(text)).replace("<", "(").replace(">", ")")
    while "---" in line:
        line = line.replace("---", "--")
    return json.dumps(line, ensure_ascii=False)
