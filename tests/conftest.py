"""Every test gets a machine of its own: a home, a project and a ledger, and no other environment."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import dreaming
from dreaming.cli.main import cli
from dreaming.demo.transcript import Transcript
from dreaming.transcripts.claude_code.folders import folder_name

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

TASKS = (
    "Add a coupon field to the checkout form",
    "Why does the invoice total round down?",
    "Speed up the search page",
    "The avatar upload crashes on large images",
    "Implement CSV export for orders",
    "Explain how sessions expire",
    "Rename the billing module",
)
RULES = (
    "use pnpm, not npm",
    "never edit the generated client",
    "always squash migrations before merging",
    "don't mock the database",
    "prefer named exports",
)


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.home, self.project, self.ledger = folder / "home", folder / "shop", folder / "ledger"
        self.home.mkdir()
        self.project.mkdir()
        self.vault = self.home / ".claude/projects" / folder_name(str(self.project)) / "memory"
        self.index = self.vault / "MEMORY.md"
        self.env = {"HOME": str(self.home), "DREAMING_HOME": str(self.ledger), "PATH": os.environ["PATH"]}
        self.days = 0
        (self.project / ".git").mkdir()

    def git(self, *words, cwd=None, date="2026-01-01T00:00:00Z"):
        env = self.env | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, "GIT_CONFIG_NOSYSTEM": "1"}
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        subprocess.run(
            ["git", *identity, *map(str, words)], cwd=cwd or self.project, env=env, check=True, capture_output=True
        )

    def options(self, **given):
        return dreaming.Options(**{"project": self.project, "environ": self.env} | given)

    def session(self, cwd=None):
        """A new session, a day after the last, which has started on some task."""
        self.days += 1
        start = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(days=self.days)
        transcript = Transcript(f"session-{self.days}", cwd or self.project, start)
        return transcript.says(TASKS[self.days % len(TASKS)]).replies("Done.")

    def hears(self, *messages, cwd=None):
        """Each message in a session of its own."""
        return [self.session(cwd).says(message).save(self.home) for message in messages]

    def hears_rules(self, number):
        for rule in RULES[:number]:
            self.hears(rule, rule)

    def run(self, **given):
        return dreaming.run(self.options(**given))

    def mine(self, **given):
        return dreaming.mine(self.options(**given))

    def apply(self, *ids):
        return dreaming.apply(ids or None, self.options())

    def undo(self, target=None):
        return dreaming.undo(target, self.options())

    def lessons(self, **given):
        return [change.text for change in self.run(**given).changes if change.status == "pending"]

    def signals(self, *kinds):
        return [signal for signal in self.mine().signals if signal.kind in kinds]

    def typed(self):
        """Everything that mining takes for a person's words, less the tasks that open the sessions."""
        found = self.signals("repeat", "redirection", "turn")
        quotes = {(item.at, item.quote) for signal in found for item in signal.evidence}
        return [quote for _, quote in sorted(quotes) if quote not in TASKS]

    def write(self, path, content):
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def snapshot(self):
        """Every file and folder of the user's, with its bytes and mode."""
        paths = [path for top in (self.home, self.project) for path in top.rglob("*") if path.suffix != ".jsonl"]
        return {path: (path.is_file() and path.read_bytes(), path.lstat().st_mode) for path in paths}

    def cli(self, *words, input=None, color=False):
        return CliRunner().invoke(cli, list(map(str, words)), input=input, color=color, catch_exceptions=False)

    def json(self, *words):
        return json.loads(self.cli(*words, "--json").stdout)

    def process(self, *words, code=None):
        program = ["-c", code] if code else ["-m", "dreaming"]
        return subprocess.run(
            [sys.executable, *program, *words],
            cwd=self.project,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=120,
        )


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    made = Machine(Path(os.path.realpath(tmp_path)))
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(made.project)
    return made
