"""`dreaming why` shows the evidence behind a memory or a change."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.errors import DreamingError


@common_options("--project", "--all-projects", "--store", "--json")
@click.command()
@click.argument("query", metavar="TEXT|ID|SESSION|FILE:LINE", nargs=-1, required=True)
def why(console: Console, *, query: tuple[str, ...]) -> None:
    """Show the quotes that a memory or a change came from.

    Given the id of a session, it shows the changes that quote that session, or else the conversation.
    """
    from dreaming.reports.history import explanation_lines

    explanation = dreaming.why(" ".join(query), console.options)
    log = console.command("log")
    if not explanation.changes and not explanation.memories:
        _show_session(console, " ".join(query).removeprefix("session "))
        return
    console.show(explanation, explanation_lines(explanation), explanation.warnings)
    if any(change.sessions for change in explanation.changes):
        console.advise(f"{console.command('sessions --show SESSION:MESSAGE')} shows what was said around a quote.")
    console.advise(f"{log} shows the whole history.")


def _show_session(console: Console, name: str) -> None:
    """Show a session that no change quotes, such as that of a breach. Raise an error if the name is of none."""
    from dreaming.api.sessions import is_known_session
    from dreaming.reports.conversations import conversation_lines

    if not is_known_session(name, console.options):
        raise DreamingError(
            f"No memory or change matches that. Try fewer words, or an id from {console.command('log')}."
        )
    conversation = dreaming.conversation(name, None, console.options, around=3)
    document = {"changes": [], "memories": [], "warnings": conversation.warnings, "turns": conversation.turns}
    lines = ["No change quotes this. Here is the conversation.", "", *conversation_lines(conversation)]
    console.show(document, lines, conversation.warnings)
    console.advise(f"{console.command('sessions --show SESSION')} shows a whole session.")
