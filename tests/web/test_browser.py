"""The review page in real Chromium, held against the files on disk."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.pages import SCRIPT, VIEW_PATHS, serving

import dreaming

# Read now, because a test has an environment of its own.
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
IS_IN_CI = bool(os.environ.get("CI"))
PATH = os.environ["PATH"]

NO_NETWORK_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ROLES_THAT_NEED_A_NAME = ("button", "link", "checkbox", "textbox", "searchbox", "combobox", "img")

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        message = "Chromium is not on the PATH. Install it, as .ci/run does."
        if IS_IN_CI:
            pytest.fail(message)
        pytest.skip(message)
    with sync_playwright() as driver:
        env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": PATH}
        yield driver.chromium.launch(executable_path=CHROMIUM, args=NO_NETWORK_FLAGS, env=env)


@pytest.fixture
def page(browser):
    """A tab. The test fails if it logs a message, has an error in a script, or asks for anything from elsewhere."""
    complaints = []

    def on_console(message):
        if "409" not in message.text:  # A double click's second request is refused with that.
            complaints.append(message.text)

    def on_error(error):
        complaints.append(error)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:")):
            complaints.append(request)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", on_error)
        page.on("request", on_request)
        yield page
    assert not complaints


@pytest.fixture
def site(machine, page):
    """The inbox, open in the tab, with four changes."""
    machine.hears_rules(4)
    machine.run()
    with serving(machine) as site:
        page.goto(site.url)
        yield site


def card(page, words):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=words))


def expect_notice(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)
    page.wait_for_load_state()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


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
    expect_notice(page, "Took back")
    assert machine.snapshot() == before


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


def test_a_dwelling_change_shows_its_deadline_and_can_be_vetoed_without_javascript(machine, browser):
    machine.hears_rules(1)
    machine.auto(0)
    before = machine.snapshot()
    with serving(machine) as site, browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.url)
        expect(page.get_by_role("article")).to_contain_text("Will be written after 2026-04-02 03:00 UTC")
        page.get_by_text("Veto", exact=True).click()
        page.get_by_role("button", name="Veto it").click()
        expect_notice(page, "Rejected")
    machine.auto(1)
    assert machine.snapshot() == before


def test_a_script_tag_stays_text_and_every_view_fits_a_phone_and_names_its_controls(machine, page):
    machine.commit({"CLAUDE.md": f"- Never edit the generated client. {SCRIPT} {'long/' * 40}\n"})
    machine.hears(*[f"use pnpm, not npm. {SCRIPT}"] * 2)
    machine.hears(*["never edit the generated client"] * 2)
    machine.run()
    report = machine.folder / "report.html"
    machine.cli("report", "--html", report)
    page.set_viewport_size({"width": 340, "height": 700})

    with serving(machine) as site:
        urls = [site.url_of(path) for path in VIEW_PATHS]
        for url in (*urls, f"file://{report}"):
            page.goto(url)
            page.locator("details:not([name])").evaluate_all("all => all.forEach(details => details.open = true)")
            assert "<script>document.title" in page.inner_text("main")
            assert page.title().endswith("dreaming")
            assert page.locator("main script, img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 340

            # A control with a name is listed as `- button "Accept"`.
            tree = page.locator("body").aria_snapshot()
            nodes = [line.strip().rstrip(":") for line in tree.splitlines()]
            for role in ROLES_THAT_NEED_A_NAME:
                assert f"- {role}" not in nodes

    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="light")
    assert page.evaluate(background) == "rgb(246, 245, 242)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(20, 19, 25)"
