"""Where a model's price comes from: the user's settings, a server on loopback, the vendor's list, or a high guess."""

import socket

import pytest

from dreaming.models import prices
from dreaming.models.registry import open_model
from dreaming.records.calls import ModelProfile


def opened(machine, name, settings=None, **variables):
    return open_model(name, "map", settings or {}, machine.env | variables, machine.home)


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("anthropic:claude-opus-5-6", 0.024),
        ("anthropic:claude-sonnet-4-5-20250929", 0.018),
        ("claude-cli:claude-fable-5-2", 0.048),
        ("claude-cli", 0.018),
        ("openai:gpt-6.1-terra", 0.006),
        ("openai:gpt-5.2-pro", 0.189),
        ("openai:claude-opus-5-6", 0.024),
        ("codex-cli:gpt-6.3-astra", 0.048),
    ],
)
def test_a_vendors_model_has_its_list_price_with_no_network(machine, monkeypatch, name, usd):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It went to the network."))
    model = opened(machine, name)
    assert model.price(1000, 1000) == pytest.approx(usd)
    assert not model.assumed


def test_a_long_request_pays_the_higher_tier(machine):
    model = opened(machine, "openai:gpt-5.4")
    assert model.price(100_000, 0) == pytest.approx(0.25)
    assert model.price(400_000, 0) == pytest.approx(2.0)


@pytest.mark.parametrize("name", ["anthropic:claude-unheard-of", "openai:unheard-of", "codex-cli"])
def test_an_unknown_model_has_a_high_price(machine, name):
    model = opened(machine, name)
    assert model.price(1000, 1000) == pytest.approx(0.09)
    assert model.assumed


def test_one_price_of_the_users_leaves_the_other_as_listed(machine):
    model = opened(machine, "anthropic:claude-opus-5-6", {"anthropic": ModelProfile(input_price=1)})
    assert model.price(1000, 1000) == pytest.approx(0.021)


@pytest.mark.parametrize("name", ["openai:unheard-of", "openai:gpt-6-sol", "anthropic:unheard-of"])
def test_a_server_on_loopback_is_free_until_the_user_sets_a_price(machine, double, name):
    model = double(name, is_paid=False)
    machine.hears_rules(1)
    machine.configure("[caps]\nrun = 0")
    result = model.json()
    assert result["estimate"]["most_usd"] == 0
    assert [(call["outcome"], call["usd"], call["assumed"]) for call in result["calls"]] == [("ok", 0, False)]
    assert result["warnings"] == []

    machine.hears("explain the cache")
    machine.configure(f'[models."{name}"]\ninput_price = 1\noutput_price = 10')
    assert model.json()["calls"][0]["usd"] == 0.003


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://localhost:11434/v1", True),
        ("http://127.0.0.2/v1", True),
        ("http://[::1]:8080", True),
        ("https://localhost.example.com/v1", False),
        ("https://127.0.0.1@example.com/v1", False),
        ("http://192.0.2.7/v1", False),
        ("http://[", False),
        ("", False),
    ],
)
def test_which_addresses_are_on_loopback(url, expected):
    assert prices.is_on_loopback(url) is expected


def test_a_loopback_address_does_not_make_a_program_under_its_login_free(machine):
    address = "http://127.0.0.1:8080/v1"
    assert opened(machine, "codex-cli", OPENAI_BASE_URL=address).price(1000, 0) > 0
    assert opened(machine, "claude-cli", ANTHROPIC_BASE_URL=address).price(1000, 0) > 0


def test_a_run_with_nothing_to_ask_does_not_load_the_list(machine):
    run = "dreaming.run(dreaming.Options(model='anthropic:claude-opus-5-6'))"
    result = machine.process(code=f"import sys, dreaming; {run}; print('genai_prices' in sys.modules)")
    assert result.stdout == "False\n", result.stderr
