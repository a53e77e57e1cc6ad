"""Bold and code in the page's titles."""

import pytest

from dreaming.reports.inline_markdown import Span, plain, spans


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**Run `make` first**, always", "Run `make` first, always"),
        ("**`t.Parallel()`** in tests", "`t.Parallel()` in tests"),
        ("**Cut before the en…", "Cut before the en…"),
        ("Edit `**/*.go`, __init__.py and *.md or *.txt", "Edit `**/*.go`, __init__.py and *.md or *.txt"),
        ("Pass **kwargs on", "Pass **kwargs on"),
    ],
)
def test_the_marks_for_bold_go_and_other_stars_stay(text, shown):
    assert plain(text) == shown


def test_a_cut_inside_bold_leaves_no_marks():
    assert spans("**Never push to main**", 11) == [Span("Never push…", is_bold=True)]
