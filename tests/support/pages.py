"""The review page as its own process, and a plain client for it."""

import html
import http.client
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

VIEW_PATHS = (
    *("/", "/memory", "/effect", "/runs", "/sessions", "/run", "/hooks"),
    *("/entry", "/rule", "/enforce", "/conversation", "/pull-request"),  # These need parameters to show anything.
)
SCRIPT = "<script>document.title='x'</script><img src=x onerror=alert(1)>"

# A change in a form, as in `name="change" value="1a2b3c4d.5e6f7a8b9c"`.
CHANGE_FIELD = re.compile(r'name="change" value="([^"]+)"')
# A link to a view that is about one thing, as in `href="/rule?token=abc&amp;rule=1a2b3c4d"`, up to its path.
_DEEP_LINK = re.compile(r'href="(/(?:entry|rule|enforce|conversation))\?([^"#]*)')


class Site:
    """A client for the page that is served at the address which the command printed."""

    def __init__(self, url):
        self.url = url
        self.host = urlsplit(url).netloc
        self.token = url.rpartition("=")[2]

    def url_of(self, path):
        return f"http://{self.host}{self._with_token(path)}"

    def request(self, path, form=None, *, token=True, **headers):
        """Return the response, with its body as `text`, to a GET or to the POST of a form.

        A header given as None is left out.
        """
        method = "GET"
        body = None
        if form:
            method = "POST"
            body = urlencode(form, doseq=True)
            headers.setdefault("Origin", f"http://{self.host}")
            headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
        headers = {name: value for name, value in headers.items() if value is not None}
        if token:
            path = self._with_token(path)

        with closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def open_changes(self):
        """Return each change in the inbox as a form names it: ID.STAMP."""
        values = CHANGE_FIELD.findall(self.request("/").text)
        return list(dict.fromkeys(values))

    def _with_token(self, path):
        separator = "&" if "?" in path else "?"
        return f"{path}{separator}token={self.token}"


def every_address(site):
    """Return the path of each view, a search of sessions, and the first link to each view that needs parameters."""
    deep_links = {}
    for path in ("/sessions?q=title", "/memory", "/effect", "/"):
        for view, query in _DEEP_LINK.findall(site.request(path).text):
            deep_links.setdefault(view, f"{view}?{html.unescape(query)}")
    return [*VIEW_PATHS, "/sessions?q=title", "/?show=findings", *deep_links.values()]


@contextmanager
def serving(machine, *words):
    """Start a command that serves the page, and yield its `Site`. Ctrl-C must then end it cleanly."""
    words = words or ("review", "--web", "--no-browser")
    with subprocess.Popen(
        [sys.executable, "-m", "dreaming", *words],
        cwd=machine.project,
        env=machine.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            announcement = process.stdout.readline().decode()
            yield Site(announcement.split()[-1])
        finally:
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=20)
    assert process.returncode == 0
    assert errors == b""
