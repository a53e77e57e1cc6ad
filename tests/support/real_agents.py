"""The real agents' programs, set up in a throwaway home to talk to the scripted model."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

# `make agents` installs them there. This is read before any test clears the environment.
PROGRAMS = Path(os.environ.get("DREAMING_TEST_AGENTS", Path(__file__).parents[2] / ".agents")) / "node_modules/.bin"
KEY = "sk-ant-made-up-00000000000000000000"


def why_not_here():
    """Return why the real agents may not be started now, or None if they may."""
    if not PROGRAMS.is_dir():
        return 'the real agents are not installed: run "make agents"'
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        return 'the real agents run only where there is no network: run "make agents"'
    return None


class RealAgent:
    name = ""

    def __init__(self, machine, model):
        self.machine = machine
        self.model = model
        self.program = PROGRAMS / self.name
        assert self.program.exists()  # Else the PATH might lead to a copy with a real login.
        (machine.folder / "tmp").mkdir(exist_ok=True)
        self.set_up()

    def set_up(self):
        """Write the settings that a first start would ask for."""

    def variables(self):
        return {}

    def arguments(self, prompt):
        raise NotImplementedError

    @property
    def environ(self):
        path = os.pathsep.join([str(PROGRAMS), str(Path(sys.executable).parent), "/usr/local/bin", "/usr/bin", "/bin"])
        basics = {"PATH": path, "TMPDIR": str(self.machine.folder / "tmp"), "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        return self.machine.env | basics | {"TERM": "xterm-256color"} | self.variables()

    def start(self, *arguments, cwd=None):
        folder = cwd or self.machine.project
        return subprocess.run(
            [self.program, *arguments],
            cwd=folder,
            env=self.environ | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def ask(self, prompt, *steps, cwd=None, options=()):
        """Run one turn with nobody at the keyboard, and return the text of its last request."""
        self.model.will(*steps)
        self.last = self.start(*self.arguments(prompt), *options, cwd=cwd)
        assert self.model.turns, self.last.stdout + self.last.stderr
        return self.model.turns[-1].text

    def install_hooks(self):
        """Install our hooks for every agent that has been set up."""
        result = self.machine.cli("init", "--hooks")
        assert result.exit_code == 0, result.output

    def write_json(self, path, document):
        self.machine.write(self.machine.home / path, json.dumps(document, indent=2))


class Claude(RealAgent):
    name = "claude"

    def set_up(self):
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.machine.project): {"hasTrustDialogAccepted": True}},
        }
        self.write_json(".claude.json", state)
        allowed = ["Bash", "Edit", "Write", "mcp__dreaming"]
        self.write_json(".claude/settings.json", {"permissions": {"defaultMode": "default", "allow": allowed}})

    def variables(self):
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def arguments(self, prompt):
        return ["-p", prompt]


class Codex(RealAgent):
    name = "codex"

    def set_up(self):
        settings = f"""
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects."{self.machine.project}"]
trust_level = "trusted"
"""
        self.machine.write(self.machine.home / ".codex/config.toml", settings)

    def variables(self):
        return {"OPENAI_API_KEY": KEY}

    def arguments(self, prompt):
        return ["exec", prompt]


class Gemini(RealAgent):
    name = "gemini"

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.write_json(".gemini/settings.json", settings)
        self.write_json(".gemini/trustedFolders.json", {str(self.machine.folder): "TRUST_FOLDER"})

    def variables(self):
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.model.url}

    def arguments(self, prompt):
        return ["--yolo", "--model", "gemini-2.5-pro", "--prompt", prompt]


class OpenCode(RealAgent):
    name = "opencode"

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
            "models": {"small": {"name": "small"}},
        }
        self.write_json(
            ".config/opencode/opencode.json", {"model": "scripted/small", "provider": {"scripted": provider}}
        )

    def variables(self):
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}

    def arguments(self, prompt):
        return ["run", prompt]


class Copilot(RealAgent):
    name = "copilot"

    def set_up(self):
        self.write_json(".copilot/config.json", {"trusted_folders": [str(self.machine.folder)]})

    def variables(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "small",
        }

    def arguments(self, prompt):
        return ["--allow-all-tools", "--prompt", prompt]


REAL_AGENTS = {agent.name: agent for agent in (Claude, Codex, Gemini, OpenCode, Copilot)}
