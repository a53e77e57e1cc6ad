"""The review page in real Chromium, held against the files on disk."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.pages import SCRIPT, serving

import dreaming

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
IN_CI, PATH = bool(os.environ.get("CI")), os.environ["PATH"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        (pytest.fail if IN_CI else pytest.skip)("Chromium is not on the PATH. Install it, as .ci/run does.")
    with sync_playwright() as driver:
        env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": PATH}
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET, env=env)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        made, complaints = context.new_page(), []
        made.on("console", lambda message: complaints.append(message.text) if "409" not in message.text else None)
        made.on("pageerror", lambda error: complaints.append(error))
        made.on(
            "request",
            lambda request: request.url.startswith(("http://127.0.0.1:", "file:")) or complaints.append(request),
        )
        yield made
    assert not complaints


@pytest.fixture
def site(machine, page):
    machine.hears_rules(4)
    machine.run()
    with serving(machine) as served:
        page.goto(served.url)
        yield served


def card(page, words):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=words))


def done(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)
    page.wait_for_load_state()


def states(machine):
    return {each.text: (each.status, each.comment) for each in dreaming.log(machine.options())[-1].changes}


def test_accept_edit_reject_deepen_and_undo_with_the_mouse(machine, page, site):
    before = machine.snapshot()
    card(page, "pnpm").get_by_role("button", name="Accept", exact=True).click()
    done(page, "Accepted")
    assert "Use pnpm, not npm" in machine.index.read_text()
    page.get_by_role("button", name="Undo").click()
    done(page, "Back in the inbox")
    assert machine.snapshot() == before

    card(page, "pnpm").get_by_text("Edit", exact=True).click()
    card(page, "pnpm").get_by_label("Your wording").fill("Install with pnpm only, für alle.")
    card(page, "pnpm").get_by_role("button", name="Save and accept").click()
    done(page, "Accepted")
    (note,) = machine.vault.glob("feedback_*.md")
    assert "Install with pnpm only, für alle." in note.read_text("utf-8")
    written = machine.snapshot()

    card(page, "mock").get_by_text("Reject", exact=True).click()
    card(page, "mock").get_by_label("Reason").fill("Only that once")
    card(page, "mock").get_by_role("button", name="Reject it").click()
    done(page, "Rejected")
    card(page, "generated").get_by_text("Deepen", exact=True).click()
    card(page, "generated").get_by_label("What should a model").fill("Which client?")
    card(page, "generated").get_by_role("button", name="Ask on the next run").click()
    done(page, "will look into")
    assert states(machine)["Never mock the database."] == ("rejected", "Only that once")
    assert [each.comment for each in dreaming.pending(machine.options()) if each.deepen] == ["Which client?"]
    assert machine.snapshot() == written

    page.get_by_role("link", name="Runs").click()
    page.get_by_role("button", name="Undo").first.click()
    done(page, "Took back")
    assert machine.snapshot() == before


def test_a_whole_review_by_keyboard(machine, page, site):
    first, second, third, fourth = (each.text for each in dreaming.pending(machine.options()))
    for keys, said in (
        ("a", "Accepted"),
        ("r Enter", "Rejected"),
        ("u", "Back in"),
        ("j d Escape r a Enter", "Rejected"),
    ):
        for key in keys.split():
            page.keyboard.press(key)
        done(page, said)
    assert [states(machine)[each] for each in (first, second, third, fourth)] == [
        ("applied", ""),
        ("pending", ""),
        ("rejected", "a"),
        ("pending", ""),
    ]
    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Read the adder first.")
    page.keyboard.press("Control+Enter")
    done(page, "Accepted")
    assert "Read the adder first" in machine.index.read_text()
    assert [each.text for each in dreaming.pending(machine.options())] == [second]


def test_bulk_and_its_undo(machine, page, site):
    before = machine.snapshot()
    page.get_by_label("Select all").check()
    card(page, "mock").get_by_role("checkbox").uncheck()
    page.get_by_role("button", name="Accept selected").dblclick()
    done(page, "Accepted 3 changes")
    assert len(list(machine.vault.glob("feedback_*.md"))) == 3
    page.keyboard.press("u")
    done(page, "Back in the inbox: 3 changes")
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
        done(page, "Rejected")
    machine.auto(1)
    assert machine.snapshot() == before


def test_a_script_tag_stays_text_and_every_view_fits_a_phone_and_names_its_controls(machine, page):
    machine.commit({"CLAUDE.md": f"- Never edit the generated client. {SCRIPT} {'long/' * 40}\n"})
    machine.hears(*[f"use pnpm, not npm. {SCRIPT}"] * 2, *["never edit the generated client"] * 2)
    machine.run()
    machine.cli("report", "--html", machine.folder / "report.html")
    page.set_viewport_size({"width": 340, "height": 700})
    with serving(machine) as site:
        for url in (*map(site.at, ("/", "/memory", "/effect", "/runs")), f"file://{machine.folder}/report.html"):
            page.goto(url)
            page.locator("details:not([name])").evaluate_all("all => all.forEach(each => each.open = true)")
            assert "<script>document.title" in page.inner_text("main")
            assert page.title().endswith("dreaming")
            assert page.locator("main script, img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 340
            tree = page.locator("body").aria_snapshot().splitlines()
            nameless = {
                f"- {role}" for role in ("button", "link", "checkbox", "textbox", "searchbox", "combobox", "img")
            }
            assert not nameless & {line.strip().rstrip(":") for line in tree}
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(246, 245, 242)", "rgb(20, 19, 25)"]
