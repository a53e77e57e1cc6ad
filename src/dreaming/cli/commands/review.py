"""`dreaming review` shows the open changes: in a terminal, on a page, in a file or as JSON."""

import click

import dreaming
from dreaming.cli.common_options import common_options, only_with
from dreaming.cli.console import Console, print_json
from dreaming.cli.empty_results import nothing_waiting
from dreaming.cli.options import no_browser_option
from dreaming.cli.review_page import serve_review_page
from dreaming.errors import DreamingError


@common_options(
    "--project",
    "--all-projects",
    only_with("--store", "--save", "--web"),
    only_with("--transcripts", "--web"),
    only_with("--since", "--web"),
    only_with("--mode", "--web"),
    only_with("--executor", "--web"),
    "--json",
)
@click.command()
@click.option(
    "--save",
    is_flag=True,
    help="Write them as numbered rows to the vault's .dream/proposals instead.",
)
@click.option("--web", is_flag=True, help="Open a local page for it, until Ctrl-C.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="For --web. Default: a free one.",
)
@no_browser_option
def review(console: Console, *, save: bool, web: bool, port: int, no_browser: bool) -> None:
    """Go through the proposed changes, and accept or reject each.

    You can also edit one, choose where it goes, or read the conversation around its quotes.
    With --json, they are only listed.
    """
    has_stray_web_option = (port or no_browser) and not web
    if has_stray_web_option or (web and save):
        raise DreamingError("--port and --no-browser go with --web, and --save does not. Nothing was done.")

    if web:
        serve_review_page(console, port=port, open_browser=not no_browser)
    elif save:
        _save_as_rows(console)
    elif console.as_json:
        print_json({"changes": dreaming.pending(console.options)})
    else:
        from msgspec.structs import replace

        from dreaming.cli.interactive_review import review_one_by_one

        console.options = replace(console.options, stores=())  # It has been said that --store is ignored.
        review_one_by_one(console)


def _save_as_rows(console: Console) -> None:
    from dreaming.api import vault_files
    from dreaming.reports.formatting import with_tilde

    path = vault_files.save_proposal(console.options)
    if path is None:
        console.show({"file": None})
        console.advise(nothing_waiting(console))
        return

    console.show({"file": str(path)}, [with_tilde(str(path))])
    apply = console.command("apply 1 3")
    reject = console.command("reject 2")
    console.advise(f"{apply} approves rows 1 and 3, and {reject} turns row 2 down.")
