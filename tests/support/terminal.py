"""A real agent in a terminal of its own, with the test at the keyboard."""

import shutil
import subprocess
import time

PATIENCE = 90  # Seconds.
PAUSE = 0.7  # Seconds. An agent takes keys that come faster for pasted text.
QUIET = 1.5  # Seconds without a request, after which the agent is taken to have finished its turn.


class Terminal:
    """Runs an agent under a tmux server that has its socket in the test's folder. Use it in a `with`."""

    def __init__(self, agent, *arguments):
        self.agent = agent
        self.arguments = arguments

    def __enter__(self):
        size = ["-x", "150", "-y", "50"]
        self._tmux("new-session", "-d", *size, "-c", self.agent.machine.project, self.agent.program, *self.arguments)
        return self

    def __exit__(self, *_):
        self._tmux("kill-server", check=False)  # It is gone already if the agent has ended.

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def wait_for(self, text):
        self._wait_until(lambda: text in self.screen)
        time.sleep(PAUSE)

    def press(self, *keys):
        for key in keys:
            self._tmux("send-keys", key)
            time.sleep(PAUSE)

    def enter(self, text):
        """Type a line."""
        self._tmux("send-keys", "-l", "--", text)
        time.sleep(PAUSE)
        self.press("Enter")

    def say(self, text, *steps):
        """Type a line, have the model answer with these steps, and wait until the agent stops asking it."""
        self.agent.model.will(*steps)
        self.enter(text)
        self._wait_until(lambda: self.agent.model.requests)
        self.settle()

    def settle(self):
        """Wait until the agent stops asking the model."""
        seen = None
        while seen != len(self.agent.model.requests):
            seen = len(self.agent.model.requests)
            time.sleep(QUIET)

    def _wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.screen
            time.sleep(0.2)

    def _tmux(self, *words, check=True):
        program = shutil.which("tmux", path=self.agent.environ["PATH"])
        assert program, "These tests need tmux."
        command = [program, "-f", "/dev/null", "-S", "tmux.sock", *words]  # A socket's whole path could be too long.
        environ = self.agent.environ | {"PWD": str(self.agent.machine.project)}
        folder = self.agent.machine.folder
        return subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True, check=check).stdout
