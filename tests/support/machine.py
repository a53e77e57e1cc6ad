"""A home, a project and a ledger in a folder of their own, and the things that tests do there."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from click.testing import CliRunner

import dreaming
from dreaming.agents.claude_folders import folder_name
from dreaming.cli.main import cli
from dreaming.transcripts.synthetic import Transcript

# For the semantic extra, which `make` installs beside the environment so that every other test runs without it.
HUB = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_"))}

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
    "never mock the database",
    "always use named exports",
)


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.home, self.project, self.ledger = folder / "home", folder / "shop", folder / "ledger"
        self.home.mkdir()
        self.project.mkdir()
        self.vault = self.home / ".claude/projects" / folder_name(str(self.project)) / "memory"
        self.index = self.vault / "MEMORY.md"
        # Nothing but git is on its PATH, so no test can start a real agent.
        self.bin = folder / "bin"
        self.bin.mkdir()
        (self.bin / "git").symlink_to(shutil.which("git"))
        self.env = {"HOME": str(self.home), "DREAMING_HOME": str(self.ledger), "PATH": str(self.bin)}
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

    def session(self, cwd=None, at=None):
        """A new session, a day after the last, which has started on some task."""
        self.days += 1
        start = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(days=self.days)
        start = datetime.fromisoformat(at) if at else start
        transcript = Transcript(f"session-{self.days}", cwd or self.project, start)
        return transcript.says(TASKS[self.days % len(TASKS)]).replies("Done.")

    def hears(self, *messages, cwd=None):
        """Each message in a session of its own."""
        return [self.session(cwd).says(message).save(self.home) for message in messages]

    def hears_rules(self, number):
        for rule in RULES[:number]:
            self.hears(rule, rule)

    def at(self, night, clock="03:00:00"):
        """Night 0 is that of the first of April."""
        now = f"{datetime(2026, 4, 1, tzinfo=UTC) + timedelta(days=night):%F}T{clock}Z"
        self.env["DREAMING_NOW"] = os.environ["DREAMING_NOW"] = now
        return self

    def auto(self, night, **given):
        return self.at(night).run(**{"mode": "auto"} | given)

    def health(self):
        return {each.code: each.status for each in dreaming.status(self.options()).reasons}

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

    def citing(self, *words, kinds=("redirection", "turn"), **given):
        """The ids of the signals that quote any of these words."""
        found = (signal for signal in self.mine(**given).signals if signal.kind in kinds)
        return [each.id for each in found if any(word in item.quote for item in each.evidence for word in words)]

    def lesson(self, do, *words, **fields):
        """As a model would give it, citing what people said with these words."""
        signals = fields.pop("signals") if "signals" in fields else self.citing(*words)
        return {"title": "A lesson", "when": "", "do": do, "because": "", "confidence": 9, "signals": signals} | fields

    def propose(self, *lessons, edits=(), **given):
        return dreaming.propose({"lessons": list(lessons), "edits": list(edits)}, self.options(**given))

    def note(self, name, text, *, listed=True, **fields):
        """A well-formed note, unless the fields say otherwise."""
        fields = {"name": name, "description": text.partition("\n")[0], "type": "reference"} | fields
        head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
        path = self.write(self.vault / f"{name}.md", f"---\n{head}---\n\n{text}\n")
        if listed:
            with open(self.index, "a", encoding="utf-8") as index:
                index.write(f"- [{name}]({name}.md) — {fields['description']}\n")
        return path

    def commit(self, files, day="2026-01-01"):
        """None removes a file."""
        if not (self.project / ".git/HEAD").exists():
            self.git("init")
        for name, content in files.items():
            (self.project / name).unlink() if content is None else self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-m", "work", date=f"{day}T12:00:00Z")
        self.git("clean", "-fdq")

    def check(self, *kinds, **given):
        return [each for each in dreaming.check(self.options(**given)).findings if each.kind in kinds or not kinds]

    def configure(self, text):
        self.write(self.ledger / "config.toml", text)

    def typed(self):
        """Everything that mining takes for a person's words, less the tasks that open the sessions."""
        found = self.signals("redirection", "turn")
        quotes = {(item.at, item.quote) for signal in found for item in signal.evidence}
        return [quote for _, quote in sorted(quotes) if quote not in TASKS]

    def write(self, path, content):
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def snapshot(self, *more):
        """Every file and folder of the user's, with its bytes and mode."""
        paths = [path for top in (self.home, self.project, *more) for path in top.rglob("*")]
        paths = [path for path in paths if path.suffix != ".jsonl" or "projects" not in path.parts]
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
