"""Rules that name a skill, a slash command or a subagent."""

import pytest
from support.tidying import places

FILES = {
    "src/routes.py": "route('/health')\nclass BillingAgent: name = 'billing'\n",
    ".claude/commands/ship.md": "Ship it.\n",
    ".claude/skills/tidy-up/SKILL.md": "Tidy up.\n",
    ".claude/agents/a.md": "---\nname: proof-reader\n---\nRead it.\n",
}


@pytest.mark.parametrize(
    ("line", "is_missing"),
    [
        ("Before writing Go, use `/go:find-helpers`.", True),
        ("发布前运行 `/warm-cache --all`。", True),
        ("Use the `find-helpers` skill first.", True),
        ("Hand reviews to the `nit-picker` subagent.", True),
        ("Use `/ship`, the `tidy-up` skill and the `proof-reader` agent.", False),
        ("Run `/compact`, or use the `general-purpose` agent.", False),
        ("Poll `/health`, look in `/src` and `/tmp`, and ask the `billing` agent.", False),
        ("Add a command such as `/warm-cache`.", False),
    ],
)
def test_a_name_that_can_only_be_a_skill_must_be_there(machine, line, is_missing):
    machine.commit(FILES | {"CLAUDE.md": f"{line}\n"})
    assert places(machine.check()) == ([("dead-command", "CLAUDE.md", 1)] if is_missing else [])


def test_a_command_that_was_deleted_is_found_even_if_the_code_has_its_name(machine):
    machine.commit({".claude/commands/deploy.md": "Go.", "ci.sh": "deploy", "CLAUDE.md": "Run `/deploy`.\n"})
    machine.commit({".claude/commands/deploy.md": None}, "2026-02-01")
    (finding,) = machine.check()
    assert "`.claude/commands/deploy.md` went on 2026-02-01" in finding.message


def test_a_plugin_that_the_project_enables_has_its_commands(machine):
    settings = '{"enabledPlugins": {"go@shop-tools": true}}'
    machine.commit({".claude/settings.json": settings, "CLAUDE.md": "Use `/go:find-helpers`, then `/warm-cache`.\n"})
    assert machine.check() == []
    assert len(machine.unsure()) == 1


def test_a_skill_that_only_this_user_has_is_unsure_here_and_a_finding_in_ci(machine):
    machine.commit({"CLAUDE.md": "Use `/warm-cache` first.\n"})
    machine.write(machine.home / ".claude/skills/warm-cache/SKILL.md", "Warm it.\n")
    assert machine.check() == []
    assert "others who read this file may not" in machine.unsure()[0].message
    assert machine.cli("check", "--repo-only").exit_code == 1
