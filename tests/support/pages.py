"""The review page as its own process, and a plain client for it."""

import http.client
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

SCRIPT = "<script>document.title='x'</script><img src=x onerror=alert(1)>"


class Served:
    def __init__(self, url):
        self.url, self.host, self.token = url, urlsplit(url).netloc, url.rpartition("=")[2]

    def at(self, path):
        return f"http://{self.host}{path}{'&' if '?' in path else '?'}token={self.token}"

    def ask(self, path, form=None, *, token=True, **headers):
        """A header given as None is left out."""
        usual = {"Origin": f"http://{self.host}", "Content-Type": "application/x-www-form-urlencoded"} if form else {}
        headers = {name: value for name, value in (usual | headers).items() if value is not None}
        with closing(http.client.HTTPConnection(self.host, timeout=60)) as link:
            target = self.at(path).removeprefix(f"http://{self.host}") if token else path
            link.request("POST" if form else "GET", target, form and urlencode(form, doseq=True), headers)
            answer = link.getresponse()
            answer.text = answer.read().decode()
        return answer

    def marks(self, path="/"):
        return list(dict.fromkeys(re.findall(r'name="change" value="([^"]+)"', self.ask(path).text)))


@contextmanager
def serving(machine, *words):
    command = [sys.executable, "-m", "dreaming", *(words or ("review", "--web", "--no-browser"))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, stdout=pipe, stderr=pipe) as process:
        try:
            yield Served(process.stdout.readline().decode().split()[-1])
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=20)[1]
    assert (process.returncode, errors) == (0, b"")
