"""Every test gets a machine of its own: a home, a project and a ledger, and no other environment."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import doubles
from support.formats import FORMATS, NOW, SEEDS
from support.machine import Machine

from dreaming.models.backends import program

gc.set_threshold(200_000)  # As the command does.

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    made = Machine(Path(os.path.realpath(tmp_path)))
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DREAMING_NOW", "")  # So that it is put back.
    monkeypatch.chdir(made.project)
    monkeypatch.setattr(program, "SYSTEM_FOLDERS", ())
    return made


@pytest.fixture(params=FORMATS, ids=lambda each: each.__name__.lower())
def store(machine, request):
    machine.env["DREAMING_NOW"] = NOW
    made = request.param(machine)
    made.ids = [made.put(slug, text) for slug, text in SEEDS.items()]
    machine.write(made.folder / "stray.bin", b"\xff\x00 not ours")
    machine.configure(f'stores = ["{made.name}"]')
    return made


@pytest.fixture
def double(machine, monkeypatch):
    """Sets up the stand-in for a model, by its name."""
    servers = []

    def make(name):
        made = doubles.Double(machine, name)
        kind = name.partition(":")[0]
        if kind.endswith("-cli"):
            made.program = doubles.install(made, kind.removesuffix("-cli"), machine.bin)
            return made
        made.server = doubles.serve(made.folder)
        servers.append(made.server)
        address = f"http://127.0.0.1:{made.server.server_port}{'/v1' * (kind == 'openai')}"
        for variable, value in {f"{kind.upper()}_BASE_URL": address, f"{kind.upper()}_API_KEY": doubles.KEY}.items():
            machine.env[variable] = value
            monkeypatch.setenv(variable, value)
        return made

    yield make
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def model(double):
    return double("anthropic:claude-sonnet-5")
