"""`check` reports what an agent in use never loads, and knows which files are always loaded."""

import pytest
from support.agents import Claude, Codex, Gemini

import dreaming

RULES = "- Sign every commit.\n- Keep functions short.\n"
OTHER_RULES = "- Answer in French.\n"
LONG_FILE = "".join(f"- Rule {number} of the shop ends here.\n" for number in range(1, 1001))
CHAIN = {f"docs/{depth}.md": f"Depth {depth}. @{depth + 1}.md\n" for depth in range(1, 6)}


def check(machine, agent, files):
    machine.commit(files)
    agent(machine).save(("says", "thanks"))
    return machine.check("not-loaded")


@pytest.mark.parametrize(
    ("agent", "files", "place", "message"),
    [
        (
            Claude,
            {"CLAUDE.md": OTHER_RULES, "AGENTS.md": f"# Rules\n\n{RULES}"},
            "AGENTS.md:3",
            "Claude Code never loads 2 passages of this file: it reads CLAUDE.md in the place of AGENTS.md. "
            'Add the line "@AGENTS.md" to CLAUDE.md.',
        ),
        (
            Claude,
            {".claude/CLAUDE.md": "Read AGENTS.md first.\n", "AGENTS.md": RULES},
            "AGENTS.md:1",
            'Add the line "@../AGENTS.md" to .claude/CLAUDE.md.',
        ),
        (Codex, {"CLAUDE.md": RULES}, "CLAUDE.md:1", "it does not read CLAUDE.md. Put the text in AGENTS.md."),
        (Gemini, {"AGENTS.md": RULES}, "AGENTS.md:1", 'Add the line "@AGENTS.md" to GEMINI.md.'),
        (Codex, {"AGENTS.md": LONG_FILE}, "AGENTS.md:967", "Codex never loads the 34 passages from here on"),
        (
            Codex,
            {"AGENTS.md": f"{RULES}\n@docs/style.md\n", "docs/style.md": OTHER_RULES},
            "AGENTS.md:4",
            'Codex never loads style.md: it does not follow "@" imports in AGENTS.md.',
        ),
        (Claude, {"CLAUDE.md": "@docs/1.md\n", **CHAIN}, "docs/4.md:1", "it follows imports only 4 files deep"),
    ],
)
def test_what_is_never_loaded_is_reported_with_its_remedy(machine, agent, files, place, message):
    (finding,) = check(machine, agent, files)
    assert f"{finding.path}:{finding.line}" == str(machine.project / place)
    assert message in finding.message


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        (Claude, {"AGENTS.md": RULES}),
        (Claude, {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": LONG_FILE}),
        (Claude, {"CLAUDE.md": RULES, "AGENTS.md": RULES}),
        (Claude, {"CLAUDE.md": RULES, "AGENTS.md": "See CLAUDE.md.\n"}),
        (Claude, {"CLAUDE.md": RULES, "GEMINI.md": OTHER_RULES, ".cursorrules": OTHER_RULES}),
        (Codex, {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": RULES}),
        (Codex, {"AGENTS.md": LONG_FILE, ".codex/config.toml": "project_doc_max_bytes = 65536"}),
        (Gemini, {"AGENTS.md": RULES, ".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'}),
    ],
)
def test_a_sound_set_up_gives_no_finding(machine, agent, files):
    assert check(machine, agent, files) == []


def test_with_no_sessions_a_limit_is_only_listed_for_those_who_ask(machine):
    machine.commit({"AGENTS.md": LONG_FILE})
    audit = dreaming.check(machine.options(), repo_only=True)
    assert "not-loaded" not in [finding.kind for finding in audit.findings]
    assert "not-loaded" in [finding.kind for finding in audit.nominated]


@pytest.mark.parametrize(
    ("name", "frontmatter", "is_always_loaded"),
    [
        (".claude/rules/api.md", "description: The API", True),
        (".claude/rules/api.md", 'paths:\n  - "api/**"', False),
        (".cursor/rules/api.mdc", "globs: **/*.ts\nalwaysApply: true", True),
        (".cursor/rules/api.mdc", "globs: **/*.ts\nalwaysApply: false", False),
        (".github/instructions/api.instructions.md", 'applyTo: "api/**"', False),
    ],
)
def test_only_a_rules_file_that_is_always_loaded_counts_against_the_budget(
    machine, name, frontmatter, is_always_loaded
):
    machine.commit({name: f"---\n{frontmatter}\n---\n{LONG_FILE}"})
    audit = dreaming.check(machine.options())
    assert audit.memories == 1000
    assert ("over-budget" in [finding.kind for finding in audit.findings]) == is_always_loaded


def test_a_rule_never_gives_way_to_a_copy_that_is_loaded_only_for_some_paths(machine):
    scoped = f'---\npaths:\n  - "api/**"\n---\n{RULES}'
    machine.commit({".claude/rules/api.md": scoped, "web/CLAUDE.md": RULES, "CLAUDE.md": OTHER_RULES})
    assert machine.run().changes == ()


def test_cursors_rules_are_checked_at_any_depth(machine):
    rule = "---\nalwaysApply: true\n---\n- The entry point is `src/old.py`.\n"
    machine.commit({".cursor/rules/a.mdc": rule, "web/.cursor/rules/ui/b.mdc": rule, "src/old.py": "", "src/x.py": "1"})
    machine.commit({"src/old.py": None}, day="2026-02-01")
    paths = {finding.path for finding in machine.check("dead-path")}
    assert paths == {str(machine.project / name) for name in (".cursor/rules/a.mdc", "web/.cursor/rules/ui/b.mdc")}
