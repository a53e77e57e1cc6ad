"""Deciding on changes in real Chromium, held against the files on disk."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from support.browsing import card, click, expect_notice, open_tab, press, undo
from support.checks import LINT_BODY, LINT_RULE, edit, write_check
from support.pages import SCRIPT, every_address, serving

import dreaming

ROLES_THAT_NEED_A_NAME = ("button", "link", "checkbox", "radio", "textbox", "searchbox", "combobox", "img")

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def site(machine, page):
    """The inbox, open in the tab, with four changes."""
    machine.hears_rules(4)
    machine.run()
    with serving(machine) as site:
        page.goto(site.url)
        yield site


def changes_by_text(machine):
    """Return the first run's changes as they are now."""
    first_run = dreaming.log(machine.options())[-1]
    return {change.text: change for change in first_run.changes}


def pending_texts(machine):
    return [change.text for change in dreaming.pending(machine.options())]


def test_accept_edit_reject_deepen_and_undo_with_the_mouse(machine, page, site):
    before = machine.snapshot()
    card(page, "pnpm").get_by_role("button", name="Accept", exact=True).click()
    expect_notice(page, "Accepted")
    assert "Use pnpm, not npm" in machine.index.read_text()
    page.get_by_role("button", name="Undo").click()
    expect_notice(page, "Back in the inbox")
    assert machine.snapshot() == before

    card(page, "pnpm").get_by_text("Edit", exact=True).click()
    card(page, "pnpm").get_by_label("Your wording").fill("Install with pnpm only, für alle.")
    card(page, "pnpm").get_by_role("button", name="Save and accept").click()
    expect_notice(page, "Accepted")
    (note,) = machine.vault.glob("feedback_*.md")
    assert "Install with pnpm only, für alle." in note.read_text("utf-8")
    written = machine.snapshot()

    card(page, "mock").get_by_text("Reject", exact=True).click()
    card(page, "mock").get_by_label("Reason").fill("Only that once")
    card(page, "mock").get_by_role("button", name="Reject it").click()
    expect_notice(page, "Rejected")
    card(page, "generated").get_by_text("Deepen", exact=True).click()
    card(page, "generated").get_by_label("What should a model").fill("Which client?")
    card(page, "generated").get_by_role("button", name="Ask on the next run").click()
    expect_notice(page, "will look into")
    rejected = changes_by_text(machine)["Never mock the database."]
    assert rejected.status == "rejected"
    assert rejected.comment == "Only that once"
    (deepened,) = [change for change in dreaming.pending(machine.options()) if change.deepen]
    assert deepened.comment == "Which client?"
    assert machine.snapshot() == written

    page.get_by_role("link", name="Runs").click()
    page.get_by_role("button", name="Undo").first.click()
    expect_notice(page, "Back in the inbox")
    assert machine.snapshot() == before
    assert "Install with pnpm only, für alle." in pending_texts(machine)


def test_a_whole_review_by_keyboard(machine, page, site):
    first, second, third, fourth = pending_texts(machine)
    press(page, "a")
    expect_notice(page, "Accepted")
    press(page, "r", "Enter")
    expect_notice(page, "Rejected")
    press(page, "u")
    expect_notice(page, "Back in")
    press(page, "j", "d", "Escape")
    press(page, "r", "a", "Enter")  # In the box for a reason, "a" is only a letter.
    expect_notice(page, "Rejected")

    changes = changes_by_text(machine)
    assert changes[first].status == "applied"
    assert changes[second].status == "pending"
    assert changes[third].status == "rejected"
    assert changes[fourth].status == "pending"
    assert changes[third].comment == "a"
    for text in (first, second, fourth):
        assert changes[text].comment == ""

    press(page, "e", "Control+a")
    page.keyboard.type("Read the adder first.")
    press(page, "Control+Enter")
    expect_notice(page, "Accepted")
    assert "Read the adder first" in machine.index.read_text()
    assert pending_texts(machine) == [second]


def test_bulk_and_its_undo(machine, page, site):
    before = machine.snapshot()
    page.get_by_label("Select all").check()
    card(page, "mock").get_by_role("checkbox").uncheck()
    page.get_by_role("button", name="Accept selected").dblclick()
    expect_notice(page, "Accepted 3 changes")
    assert len(list(machine.vault.glob("feedback_*.md"))) == 3
    page.keyboard.press("u")
    expect_notice(page, "Back in the inbox: 3 changes")
    assert machine.snapshot() == before
    expect(page.get_by_role("article")).to_have_count(4)


def test_a_dwelling_change_shows_its_deadline_and_can_be_rejected_without_javascript(machine, browser):
    machine.hears_rules(1)
    machine.auto(0)
    before = machine.snapshot()
    with serving(machine) as site, browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.url)
        expect(page.get_by_role("article")).to_contain_text("Will be written after 2026-04-02 03:00 UTC")
        page.get_by_role("article").get_by_text("Reject", exact=True).click()
        page.get_by_role("button", name="Reject it").click()
        expect_notice(page, "Rejected")
    machine.auto(1)
    assert machine.snapshot() == before


def test_a_script_tag_stays_text_and_every_view_fits_a_phone_and_names_its_controls(machine, page):
    machine.commit({"CLAUDE.md": f"- Never edit the generated client. {SCRIPT} {'long/' * 40}\n- {LINT_RULE}.\n"})
    write_check(machine, LINT_BODY)
    session = machine.session().says(SCRIPT).replies(f"**{SCRIPT}**")
    edit(session, "cart.go").runs(f'git commit -m "{SCRIPT}"').save(machine.home)
    machine.hears(*[f"use pnpm, not npm. {SCRIPT}"] * 2)
    machine.hears(*["never edit the generated client"] * 2)
    machine.run()
    report = machine.folder / "report.html"
    machine.cli("report", "--html", report)
    page.set_viewport_size({"width": 340, "height": 700})

    with serving(machine) as site:
        urls = [site.url_of(path) for path in every_address(site)]
        with_the_script = set()
        for url in (*urls, f"file://{report}"):
            page.goto(url)
            page.locator("details:not([name])").evaluate_all("all => all.forEach(details => details.open = true)")
            if "<script>document.title" in page.locator("main").text_content():
                with_the_script.add(urlsplit(url).path)
            assert page.title().endswith("dreaming")
            assert page.locator("main script, img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 340

            # A control with a name is listed as `- button "Accept"`.
            tree = page.locator("body").aria_snapshot()
            nodes = [line.strip().rstrip(":") for line in tree.splitlines()]
            for role in ROLES_THAT_NEED_A_NAME:
                assert f"- {role}" not in nodes

    views_that_quote = {"/", "/memory", "/entry", "/rule", "/enforce", "/sessions", "/conversation", "/runs"}
    assert with_the_script >= {*views_that_quote, str(report)}

    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="light")
    assert page.evaluate(background) == "rgb(246, 245, 242)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(20, 19, 25)"


def type_into(page, words, text):
    card(page, words).get_by_text("Edit", exact=True).click()
    card(page, words).get_by_label("Your wording").fill(text)


def test_accept_writes_what_is_typed_and_other_decisions_keep_drafts_ticks_and_places(machine, page, site):
    type_into(page, "mock", "Test against the real database.")
    card(page, "mock").get_by_role("checkbox").check()
    card(page, "mock").get_by_label("My team").check()
    card(page, "squash").get_by_role("checkbox").check()
    type_into(page, "pnpm", "Install with pnpm only.")
    click(card(page, "pnpm"), "Accept")
    expect_notice(page, "Accepted “Install with pnpm only.”")
    assert "Install with pnpm only" in machine.index.read_text()

    expect(card(page, "mock").get_by_label("Your wording")).to_have_value("Test against the real database.")
    expect(page.locator("#all")).to_have_text("2 selected")
    click(page, "Accept selected")
    expect_notice(page, "Accepted 2 changes")
    (team_file,) = machine.project.rglob("*.md")
    assert "- Test against the real database." in team_file.read_text()
    assert "squash" in machine.index.read_text()
    assert "database" not in machine.index.read_text()
    undo(page, "Back in the inbox: 2 changes")
    expect(page.locator("#all")).to_have_text("Select all")


def test_a_saved_edit_stays_current_keeps_its_lines_and_opening_it_moves_no_button(machine, page, site):
    buttons = card(page, "mock").locator(".actions summary")

    def places_of_buttons():
        return buttons.evaluate_all("all => all.map(button => [button.offsetLeft, button.offsetTop])")

    before = places_of_buttons()
    buttons.first.dblclick()
    expect(card(page, "mock").get_by_label("Your wording")).to_be_focused()
    expect(card(page, "mock").get_by_label("Reason")).to_be_hidden()
    assert places_of_buttons() == before

    steps = "Before a **`release` build**:\n- tag it\n- push it"
    card(page, "mock").get_by_label("Your wording").fill(steps)
    click(card(page, "mock"), "Save")
    expect_notice(page, "Reworded")
    assert "**" not in card(page, "tag it").get_by_role("heading").inner_text()
    press(page, "a")
    expect_notice(page, "Accepted “Before a release build")
    (note,) = machine.vault.glob("feedback_*.md")
    assert f"\n{steps}\n" in note.read_text()
    assert "tag it; push it" in machine.index.read_text()


def test_a_lesson_goes_to_the_team_or_to_all_projects_and_the_pull_request_has_no_quote(machine, page):
    machine.commit({"CLAUDE.md": "- Be brief.\n"})
    machine.hears(*["use pnpm, not npm. It is late and I am tired"] * 2, *["never mock the database"] * 2)
    machine.run()
    with serving(machine) as site:
        page.goto(site.url)
        expect(card(page, "mock").locator(".who:visible")).to_contain_text("Only you, in this project")
        card(page, "mock").focus()
        press(page, "w", "w")
        expect(card(page, "mock").locator(".who:visible")).to_contain_text("in every project")
        press(page, "a")
        expect_notice(page, "Accepted")
        assert "Never mock the database." in (machine.home / ".claude/CLAUDE.md").read_text()

        card(page, "pnpm").get_by_label("My team").check()
        expect(card(page, "pnpm").locator(".who:visible")).to_contain_text("Everyone who works in this repository")
        type_into(page, "pnpm", "To install:\n- use pnpm\n- never npm")
        click(card(page, "pnpm"), "Accept")
        click(page, "Text for a pull request", "link")
        text = page.get_by_label("The text").input_value()
    assert "- To install:\n  - use pnpm\n  - never npm\n" in (machine.project / "CLAUDE.md").read_text()
    assert "2 sessions" in text
    assert "tired" not in text
    assert "mock" not in text


def test_all_of_a_long_list_can_be_selected_and_the_first_of_many_decisions_can_be_undone(machine, page):
    machine.write("../rules.md", "".join(f"- Keep knob{number} under {number + 7}.\n" for number in range(24)))
    machine.cli("convert", "instructions:../rules.md", f"vault:{machine.vault}")
    first, *others = dreaming.pending(machine.options())
    before = machine.snapshot()
    with serving(machine) as site:
        page.goto(site.url)
        page.get_by_label("Select all").check()
        expect(page.locator("#all")).to_have_text("24 selected")
        click(page, "Accept selected")
        expect_notice(page, "Accepted 24 changes")
        assert len(list(machine.vault.glob("*_*.md"))) == 24
        undo(page, "Back in the inbox: 24 changes")

        machine.apply(first.id)
        for change in others:
            dreaming.edit(change.id, f"Mind {change.id}.", machine.options())
            dreaming.reject([change.id], machine.options())
        open_tab(page, "Runs")
        click(page, "Next", "link")
        click(page, f"Undo {first.id}")
        expect_notice(page, "Back in the inbox")
    assert machine.snapshot() == before


def test_each_row_of_runs_says_what_happened_then_and_only_the_last_has_a_button(machine, page, site):
    click(card(page, "pnpm"), "Accept")
    undo(page, "Back in the inbox")
    click(card(page, "pnpm"), "Accept")
    expect_notice(page, "Accepted")
    open_tab(page, "Runs")
    entries = page.locator("div.entry")
    expect(entries.locator(".badge")).to_have_text(["applied", "reopened", "undone", "applied"])
    expect(entries.get_by_role("button")).to_have_count(1)
    expect(entries.first.get_by_role("button")).to_contain_text("Undo")
    expect(entries.first).to_contain_text("MEMORY.md")
    expect(entries.last).to_contain_text("undone later")


def test_a_lesson_that_a_run_discards_is_named_and_can_be_reopened_for_good(machine, page, site):
    type_into(page, "pnpm", "Use pnpm, not npm. Never mock the database.")
    click(card(page, "pnpm"), "Accept")
    expect_notice(page, "Accepted")
    click(page, "Run now")
    expect(page.locator("main")).to_contain_text("It took 1 change out of the inbox", timeout=30_000)
    open_tab(page, "Inbox")
    page.get_by_text("The last run took 1 change off this list").click()
    click(page, "Reopen")
    expect_notice(page, "Back in the inbox: “Never mock the database.”")
    assert "Never mock the database." in machine.lessons()


def test_a_quote_opens_its_conversation_and_sessions_can_be_searched(machine, page):
    for _ in range(2):
        session = machine.session().replies("I moved the logger to its own package.")
        session.says("never mock the database").replies("Understood.").save(machine.home)
    machine.run()
    with serving(machine) as site:
        page.goto(site.url)
        type_into(page, "mock", "Half a thought")
        card(page, "mock").get_by_role("link", name="Conversation").first.click()
        expect(page.locator("#focus")).to_contain_text("never mock the database")
        expect(page.locator(".turns")).to_contain_text("I moved the logger")
        page.wait_for_load_state()
        press(page, "Escape")
        expect(card(page, "mock").get_by_label("Your wording")).to_have_value("Half a thought")

        open_tab(page, "Sessions")
        expect(page.locator(".hit")).to_have_count(2)
        page.get_by_role("searchbox").fill("loggers")
        click(page, "Search")
        page.get_by_role("link", name="I moved the logger").first.click()
        expect(page.locator("#focus")).to_contain_text("I moved the logger")
