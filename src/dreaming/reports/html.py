"""Renders the templates, for the review page and for a report that is saved as one file.

Jinja escapes every value, and control characters are shown rather than passed on.
"""

import base64
import hashlib
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import jinja2
from markupsafe import Markup
from msgspec import Struct

from dreaming.reports.charts import chart
from dreaming.reports.template_filters import FILTERS
from dreaming.text.display import escape_controls

T = TypeVar("T")

# These findings are about a file as a whole, and no entry is their place.
FINDINGS_ON_FILES = ("over-budget", "not-loaded", "index-overflow", "shared-vault", "stale-scope", "skill-gap")

_TEMPLATES = Path(__file__).with_name("templates")


class HtmlPage(Struct, Generic[T], frozen=True):
    """One page of a long list."""

    items: Sequence[T]
    number: int  # Counted from 1.
    pages: int
    total: int  # The items on all pages.


def render(name: str, **variables: Any) -> str:
    """Return the HTML of the template `name`.html, filled in with `variables`."""

    def render_view(view: str, view_variables: dict[str, Any]) -> Markup:
        return Markup(render(f"views/{view}", **(variables | view_variables)))

    template = _environment().get_template(f"{name}.html")
    return template.render(variables, render_view=render_view)


def page(items: Sequence[T], number: int = 1, size: int | None = None) -> HtmlPage[T]:
    """Return one page of `items`, or all of them as one page if there is no `size`.

    A number past the end gives the last page, because a list shrinks as its changes are decided.
    """
    size = size or max(1, len(items))
    pages = max(1, math.ceil(len(items) / size))
    number = min(max(1, number), pages)
    start = (number - 1) * size
    return HtmlPage(items=items[start : start + size], number=number, pages=pages, total=len(items))


@cache
def content_security_policy(*, live: bool) -> str:
    """Return the Content-Security-Policy of the served page (`live`), or of a saved report.

    It allows only our own style sheet and script, by their hashes, and loads nothing from anywhere.
    """
    directives = [
        "default-src 'none'",
        f"style-src {_hash_source('page.css')}",
        "img-src data:",
        "base-uri 'none'",
    ]
    if live:
        directives.append(f"script-src {_hash_source('page.js')}")
        directives.append("form-action 'self'")
        directives.append("frame-ancestors 'none'")
    else:
        directives.append("form-action 'none'")
    return "; ".join(directives)


@cache
def _read_asset(name: str) -> str:
    return (_TEMPLATES / name).read_text("utf-8")


def _hash_source(asset: str) -> str:
    """Return the words by which a Content-Security-Policy allows this inline asset."""
    digest = hashlib.sha256(_read_asset(asset).encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _show_controls(value: object) -> object:
    # Not `isinstance`: Markup is a subclass of str, and must stay Markup or be escaped twice.
    if type(value) is str:
        return escape_controls(value)
    return value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        auto_reload=False,
        finalize=_show_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    environment.globals.update(
        chart=chart,
        findings_on_files=FINDINGS_ON_FILES,
        policy=content_security_policy,
        style=Markup(_read_asset("page.css")),
        script=Markup(_read_asset("page.js")),
    )
    return environment
