"""`dreaming demo` shows the tool at work on an invented project."""

import sys

import click

import dreaming
from dreaming.cli import exit_codes
from dreaming.cli.console import Console, print_error, print_lines
from dreaming.cli.options import no_browser_option
from dreaming.cli.review_page import serve_review_page
from dreaming.errors import DreamingError


@click.command()
@click.option("--web", is_flag=True, help="Open the review page on it instead.")
@no_browser_option
def demo(*, web: bool, no_browser: bool) -> None:
    """See it work on an invented project, in a temporary folder."""
    from dreaming.cli.demo import tour

    try:
        if web:
            with tour.temporary_sandbox() as sandbox:
                dreaming.run(sandbox.options)
                console = Console(sandbox.options, as_json=False)
                serve_review_page(console, port=0, open_browser=not no_browser)
        else:
            print_lines(tour.tour_lines())
    except (DreamingError, OSError) as error:
        print_error(f"The demo could not run in the temporary folder: {error}")
        sys.exit(exit_codes.ERROR)
