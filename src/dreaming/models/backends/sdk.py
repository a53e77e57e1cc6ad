"""What the Anthropic and OpenAI SDKs have in common: how they are imported, and how they fail."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from dreaming.records.calls import Fault, Reply

T = TypeVar("T")

_RETRIES_WHEN_BUSY = 2
_TOO_MANY_REQUESTS = 429
_REQUEST_TIMEOUT = 408
_FIRST_SERVER_ERROR = 500
_FAULTS_BY_STATUS: dict[int, Fault] = {401: "key", 403: "key", 413: "too-long", 429: "rate-limit"}

# A complaint about a request's length, such as "prompt is too long" or "context_length_exceeded".
_TOO_LONG = re.compile(r"prompt is too long|context[ _](?:length|size|window)", re.IGNORECASE)


def call(package: str, send: Callable[[Any, int], Any], response_type: type[T], retries: int = 0) -> T | Reply:
    """Send one request through an SDK, and return the decoded response, or a reply that says why there is none.

    `send` takes the SDK's module and a number of retries, and returns the raw response. That is decoded here,
    and not by the SDK, because not every server keeps strictly to the API.

    An SDK would also retry a timeout, and each try may be billed. So it may retry only once the server has said
    that it is busy.
    """
    try:
        sdk = import_module(package)
    except ImportError:
        message = f'The {package} package is missing. Install the extra: pip install "dreaming[{package}]".'
        return Reply(message, fault="missing")

    try:
        response = send(sdk, retries)
        return msgspec.json.decode(response.http_response.content, type=response_type)
    except sdk.APITimeoutError:
        return Reply(fault="timeout", attempts=1 + retries)
    except sdk.APIStatusError as error:
        if retries == 0 and _means_busy(error.status_code):
            return call(package, send, response_type, _RETRIES_WHEN_BUSY)
        return Reply(error.message, fault=_fault_for(error.status_code, error.message))
    except (msgspec.MsgspecError, RecursionError):
        return Reply("The server's reply is not that of this API.", fault="unreachable")
    except Exception as error:
        # The HTTP library's own complaints about an address or a header have no common base class.
        return Reply(f"{error} {error.__cause__ or ''}", fault="unreachable")


def is_server_fault(status: int) -> bool:
    """Return whether an HTTP status blames the server, as an overload does, and not the request."""
    return status == _REQUEST_TIMEOUT or status >= _FIRST_SERVER_ERROR


def _means_busy(status: int) -> bool:
    return status == _TOO_MANY_REQUESTS or is_server_fault(status)


def _fault_for(status: int, message: str) -> Fault:
    if status in _FAULTS_BY_STATUS:
        return _FAULTS_BY_STATUS[status]
    if _TOO_LONG.search(message):
        return "too-long"
    if is_server_fault(status):
        return "unreachable"
    return "error"
