"""`dreaming sessions` lists, searches and shows past sessions."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.options import COUNT
from dreaming.errors import DreamingError


@common_options("--project", "--all-projects", "--transcripts", "--since", "--executor", "--json")
@click.command()
@click.argument("words", metavar="[QUERY]...", nargs=-1)
@click.option("--show", metavar="SESSION[:MESSAGE]", help="Show a session, or the part around one message.")
@click.option("--around", type=COUNT, metavar="N", help="For --show: messages and replies on each side. Default: 3.")
@click.option("--limit", type=COUNT, metavar="N", help="The most to list. Default: 20.")
def sessions(
    console: Console, *, words: tuple[str, ...], show: str | None, around: int | None, limit: int | None
) -> None:
    """List or search your past sessions, with every agent.

    A message matches if it has all the words, in any form. The start of an id is enough.
    """
    if show is None and around is None:
        _list(console, " ".join(words), limit)
    elif show is not None and not words and limit is None:
        _show(console, show, around)
    else:
        raise DreamingError("--around goes with --show, and a query and --limit do not. Nothing was done.")


def _list(console: Console, query: str, limit: int | None) -> None:
    from dreaming.reports.conversations import hit_lines, session_lines

    result = dreaming.sessions(query, console.options, limit=limit)
    is_a_search = bool(query.strip())
    console.show(result, hit_lines(result) if is_a_search else session_lines(result), result.warnings)
    if result.more:
        console.advise("There are more. Add words to search for, or raise --limit.")
    if result.hits:
        console.advise(f"{console.command('sessions --show ID')} shows the conversation.")
    elif not result.more:
        console.advise("No message has all of those words." if is_a_search else "There are no sessions.")


def _show(console: Console, name: str, around: int | None) -> None:
    from dreaming.reports.conversations import conversation_lines

    conversation = dreaming.conversation(name, None, console.options, around=around)
    console.show(conversation, conversation_lines(conversation), conversation.warnings)
