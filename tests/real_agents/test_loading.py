"""What we say that an agent loads is what its program sends to the model."""

import json
import re

import pytest

from dreaming.agents.claude import CLAUDE
from dreaming.files import Draft
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import location_of
from dreaming.stores.audience import Audience
from dreaming.stores.instruction_files import InstructionFiles

# Each file gets a line with a mark of its own, in the place of MARK or else at its end. Names are from the project.
EVERY_KIND = {
    "AGENTS.md": "@docs/from-agents.md",
    "docs/from-agents.md": "",
    "CLAUDE.md": "@docs/1.md",
    **{f"docs/{depth}.md": f"@{depth + 1}.md" for depth in range(1, 8)},
    "CLAUDE.local.md": "",
    "GEMINI.md": "@docs/g1.md\n\n@../outside.md",
    **{f"docs/g{depth}.md": f"@g{depth + 1}.md" for depth in range(1, 8)},
    "../outside.md": "",
    ".claude/rules/web/always.md": "",
    ".claude/rules/scoped.md": '---\npaths:\n  - "src/**"\n---',
    ".github/copilot-instructions.md": "",
    ".github/instructions/all.instructions.md": '---\napplyTo: "**"\n---',
    ".github/instructions/some.instructions.md": '---\napplyTo: "src/**"\n---',
    ".cursor/rules/style.mdc": "---\nalwaysApply: true\n---",
    "../home/.claude/CLAUDE.md": "",
    "../home/.codex/AGENTS.md": "",
    "../home/.gemini/GEMINI.md": "",
    "../home/.copilot/copilot-instructions.md": "",
}
LAYOUTS = {
    "every kind": (EVERY_KIND, {}),
    "fallbacks": ({"AGENTS.md": "", "AGENTS.override.md": "", "../home/.config/opencode/AGENTS.md": ""}, {}),
    "settings": (
        {"CLAUDE.md": "", "../CLAUDE.md": "", "TEAM.md": "", "docs/style.md": ""},
        {
            ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md", "CLAUDE.md"]',
            ".gemini/settings.json": '{"context": {"fileName": ["TEAM.md"]}}',
            "opencode.json": '{"instructions": ["docs/*.md"]}',
        },
    ),
}


def files_of(agent):
    with open_env(agent.machine.options(), writing=False) as env:
        files = InstructionFiles(location_of(env, env.project), Draft())
    return Audience(files, [agent.name]).files[agent.name]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_loads_the_files_that_we_say_and_no_others(machine, agent, layout):
    texts, settings = LAYOUTS[layout]
    name_by_mark = {}
    for name, text in texts.items():
        mark = f"ZZ{len(name_by_mark):02}"
        name_by_mark[mark] = name
        machine.write(name, f"{text}\n\n{mark}\n".lstrip())
    for name, text in settings.items():
        machine.write(name, text)

    files = files_of(agent)
    always = files.loaded.keys() - files.conditional
    expected = {name for name in texts if str((machine.project / name).resolve()) in always}
    sent = {name_by_mark[mark] for mark in re.findall(r"ZZ\d\d", agent.ask("hello"))}
    assert sent == expected


def test_codex_stops_at_the_line_that_we_say(machine, start_agent):
    codex = start_agent("codex")
    file = machine.write("AGENTS.md", "".join(f"- Rule {number} of the shop ends here.\n" for number in range(1, 1500)))
    cut_line = files_of(codex).first_cut_line[str(file)]
    sent = codex.ask("hello")
    assert f"Rule {cut_line - 1} of the shop ends here." in sent
    assert f"Rule {cut_line} of the shop ends here." not in sent


def test_we_know_the_commands_and_subagents_that_claude_code_says_it_has(start_agent):
    claude = start_agent("claude")
    claude.ask("hello", options=["--output-format", "stream-json", "--verbose"])
    events = [json.loads(line) for line in claude.last.stdout.splitlines()]
    (start,) = [event for event in events if event.get("subtype") == "init"]
    names = {name.lower() for name in start["slash_commands"] + start["agents"] if not name.startswith("_")}
    assert "compact" in names
    unknown = names - set(CLAUDE.built_in_commands.split())
    assert not unknown, " ".join(sorted(unknown))
