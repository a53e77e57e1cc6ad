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

_TIMEOUT_SECONDS = 15
_MAX_BYTES = 500_000
_CHUNK_BYTES = 65_536

# A script or a style with its content, as in "<script>run()</script>", or any other tag, such as "<p>".
_MARKUP = re.compile(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>")


def is_allowed(url: str, hosts: Collection[str]) -> bool:
    """Return whether a URL is HTTP or HTTPS, on one of these hosts. A port in the URL must be listed with its host."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    allowed_hosts = {host.lower() for host in hosts}
    return parts.scheme in ("http", "https") and parts.netloc.lower() in allowed_hosts


def read(url: str, hosts: Collection[str], limit: int) -> str:
    """Return the start of a page's text, redacted, in at most `limit` characters.

    The caller checks the URL with `is_allowed`. Here, `hosts` limits where it may redirect to.
    """
    try:
        data = _download(url, hosts)
    except (OSError, ValueError, HTTPException) as error:
        raise DreamingError(f"Could not read {url} ({error}), so it stays unverified.") from error
    page = data.decode(errors="replace")
    text = html.unescape(_MARKUP.sub(" ", page))
    return excerpt(" ".join(text.split()), limit)


def _download(url: str, hosts: Collection[str]) -> bytes:
    """Return as much of a page as arrives within the limits on size and time."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    # The query is not sent, because a model could have put anything in it.
    bare_url = urlsplit(url)._replace(query="", fragment="").geturl()
    opener = urllib.request.build_opener(_AllowedRedirects(hosts))
    data = b""
    with opener.open(bare_url, timeout=_TIMEOUT_SECONDS) as response:
        while len(data) < _MAX_BYTES and time.monotonic() < deadline:
            chunk = response.read1(_CHUNK_BYTES)
            if not chunk:
                break
            data += chunk
    return data


class _AllowedRedirects(urllib.request.HTTPRedirectHandler):
    """A handler that follows a redirect only to one of some hosts."""

    def __init__(self, hosts: Collection[str]) -> None:
        self._hosts = hosts

    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        new_url = arguments[-1]
        if not is_allowed(new_url, self._hosts):
            raise ValueError("it leads to a host that is not in fetch_hosts")
        return super().redirect_request(*arguments)
