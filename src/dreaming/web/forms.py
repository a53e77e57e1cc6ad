"""What a form from the page holds, and what the page says once it has been carried out."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from dreaming.pipeline.guards import NO_HOOKS
from dreaming.records.changes import Change, Entry
from dreaming.records.review_page import wrote_in
from dreaming.records.times import day_of
from dreaming.reports.changes import gist
from dreaming.reports.deliveries import delivery_sentences
from dreaming.reports.inline_markdown import plain
from dreaming.text.display import count
from dreaming.text.redaction import shorten

Form = Mapping[str, Sequence[str]]

_MAX_QUOTED_CHARACTERS = 120  # Of a change, in a notice.


class Link(Struct, frozen=True):
    """A view of the page, with the parameters of its address."""

    view: str
    parameters: dict[str, str] = {}
    label: str = ""


class Notice(Struct, frozen=True):
    """What the page says after an action, and where."""

    text: str
    warnings: tuple[str, ...] = ()
    back: tuple[Change, ...] = ()  # What its "Undo" button would take back.
    details: tuple[str, ...] = ()  # Which agents will get what was written.
    links: tuple[Link, ...] = ()  # What a person may want to do next.
    focus: str = ""  # The id of a change that stays current.
    ignored: str = ""  # The id of a finding that its "Undo" button would bring back.


def last_value(form: Form, name: str) -> str:
    """Return a field's last value, with plain newlines, or "" if it has none."""
    values = form.get(name)
    if not values:
        return ""
    return values[-1].replace("\r\n", "\n")


def notice_of(opening: str, entry: Entry, *, can_undo: bool = True) -> Notice:
    """Return a notice that quotes the entry's one change, or counts its changes."""
    if len(entry.changes) == 1:
        words = " ".join(plain(gist(entry.changes[0])).split())
        subject = f"“{shorten(words, _MAX_QUOTED_CHARACTERS)}”"
    else:
        subject = count(len(entry.changes), "change")

    warnings = list(entry.warnings)
    links = []
    if NO_HOOKS in warnings:
        warnings[warnings.index(NO_HOOKS)] = "No hooks are installed, so nothing is blocked yet."
        links.append(Link("hooks", label="Install hooks"))
    for root in dict.fromkeys(change.project for change in entry.changes):
        if entry.act == "apply" and wrote_in(entry, root):
            links.append(Link("pull-request", {"project": root, "day": day_of(entry.at)}, "Text for a pull request"))
    return Notice(
        text=f"{opening} {subject}",
        warnings=tuple(warnings),
        back=entry.changes if can_undo else (),
        details=tuple(delivery_sentences(entry.deliveries)),
        links=tuple(links),
    )
