"""Lines that are right, however much they look like faults. None may be put before a person."""

import pytest
from support.tidying import places

FILES = {
    "src/app.py": "open('data/cache.json', 'w')\n",
    "src/old.py": "old\n",
    "app/db.py": "def probe(): ...\n",
    "docs/01-intro.md": "Intro\n",
    "data/seed.json": "{}\n",
    "runs/README.md": "Runs\n",
    "scripts/ask.sh": "ask\n",
    ".gitignore": "scripts/.answers/\n",
}
NEVER_FILES = [
    "Check the connection with `app/db.probe`.",
    "Read `docs/01-07` first.",
    "Each batch goes in `runs/batch-NN/`.",
    "| Layout (src/logs/dump/meta.json) | `src/app.py` |",
    "The simulator lives in /usr/local/sim. Its own `docs/stats.md` is out of date.",
    "| File | Holds |\n|---|---|\n| `data/cache.json` | The last answers |",
    "The cache is in `data/cache.json`.",
    "Answers are kept in `.answers/`.",
    "`src/gone.py` 已删除。",
    "- ~~Use `src/gone.py`.~~",
]


@pytest.mark.parametrize("has_history", [True, False])
@pytest.mark.parametrize("line", NEVER_FILES)
def test_what_git_never_had_is_no_finding(machine, line, has_history):
    if has_history:
        machine.commit({"README.md": "A shop.\n"})
    machine.commit(FILES | {"CLAUDE.md": f"{line}\n"})
    assert machine.check() == []


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(
    "line", ["`src/old.py` 已删除。", "`src/old.py` wurde gelöscht.", "We had `src/old.py` until March."]
)
def test_a_line_that_came_after_the_removal_is_only_unsure(machine, line, is_committed):
    machine.commit(FILES | {"CLAUDE.md": "# Shop\n"})
    machine.commit({"src/old.py": None})
    machine.write("CLAUDE.md", f"# Shop\n\n{line}\n")
    if is_committed:
        machine.commit({})
    assert machine.check() == []
    assert places(machine.unsure()) == [("dead-path", "CLAUDE.md", 3)]


@pytest.mark.parametrize("line", ["- ~~Start at `src/old.py`.~~", "- 2026-01-01: added `src/old.py`"])
def test_an_older_line_that_is_struck_through_or_a_dated_entry_is_no_finding(machine, line):
    machine.commit(FILES | {"CLAUDE.md": f"{line}\n"})
    machine.commit({"src/old.py": None})
    assert machine.check() + machine.unsure() == []


def test_a_file_that_only_left_git_is_no_finding(machine):
    machine.commit({"scripts/.answers/a.txt": "a", "scripts/ask.sh": "", "CLAUDE.md": "Look in `.answers/`.\n"})
    machine.commit({"scripts/.answers/a.txt": None, ".gitignore": "scripts/.answers/\n"})
    assert machine.check() == []


def test_a_short_name_does_not_stand_for_a_file_that_came_and_went_later(machine):
    machine.commit({"src/app.py": "", "CLAUDE.md": "Users put their keys in `settings.ini`.\n"})
    machine.commit({"demo/settings.ini": "x"})
    machine.commit({"demo/settings.ini": None})
    assert machine.check() == []


def test_a_link_into_a_submodule_that_is_not_checked_out_is_no_finding(machine):
    machine.commit({"CLAUDE.md": "Read [its guide](engine/docs/guide.md).\n"})
    machine.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},engine")
    assert machine.check() == []


def test_a_recipe_with_default_arguments_and_a_dependencys_program_are_no_finding(machine):
    files = {"justfile": 'serve port="8000":\n\ttrue\n', "package.json": "{}", "tools/cli.ts": ""}
    machine.commit(files | {"CLAUDE.md": "Run `just serve`, `bun run tools/cli.ts` and `yarn run tsc`.\n"})
    assert machine.check() == []


@pytest.mark.parametrize("exception", ["The docs repo always commits directly to `main`.", "Commit typos to `main`."])
def test_an_exception_to_a_rule_is_no_contradiction(machine, exception):
    machine.commit({"CLAUDE.md": "- NEVER commit directly to `main`.\n"})
    machine.commit({"CLAUDE.md": f"- NEVER commit directly to `main`.\n- {exception}\n"}, "2026-02-01")
    assert machine.check() == []
    assert machine.run().changes == ()


def test_a_short_line_under_two_headings_is_no_duplicate(machine):
    sections = "## Tides\n\n- No key needed\n- Hourly\n\n## Winds\n\n- No key needed\n- Daily\n"
    machine.commit({"CLAUDE.md": sections})
    assert machine.check() == []


def test_a_description_is_not_moved_for_its_words(machine):
    description = "This module is shared across all backend services. It is built first.\n"
    machine.commit({"backend/CLAUDE.md": "- Be brief.\n", "backend/common/CLAUDE.md": description})
    assert machine.check() == []


def test_the_scan_for_duplicates_passes_its_control_in_any_language(machine):
    machine.commit({"CLAUDE.md": "- 不要把简单的线性逻辑拆成很多细碎的函数。\n- 提交之前先运行全部测试。\n"})
    assert machine.cli("check").exit_code == 0


def test_a_missing_route_among_other_routes_is_no_command(machine):
    machine.commit({"app.py": "route('/orders')", "CLAUDE.md": "## Pages\n\n- `/orders`\n- `/about-us`\n"})
    assert machine.check() == []


def test_a_skills_own_agents_file_is_not_loaded_into_every_session(machine):
    machine.commit({"CLAUDE.md": "- Be brief.\n", ".claude/skills/react/AGENTS.md": "word " * 9000})
    assert machine.check() == []


def test_a_dated_report_is_a_record_of_its_day(machine):
    machine.commit(FILES)
    machine.note("review", "# Review (2026-01-02)\n\n- `src/old.py` is long.", description="A", created="2026-01-02")
    machine.commit({"src/old.py": None}, "2026-02-01")
    assert machine.check() == []


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("Put shared code in `helpers.py`.", ["a/helpers.py", "b/helpers.py"]),
        ("Name each file for its subject: `helpers.py`, `prices.py`.", ["a/helpers.py"]),
        ("A plan reads:\n\n```markdown\n## Files\n- `a/helpers.py`\n```", ["a/helpers.py"]),
    ],
)
def test_a_name_that_only_shows_a_convention_is_no_finding(machine, line, files):
    machine.commit({file: file for file in files} | {"CLAUDE.md": f"{line}\n"})
    machine.commit(dict.fromkeys(files))
    assert machine.check() == []


def test_a_pointer_that_two_rule_files_share_is_no_duplicate(machine):
    rules = "Read `docs/flow.md` first.\n\nBe {}.\n"
    files = {".claude/rules/a.md": rules.format("brief"), ".claude/rules/b.md": rules.format("kind")}
    machine.commit(files | {"docs/flow.md": "Flow"})
    assert machine.check() == []


def test_a_short_file_for_another_agent_is_no_copy_that_has_drifted(machine):
    rules = "".join(f"- Topic{number} concerns area{number}.\n" for number in range(12))
    machine.commit({"CLAUDE.md": rules, "GEMINI.md": "- Topic1 concerns area1.\n- Draw icons by hand.\n"})
    assert machine.check() == []


def test_copies_that_differ_only_in_each_agents_own_folder_have_not_drifted(machine):
    rules = "- Be brief.\n- Sign the tags.\n- Keep skills under {}/skills.\n"
    machine.commit({"CLAUDE.md": rules.format(".claude"), "AGENTS.md": rules.format(".agents")})
    assert machine.check() == []


def test_a_playbook_does_not_mean_this_project_by_a_folder_that_any_may_have(machine):
    machine.commit({"docs/a.md": "A", ".claude/skills/site/SKILL.md": "Serve `./docs/`.\n"})
    machine.commit({"docs/a.md": None})
    assert machine.check() == []


def test_a_file_that_is_barely_over_its_budget_is_only_unsure(machine):
    machine.configure("file_tokens = 100")
    machine.write("CLAUDE.md", "a" * 420)
    assert machine.check() == []
    assert places(machine.unsure()) == [("over-budget", "CLAUDE.md", 1)]


def test_a_shortened_path_that_fits_the_new_place_is_only_unsure(machine):
    machine.commit({"src/game/map.ts": "map", "CLAUDE.md": "Start at `game/map.ts`.\n"})
    machine.commit({"src/game/map.ts": None, "packages/game/src/map.ts": "map"})
    assert machine.check() == []
    assert len(machine.unsure()) == 1


def test_a_removed_file_that_the_code_still_makes_is_only_unsure(machine):
    machine.commit(FILES | {"data/cache.json": "{}", "CLAUDE.md": "The answers are in `data/cache.json`.\n"})
    machine.commit({"data/cache.json": None})
    assert machine.check() == []
    assert len(machine.unsure()) == 1
