"""What is printed once changes are written: the files, who will see them, and text for a pull request."""

from collections.abc import Sequence

import dreaming
from dreaming.cli.console import Console, print_lines
from dreaming.records.changes import Entry


def show_applied(console: Console, entry: Entry, *, is_sent: bool) -> None:
    """Print what an apply did. If its lessons were sent to a place of the person's choice, say who will see them."""
    import msgspec

    from dreaming.api.decide import who_sees
    from dreaming.reports.destinations import pull_request_lines
    from dreaming.reports.history import outcome_lines
    from dreaming.text.display import escape_controls

    ids = [change.id for change in entry.changes]
    lines = list(outcome_lines(entry))
    if is_sent:
        lines += [escape_controls(f"Who sees it: {sentence}") for sentence in who_sees(ids, console.options)]
    text = dreaming.pull_request_text(ids, console.options)
    document = msgspec.structs.asdict(entry) | {"pull_request": text}
    console.show(document, [*lines, *pull_request_lines(text)], entry.warnings)


def offer_pull_request(console: Console, ids: Sequence[str]) -> None:
    """Print text for a pull request, if any of these applied changes wrote a file that git can commit."""
    from dreaming.reports.destinations import pull_request_lines

    if ids:
        print_lines(pull_request_lines(dreaming.pull_request_text(ids, console.options)))
