"""Real Chromium, for the tests of the page."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

# Read now, because a test has an environment of its own.
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
IS_IN_CI = bool(os.environ.get("CI"))
PATH = os.environ["PATH"]

NO_NETWORK_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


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
