"""What a model's tokens cost, and which servers charge nothing."""

from datetime import UTC, datetime
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from dreaming.text import datafiles

if TYPE_CHECKING:
    from decimal import Decimal

    from genai_prices.types import ModelPrice, TieredPrices

_VENDORS = ("anthropic", "openai")


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float


def list_prices(model_name: str, input_tokens: int = 0) -> Prices | None:
    """Return the vendor's prices for a request of this length, or None if they are not known."""
    if not model_name:
        return None
    aliases = _aliases()
    if model_name in aliases:
        return aliases[model_name]

    listing = _listing(model_name)
    if listing is None or listing.input_mtok is None or listing.output_mtok is None:
        return None
    return Prices(
        input=_price_at(listing.input_mtok, input_tokens),
        output=_price_at(listing.output_mtok, input_tokens),
    )


def is_on_loopback(url: str) -> bool:
    """Return whether an address is on this machine. No name is looked up."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@cache
def _aliases() -> dict[str, Prices]:
    return datafiles.load(Path(__file__).with_name("prices.toml"), dict[str, Prices])


@cache
def _listing(model_name: str) -> "ModelPrice | None":
    """Return a model's entry in the list that genai-prices was installed with. Nothing is downloaded."""
    # It is slow to import, and a run with nothing to ask needs no price.
    from genai_prices.data_snapshot import get_snapshot

    for vendor in _VENDORS:  # A gateway may offer either vendor's models through the other's API.
        try:
            _, model = get_snapshot().find_provider_model(model_name, None, vendor, None)
        except LookupError:
            continue
        return model.get_prices(datetime.now(UTC))
    return None


def _price_at(price: "Decimal | TieredPrices", input_tokens: int) -> float:
    """Return the price that holds for a request of this length. Past a tier's start, every token costs more."""
    from genai_prices.types import TieredPrices

    if not isinstance(price, TieredPrices):
        return float(price)
    reached = price.base
    for tier in price.tiers:
        if input_tokens > tier.start:
            reached = tier.price
    return float(reached)
