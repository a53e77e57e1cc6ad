"""The routes. Requests are served one at a time, so a double click meets the first click's result."""

import secrets
from collections.abc import Mapping
from functools import partial
from urllib.parse import parse_qs, urlencode

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from dreaming.errors import DreamingError, describe_error
from dreaming.reports import html
from dreaming.web import actions
from dreaming.web.actions import Notice
from dreaming.web.cache import PageCache
from dreaming.web.views import SIZES, Views

PATHS = {"inbox": "/", "memory": "/memory", "effect": "/effect", "runs": "/runs"}
_LARGEST = 2**20  # Bytes in a form.
_NOTICES = 100


class WebApp:
    def __init__(self, library: PageCache, token: str) -> None:
        self._library, self._token = library, token
        self._notices: dict[str, Notice] = {}

    def _link(self, query: Mapping[str, str], view: str, **more: object) -> str:
        given = {"token": self._token, "project": query.get("project"), **more}
        return f"{PATHS[view]}?{urlencode({key: value for key, value in given.items() if value})}"

    def _page(
        self, view: str, query: Mapping[str, str], error: str = "", draft: str = "", status: int = 200
    ) -> Response:
        views = Views(self._library, query, SIZES)
        try:
            given = getattr(views, view)() if status != 404 else {}
            waiting = len(self._library.pending())
        except Exception as fault:  # The page says it, and the terminal shows no traceback.
            given, waiting, error, status = {}, 0, f"{error} {describe_error(fault)}".strip(), 500
        kept = {key: query.get(key, "") for key in ("q", "store", "show", "entry")}
        text = html.render(
            "page" if given else "error",
            **given,
            view=view,
            live=True,
            root=views.root,
            roots=self._library.roots,
            waiting=waiting,
            query=kept,
            token=self._token,
            link=partial(self._link, query),
            here=partial(self._link, query, view, **kept, page=query.get("page")),
            notice=self._notices.get(query.get("notice", "")),
            error=error,
            draft=draft,
        )
        return HTMLResponse(text.encode(errors="replace"), status)

    async def _serve(self, view: str, request: Request) -> Response:
        query = dict(request.query_params)
        if request.method != "POST":
            return self._page(view, query)
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST:
                return self._page(view, query, "That is too much text for one memory. Nothing was done.", status=413)
        form = parse_qs(body.decode(errors="replace"))
        back = {key: value for key, value in query.items() if key not in ("token", "project", "notice")}
        self._library.forget(everything=form.get("act") == ["refresh"])
        if form.get("act") == ["refresh"]:
            return RedirectResponse(self._link(query, view, **back), 303)
        try:
            notice = actions.perform(form, self._library.options)
        except Exception as error:
            status = 409 if isinstance(error, DreamingError) else 500
            return self._page(view, query, describe_error(error), "".join(form.get("text", ())), status)
        name, following = secrets.token_hex(4), "".join(form.get("next", ()))
        self._notices = dict([*self._notices.items(), (name, notice)][-_NOTICES:])
        return RedirectResponse(
            self._link(query, view, **back, notice=name) + f"#c-{following}" * following.isalnum(), 303
        )

    def app(self) -> Starlette:
        async def lost(request: Request, error: Exception) -> Response:
            message = "There is no such page. Choose one above."
            answer = self._page("inbox", dict(request.query_params), message, status=404)
            answer.status_code = error.status_code if isinstance(error, HTTPException) else 500
            return answer

        routes = [Route(path, partial(self._serve, view), methods=["GET", "POST"]) for view, path in PATHS.items()]
        return Starlette(routes=routes, exception_handlers={HTTPException: lost})
