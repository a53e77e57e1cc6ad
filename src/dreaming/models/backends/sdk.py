"""What the vendors' SDKs have in common: how they are found, and how they fail."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from dreaming.records.calls import Fault, Reply

T = TypeVar("T")

_RETRIES = 2
_STATUS: dict[int, Fault] = {401: "key", 403: "key", 413: "too-long", 429: "rate-limit"}
_TOO_LONG = re.compile(r"prompt is too long|context[ _](?:length|size|window)", re.IGNORECASE)


def call(package: str, send: Callable[[Any, int], Any], shape: type[T], retries: int = 0) -> T | Reply:
    """`send` takes the SDK's module and a number of retries, and returns the raw response. That is decoded here,
    because not every server is strict.

    An SDK would also retry a timeout, and each try may be billed. So it may retry only once the server has said
    that it is busy."""
    try:
        sdk = import_module(package)
    except ImportError:
        return Reply(
            f'The {package} package is missing. Install the extra: pip install "dreaming[{package}]".', fault="missing"
        )
    try:
        return msgspec.json.decode(send(sdk, retries).http_response.content, type=shape)
    except sdk.APITimeoutError:
        return Reply(fault="timeout", attempts=1 + retries)
    except sdk.APIStatusError as error:
        if not retries and (error.status_code == 429 or error.status_code >= 500):
            return call(package, send, shape, _RETRIES)
        fault: Fault = "too-long" if _TOO_LONG.search(error.message) else "error"
        return Reply(error.message, fault=_STATUS.get(error.status_code, fault))
    except (msgspec.MsgspecError, RecursionError):
        return Reply("The server's reply is not that of this API.", fault="unreachable")
    except Exception as error:  # The HTTP library's own complaints about an address or a header have no common base.
        return Reply(f"{error} {error.__cause__ or ''}", fault="unreachable")
