"""The records as HTML, for the review page and for a file. Jinja escapes every value, and control codes are shown."""

import base64
import hashlib
import math
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import jinja2
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import asdict

from dreaming.records.changes import Change
from dreaming.records.signals import Evidence
from dreaming.reports import charts, terminal, verdicts
from dreaming.text.display import count, escape_controls
from dreaming.text.redaction import shorten

T = TypeVar("T")

_FOLDER = Path(__file__).with_name("templates")
_DIFF = {"+": "added", "-": "removed", "@": "place"}
_QUOTE = 320  # Characters.


class HtmlPage(Struct, Generic[T], frozen=True):
    items: Sequence[T]
    number: int
    pages: int
    total: int


def page(items: Sequence[T], number: int = 1, size: int | None = None) -> HtmlPage[T]:
    """Without a size, all of them. A number past the end gives the last, since a list shrinks as it is decided."""
    size = size or max(1, len(items))
    pages = max(1, math.ceil(len(items) / size))
    number = min(max(1, number), pages)
    return HtmlPage(items[(number - 1) * size : number * size], number, pages, len(items))


@cache
def _asset(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


@cache
def policy(*, live: bool) -> str:
    """Only our own style sheet and script, by their hashes, and nothing from anywhere."""
    style, script = (
        f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"
        for name in ("page.css", "page.js")
    )
    active = f"script-src {script}; form-action 'self'; frame-ancestors 'none'" if live else "form-action 'none'"
    return f"default-src 'none'; style-src {style}; img-src data:; base-uri 'none'; {active}"


def _spans(text: str) -> list[tuple[str, str]]:
    """Plain text, code and bold, each with its tag. Nothing else of Markdown is obeyed."""
    parts = re.split(r"`([^`\n]+)(?:`|(?<=…)$)|\*\*(\w[^*`\n]*)\*\*", text)
    return [(("", "code", "b")[at % 3], part) for at, part in enumerate(parts) if part]


def _quoted(item: Evidence) -> tuple[str, str, str]:
    """Before the clause that matters, the clause, and after it."""
    before, clause, after = item.quote.partition(item.clause) if item.clause else (item.quote, "", "")
    if not clause:
        return shorten(item.quote, _QUOTE), "", ""
    return "…" * (len(before) > _QUOTE // 2) + before[-_QUOTE // 2 :], clause, shorten(after, _QUOTE // 2)


def _diff(text: str) -> list[tuple[str, str]]:
    return [
        ("file", terminal.at_home(line)) if line.startswith(("--- /", "+++ /")) else (_DIFF.get(line[:1], ""), line)
        for line in text.splitlines()
    ]


def _place(store: str) -> str:
    kind, _, path = store.partition(":")
    return {"instructions": os.path.basename(path), "vault": "the vault's notes"}.get(kind, f"the {kind} store")


def _origin(history: Sequence[Change]) -> str:
    if not (first := next((each for each in history if each.adds), None)):
        return "Written by you or your agent"
    if first.sessions:
        return f"Learned from {count(first.sessions, 'session')}, by {first.author or 'local rules'}"
    return "Copied from another store" if first.copies else first.reason.rstrip(".")


def _shown(value: object) -> object:
    return escape_controls(value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        auto_reload=False,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {"count": count, "shorten": shorten, "spans": _spans, "diff": _diff, "place": _place}
    found.filters |= {"when": terminal.when, "at_home": terminal.at_home, "quoted": _quoted, "origin": _origin}
    found.filters |= {"fields": asdict, "basename": os.path.basename}
    found.globals |= {"terminal": terminal, "effects": verdicts, "chart": charts.chart, "policy": policy}
    found.globals |= {"style": Markup(_asset("page.css")), "script": Markup(_asset("page.js"))}
    return found


def render(name: str, **given: Any) -> str:
    def view_of(view: str, own: dict[str, Any]) -> Markup:
        return Markup(render(f"views/{view}", **given, **own))

    return _environment().get_template(f"{name}.html").render(given, view_of=view_of)
