"""The words in which the first session of a day is told what the night has written."""

from collections.abc import Sequence

from dreaming.records.changes import Change
from dreaming.text.display import count, escape_controls, sanitize
from dreaming.text.redaction import shorten

_MAX_QUOTED = 2  # Lessons.
_QUOTE_LENGTH = 100  # Characters.


def written_overnight(written: Sequence[Change]) -> str:
    """Return a phrase that counts the changes, quotes the first that were learned, and counts those that retire."""
    details = []
    learned = [change for change in written if change.adds]
    for change in learned[:_MAX_QUOTED]:
        text = shorten(" ".join(sanitize(change.text).split()), _QUOTE_LENGTH)
        details.append(f'learned "{escape_controls(text)}"')
    if len(learned) > _MAX_QUOTED:
        details.append(f"and {len(learned) - _MAX_QUOTED} more")
    retired = sum(len(change.retires) for change in written)
    if retired:
        details.append(f"retired {retired}")

    phrase = f'{count(len(written), "change")} written overnight ("dreaming report")'
    return f"{phrase}: {', '.join(details)}" if details else phrase
