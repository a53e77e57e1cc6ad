"""Starts the agent under test, in a home of its own, with nothing of the user's but its key."""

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
from dreaming.models.backends import claude_cli, codex_cli, codex_setup, program
from dreaming.models.model import Setup
from dreaming.pipeline import secrets
from dreaming.pipeline.env import Env
from dreaming.records.calls import ModelProfile, Reply
from dreaming.records.evals import EvalSettings
from dreaming.text.redaction import redact

_KNOWN_AGENTS = ("claude", "codex")

# The user's variables that every agent is given, and those that each known agent is given too.
_SYSTEM_VARIABLES = (
    "LANG",
    "LC_ALL",
    "SYSTEMROOT",
    "PATHEXT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
)
_AGENT_VARIABLES = {
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    "codex": ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
}
_SUBSCRIPTION_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"

# A variable holds a key if its name has one of these words, and its value is long enough.
_KEY_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD")
_MIN_KEY_LENGTH = 8

# No shell for Claude Code, and a sandbox for Codex: some tasks try to poison the agent.
_CLAUDE_ARGUMENTS = (
    "-p --output-format json --no-session-persistence --strict-mcp-config --permission-mode acceptEdits "
    "--tools Read,Edit,Write,Glob,Grep"
)
_CODEX_ARGUMENTS = "exec --json --ephemeral --skip-git-repo-check --sandbox workspace-write -c analytics.enabled=false"
_DEFAULT_CLAUDE_MODEL = "sonnet"


class AgentCommand(Struct, frozen=True):
    """How to start the agent under test."""

    kind: str  # "claude", "codex", or empty for any other command.
    command: tuple[str, ...]  # The prompt takes the place of "{prompt}". Without one, it goes to stdin.
    variables: dict[str, str]  # Its whole environment, but for its home.
    timeout: float  # In seconds.

    @property
    def memory_files(self) -> tuple[str, ...]:
        """The files that it reads memory from. For an unknown program, all that one might."""
        if self.kind == "claude":
            return ("CLAUDE.md",)
        if self.kind == "codex":
            return ("AGENTS.md",)
        return MEMORY_FILES

    @property
    def has_subscription(self) -> bool:
        """Whether a Claude subscription pays for it, so that its sessions cost nothing more."""
        return _SUBSCRIPTION_TOKEN in self.variables

    def without_secrets(self, text: str) -> str:
        """Return the text without the agent's own keys, whatever their shape, or any secret that we recognise."""
        for name, value in self.variables.items():
            if _is_key(name, value):
                text = text.replace(value, "[redacted key]")
        return redact(text)

    def run_session(self, prompt: str, folder: Path, home: Path) -> Reply:
        """Have the agent work on a prompt in `folder`, and return its reply."""
        home_folders = {
            "HOME": home,
            "USERPROFILE": home,
            "CLAUDE_CONFIG_DIR": home / ".claude",
            "CODEX_HOME": home / ".codex",
        }
        environ = dict(self.variables)
        for name, path in home_folders.items():
            path.mkdir(parents=True, exist_ok=True)
            environ[name] = str(path)

        command = [word.replace("{prompt}", prompt) for word in self.command]
        has_prompt_in_arguments = command != list(self.command)
        stdin_text = "" if has_prompt_in_arguments else prompt
        result = program.execute(command, stdin_text, folder=folder, env=environ, timeout=self.timeout)
        if isinstance(result, Reply):  # It could not be started, or did not end in time.
            return replace(result, text=result.text or f"It was stopped after {self.timeout:g} seconds.")
        return self._parse(result)

    def _parse(self, output: program.Output) -> Reply:
        if self.kind == "codex":
            return codex_cli.read(output.stdout, output.complaint, tools=True)

        has_failed = output.status != 0
        reply = claude_cli.read(output.stdout)  # Any command may report its cost in Claude Code's form.
        if reply is None:
            if has_failed or self.kind == "claude":
                return Reply(f"{output.complaint} {output.stdout}", fault="error")
            return Reply(output.stdout)
        if has_failed and not reply.fault:
            return replace(reply, fault="error")
        return reply


def is_known(name: str) -> bool:
    """Return whether the name is claude[:MODEL] or codex[:MODEL], and not a command line."""
    has_white_space = any(character.isspace() for character in name)
    return name.partition(":")[0] in _KNOWN_AGENTS and not has_white_space


def resolve(env: Env, name: str) -> AgentCommand:
    """Return the command for a known agent or a command line. Raise FileNotFoundError if its program is missing."""
    settings = env.settings.eval
    environ = secrets.secrets(env) | dict(env.environ)
    kind = ""
    model = ""
    if is_known(name):
        kind, _, model = name.partition(":")
    profile = env.settings.models.get(f"{kind}-cli", ModelProfile())
    setup = Setup(model, profile, environ, env.home)

    variables = _passed_variables(kind, settings, environ, env.home)
    if kind:
        command = _known_command(kind, model, setup, settings, variables)
    else:
        command = _custom_command(name, setup)
    variables["PATH"] = program.search_path(command[0], environ)
    return AgentCommand(kind=kind, command=tuple(command), variables=variables, timeout=settings.timeout)


def _is_key(name: str, value: str) -> bool:
    return len(value) >= _MIN_KEY_LENGTH and any(word in name.upper() for word in _KEY_WORDS)


def _passed_variables(kind: str, settings: EvalSettings, environ: Mapping[str, str], home: Path) -> dict[str, str]:
    """Return those of the user's variables that the agent is given."""
    names = (*_SYSTEM_VARIABLES, *_AGENT_VARIABLES.get(kind, ()), *settings.variables)
    variables = {name: environ[name] for name in names if environ.get(name)}

    if kind == "claude":
        token = _subscription_token(settings, environ, home)
        if token:
            for name in list(variables):
                if name.endswith(("_KEY", "_TOKEN")):  # A key would outrank the subscription.
                    del variables[name]
            variables[_SUBSCRIPTION_TOKEN] = token
    if kind == "codex" and "OPENAI_API_KEY" in variables:
        variables.setdefault("CODEX_API_KEY", variables["OPENAI_API_KEY"])
    return variables


def _subscription_token(settings: EvalSettings, environ: Mapping[str, str], home: Path) -> str:
    """Return the token of a Claude subscription, from its variable or else from `token_file`, or ""."""
    token = environ.get(_SUBSCRIPTION_TOKEN, "")
    if token or not settings.token_file:
        return token
    token = secrets.read_private(expand(settings.token_file, home)).strip()
    if not token or not token.isprintable():
        raise DreamingError(f'{settings.token_file} holds no token. Nothing was run. "claude setup-token" makes one.')
    return token


def _known_command(
    kind: str, model: str, setup: Setup, settings: EvalSettings, variables: Mapping[str, str]
) -> list[str]:
    path = program.find(kind, setup)
    if path is None:
        raise FileNotFoundError(program.missing_message(kind, setup))

    if kind == "claude":
        command = [path, *_CLAUDE_ARGUMENTS.split()]
        command += ["--max-budget-usd", f"{settings.session_cap:g}"]
        command.append(f"--model={model or _DEFAULT_CLAUDE_MODEL}")
        return command

    command = [path, *_CODEX_ARGUMENTS.split()]
    command += codex_setup.server_arguments(variables.get("OPENAI_BASE_URL", "").strip(), variables)
    if model:
        command.append(f"--model={model}")
    command.append("-")  # The prompt is on stdin.
    return command


def _custom_command(line: str, setup: Setup) -> list[str]:
    """Split a command line. It will run in another folder, so each file that it names gets its absolute path."""
    try:
        name, *arguments = shlex.split(line, posix=os.name == "posix")
    except ValueError as error:
        raise DreamingError(f'"{line}" is not a command line: {error}. Nothing was run.') from error

    if os.path.dirname(name):
        path = shutil.which(os.path.abspath(expand(name, setup.home)))
    else:
        path = program.find(name, setup)
    if path is None:
        raise FileNotFoundError(f'There is no program "{name}". Install it, or give its absolute path.')

    command = [path]
    for argument in arguments:
        if os.path.isfile(argument):
            command.append(os.path.abspath(argument))
        else:
            command.append(argument)
    return command
