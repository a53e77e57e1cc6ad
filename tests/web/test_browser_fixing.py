"""Changing memory, enforcing a rule and starting a run in real Chromium, held against the files on disk."""

import pytest
from playwright.sync_api import expect
from support import slimming
from support.browsing import card, click, expect_notice, open_tab, undo
from support.checks import LINT_BODY, LINT_RULE, save_commits, write_check
from support.doubles import ECHO
from support.pages import serving

import dreaming

RULES = "# Shop\n\n- Prices are in cents.\n- Add a test for each fix.\n  - Name it after the bug.\n- Be brief.\n"
A_RUN = 60_000  # Milliseconds to wait for one, on a busy machine.

pytestmark = pytest.mark.xdist_group("browser")


def entry(page, words):
    return page.locator("li.with-buttons").filter(has=page.locator(".text", has_text=words))


def test_a_hand_written_rule_is_found_edited_pinned_moved_and_removed_and_each_is_undone(machine, page):
    machine.commit({"CLAUDE.md": RULES})
    file = machine.project / "CLAUDE.md"
    machine.hears("hello")
    before = machine.snapshot()
    with serving(machine) as site:
        page.goto(site.url_of("/memory?q=tests"))
        expect(page.locator(".text")).to_have_text(["Add a test for each fix."])
        expect(entry(page, "Add a test")).to_contain_text("Commit ")
        expect(entry(page, "Add a test")).to_contain_text("2026-01-01")
        click(entry(page, "Add a test"), "Remove")
        expect_notice(page, "with the 1 item under it")
        assert file.read_text() == "# Shop\n\n- Prices are in cents.\n- Be brief.\n"
        undo(page)

        open_tab(page, "Memory")
        click(entry(page, "cents"), "Edit or move", "link")
        page.get_by_label("Its text").fill("Prices are in pence:\n- never floats")
        click(page, "Save")
        expect_notice(page, "Saved")
        assert file.read_text() == RULES.replace("cents.", "pence:\n  - never floats")
        undo(page)

        click(entry(page, "brief"), "Pin")
        expect_notice(page, "Pinned")
        assert file.read_text() == RULES.replace("brief.", "brief. <!-- pin -->")
        click(entry(page, "brief"), "Unpin")
        expect_notice(page, "Unpinned")

        click(entry(page, "brief"), "Edit or move", "link")
        page.get_by_role("button", name="Just me").click()
        expect_notice(page, "Moved")
        assert "brief" not in file.read_text()
        assert "Be brief" in machine.index.read_text()
        undo(page)

        page.get_by_text("Add an entry").click()
        page.get_by_label("What should the agent know?").fill("The till is on port 9")
        click(page, "Add it")
        expect_notice(page, "Added")
        assert "port 9" in machine.index.read_text()
        undo(page)
    assert machine.snapshot() == before
    assert not dreaming.pending(machine.options())


def test_an_accepted_fix_is_what_dreaming_changed_and_a_lesson_shows_its_quotes(machine, page):
    machine.commit({"CLAUDE.md": "- Be brief.\n- The cart is in `src/cart.py`.\n", "src/cart.py": "total = 0\n" * 9})
    machine.commit({"src/cart.py": None, "src/basket.py": "total = 0\n" * 9}, day="2026-01-02")
    machine.hears_rules(1)
    machine.run()
    with serving(machine) as site:
        page.goto(site.url_of("/memory"))
        entry(page, "The cart").get_by_role("link", name="Proposed").click()
        page.get_by_label("Select all").check()
        click(page, "Accept selected")
        expect_notice(page, "Accepted 2 changes")
        page.goto(site.url_of("/memory?show=learned"))
        assert sorted(page.locator(".text").all_inner_texts()) == [
            "The cart is in src/basket.py.",
            "Use pnpm, not npm.",
        ]
        entry(page, "pnpm").get_by_text("2 quotes").click()
        expect(entry(page, "pnpm").locator("blockquote").first).to_have_text("use pnpm, not npm")


def test_each_finding_has_its_fix_beside_it(machine, page):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    machine.commit({"CLAUDE.md": f"- Deploy with {secret} today.\n", "AGENTS.md": "- Prices are in cents.\n"})
    file = machine.project / "CLAUDE.md"
    machine.hears("hello")
    findings = page.locator(".findings li")
    with serving(machine) as site:
        page.goto(site.url)
        click(findings.filter(has_text="not loaded"), "Ignore")
        expect_notice(page, "hidden")
        assert not machine.check("not-loaded")
        undo(page, "The finding is back")
        click(findings.filter(has_text="not loaded"), "Add that line")
        expect_notice(page, "Added")

        click(findings.filter(has_text="secret"), "Edit or remove", "link")
        assert secret not in page.content()
        box = page.get_by_label("Its text")
        box.fill(box.input_value().replace("today", "tomorrow"))
        click(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("stands for a secret")
        assert secret in file.read_text()
        box.fill("Deploy with the token in $DEPLOY.")
        click(page, "Save")
        expect_notice(page, "Saved")
        expect(findings).to_have_text(["Nothing in memory needs your look."])
    assert file.read_text() == "- Deploy with the token in $DEPLOY.\n\n@AGENTS.md\n"


def test_memory_and_check_tell_one_story_of_the_budget_and_slim_starts_beside_it(machine, page):
    file = slimming.shop(machine)
    machine.hears("hello")
    machine.configure("file_tokens = 300")
    with serving(machine) as site:
        page.goto(site.url_of("/memory"))
        (finding,) = machine.check("over-budget")
        size = finding.message.split()[1]
        expect(page.locator("section.card")).to_contain_text(f"CLAUDE.md has {size} tokens, against the 300 for one")
        expect(page.locator("section.card h2")).to_contain_text("over budget")

        open_tab(page, "Inbox")
        assert "dreaming slim" not in page.inner_text("main")
        click(page, "Find what can move out")
        page.get_by_role("link", name="Review").click(timeout=A_RUN)
        expect(card(page, "Billing")).to_contain_text("shrink")
        click(card(page, "Billing"), "Accept")
        expect_notice(page, "Accepted")
    assert slimming.BILLING_FACT not in file.read_text()


def test_what_is_said_again_and_again_is_worded_into_a_lesson_and_a_routine_becomes_a_skill(machine, page):
    machine.hears(*["put the coupon logic behind a feature flag"] * 3)
    slimming.hear_releases(machine)
    machine.run()
    with serving(machine) as site:
        page.goto(site.url)
        said = page.locator(".recurring > li").filter(has_text="coupon logic")
        said.locator("summary").click()
        said.get_by_role("textbox").fill("Put new logic behind a feature flag.")
        click(said, "Make it a lesson")
        expect_notice(page, "It is in the inbox")
        expect(said).to_have_count(0)
        expect(card(page, "feature flag")).to_contain_text("3 sessions")
        page.keyboard.press("a")
        expect_notice(page, "Accepted")
        click(card(page, "in place of this prompt"), "Accept")
        expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert "Put new logic behind a feature flag" in machine.index.read_text()
    (skill,) = machine.project.rglob("SKILL.md")
    assert "update the changelog" in skill.read_text()


def test_effect_counts_a_rule_shows_each_breach_and_enforces_only_after_a_preview(machine, page):
    machine.commit({"CLAUDE.md": f"- {LINT_RULE}.\n"})
    write_check(machine, LINT_BODY)
    save_commits(machine, linted=2, unlinted=3)
    with serving(machine) as site:
        page.goto(site.url_of("/effect"))
        expect(page.locator(".rules tbody tr")).to_contain_text("Often broken")
        expect(page.locator(".rules tbody tr")).to_contain_text("Kept 2 of 5 times")
        page.get_by_role("link", name="Broken 1").click()
        page.get_by_role("link", name="See the 3 times").click()
        expect(page.locator(".breaches > li")).to_have_count(3)
        page.get_by_role("link", name="Conversation").first.click()
        expect(page.locator("#focus")).to_contain_text("git commit")

        click(page, "← The rule", "link")
        click(page, "Enforce…", "link")
        expect(page.locator("main")).to_contain_text("it would have stopped the agent 3 times")
        assert not dreaming.log(machine.options())
        click(page, "Enforce it")
        click(page.locator(".notice"), "Install hooks", "link")
        click(page, "Install them")
        expect_notice(page, "Hooks are installed")
        assert "dreaming hook" in (machine.home / ".claude/settings.json").read_text()
        assert dreaming.verdicts(machine.options()).adherence[0].is_enforced

        click(page, "Stop enforcing")
        expect_notice(page, "No longer enforced")
        assert not dreaming.verdicts(machine.options()).adherence[0].is_enforced


def test_a_run_from_the_page_sends_nothing_before_a_yes_to_its_estimate(machine, page, double):
    model = double("claude-cli")
    model.will(ECHO)
    machine.hears_rules(1)
    with serving(machine) as site:
        page.goto(site.url_of("/runs"))
        expect(page.locator("main")).to_contain_text("Nothing has run yet")
        assert "Health" not in page.inner_text("main")
        click(page, "Look for lessons")
        expect(page.locator(".facts")).to_contain_text("Anthropic", timeout=A_RUN)
        expect(page.locator(".facts")).to_contain_text("About $")
        assert site.request("/run", {"act": "start-with-model", "question": "another"}).status == 409
        click(page, "Start without a model")
        expect(page.locator("main")).to_contain_text("Nothing was sent or spent", timeout=A_RUN)
        assert not model.requests

        click(page, "Run now")
        page.get_by_role("button", name="Send it and start").click(timeout=A_RUN)
        expect(page.locator("main")).to_contain_text("It cost $", timeout=A_RUN)
        page.get_by_role("link", name="Review").click()
        expect(card(page, "pnpm")).to_be_visible()
    assert model.requests
    assert not machine.vault.exists()
    assert not (machine.ledger / "config.toml").exists()


def test_the_saved_report_opens_with_the_broken_rules_and_folds_the_rest(machine, page):
    facts = "".join(f"- Shelf {number} holds item{number}.\n" for number in range(100))
    machine.commit({"CLAUDE.md": f"{facts}- {LINT_RULE}.\n"})
    write_check(machine, LINT_BODY)
    save_commits(machine, linted=0, unlinted=3)
    machine.cli("report", "--html", machine.folder / "report.html")
    page.goto(f"file://{machine.folder}/report.html")
    expect(page.get_by_text("Never kept").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollHeight") < 1200
    page.get_by_text("All of memory").click()
    expect(page.get_by_text("Shelf 99 holds item99.")).to_be_visible()
