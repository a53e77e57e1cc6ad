"""Which installed agent to offer as the model, what a first run with it would cost, and saving the user's answer."""

from collections import Counter
from typing import NamedTuple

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


class _AgentProgram(NamedTuple):
    """An agent whose program can serve as the model."""

    name: str  # Of the agent, and of its program.
    model: str  # As it is in the settings.
    title: str
    vendor: str


_AGENT_PROGRAMS = (
    _AgentProgram(name="claude", model="claude-cli", title="Claude Code", vendor="Anthropic"),
    _AgentProgram(name="codex", model="codex-cli", title="Codex", vendor="OpenAI"),
)


class ModelOffer(Struct, frozen=True):
    """What the user is told before they let an agent's model read their history."""

    model: str
    program: str  # As people call it.
    vendor: str
    sessions: int
    estimate: Estimate
    monthly_cap: float
    settings_file: str  # Where the answer will be saved.


def find_offer(options: Options) -> ModelOffer | None:
    """Return the offer to make, without starting any program.

    Return None if a model has been chosen, the mode is off, no agent is installed, or there is nothing to read.
    """
    with open_env(options, writing=False) as env:
        if settings.is_set(env.user_file, "model") or env.settings.mode == "off":
            return None
        agent = _best_installed_agent(env)
        monthly_cap = env.settings.caps.month
        settings_file = str(env.user_file)
    if agent is None:
        return None

    planned = run(replace(options, model=agent.model), dry_run=True)
    if not planned.sessions or not planned.estimate.calls:
        return None
    return ModelOffer(
        model=agent.model,
        program=agent.title,
        vendor=agent.vendor,
        sessions=planned.sessions,
        estimate=planned.estimate,
        monthly_cap=monthly_cap,
        settings_file=settings_file,
    )


def save_model(options: Options, model: str) -> None:
    """Save a model in the user's settings, and change nothing else."""
    init.set_up(replace(options, model=model, mode=None), hooks=None, write=True)


def _best_installed_agent(env: Env) -> _AgentProgram | None:
    """Return the installed agent that wrote most of the history, since its vendor has seen that already."""
    installed = [agent for agent in _AGENT_PROGRAMS if _is_installed(env, agent)]
    if not installed:
        return None
    if len(installed) == 1:
        return installed[0]

    sessions: Counter[str] = Counter()
    for transcripts in transcript_sets(env, list_files(env)):
        for head in transcripts.heads.values():
            sessions[head.outline.agent] += 1
    return max(installed, key=lambda agent: sessions[agent.name])


def _is_installed(env: Env, agent: _AgentProgram) -> bool:
    profile = env.settings.models.get(agent.model, ModelProfile())
    return program.find(agent.name, Setup("", profile, env.environ, env.home)) is not None
