"""`dreaming slim` with no model: what moves, where to, and what stays."""

import pytest
from support.agents import Codex
from support.slimming import BILLING, BILLING_FACT, ERRORS, GENERAL, INSTRUCTIONS, RULE, places, shop, slim

import dreaming
from dreaming.pipeline import unchanged

BILLING_TITLE = "Billing (`src/billing/`)"


def uses_codex(machine):
    Codex(machine).save(("says", "Add a coupon field"))


def all_markdown(machine):
    return b"".join(path.read_bytes() for path in machine.project.rglob("*.md"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_sections_move_byte_for_byte_and_undo_restores_every_byte(machine, line_end):
    original = ("\ufeff" + INSTRUCTIONS.replace("\n", line_end)).rstrip()
    file = shop(machine, original)
    before = machine.snapshot()

    run = slim(machine)
    assert places(run) == {BILLING_TITLE: ".claude/rules/billing.md", "Error codes": "docs/agents/error-codes.md"}
    assert {change.kind for change in run.changes} == {"fix"}
    assert machine.snapshot() == before

    machine.apply()
    assert RULE in file.read_text()
    assert BILLING_FACT not in file.read_text()
    assert "Read [docs/agents/error-codes.md](docs/agents/error-codes.md) when" in file.read_text()
    assert abs(len(file.read_bytes()) / 4 - run.loaded[0].after) < 3
    rules = f'---\npaths:\n  - "src/billing/**"\n---\n\n{BILLING.rstrip()}\n'.replace("\n", line_end)
    assert (machine.project / ".claude/rules/billing.md").read_bytes() == rules.encode()
    assert all(line.encode() in all_markdown(machine) for line in original.splitlines())
    assert slim(machine).changes == ()

    machine.undo()
    assert machine.snapshot() == before


def test_changes_are_applied_and_undone_one_at_a_time_around_a_hand_edit(machine):
    file = shop(machine)
    first, second = slim(machine).changes
    machine.apply(first.id)
    machine.apply(second.id)
    machine.write(file, file.read_text().replace(RULE, "Never push to trunk."))

    machine.undo([first.id])
    machine.undo([second.id])
    assert file.read_text() == INSTRUCTIONS.replace(RULE, "Never push to trunk.")
    assert not (machine.project / ".claude/rules/billing.md").exists()


def test_the_saving_allows_for_the_sessions_that_would_have_loaded_the_section(machine, monkeypatch):
    monkeypatch.setattr(unchanged, "LONG", 1)  # So that what the sessions touched is kept between commands.
    shop(machine)
    for path in ("src/billing/invoice.py", "src/billing/invoice.py", "src/billing-old/tax.py", "src/cart.py"):
        machine.session().reads(path).save(machine.home)
    (change,) = [change for change in slim(machine).changes if change.cut.paths]
    assert "2 of 4 sessions worked on src/billing" in change.reason
    assert 0 < change.cut.saves < -change.tokens / 2

    for _ in range(16):
        machine.session().reads("src/billing/invoice.py").save(machine.home)
    run = slim(machine)
    assert BILLING_TITLE not in places(run)
    assert run.set_aside[0].reason == "18 of 20 sessions would have loaded it anyway"


def test_a_rule_inside_reference_text_stays_with_the_item_that_it_hangs_from(machine):
    file = shop(machine, f"# Shop\n\n{GENERAL}{ERRORS}\n- `.env`: the keys\n  - Never commit this file.\n  - 2 kB\n")
    slim(machine)
    machine.apply()
    assert file.read_text().endswith("\n- `.env`: the keys\n  - Never commit this file.\n")


@pytest.mark.parametrize(
    "section",
    [
        ERRORS.replace("Error codes", "Conventions"),
        ERRORS.replace("Error codes", "Before every commit"),
        "## Habits\n\n"
        + "".join(f"- **Habit {number}**: write a test for each new function.\n" for number in range(20)),
        "## 注意\n\n" + "".join(f"- **規則{number}**：提交之前請先執行全部的測試與檢查。\n" for number in range(20)),  # noqa: RUF001
        f"{ERRORS}\nCodes are stable. <!-- pin -->\n",
        f"{ERRORS}\n@team.md\n",
        f"<!-- gen-docs v2 -->\n{ERRORS}\n<!-- /gen-docs -->\n",
    ],
    ids=["conventions", "a moment", "orders", "another language", "pinned", "an import", "another tool's block"],
)
def test_what_may_hold_for_all_work_or_is_not_ours_stays(machine, section):
    machine.write("team.md", "Be kind.\n")
    shop(machine, f"# Shop\n\n{GENERAL}{section}")
    assert slim(machine).changes == ()


def test_commands_that_most_sessions_run_stay(machine):
    commands = "".join(f"make task-{number}    # Builds the part number {number} of the shop\n" for number in range(20))
    shop(machine, f"# Shop\n\n{GENERAL}## Commands\n\n```sh\n{commands}```\n")
    assert list(places(slim(machine))) == ["Commands"]
    machine.session().runs("make task-3").save(machine.home)
    assert slim(machine).changes == ()


def test_links_and_imports_are_mended(machine):
    machine.write("docs/tax.md", "Tax.\n")
    links = "See [tax](docs/tax.md#vat), [top](#working-here), [here](#rounding) and `[code](docs/tax.md)`.\n"
    links += "Also [web](https://example.com/a), @docs/tax.md and @types/node.\n\n"
    file = shop(machine, f"# Shop\n\nMind [rounding](#rounding).\n\n{GENERAL}{BILLING}{links}")
    slim(machine)
    machine.apply()

    assert "Mind [rounding](.claude/rules/billing.md#rounding)." in file.read_text()
    assert (machine.project / ".claude/rules/billing.md").read_text().splitlines()[-2:] == [
        "See [tax](../../docs/tax.md#vat), [top](../../CLAUDE.md#working-here), [here](#rounding) "
        "and `[code](docs/tax.md)`.",
        "Also [web](https://example.com/a), @../../docs/tax.md and @types/node.",
    ]


def test_with_codex_a_section_goes_to_a_nested_file_which_claude_code_imports(machine):
    machine.write("CLAUDE.md", "@AGENTS.md\n")
    machine.write("src/billing/AGENTS.md", "Ask Kim.")
    shop(machine, name="AGENTS.md")
    machine.hears("hello")
    uses_codex(machine)
    before = machine.snapshot()

    assert places(slim(machine))[BILLING_TITLE] == "src/billing/AGENTS.md"
    machine.apply()
    assert (machine.project / "src/billing/AGENTS.md").read_text() == f"Ask Kim.\n\n{BILLING.rstrip()}\n"
    assert (machine.project / "src/billing/CLAUDE.md").read_text() == "@./AGENTS.md\n"
    machine.undo()
    assert machine.snapshot() == before


def test_a_section_stays_if_an_agent_in_use_would_no_longer_load_it(machine):
    machine.write("src/billing/AGENTS.override.md", "Ask Kim.\n")  # Codex reads this in the place of an AGENTS.md.
    shop(machine, name="AGENTS.md")
    uses_codex(machine)
    run = slim(machine)
    assert BILLING_TITLE not in places(run)
    assert "Codex" in run.set_aside[0].reason


def test_shared_text_goes_to_no_file_that_git_ignores_and_private_text_to_no_shared_file(machine):
    machine.write(".gitignore", ".claude/\n")
    machine.write("CLAUDE.local.md", INSTRUCTIONS.replace("Billing", "My billing").replace("Error", "My error"))
    shop(machine)
    assert places(slim(machine)) == {
        BILLING_TITLE: "src/billing/CLAUDE.md",
        "Error codes": "docs/agents/error-codes.md",
    }


def test_a_copy_becomes_an_import_and_its_agent_is_still_served(machine):
    copy = machine.write("GEMINI.md", INSTRUCTIONS.replace("# Shop", "# Gemini") + "\n## Gemini only\n\nBe brief.\n")
    shop(machine)
    before = machine.snapshot()
    assert places(slim(machine))[BILLING_TITLE] == "src/billing/CLAUDE.md"

    machine.apply()
    assert copy.read_text() == "# Gemini\n\n@./CLAUDE.md\n\n## Gemini only\n\nBe brief.\n"
    assert (machine.project / "src/billing/GEMINI.md").read_text() == "@./CLAUDE.md\n"
    machine.undo()
    assert machine.snapshot() == before


def test_the_file_that_cannot_import_is_the_original_and_a_near_copy_is_only_named(machine):
    machine.write("AGENTS.md", GENERAL + "Be brief.\n")
    machine.write("GEMINI.md", GENERAL + "Be thorough.\n")
    shop(machine, GENERAL + "Be brief.\n")
    run = slim(machine)
    assert [change.text for change in run.changes] == ["Make CLAUDE.md import AGENTS.md, which it repeats."]
    assert "but for 1 line" in run.set_aside[0].reason


def test_to_tokens_stops_at_the_size_or_says_that_it_is_out_of_reach(machine):
    shop(machine)
    whole = len(INSTRUCTIONS) // 4
    assert len(slim(machine, whole - 50).changes) == 1
    assert slim(machine, whole + 50).changes == ()
    assert dreaming.pending(machine.options()) == ()
    assert "and not to 10." in slim(machine, 10).warnings[0]
    assert "--to-tokens cannot be -1" in machine.cli("slim", "--to-tokens", "-1").stderr


def test_slim_again_keeps_its_ids_and_a_rejection_holds(machine):
    shop(machine)
    first, second = slim(machine).changes
    again = slim(machine)
    assert again.new == 0
    assert [change.id for change in again.changes] == [first.id, second.id]

    dreaming.reject([first.id], machine.options())
    assert [change.id for change in slim(machine).changes] == [second.id]


def test_a_run_leaves_the_cuts_open_and_its_own_changes_apply_with_them(machine):
    machine.commit({"src/billing/vat.py": "RATE = 20\n"})
    file = shop(machine, f"# Shop\n\n{GENERAL}{ERRORS}\n{BILLING}The rates are in `src/billing/vat.py`.\n")
    machine.commit({"src/billing/vat.py": None, "src/billing/tax.py": "RATE = 20\n"}, day="2026-02-01")
    machine.configure('stores = ["instructions:CLAUDE.md"]')
    machine.hears_rules(1)
    slim(machine)
    assert sorted(change.kind for change in machine.run().changes) == ["fix", "fix", "fix", "lesson"]

    machine.apply()
    assert "pnpm" in file.read_text()
    assert "`src/billing/tax.py`" in (machine.project / ".claude/rules/billing.md").read_text()


def test_a_file_that_changed_since_the_plan_is_left_alone(machine):
    file = shop(machine)
    slim(machine)
    machine.write(file, INSTRUCTIONS.replace(RULE, "Never push to trunk."))
    before = machine.snapshot()
    with pytest.raises(dreaming.DreamingError, match=r'CLAUDE.md changed since this plan.*"dreaming slim" again'):
        machine.apply()
    assert machine.snapshot() == before


def test_a_name_that_is_taken_is_never_written_over(machine):
    shop(machine)
    slim(machine)
    page = machine.write("docs/agents/error-codes.md", "Mine.\n")
    with pytest.raises(dreaming.DreamingError, match=r"error-codes\.md is taken"):
        machine.apply()
    assert places(slim(machine))["Error codes"] == "docs/agents/error-codes-2.md"
    assert page.read_text() == "Mine.\n"


def test_nothing_is_written_through_a_link_that_leads_out_of_the_project(machine):
    outside = machine.folder / "outside"
    outside.mkdir()
    shop(machine)
    slim(machine)
    (machine.project / "docs").symlink_to(outside)
    with pytest.raises(dreaming.DreamingError, match="leads out of the project"):
        machine.apply()

    assert places(slim(machine))["Error codes"] == ".agents/docs/error-codes.md"
    machine.apply()
    assert list(outside.iterdir()) == []


def test_a_secret_moves_with_its_section_and_is_in_no_output(machine):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    shop(machine, f"# Shop\n\n{GENERAL}{BILLING}The token is {secret}.\n")
    assert secret not in machine.cli("slim", "--json").output
    machine.apply()
    assert secret in (machine.project / ".claude/rules/billing.md").read_text()


def test_a_file_that_is_not_utf8_is_reported(machine):
    shop(machine, INSTRUCTIONS.encode("utf-16"))
    result = machine.cli("slim")
    assert "is not UTF-8" in result.stderr
    assert dreaming.pending(machine.options()) == ()


@pytest.mark.parametrize(
    ("before", "head"),
    [
        (None, '---\npaths: ["web/**"]\n---\n'),
        ("---\npaths:\n- src/*.{ts,tsx}\n---\nBe brief.\n", '---\npaths: ["src/*.{ts,tsx}", "web/**"]\n---\n'),
        ("Be brief.\n", "Be brief.\n"),
    ],
    ids=["a new file", "a file for other paths", "a file for all paths"],
)
def test_remember_with_a_path_writes_the_paths_of_a_rules_file(machine, before, head):
    if before:
        machine.write(".claude/rules/web.md", before)
    snapshot = machine.snapshot()
    result = machine.cli(
        "remember", "Use rem units", "--path", "web/**", "--store", "instructions:.claude/rules/web.md"
    )
    assert result.exit_code == 0, result.output
    assert (machine.project / ".claude/rules/web.md").read_text().startswith(head)
    machine.undo()
    assert machine.snapshot() == snapshot


def test_a_table_with_a_word_in_bold_capitals_may_be_a_rule_and_stays(machine):
    shop(machine, INSTRUCTIONS + "| E99 | Refunds by the agent are **DISALLOWED**. |\n")
    assert "Error codes" not in places(slim(machine))
