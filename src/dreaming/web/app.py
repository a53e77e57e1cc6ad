"""The page's routes. Requests are served one at a time, so a double click meets the first click's result."""

import secrets
from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qs, urlencode

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from dreaming.errors import DreamingError, describe_error
from dreaming.reports import html
from dreaming.web import actions
from dreaming.web.actions import Form, Notice
from dreaming.web.cache import PageCache
from dreaming.web.views import PAGE_SIZES, Query, Variables, Views

PATHS = {"inbox": "/", "memory": "/memory", "effect": "/effect", "runs": "/runs"}  # By view.

_FILTER_PARAMETERS = ("q", "store", "show", "entry")
_MAX_FORM_BYTES = 2**20
_MAX_NOTICES = 100


class WebApp:
    """Shows each view on a GET, and carries out a form on a POST. `security.AccessCheck` must stand in front of it."""

    def __init__(self, cache: PageCache, token: str) -> None:
        self._cache = cache
        self._token = token
        self._notices: dict[str, Notice] = {}  # By the id that a redirect carries. The oldest is first.

    def starlette(self) -> Starlette:
        """Return the ASGI application."""
        routes = []
        for view, path in PATHS.items():
            routes.append(Route(path, partial(self._handle, view), methods=["GET", "POST"]))
        return Starlette(routes=routes, exception_handlers={HTTPException: self._handle_no_route})

    async def _handle(self, view: str, request: Request) -> Response:
        query = dict(request.query_params)
        if request.method != "POST":
            return self._render(view, query)
        form = await _read_form(request)
        if form is None:
            error = "That is too much text for one memory. Nothing was done."
            return self._render(view, query, error=error, status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return self._submit(view, query, form)

    async def _handle_no_route(self, request: Request, error: Exception) -> Response:
        message = "There is no such page. Choose one above."
        response = self._render("inbox", dict(request.query_params), error=message, status=HTTPStatus.NOT_FOUND)
        if isinstance(error, HTTPException):
            response.status_code = error.status_code
        else:
            response.status_code = HTTPStatus.INTERNAL_SERVER_ERROR
        return response

    def _submit(self, view: str, query: Query, form: Form) -> Response:
        """Carry out a form, and redirect to where it was sent from. If it fails, show the view with the error."""
        place_in_view = {key: value for key, value in query.items() if key not in ("token", "project", "notice")}
        is_refresh = form.get("act") == ["refresh"]
        self._cache.forget(everything=is_refresh)
        if is_refresh:
            return RedirectResponse(self._link(query, view, **place_in_view), HTTPStatus.SEE_OTHER)

        try:
            notice = actions.perform(form, self._cache.options)
        except Exception as error:
            status = HTTPStatus.CONFLICT if isinstance(error, DreamingError) else HTTPStatus.INTERNAL_SERVER_ERROR
            typed_text = "".join(form.get("text", ()))
            return self._render(view, query, error=describe_error(error), typed_text=typed_text, status=status)

        address = self._link(query, view, **place_in_view, notice=self._keep_notice(notice))
        next_change = "".join(form.get("next", ()))
        if next_change.isalnum():
            address += f"#c-{next_change}"  # The browser scrolls to that change's card.
        return RedirectResponse(address, HTTPStatus.SEE_OTHER)

    def _keep_notice(self, notice: Notice) -> str:
        """Keep a notice for the page after the redirect, and return its id."""
        notice_id = secrets.token_hex(4)
        self._notices[notice_id] = notice
        if len(self._notices) > _MAX_NOTICES:
            oldest_id = next(iter(self._notices))
            del self._notices[oldest_id]
        return notice_id

    def _render(
        self, view: str, query: Query, *, error: str = "", typed_text: str = "", status: int = HTTPStatus.OK
    ) -> Response:
        """Return a view's page, with any error above it. `typed_text` is shown with the error, so it is not lost."""
        views = Views(self._cache, query, PAGE_SIZES)
        variables: Variables = {}
        try:
            if status != HTTPStatus.NOT_FOUND:
                variables = views.variables_for(view)
            open_changes = len(self._cache.pending())
        except Exception as fault:  # The page says it, and the terminal shows no traceback.
            variables = {}
            open_changes = 0
            error = f"{error} {describe_error(fault)}".strip()
            status = HTTPStatus.INTERNAL_SERVER_ERROR

        filters = {key: query.get(key, "") for key in _FILTER_PARAMETERS}
        text = html.render(
            "page" if variables else "error",
            **variables,
            view=view,
            live=True,
            root=views.root,
            roots=self._cache.roots,
            waiting=open_changes,
            query=filters,
            token=self._token,
            link=partial(self._link, query),
            here=partial(self._link, query, view, **filters, page=query.get("page")),
            notice=self._notices.get(query.get("notice", "")),
            error=error,
            draft=typed_text,
        )
        return HTMLResponse(text.encode(errors="replace"), status)

    def _link(self, query: Query, view: str, /, **more: object) -> str:
        """Return the address of a view, with the token, the query's project, and those of `more` that have a value."""
        parameters = {"token": self._token, "project": query.get("project"), **more}
        with_values = {key: value for key, value in parameters.items() if value}
        return f"{PATHS[view]}?{urlencode(with_values)}"


async def _read_form(request: Request) -> Form | None:
    """Return the form in a request's body, or None if it is too large."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            return None
    return parse_qs(body.decode(errors="replace"))
