"""Starts the review page, for `review --web` and `demo --web`."""

from dreaming.cli.console import Console


def serve_review_page(console: Console, *, port: int, open_browser: bool) -> None:
    """Print the page's address, and serve it until Ctrl-C. Port 0 is any free one."""
    from dreaming.web import serving

    def announce(url: str) -> None:
        console.show({"url": url}, [f"The review is at {url}", "Ctrl-C stops it."])

    serving.serve(console.options, port, announce, browse=open_browser)
