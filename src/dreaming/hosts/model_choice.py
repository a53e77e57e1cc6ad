"""Which installed agent to offer as the model, what a first run with it would cost, and keeping the user's answer."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from dreaming import settings
from dreaming.api.run import run
from dreaming.hosts import init
from dreaming.models.backends import program
from dreaming.models.model import Setup
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.ingest.sources import list_files
from dreaming.pipeline.read import transcript_sets
from dreaming.records.calls import Estimate, ModelProfile
from dreaming.settings import Options

# By the name of the program: what people call it, and who makes it.
_AGENTS = {"claude": ("Claude Code", "Anthropic"), "codex": ("Codex", "OpenAI")}


class ModelOffer(Struct, frozen=True):
    model: str
    program: str
    vendor: str
    sessions: int
    estimate: Estimate
    monthly_cap: float
    settings_file: str


def _installed(env: Env) -> list[str]:
    """The agent that wrote most of the history comes first, since its vendor has seen that already."""
    found = []
    for name in _AGENTS:
        profile = env.settings.models.get(f"{name}-cli", ModelProfile())
        if program.find(name, Setup("", profile, env.environ, env.home)):
            found.append(name)
    if len(found) < 2:
        return found
    sessions = Counter(
        head.outline.agent for shelf in transcript_sets(env, list_files(env)) for head in shelf.heads.values()
    )
    return sorted(found, key=lambda name: -sessions[name])


def candidate(options: Options) -> ModelOffer | None:
    """None if a model has been chosen, no agent is installed, or there is nothing to read. Nothing is started."""
    with open_env(options, writing=False) as env:
        if settings.is_set(env.user_file, "model") or env.settings.mode == "off":
            return None
        installed = _installed(env)
        monthly_cap = env.settings.caps.month
        settings_file = str(env.user_file)
    if not installed:
        return None
    model = f"{installed[0]}-cli"
    planned = run(replace(options, model=model), dry_run=True)
    if not (planned.sessions and planned.estimate.calls):
        return None
    name, vendor = _AGENTS[installed[0]]
    return ModelOffer(model, name, vendor, planned.sessions, planned.estimate, monthly_cap, settings_file)


def remember(options: Options, model: str) -> None:
    init.set_up(replace(options, model=model, mode=None), hooks=None, write=True)
