"""Finding things on the review page, in a browser."""

from playwright.sync_api import expect


def card(page, words):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=words))


def expect_notice(page, words):
    expect(page.locator(".notice")).to_contain_text(words)
    page.wait_for_load_state()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def undo(page, words="Took back"):
    click(page.locator(".notice"), "Undo")
    expect_notice(page, words)
