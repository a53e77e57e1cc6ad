"""Carries out a form from the page, through the API.

A form has an `act`, a `text` if the act takes one, and a `change` for each change that it is about. That is the
change's id and its stamp, as ID.STAMP, so that a tab cannot act on a change that is no longer as it showed it.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

import dreaming
from dreaming.errors import DreamingError
from dreaming.records.changes import Change, Entry
from dreaming.reports.changes import gist
from dreaming.reports.deliveries import delivery_sentences
from dreaming.settings import Options
from dreaming.text.display import count
from dreaming.text.redaction import warning_about
from dreaming.web import queries

Form = Mapping[str, Sequence[str]]

_ACTS = ("accept", "edit", "edit-accept", "reject", "deepen", "undo", "reopen")
_MAX_QUOTED_CHARACTERS = 120  # Of a change, in a notice.


class Notice(Struct, frozen=True):
    """What the page says after an action."""

    text: str
    warnings: tuple[str, ...] = ()
    back: tuple[Change, ...] = ()  # What its "Undo" button would put back in the inbox.
    details: tuple[str, ...] = ()  # Which agents will get what was written.


def perform(form: Form, options: Options) -> Notice:
    """Do what a form asks, and return what to tell the user. Raise DreamingError if it cannot be done."""
    act = _last_value(form, "act")
    text = _last_value(form, "text")
    if act not in _ACTS:
        raise DreamingError("That is not something this page does. Nothing was done. Reload it.")
    changes = _selected_changes(form.get("change", ()), options)
    ids = [change.id for change in changes]

    if act == "edit":
        dreaming.edit(ids[0], text, options)
        return Notice("Reworded. It is still open.", _warnings_about(text))
    if act == "edit-accept":
        dreaming.edit(ids[0], text, options)
        notice = _notice("Accepted", dreaming.apply([ids[0]], options))
        return replace(notice, warnings=(*_warnings_about(text), *notice.warnings))
    if act == "accept":
        return _notice("Accepted", dreaming.apply(ids, options))
    if act == "reject":
        return _notice("Rejected", dreaming.reject(ids, options, reason=text))
    if act == "deepen":
        return _notice("The next run with a model will look into", dreaming.deepen(ids, options, note=text))
    if act == "undo":
        return _notice("Took back", dreaming.undo(ids, options), can_undo=False)

    # What is left is "reopen". An applied change has to be undone first.
    applied_ids = [change.id for change in changes if change.status == "applied"]
    if applied_ids:
        dreaming.undo(applied_ids, options)
    return _notice("Back in the inbox:", dreaming.reopen(ids, options), can_undo=False)


def _warnings_about(text: str) -> tuple[str, ...]:
    warning = warning_about(text)
    return (warning,) if warning else ()


def _last_value(form: Form, name: str) -> str:
    """Return a field's last value, with plain newlines, or "" if it has none."""
    values = form.get(name)
    if not values:
        return ""
    return values[-1].replace("\r\n", "\n")


def _selected_changes(values: Sequence[str], options: Options) -> list[Change]:
    """Return the changes that a form names. Raise if there is none, or one is no longer as the tab showed it."""
    if not values:
        raise DreamingError("Nothing was selected, so nothing was done. Tick some changes first.")
    ids = [value.partition(".")[0] for value in values]
    changes = {change.id: change for change in queries.changes_with_ids(ids, options)}
    for value in values:
        change_id, _, shown_stamp = value.partition(".")
        change = changes.get(change_id)
        if change is None or change.stamp != shown_stamp:
            raise DreamingError(
                f"{change_id} {_what_became_of(change)} since this page showed it. "
                "Nothing more was done. This is how things stand now."
            )
    return list(changes.values())


def _what_became_of(change: Change | None) -> str:
    if change is None:
        return "has gone"
    if change.is_open:
        return "has changed"
    return f"has been {change.status}"


def _notice(opening: str, entry: Entry, *, can_undo: bool = True) -> Notice:
    """Return a notice that quotes the entry's one change, or counts its changes."""
    if len(entry.changes) == 1:
        words = " ".join(gist(entry.changes[0]).split())
        subject = f"“{words[:_MAX_QUOTED_CHARACTERS]}”"
    else:
        subject = count(len(entry.changes), "change")
    back = entry.changes if can_undo else ()
    return Notice(f"{opening} {subject}", entry.warnings, back, tuple(delivery_sentences(entry.deliveries)))
