"""Keeping out whoever is not this user's own tab: other sites, other users, and a name that was rebound to loopback."""

import secrets

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dreaming.reports.html import content_security_policy

_AGAIN = 'Open the address that "dreaming review --web" printed. It is new each time.'


def _is(given: str, wanted: str) -> bool:
    return bool(wanted) and secrets.compare_digest(given.encode(errors="replace"), wanted.encode())


class AccessCheck:
    """The token is in each address and never in a cookie, which the browser would send to every local port."""

    def __init__(self, app: ASGIApp, port: int, token: str, ticket: str) -> None:
        self._app, self._token, self._ticket = app, token, ticket
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._headers = [
            (b"content-security-policy", content_security_policy(live=True).encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"same-origin"),
            (b"cross-origin-opener-policy", b"same-origin"),
            (b"cross-origin-resource-policy", b"same-origin"),
            (b"cache-control", b"no-store"),
        ]

    def _answer(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse(f"Refused: this is not the page's own host. {_AGAIN}", 403)
        if origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD")):
            return PlainTextResponse(f"Refused: the request did not come from the page itself. {_AGAIN}", 403)
        # Other users can read a browser's command line, so that gets a ticket which works once.
        if _is(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = ""
            return RedirectResponse(f"/?token={self._token}", 303)
        if not _is(request.query_params.get("token", ""), self._token):
            return PlainTextResponse(f"Refused: the token is missing or old. {_AGAIN}", 403)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self._headers]
            await send(message)

        if scope["type"] == "http":
            await (self._answer(Request(scope)) or self._app)(scope, receive, guarded)
