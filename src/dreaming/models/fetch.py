"""Reading a web page that a model named, from a host that the user listed."""

import html
import re
import time
import urllib.request
from collections.abc import Collection
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from dreaming.errors import DreamingError
from dreaming.text.redaction import excerpt

_SECONDS = 15
_MOST_BYTES = 500_000
_MARKUP = re.compile(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>")


def is_allowed(url: str, hosts: Collection[str]) -> bool:
    """A port other than the scheme's own has to be listed with its host."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and parts.netloc.lower() in {host.lower() for host in hosts}


class _Redirects(urllib.request.HTTPRedirectHandler):
    def __init__(self, hosts: Collection[str]) -> None:
        self._hosts = hosts

    def redirect_request(self, *given: Any) -> urllib.request.Request | None:
        if not is_allowed(given[-1], self._hosts):
            raise ValueError("it leads to a host that is not in fetch_hosts")
        return super().redirect_request(*given)


def read(url: str, hosts: Collection[str], limit: int) -> str:
    """The start of its text, redacted. The query is not sent: a model could have put anything in it."""
    deadline, data = time.monotonic() + _SECONDS, b""
    try:
        address = urlsplit(url)._replace(query="", fragment="").geturl()
        with urllib.request.build_opener(_Redirects(hosts)).open(address, timeout=_SECONDS) as response:
            while len(data) < _MOST_BYTES and time.monotonic() < deadline and (more := response.read1(65536)):
                data += more
    except (OSError, ValueError, HTTPException) as error:
        raise DreamingError(f"Could not read {url} ({error}), so it stays unverified.") from error
    return excerpt(" ".join(html.unescape(_MARKUP.sub(" ", data.decode(errors="replace"))).split()), limit)
