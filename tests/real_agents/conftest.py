"""These tests start the agents' own programs, against a scripted model. `make agents` runs them."""

import pytest
from support.real_agents import REAL_AGENTS, why_not_here
from support.scripted_model import ScriptedModel


@pytest.fixture(autouse=True)
def _only_offline():
    reason = why_not_here()
    if reason:
        pytest.skip(reason)


@pytest.fixture
def scripted():
    model = ScriptedModel()
    yield model
    model.close()


@pytest.fixture
def start_agent(machine, scripted):
    """Give a function that sets up an agent, by its name, in a project with one commit."""
    machine.commit({"README": "A shop.\n"})
    return lambda name: REAL_AGENTS[name](machine, scripted)


@pytest.fixture(params=REAL_AGENTS)
def agent(start_agent, request):
    return start_agent(request.param)
