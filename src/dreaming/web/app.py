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
from dreaming.web import actions, memory_actions
from dreaming.web.cache import PageCache
from dreaming.web.forms import Form, Notice, last_value
from dreaming.web.jobs import Jobs
from dreaming.web.views import PAGE_SIZES, Query, Variables, Views

# By view, the tab that it is under.
TABS = {
    "inbox": "inbox",
    "memory": "memory",
    "entry": "memory",
    "effect": "effect",
    "rule": "effect",
    "enforce": "effect",
    "hooks": "effect",
    "sessions": "sessions",
    "conversation": "sessions",
    "runs": "runs",
    "run": "runs",
    "pull-request": "runs",
}
PATHS = {view: f"/{view}" for view in TABS} | {"inbox": "/"}

_ACTS = actions.ACTS | memory_actions.ACTS
_JOB_ACTS = ("run", "slim", "start-with-model", "start-without-model", "stop")
# The parameters that say what a view shows. Links within the view keep them.
_VIEW_PARAMETERS = (
    *("q", "store", "show", "entry", "day", "rule"),
    *("file", "line", "id", "session", "message", "at", "quote", "around", "back", "change"),
)
_MAX_FORM_BYTES = 2**20
_MAX_NOTICES = 100
_SECONDS_BETWEEN_REFRESHES = 1


class WebApp:
    """Shows each view on a GET, and carries out a form on a POST. `security.AccessCheck` must stand in front of it."""

    def __init__(self, cache: PageCache, token: str, jobs: Jobs) -> None:
        self._cache = cache
        self._token = token
        self._jobs = jobs
        self._notices: dict[str, Notice] = {}  # By the id that a redirect carries. The oldest is first.

    def starlette(self) -> Starlette:
        """Return the ASGI application."""
        routes = []
        for view in TABS:
            routes.append(Route(PATHS[view], partial(self._handle, view), methods=["GET", "POST"]))
        return Starlette(routes=routes, exception_handlers={HTTPException: self._handle_no_route})

    async def _handle(self, view: str, request: Request) -> Response:
        query = dict(request.query_params)
        if request.method != "POST":
            return self._render(view, query)
        form = await _read_form(request)
        if form is None:
            error = "That is too much text for one memory. Nothing was done."
            return self._render(view, query, error=error, status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        try:
            return RedirectResponse(self._submit(view, query, form), HTTPStatus.SEE_OTHER)
        except Exception as error:
            self._cache.forget()
            status = HTTPStatus.CONFLICT if isinstance(error, DreamingError) else HTTPStatus.INTERNAL_SERVER_ERROR
            return self._render(view, query, error=describe_error(error), typed_text=_typed_in(form), status=status)

    async def _handle_no_route(self, request: Request, error: Exception) -> Response:
        message = "There is no such page. Choose one above."
        response = self._render("inbox", dict(request.query_params), error=message, status=HTTPStatus.NOT_FOUND)
        if isinstance(error, HTTPException):
            response.status_code = error.status_code
        else:
            response.status_code = HTTPStatus.INTERNAL_SERVER_ERROR
        return response

    def _submit(self, view: str, query: Query, form: Form) -> str:
        """Carry out a form, and return the address to go on to: where it was sent from, unless it says otherwise."""
        act = last_value(form, "act")
        place_in_view = {key: value for key, value in query.items() if key not in ("token", "notice")}
        if act in _JOB_ACTS:
            self._steer_job(act, form)
            return self._link(query, "run")
        if act == "refresh":
            self._cache.forget(everything=True)
            return self._link(query, view, **place_in_view)
        if act not in _ACTS:
            raise DreamingError("That is not something this page does. Nothing was done. Reload it.")

        notice = _ACTS[act](form, self._cache)
        self._cache.forget()
        if last_value(form, "then") in TABS:
            view = last_value(form, "then")
            place_in_view = {}
        if notice.focus and view == "inbox":
            place_in_view["change"] = notice.focus  # The inbox opens at the page that has it.
        else:
            place_in_view.pop("change", None)
        address = self._link(query, view, **place_in_view, notice=self._keep_notice(notice))
        next_change = notice.focus or last_value(form, "next")
        if next_change.isalnum():
            address += f"#c-{next_change}"  # The browser scrolls to that change's card.
        return address

    def _steer_job(self, act: str, form: Form) -> None:
        root = last_value(form, "project")
        if act == "run":
            self._jobs.begin("run", self._cache.options)
        elif act == "stop":
            self._jobs.stop()
        elif act != "slim":
            self._jobs.answer(last_value(form, "question"), with_model=act == "start-with-model")
        elif root in self._cache.roots:
            self._jobs.begin("slim", self._cache.options_for(root))
        else:
            raise DreamingError("That is not a project of this page. Nothing was done. Reload it.")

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
        job = self._jobs.job
        variables: Variables | None = None
        open_changes = 0
        try:
            open_changes = len(self._cache.inbox().open)
            if status != HTTPStatus.NOT_FOUND:
                variables = views.variables_for(view)
        except Exception as fault:  # The page says it, and the terminal shows no traceback.
            error = f"{error} {describe_error(fault)}".strip()
            status = HTTPStatus.INTERNAL_SERVER_ERROR

        parameters = {key: query.get(key, "") for key in _VIEW_PARAMETERS}
        text = html.render(
            "error" if variables is None else "page",
            **(variables or {}),
            view=view,
            tab=TABS[view],
            live=True,
            root=views.root,
            roots=self._cache.roots,
            waiting=open_changes,
            job=job,
            query=parameters,
            token=self._token,
            link=partial(self._link, query),
            here=partial(self._link, query, view, **(parameters | {"change": ""}), page=views.page_number_shown),
            notice=self._notices.get(query.get("notice", "")),
            error=error,
            draft=typed_text,
        )
        response = HTMLResponse(text.encode(errors="replace"), status)
        if view == "run" and job and job.is_busy:
            response.headers["refresh"] = str(_SECONDS_BETWEEN_REFRESHES)
        return response

    def _link(self, query: Query, view: str, /, **more: object) -> str:
        """Return the address of a view, with the token, the query's project, and those of `more` that have a value."""
        parameters = {"token": self._token, "project": query.get("project"), **more}
        with_values = {key: value for key, value in parameters.items() if value}
        return f"{PATHS[view]}?{urlencode(with_values, errors='replace')}"


def _typed_in(form: Form) -> str:
    """Return what is in a form's boxes for text."""
    texts = [last_value(form, name) for name in form if name == "text" or name.startswith("text-")]
    return "\n\n".join(texts).strip()


async def _read_form(request: Request) -> Form | None:
    """Return the form in a request's body, or None if it is too large."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            return None
    return parse_qs(body.decode(errors="replace"), keep_blank_values=True)
