"""Editing a note in place."""

from dreaming.errors import DreamingError
from dreaming.records.changes import Change
from dreaming.stores.editing import frontmatter
from dreaming.stores.editing.escaping import inert, one_line
from dreaming.stores.editing.frontmatter_edits import head_length, head_of, remove_field, set_field, yaml_string
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.notes import CONTESTED_MARK

_REVISED_FIELDS = ("verified", "updated", "description")


def revise(note: Lines, change: Change) -> None:
    """Verify, contest or reword a note, with its frontmatter, and save it.

    Every field but those in `_REVISED_FIELDS` stays, `created` and the origin among them.
    """
    fields_before = _fields_that_must_stay(note)
    if change.op == "verify":
        set_field(note, "verified", change.day)
    elif change.op == "contest":
        revise_body(note, change)
    else:
        revise_body(note, change)
        if head_length(note):
            set_field(note, "updated", change.day)
            if change.summary:
                set_field(note, "description", yaml_string(one_line(change.summary)))

    if _fields_that_must_stay(note) != fields_before:
        raise DreamingError(f"The frontmatter of {change.memory_id} cannot be edited line by line. Simplify it.")
    note.save(shared=False)


def pin(note: Lines, *, is_pinned: bool, yes: str = "true") -> None:
    """Pin or unpin a note in its frontmatter, and save it. `yes` is how its format writes that it is pinned."""
    remove_field(note, "pin")
    if is_pinned:
        set_field(note, "pinned", yes)
    else:
        remove_field(note, "pinned")
    note.save(shared=False)


def _fields_that_must_stay(note: Lines) -> dict[str, str]:
    fields = frontmatter.read(head_of(note)).fields
    return {key: value for key, value in fields.items() if key not in _REVISED_FIELDS}


def revise_body(note: Lines, change: Change) -> None:
    """Add the reason for a contest to a note's body, or else replace the body with the new text."""
    if change.op == "contest":
        note.append("", contested_line(change))
        return

    start = head_length(note)
    while start < len(note.lines) and not note.lines[start].strip():
        start += 1
    old_lines = set(note.without_ends(start, len(note.lines)))
    new_lines = []
    for line in change.text.split("\n"):
        if line in old_lines or change.is_verbatim:
            new_lines.append(line)  # It keeps any comment or import that it had.
        else:
            new_lines.append(inert(line))
    note.delete(start, len(note.lines))
    note.append(*new_lines)


def contested_line(change: Change) -> str:
    """Return the line that marks a note as contested, with the day and the reason."""
    return f"{CONTESTED_MARK} ({change.day}):** {one_line(change.text)}"
