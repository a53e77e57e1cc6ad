"""Carries out a decision on changes, through the API.

A form has an `act`, and a `change` for each change that it is about. That is the change's id and its stamp, as
ID.STAMP, so that a tab cannot act on a change that is no longer as it showed it. `others` lists more of them, from the
inbox's other pages. A card's own fields are `text-ID` and `to-ID`. A reason or a note is `text`.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

import dreaming
from dreaming.errors import DreamingError
from dreaming.pipeline.routing import LABELS
from dreaming.planning.safety import mass_archive_warning
from dreaming.records.changes import Change, Entry
from dreaming.settings import Options
from dreaming.text.display import count, escape_controls
from dreaming.text.redaction import warning_about
from dreaming.web import queries
from dreaming.web.cache import PageCache
from dreaming.web.forms import Form, Notice, last_value, notice_of


def accept(form: Form, cache: PageCache) -> Notice:
    """Write the changes, each in the words that were typed for it, to the place that was chosen for it."""
    changes = _selected_changes(form, cache.options)
    _refuse_what_must_be_seen(form, changes)
    ids_by_place: defaultdict[str, list[str]] = defaultdict(list)
    for change in changes:
        ids_by_place[_place_for(change, form)].append(change.id)

    warnings: list[str] = []
    for change in changes:
        text = _typed_for(change, form)
        if text is not None and change.has_wording and not _is_as_shown(text, change):
            dreaming.edit(change.id, text, cache.options)
            warnings += _warnings_about(text)

    entries: list[Entry] = []
    for place, ids in ids_by_place.items():
        try:
            entries.append(dreaming.apply(ids, cache.options, to=place or None))
        except DreamingError as error:
            if not entries:
                raise
            accepted = count(len(_joined(entries).changes), "change")
            raise DreamingError(f"{accepted} went through, and Runs can undo that. Of the rest: {error}") from error
        cache.forget_findings(after=entries[-1])
    notice = notice_of("Accepted", _joined(entries))
    return replace(notice, warnings=(*warnings, *notice.warnings))


def edit(form: Form, cache: PageCache) -> Notice:
    """Reword a change, which stays open."""
    change = _selected_changes(form, cache.options)[0]
    text = _typed_for(change, form) or ""
    dreaming.edit(change.id, text, cache.options)
    return Notice("Reworded. It is still open.", tuple(_warnings_about(text)), focus=change.id)


def reject(form: Form, cache: PageCache) -> Notice:
    """Turn the changes down."""
    ids = _selected_ids(form, cache.options)
    return notice_of("Rejected", dreaming.reject(ids, cache.options, reason=last_value(form, "text")))


def deepen(form: Form, cache: PageCache) -> Notice:
    """Have the next run with a model look into the changes."""
    entry = dreaming.deepen(_selected_ids(form, cache.options), cache.options, note=last_value(form, "text"))
    return notice_of("The next run with a model will look into", entry)


def take_back(form: Form, cache: PageCache) -> Notice:
    """Undo those of the changes that are applied, and return to the inbox those that a run proposed."""
    changes = _selected_changes(form, cache.options)
    applied_ids = [change.id for change in changes if change.status == "applied"]
    undone = None
    if applied_ids:
        undone = dreaming.undo(applied_ids, cache.options)
        cache.forget_findings(after=undone)
    proposed_ids = [change.id for change in changes if not change.is_by_command]
    if undone and not proposed_ids:
        return notice_of("Took back your change to", undone, can_undo=False)

    reopened = dreaming.reopen(proposed_ids or [change.id for change in changes], cache.options)
    notice = notice_of("Back in the inbox:", reopened, can_undo=False)
    if undone:
        notice = replace(notice, warnings=(*undone.warnings, *notice.warnings))
    return notice


# By a form's `act`.
ACTS: dict[str, Callable[[Form, PageCache], Notice]] = {
    "accept": accept,
    "edit": edit,
    "edit-accept": accept,
    "reject": reject,
    "deepen": deepen,
    "undo": take_back,
    "reopen": take_back,
}


def _typed_for(change: Change, form: Form) -> str | None:
    """Return what is in a change's box for its wording, or None if the form has no such box."""
    if f"text-{change.id}" in form:
        return last_value(form, f"text-{change.id}")
    if last_value(form, "act") in ("edit", "edit-accept"):
        return last_value(form, "text")
    return None


def _is_as_shown(text: str, change: Change) -> bool:
    return text.strip() == escape_controls(change.text).strip()


def _place_for(change: Change, form: Form) -> str:
    """Return where a change is to go, or "" for where it was planned. The page cannot name a file."""
    place = last_value(form, f"to-{change.id}")
    if place and place not in LABELS:
        raise DreamingError("That is not a place that this page offers. Nothing was done. Reload it.")
    return place


def _refuse_what_must_be_seen(form: Form, changes: Sequence[Change]) -> None:
    """Raise an error if accepting changes from other pages, unseen, could do much harm."""
    unseen_ids = {ticket.partition(".")[0] for ticket in last_value(form, "others").split()}
    unseen = [change for change in changes if change.id in unseen_ids]
    too_much = mass_archive_warning(unseen)
    if too_much:
        raise DreamingError(f"{too_much} Nothing was written. Accept those on their own pages.")
    for change in unseen:
        if any(check.is_from_project_file for check in change.checks):
            raise DreamingError(
                f"{change.id} is a guard whose check came with the project. Nothing was written. "
                "Read it on its own page, and decide on it first."
            )


def _joined(entries: Sequence[Entry]) -> Entry:
    joined = entries[0]
    for entry in entries[1:]:
        joined = replace(
            joined,
            changes=joined.changes + entry.changes,
            files=joined.files + entry.files,
            warnings=joined.warnings + entry.warnings,
            deliveries=joined.deliveries + entry.deliveries,
        )
    return joined


def _warnings_about(text: str) -> list[str]:
    warning = warning_about(text)
    return [warning] if warning else []


def _selected_ids(form: Form, options: Options) -> list[str]:
    return [change.id for change in _selected_changes(form, options)]


def _selected_changes(form: Form, options: Options) -> list[Change]:
    """Return the changes that a form names. Raise if there is none, or one is no longer as the tab showed it."""
    values = [*form.get("change", ()), *last_value(form, "others").split()]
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
