"""From a form to the API. A form names each change with the state that the tab showed it in."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

import dreaming
from dreaming.errors import DreamingError
from dreaming.records.changes import Change, Entry
from dreaming.reports import changes
from dreaming.settings import Options
from dreaming.text.display import count
from dreaming.web import queries

Form = Mapping[str, Sequence[str]]

ACTS = ("accept", "edit", "edit-accept", "reject", "deepen", "undo", "reopen")
_STATES = {"applied": "has been applied", "pending": "has changed", "dwelling": "has changed"}


class Notice(Struct, frozen=True):
    text: str
    warnings: tuple[str, ...] = ()
    back: tuple[Change, ...] = ()  # What "undo" would put back in the inbox.


def _chosen(marks: Sequence[str], options: Options) -> list[Change]:
    if not marks:
        raise DreamingError("Nothing was selected, so nothing was done. Tick some changes first.")
    known = {each.id: each for each in queries.named([mark.partition(".")[0] for mark in marks], options)}
    for name, _, stamp in (mark.partition(".") for mark in marks):
        if (change := known.get(name)) is None or change.stamp != stamp:
            state = _STATES.get(change.status, f"has been {change.status}") if change else "has gone"
            raise DreamingError(
                f"{name} {state} since this page showed it. Nothing more was done. This is how things stand now."
            )
    return list(known.values())


def _notice(verb: str, entry: Entry, *, undoable: bool = True) -> Notice:
    only = f"“{' '.join(changes.gist(entry.changes[0]).split())[:120]}”" if len(entry.changes) == 1 else ""
    return Notice(f"{verb} {only or count(len(entry.changes), 'change')}", entry.warnings, entry.changes * undoable)


def perform(form: Form, options: Options) -> Notice:
    act, text = ("".join(form.get(name, ())[-1:]).replace("\r\n", "\n") for name in ("act", "text"))
    if act not in ACTS:
        raise DreamingError("That is not something this page does. Nothing was done. Reload it.")
    chosen = _chosen(form.get("change", ()), options)
    ids = [each.id for each in chosen]
    if act in ("edit", "edit-accept"):
        dreaming.edit(ids[0], text, options)
        return (
            Notice("Reworded. It is still open.")
            if act == "edit"
            else _notice("Accepted", dreaming.apply(ids[:1], options))
        )
    if act == "accept":
        return _notice("Accepted", dreaming.apply(ids, options))
    if act == "reject":
        return _notice("Rejected", dreaming.reject(ids, options, reason=text))
    if act == "deepen":
        return _notice("The next run with a model will look into", dreaming.deepen(ids, options, note=text))
    if act == "undo":
        return _notice("Took back", dreaming.undo(ids, options), undoable=False)
    if applied := [each.id for each in chosen if each.status == "applied"]:
        dreaming.undo(applied, options)
    return _notice("Back in the inbox:", dreaming.reopen(ids, options), undoable=False)
