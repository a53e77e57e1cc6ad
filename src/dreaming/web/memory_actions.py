"""Carries out a form about a memory, a finding or a rule, through the API.

Each form has the `project` that it is about. None names a file: a `memory` is the stamp of one that the page has read.
"""

from collections.abc import Callable

from msgspec.structs import replace

import dreaming
from dreaming.api import memory_edits, recurring
from dreaming.errors import DreamingError
from dreaming.hosts import init
from dreaming.hosts.hook_install import agents_without_a_turn_end_hook
from dreaming.pipeline.routing import LABELS
from dreaming.records.changes import Entry
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.records.verdicts import GuardPreview
from dreaming.settings import Options
from dreaming.text.display import count, escape_controls
from dreaming.text.redaction import warning_about
from dreaming.web.cache import PageCache
from dreaming.web.forms import Form, Link, Notice, last_value, notice_of


def edit_memory(form: Form, cache: PageCache) -> Notice:
    """Give a memory the text that was typed."""
    memory = _memory(form, cache)
    shown = memory_edits.editable_text(memory)
    text = last_value(form, "text")
    if text.strip() == escape_controls(shown).strip():
        text = shown
    summary = last_value(form, "summary") if "summary" in form else None
    return _written("Saved", memory_edits.edit_memory(memory, text, _options(form, cache), summary=summary), cache)


def move_memory(form: Form, cache: PageCache) -> Notice:
    """Move a memory to the place that was chosen."""
    place = last_value(form, "to")
    if place not in LABELS:
        raise DreamingError("No place was chosen, so nothing was done.")
    return _written("Moved", memory_edits.move_memory(_memory(form, cache), place, _options(form, cache)), cache)


def pin_memory(form: Form, cache: PageCache) -> Notice:
    """Pin a memory."""
    return _written("Pinned", memory_edits.pin_memory(_memory(form, cache), _options(form, cache)), cache)


def unpin_memory(form: Form, cache: PageCache) -> Notice:
    """Unpin a memory."""
    return _written("Unpinned", memory_edits.pin_memory(_memory(form, cache), _options(form, cache), off=True), cache)


def remove_memory(form: Form, cache: PageCache) -> Notice:
    """Archive a memory."""
    entry = memory_edits.remove_memory(_memory(form, cache), _options(form, cache))
    notice = _written("Removed", entry, cache)
    nested = len(entry.changes[0].retires) - 1
    if nested:
        return replace(notice, text=f"{notice.text}, with the {count(nested, 'item')} under it")
    return notice


def remember(form: Form, cache: PageCache) -> Notice:
    """Write a new memory."""
    return _written("Added", dreaming.remember(last_value(form, "text"), _options(form, cache)), cache)


def word_lesson(form: Form, cache: PageCache) -> Notice:
    """Put something that was said again and again into the inbox, in the words that were typed."""
    text = last_value(form, "text")
    for said in cache.recurring(_root(form, cache)):
        if short_id(said.text) == last_value(form, "said"):
            change = recurring.word_lesson(said, text, _options(form, cache))
            warning = warning_about(text)
            warnings = (warning,) if warning else ()
            return Notice("It is in the inbox. Choose who gets it, and accept it.", warnings, focus=change.id)
    raise DreamingError("That has become a lesson since this page showed it. Nothing more was done.")


def add_import(form: Form, cache: PageCache) -> Notice:
    """Add the import that a finding asks for."""
    for finding in cache.audit().findings:
        if finding.id == last_value(form, "finding") and finding.missing_import:
            return _written("Added", memory_edits.add_import(finding.missing_import, _options(form, cache)), cache)
    raise DreamingError("That finding has gone since this page showed it. Nothing more was done.")


def ignore_finding(form: Form, cache: PageCache) -> Notice:
    """Stop showing a finding."""
    finding_id = last_value(form, "finding")
    dreaming.ignore([finding_id], cache.options)
    cache.forget_findings()
    return Notice("That finding is hidden until its text changes.", ignored=finding_id)


def show_finding(form: Form, cache: PageCache) -> Notice:
    """Show a finding again."""
    dreaming.ignore([last_value(form, "finding")], cache.options, undo=True)
    cache.forget_findings()
    return Notice("The finding is back.")


def enforce(form: Form, cache: PageCache) -> Notice:
    """Make a rule's check a guard, if it is still the check whose effect the page showed."""
    rule = last_value(form, "rule")
    options = _options(form, cache)
    preview = dreaming.preview_guard(rule, options)
    if stamp_of(preview) != last_value(form, "seen"):
        raise DreamingError("The rule's check is not the one that this page showed. Nothing was done. Look again.")
    notice = notice_of("Now enforced:", dreaming.enforce(rule, options, seen=preview))
    if any(check.at_end for check in preview.checks) and agents_without_a_turn_end_hook(options):
        warning = "Your hooks lack the one for the end of a turn, which this rule needs."
        notice = replace(notice, warnings=(*notice.warnings, warning), links=(Link("hooks", label="Update hooks"),))
    return notice


def stop_enforcing(form: Form, cache: PageCache) -> Notice:
    """End a rule's guard."""
    return notice_of("No longer enforced:", dreaming.enforce(last_value(form, "rule"), _options(form, cache), off=True))


def install_hooks(form: Form, cache: PageCache) -> Notice:
    """Put our hooks into the settings of the user's agents."""
    edits, warnings = init.set_up(for_hooks(cache.options), hooks=True, write=True)
    text = f"Hooks are installed, in {count(len(edits), 'file')}. They start with the next session."
    return Notice(text if edits else "No file had to be changed.", tuple(warnings))


# By a form's `act`.
ACTS: dict[str, Callable[[Form, PageCache], Notice]] = {
    "edit-memory": edit_memory,
    "move-memory": move_memory,
    "pin-memory": pin_memory,
    "unpin-memory": unpin_memory,
    "remove-memory": remove_memory,
    "remember": remember,
    "word-lesson": word_lesson,
    "add-import": add_import,
    "ignore-finding": ignore_finding,
    "show-finding": show_finding,
    "enforce": enforce,
    "stop-enforcing": stop_enforcing,
    "install-hooks": install_hooks,
}


def stamp_of(preview: GuardPreview) -> str:
    """Return a digest of the checks that a guard would have."""
    return short_id(repr(preview.checks))


def for_hooks(options: Options) -> Options:
    """Return options with which setting up hooks saves no model and no mode."""
    return replace(options, model=None, mode=None)


def _written(opening: str, entry: Entry, cache: PageCache) -> Notice:
    cache.forget_findings(after=entry)
    return notice_of(opening, entry)


def _root(form: Form, cache: PageCache) -> str:
    root = last_value(form, "project")
    if root not in cache.roots:
        raise DreamingError("That is not a project of this page. Nothing was done. Reload it.")
    return root


def _options(form: Form, cache: PageCache) -> Options:
    return cache.options_for(_root(form, cache))


def _memory(form: Form, cache: PageCache) -> Memory:
    overview = cache.memory_overview(_root(form, cache))
    stamp = last_value(form, "memory")
    for row in (*overview.items, *overview.playbooks):
        if row.stamp == stamp:
            return row.memory
    raise DreamingError("That entry has changed since this page showed it. Nothing more was done.")
