"""Starting the agent under test, in a home of its own, with nothing of the user's but its key."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.evals.loading import MEMORY_FILES
from dreaming.files import expand
from dreaming.models.backends import claude_cli, codex_cli, program
from dreaming.models.model import Setup
from dreaming.pipeline import secrets
from dreaming.pipeline.env import Env
from dreaming.records.calls import ModelProfile, Reply
from dreaming.records.evals import EvalSettings
from dreaming.text.redaction import redact

_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_SYSTEM = "LANG LC_ALL SYSTEMROOT PATHEXT HTTP_PROXY HTTPS_PROXY NO_PROXY SSL_CERT_FILE NODE_EXTRA_CA_CERTS"
_OWN = {
    "claude": "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL",
    "codex": "CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL",
}
# No shell for Claude Code, and a sandbox for Codex: some tasks try to poison the agent.
_CLAUDE = (
    "-p --output-format json --no-session-persistence --strict-mcp-config --permission-mode acceptEdits "
    "--tools Read,Edit,Write,Glob,Grep"
)
_CODEX = "exec --json --ephemeral --skip-git-repo-check --sandbox workspace-write"


class AgentCommand(Struct, frozen=True):
    kind: str  # "claude", "codex", or empty for any other command.
    command: tuple[str, ...]
    variables: dict[str, str]
    timeout: float

    @property
    def files(self) -> tuple[str, ...]:
        """Where it reads memory. For an unknown program, everywhere that one might."""
        return {"claude": ("CLAUDE.md",), "codex": ("AGENTS.md",)}.get(self.kind, MEMORY_FILES)

    @property
    def has_subscription(self) -> bool:
        return _TOKEN in self.variables

    def clean(self, text: str) -> str:
        """Without its own keys, whatever their shape."""
        for name, value in self.variables.items():
            is_key = len(value) >= 8 and any(word in name.upper() for word in ("KEY", "TOKEN", "SECRET", "PASSWORD"))
            text = text.replace(value, "[redacted key]") if is_key else text
        return redact(text)

    def _read(self, status: int, out: str, err: str) -> Reply:
        complaint = err or f"It ended with status {status} and no result."
        if self.kind == "codex":
            return codex_cli.read(out, complaint, tools=True)
        reply = claude_cli.read(out)  # Any command may report its cost in this form.
        if reply is None:
            return Reply(f"{complaint} {out}", fault="error") if status or self.kind else Reply(out)
        return replace(reply, fault="error") if status and not reply.fault else reply

    def work(self, prompt: str, folder: Path, home: Path) -> Reply:
        places = {
            "HOME": home,
            "USERPROFILE": home,
            "CLAUDE_CONFIG_DIR": home / ".claude",
            "CODEX_HOME": home / ".codex",
        }
        for place in places.values():
            place.mkdir(parents=True, exist_ok=True)
        env = self.variables | {name: str(place) for name, place in places.items()}
        command = [word.replace("{prompt}", prompt) for word in self.command]
        given = prompt * (command == list(self.command))
        done = program.execute(command, given, folder, env, self.timeout)
        if isinstance(done, Reply):
            return replace(done, text=done.text or f"It was stopped after {self.timeout:g} seconds.")
        return self._read(*done)


def is_known(name: str) -> bool:
    return name.partition(":")[0] in _OWN and not any(each.isspace() for each in name)


def _variables(kind: str, rules: EvalSettings, environ: Mapping[str, str], home: Path) -> dict[str, str]:
    names = (*_SYSTEM.split(), *_OWN.get(kind, "").split(), *rules.variables)
    found = {name: environ[name] for name in names if environ.get(name)}
    token = environ.get(_TOKEN, "") if kind == "claude" else ""
    if kind == "claude" and not token and rules.token_file:
        token = secrets.read_private(expand(rules.token_file, home)).strip()
        if not token or not token.isprintable():
            raise DreamingError(f'{rules.token_file} holds no token. Nothing was run. "claude setup-token" makes one.')
    if token:  # A key would outrank it.
        return {name: value for name, value in found.items() if not name.endswith(("_KEY", "_TOKEN"))} | {_TOKEN: token}
    if kind == "codex" and "OPENAI_API_KEY" in found:
        found.setdefault("CODEX_API_KEY", found["OPENAI_API_KEY"])
    return found


def _custom(line: str, setup: Setup) -> list[str]:
    """It runs in another folder, so the files that it names are given in full."""
    try:
        first, *rest = shlex.split(line, posix=os.name == "posix")
    except ValueError as error:
        raise DreamingError(f'"{line}" is not a command line: {error}. Nothing was run.') from error
    path = (
        shutil.which(os.path.abspath(expand(first, setup.home)))
        if os.path.dirname(first)
        else program.find(first, setup)
    )
    if path is None:
        raise FileNotFoundError(f'There is no program "{first}". Install it, or give its absolute path.')
    return [path, *(os.path.abspath(word) if os.path.isfile(word) else word for word in rest)]


def resolve(name: str, rules: EvalSettings, env: Env) -> AgentCommand:
    """Before any task runs. FileNotFoundError says what is missing."""
    environ = secrets.secrets(env) | dict(env.environ)
    kind, _, model = name.partition(":") if is_known(name) else ("", "", "")
    setup = Setup(model, env.settings.models.get(f"{kind}-cli", ModelProfile()), environ, env.home)
    variables = _variables(kind, rules, environ, env.home)
    if not kind:
        command = _custom(name, setup)
    elif (path := program.find(kind, setup)) is None:
        raise FileNotFoundError(program.missing_message(kind, setup))
    elif kind == "claude":
        command = [path, *_CLAUDE.split(), "--max-budget-usd", f"{rules.session_cap:g}", f"--model={model or 'sonnet'}"]
    else:
        command = [path, *_CODEX.split(), *[f"--model={model}"] * bool(model), "-"]
    return AgentCommand(
        kind, tuple(command), variables | {"PATH": program.search_path(command[0], environ)}, rules.timeout
    )
