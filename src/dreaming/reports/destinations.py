"""Shows, in a terminal, where a lesson can go and the text for a pull request."""

from collections.abc import Iterator, Sequence

from click import style

from dreaming.records.destinations import Destination
from dreaming.reports.formatting import wrap
from dreaming.text.display import escape_controls


def chosen_lines(chosen: Destination, destinations: Sequence[Destination]) -> Iterator[str]:
    """Yield where a lesson will go and who will see it, and any better place for it."""
    yield wrap(f"Goes to: {chosen.label}, in {chosen.place}. {chosen.who}")
    for other in destinations:
        if other.suggestion and other != chosen:
            yield style(wrap(f"Suggested: {other.label}, in {other.place}. {other.suggestion}"), fg="cyan")


def choice_lines(key: str, destination: Destination) -> Iterator[str]:
    """Yield one entry of the menu of places."""
    if destination.problem:
        yield style(wrap(f"{destination.label}: {destination.problem}", indent=6), dim=True)
        return
    heading = f"  [{key}] {style(destination.label, bold=True)}  {escape_controls(destination.place)}"
    if destination.suggestion:
        heading += style("  (suggested)", fg="cyan")
    yield heading
    yield wrap(destination.who, indent=6)


def pull_request_lines(text: str) -> Iterator[str]:
    """Yield the text for a pull request, if there is one. It is not wrapped, so that it can be copied as it is."""
    if not text:
        return
    yield ""
    yield style("Your team gets this once you commit it. Text for the pull request, with no quotes in it:", bold=True)
    yield ""
    yield from escape_controls(text).splitlines()
    yield ""
