"""Starting the page on loopback, and writing its views as one file."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import read_bytes
from dreaming.ledger import side_files
from dreaming.reports import html
from dreaming.settings import Options
from dreaming.web.cache import PageCache
from dreaming.web.views import Views

_OURS = b'<meta name="generator" content="dreaming">'


def serve(options: Options, port: int, announce: Callable[[str], None], *, browse: bool) -> None:
    """Until Ctrl-C."""
    import uvicorn

    from dreaming.web.app import WebApp
    from dreaming.web.security import AccessCheck

    library, token, ticket = PageCache(options), secrets.token_urlsafe(24), secrets.token_urlsafe(24) * browse
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise DreamingError(
            f"Port {port} cannot be used: {error.strerror}. Leave out --port, or give another."
        ) from error
    with listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        with suppress(DreamingError):  # It reads the new transcripts, so that no GET has to. The page says any fault.
            library.audit()
        announce(f"http://127.0.0.1:{port}/?token={token}")
        if browse:
            threading.Thread(
                target=webbrowser.open, args=[f"http://127.0.0.1:{port}/?ticket={ticket}"], daemon=True
            ).start()
        app = AccessCheck(WebApp(library, token).app(), port, token, ticket)
        quiet = {"log_level": "error", "access_log": False, "server_header": False, "proxy_headers": False}
        uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="off", **quiet)).run([listener])  # type: ignore[arg-type]


def save(options: Options, path: Path) -> None:
    """It holds private quotes, so only its owner can read it."""
    if path.exists() and path.suffix.lower() not in (".html", ".htm") and _OURS not in (read_bytes(path) or _OURS):
        raise DreamingError(f"{path} exists, and is no report. Nothing was written. Name a file that ends in .html.")
    library = PageCache(options)
    whole = Views(library, {}, {})
    each = {root: Views(library, {"project": root}, {}) for root in library.roots}
    projects = {root: {"memory": views.memory(), "effect": views.effect()} for root, views in each.items()}
    text = html.render(
        "report", live=False, inbox=whole.inbox(), runs=whole.runs(), projects=projects, roots=library.roots
    )
    try:
        side_files.put(path.resolve(), text.encode(errors="replace"))
    except OSError as error:
        raise DreamingError(f"Could not write {path}: {error.strerror}. Name another file.") from error
