"""Lets in only this user's own tab. It keeps out other sites, other users, and a name that was rebound to loopback."""

import secrets
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dreaming.reports.html import content_security_policy

_ADVICE = 'Open the address that "dreaming review --web" printed. It is new each time.'


class AccessCheck:
    """Stands in front of an application, refuses requests that are not the page's own, and adds strict headers.

    The token is in each address and never in a cookie, which the browser would send to every local port.
    Other users can read a browser's command line, so the browser is started with a ticket instead. That is exchanged
    for the token, once. With an empty ticket, there is no exchange.
    """

    def __init__(self, app: ASGIApp, *, port: int, token: str, ticket: str) -> None:
        self._app = app
        self._token = token
        self._ticket = ticket
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._headers = [
            (b"content-security-policy", content_security_policy(live=True).encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"same-origin"),
            (b"cross-origin-opener-policy", b"same-origin"),
            (b"cross-origin-resource-policy", b"same-origin"),
            (b"cache-control", b"no-store"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self._headers]
            await send(message)

        response = self._intercept(Request(scope))
        if response is None:
            await self._app(scope, receive, send_with_headers)
        else:
            await response(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """Return a refusal, or the redirect for the ticket. Return None if the request may reach the application."""
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return _refusal("this is not the page's own host")
        if not _is_from_the_page(request, host):
            return _refusal("the request did not come from the page itself")
        if _matches(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = ""
            return RedirectResponse(f"/?token={self._token}", HTTPStatus.SEE_OTHER)
        if not _matches(request.query_params.get("token", ""), self._token):
            return _refusal("the token is missing or old")
        return None


def _is_from_the_page(request: Request, host: str) -> bool:
    """Return whether the request's origin is the page's. One that only reads may have none."""
    origin = request.headers.get("origin")
    if origin is None:
        return request.method in ("GET", "HEAD")
    return origin == f"http://{host}"


def _matches(offered: str, secret: str) -> bool:
    """Compare in constant time. Nothing matches an empty secret."""
    if not secret:
        return False
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())


def _refusal(cause: str) -> Response:
    return PlainTextResponse(f"Refused: {cause}. {_ADVICE}", HTTPStatus.FORBIDDEN)
