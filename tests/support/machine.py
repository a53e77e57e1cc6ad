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
from support.results import pending_texts

# The variables that say how to reach the model hub, read before any test clears the environment.
# They are for the semantic extra, which `make` installs apart so that every other test runs without it.
_HUB_PREFIXES = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_")
HUB = {name: value for name, value in os.environ.items() if name.startswith(_HUB_PREFIXES)}

# What a person asks for at the start of a session. None of them holds a lesson.
TASKS = (
    "Add a coupon field to the checkout form",
    "Why does the invoice total round down?",
    "Speed up the search page",
    "The avatar upload crashes on large images",
    "Implement CSV export for orders",
    "Explain how sessions expire",
    "Rename the billing module",
)
# Each of these becomes a lesson once it has been said in two sessions.
RULES = (
    "use pnpm, not npm",
    "never edit the generated client",
    "always squash migrations before merging",
    "never mock the database",
    "always use named exports",
)

_SESSIONS_START = datetime(2026, 3, 1, 9, tzinfo=UTC)
_NIGHT_ZERO = datetime(2026, 4, 1, tzinfo=UTC)
_TYPED_SIGNALS = ("redirection", "turn")  # The kinds of signal that quote a person.


class Machine:
    """An invented user's computer. Where a method takes `**options`, they are fields of `dreaming.Options`."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.project = folder / "shop"
        self.ledger = folder / "ledger"
        self.vault = self.home / ".claude/projects" / folder_name(str(self.project)) / "memory"
        self.index = self.vault / "MEMORY.md"
        self.bin = folder / "bin"
        self.env = {"HOME": str(self.home), "DREAMING_HOME": str(self.ledger), "PATH": str(self.bin)}
        self.days = 0  # How many sessions there have been, at one a day.

        self.home.mkdir()
        self.project.mkdir()
        (self.project / ".git").mkdir()
        # Nothing but git is on its PATH, so no test can start a real agent.
        self.bin.mkdir()
        (self.bin / "git").symlink_to(shutil.which("git"))

    # Files.

    def write(self, path, content):
        """Write text or bytes to a file, and return its path. A relative path starts at the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            content = content.encode()
        path.write_bytes(content)
        return path

    def configure(self, text):
        """Replace the user's settings with this TOML."""
        self.write(self.ledger / "config.toml", text)

    def note(self, name, text, *, listed=True, **fields):
        """Write a note in the vault, and return its path. It is well-formed unless the fields say otherwise."""
        first_line = text.partition("\n")[0]
        fields = {"name": name, "description": first_line, "type": "reference"} | fields
        frontmatter = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
        path = self.write(self.vault / f"{name}.md", f"---\n{frontmatter}---\n\n{text}\n")
        if listed:
            with open(self.index, "a", encoding="utf-8") as index:
                index.write(f"- [{name}]({name}.md) — {fields['description']}\n")
        return path

    def git(self, *words, cwd=None, date="2026-01-01T00:00:00Z"):
        env = self.env | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, "GIT_CONFIG_NOSYSTEM": "1"}
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        command = ["git", *identity, *map(str, words)]
        subprocess.run(command, cwd=cwd or self.project, env=env, check=True, capture_output=True)

    def commit(self, files, day="2026-01-01"):
        """Write and commit these contents, given by path. A content of None removes its file."""
        if not (self.project / ".git/HEAD").exists():
            self.git("init")
        for name, content in files.items():
            if content is None:
                (self.project / name).unlink()
            else:
                self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-m", "work", date=f"{day}T12:00:00Z")
        self.git("clean", "-fdq")

    def snapshot(self, *more):
        """Return the bytes and mode of all that is in the home, the project and any `more` folders, by path.

        Claude Code's transcripts are left out, so that a test can add sessions between two snapshots.
        """
        states = {}
        for top in (self.home, self.project, *more):
            for path in top.rglob("*"):
                is_transcript = path.suffix == ".jsonl" and "projects" in path.parts
                if is_transcript:
                    continue
                content = False
                if path.is_file():
                    content = path.read_bytes()
                states[path] = (content, path.lstat().st_mode)
        return states

    # Sessions and the clock.

    def session(self, cwd=None, at=None):
        """Return an unsaved session that has started on some task, a day after the last or else `at` a time."""
        self.days += 1
        if at:
            start = datetime.fromisoformat(at)
        else:
            start = _SESSIONS_START + timedelta(days=self.days)
        transcript = Transcript(f"session-{self.days}", cwd or self.project, start)
        task = TASKS[self.days % len(TASKS)]
        return transcript.says(task).replies("Done.")

    def hears(self, *messages, cwd=None):
        """Save each message in a session of its own, and return the transcripts' paths."""
        return [self.session(cwd).says(message).save(self.home) for message in messages]

    def hears_rules(self, number):
        """Save two sessions for each of the first so many RULES."""
        for rule in RULES[:number]:
            self.hears(rule, rule)

    def at(self, night, clock="03:00:00"):
        """Set the time, and return the machine. Night 0 is that of the first of April."""
        day = _NIGHT_ZERO + timedelta(days=night)
        now = f"{day:%F}T{clock}Z"
        self.env["DREAMING_NOW"] = now
        os.environ["DREAMING_NOW"] = now
        return self

    # The Python API.

    def options(self, **options):
        defaults = {"project": self.project, "environ": self.env}
        return dreaming.Options(**(defaults | options))

    def run(self, **options):
        return dreaming.run(self.options(**options))

    def auto(self, night, **options):
        """Run on this night, in `auto` unless the options name another mode."""
        options.setdefault("mode", "auto")
        return self.at(night).run(**options)

    def lessons(self, **options):
        """Run, and return the text of each pending change."""
        return pending_texts(self.run(**options))

    def propose(self, *lessons, edits=(), **options):
        answer = {"lessons": list(lessons), "edits": list(edits)}
        return dreaming.propose(answer, self.options(**options))

    def apply(self, *ids):
        """Apply these changes, or all if none is named."""
        return dreaming.apply(ids or None, self.options())

    def undo(self, target=None):
        return dreaming.undo(target, self.options())

    def check(self, *kinds, **options):
        """Return the findings of these kinds, or all if no kind is named."""
        findings = dreaming.check(self.options(**options)).findings
        if not kinds:
            return list(findings)
        return [finding for finding in findings if finding.kind in kinds]

    def unsure(self):
        """Return the findings that `check` shows only with -v."""
        return list(dreaming.check(self.options()).nominated)

    def health(self):
        """Return the colour of each reason that `status` gives, by its code."""
        reasons = dreaming.status(self.options()).reasons
        return {reason.code: reason.status for reason in reasons}

    # Signals, and lessons that cite them.

    def mine(self, **options):
        return dreaming.mine(self.options(**options))

    def signals(self, *kinds):
        return [signal for signal in self.mine().signals if signal.kind in kinds]

    def typed(self):
        """Return, oldest first, all that mining takes for a person's words, less the TASKS."""
        dated_quotes = set()
        for signal in self.signals(*_TYPED_SIGNALS):
            for evidence in signal.evidence:
                dated_quotes.add((evidence.at, evidence.quote))
        return [quote for _, quote in sorted(dated_quotes) if quote not in TASKS]

    def citing(self, *words, kinds=_TYPED_SIGNALS, **options):
        """Return the ids of the signals that quote any of these words."""
        signals = self.mine(**options).signals
        return [signal.id for signal in signals if signal.kind in kinds and _quotes_any(signal, words)]

    def lesson(self, do, *words, **fields):
        """Return a lesson as a model would give it. Without `signals`, it cites the messages with these words."""
        if "signals" not in fields:
            fields["signals"] = self.citing(*words)
        return {"title": "A lesson", "when": "", "do": do, "because": "", "confidence": 9} | fields

    # The command line.

    def cli(self, *words, input=None, color=False):  # noqa: A002 (`input` is Click's own name for it.)
        """Run a command in this process, and return Click's result."""
        arguments = [str(word) for word in words]
        return CliRunner().invoke(cli, arguments, input=input, color=color, catch_exceptions=False)

    def json(self, *words):
        """Run a command with `--json`, and return the parsed output."""
        return json.loads(self.cli(*words, "--json").stdout)

    def process(self, *words, code=None):
        """Run a command, or else some Python `code`, in a process of its own, and return its result."""
        if code:
            program = ["-c", code]
        else:
            program = ["-m", "dreaming"]
        return subprocess.run(
            [sys.executable, *program, *words],
            cwd=self.project,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=120,
        )


def _quotes_any(signal, words):
    for evidence in signal.evidence:
        if any(word in evidence.quote for word in words):
            return True
    return False
