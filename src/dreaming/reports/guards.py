"""Shows what a guard would block, and what it would have blocked in the past."""

from collections.abc import Iterator, Sequence

from click import style

from dreaming.adherence.wording import what_is_blocked
from dreaming.records.verdicts import BlockedCall, GuardPreview
from dreaming.reports.formatting import date_of, wrap
from dreaming.text.display import count

_MAX_LISTED = 8  # More would push the rule itself off the screen.


def preview_lines(preview: GuardPreview) -> Iterator[str]:
    """Yield a guard's rule, what hooks would block, and the past calls that they would have blocked."""
    yield style(wrap(f"{preview.place}  {preview.rule}", indent=0), bold=True)
    for check in preview.checks:
        yield wrap(what_is_blocked(check))
    if any(check.is_from_project_file for check in preview.checks):
        yield wrap("The check comes from the project's .dreaming.toml. The guard keeps it as it is now.")
    yield ""
    sessions = count(preview.sessions, "past session")
    if not preview.blocks:
        yield f"In {sessions}, it would have blocked nothing."
        return
    yield f"In {sessions}, it would have blocked {count(len(preview.blocks), 'time')}:"
    yield from blocked_lines(preview.blocks, tells_harm=False)


def blocked_lines(blocks: Sequence[BlockedCall], *, tells_harm: bool) -> Iterator[str]:
    """Yield a line for each of the latest calls. With `tells_harm`, it says whether the call did any."""
    if len(blocks) > _MAX_LISTED:
        yield wrap(f"{len(blocks) - _MAX_LISTED} earlier ones, which --json lists, and:", indent=4)
    for blocked in blocks[-_MAX_LISTED:]:
        outcome = ""
        if tells_harm:
            outcome = "harmless: " if blocked.harmless else "failed or corrected: "
        yield wrap(f"{date_of(blocked.at)}  {outcome}{blocked.call}", indent=4, max_lines=1)
