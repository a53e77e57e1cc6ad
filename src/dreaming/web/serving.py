"""The two ways to get the page: served on loopback, or saved with all its views in one file."""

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

_SECRET_BYTES = 24
_GENERATOR_TAG = b'<meta name="generator" content="dreaming">'  # Every report has it.


def serve(options: Options, port: int, announce: Callable[[str], None], *, browse: bool) -> None:
    """Serve the page until Ctrl-C. Port 0 is any free one.

    `announce` is called with the page's address once it is ready. With `browse`, a browser is opened too.
    """
    import uvicorn

    from dreaming.web.app import WebApp
    from dreaming.web.jobs import Jobs
    from dreaming.web.security import AccessCheck

    cache = PageCache(options)
    jobs = Jobs()
    token = secrets.token_urlsafe(_SECRET_BYTES)
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        # This reads the new transcripts, so that no GET has to. If it fails, the page will say why.
        with suppress(DreamingError):
            cache.audit()
            for root in cache.roots[:1]:
                cache.recurring(root)
        announce(f"http://127.0.0.1:{port}/?token={token}")

        ticket = ""
        if browse:
            ticket = secrets.token_urlsafe(_SECRET_BYTES)
            address = f"http://127.0.0.1:{port}/?ticket={ticket}"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

        app = AccessCheck(WebApp(cache, token, jobs).starlette(), port=port, token=token, ticket=ticket)
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
        )
        try:
            uvicorn.Server(config).run([listener])
        finally:
            jobs.stop()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise DreamingError(
            f"Port {port} cannot be used: {error.strerror}. Leave out --port, or give another."
        ) from error


def save(options: Options, path: Path) -> None:
    """Write every view to one HTML file. It holds private quotes, so only its owner can read it."""
    if not _may_overwrite(path):
        raise DreamingError(f"{path} exists, and is no report. Nothing was written. Name a file that ends in .html.")

    cache = PageCache(options)
    projects = {}
    for root in cache.roots:
        project_views = Views(cache, query={"project": root, "show": "all", "backtest": "yes"}, page_sizes={})
        projects[root] = {
            "summary": project_views.summary(),
            "memory": project_views.memory(),
            "effect": project_views.effect(),
        }
    views = Views(cache, query={}, page_sizes={})
    text = html.render(
        "report", live=False, inbox=views.inbox(), runs=views.runs(), projects=projects, roots=cache.roots
    )

    try:
        side_files.put(path.resolve(), text.encode(errors="replace"))
    except OSError as error:
        raise DreamingError(f"Could not write {path}: {error.strerror}. Name another file.") from error


def _may_overwrite(path: Path) -> bool:
    """Return whether the file is missing, empty, named as HTML, or an earlier report."""
    if not path.exists() or path.suffix.lower() in (".html", ".htm"):
        return True
    data = read_bytes(path)
    return not data or _GENERATOR_TAG in data
