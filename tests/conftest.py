"""Every test gets a machine of its own: a home, a project and a ledger, and no other environment."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import doubles
from support.formats import FORMATS, NOW, SEEDS
from support.machine import Machine

from dreaming.models import prices
from dreaming.models.backends import program

gc.set_threshold(200_000)  # As the command does.

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Return a new machine, whose environment and project folder this process takes on."""
    machine = Machine(Path(os.path.realpath(tmp_path)))
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DREAMING_NOW", "")  # `Machine.at` sets it, and this undoes that after the test.
    monkeypatch.chdir(machine.project)
    monkeypatch.setattr(program, "SYSTEM_FOLDERS", ())
    return machine


@pytest.fixture(params=FORMATS, ids=lambda store_format: store_format.__name__.lower())
def store(machine, request):
    """Return a store of each format in turn. It holds the SEEDS, and a file that is no memory."""
    machine.env["DREAMING_NOW"] = NOW
    store = request.param(machine)
    store.ids = [store.put(slug, text) for slug, text in SEEDS.items()]
    machine.write(store.folder / "stray.bin", b"\xff\x00 not ours")
    machine.configure(f'stores = ["{store.name}"]')
    return store


@pytest.fixture
def double(machine, monkeypatch):
    """Return a function that sets up the stand-in for a model, given the model's name.

    A server on loopback would count as free. This one stands in for a paid service, unless `is_paid` is false.
    """
    servers = []

    def set_variable(name, value):
        machine.env[name] = value
        monkeypatch.setenv(name, value)

    def set_up(name, *, is_paid=True):
        stand_in = doubles.Double(machine, name)
        backend = name.partition(":")[0]
        if backend.endswith("-cli"):
            stand_in.program = doubles.install(stand_in, backend.removesuffix("-cli"), machine.bin)
            return stand_in

        if is_paid:
            monkeypatch.setattr(prices, "is_on_loopback", lambda _: False)
        stand_in.server = doubles.serve(stand_in.folder)
        servers.append(stand_in.server)
        address = f"http://127.0.0.1:{stand_in.server.server_port}"
        if backend == "openai":
            address += "/v1"
        set_variable(f"{backend.upper()}_BASE_URL", address)
        set_variable(f"{backend.upper()}_API_KEY", doubles.KEY)
        return stand_in

    yield set_up
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def model(double):
    """Return a stand-in, for a test to which the back end does not matter."""
    return double("anthropic:claude-sonnet-5")
