"""The marked block in an instruction file that holds our lessons."""

from collections.abc import Sequence

from dreaming.stores.editing.escaping import one_line

BEGIN = "<!-- dreaming:begin -->"
END = "<!-- dreaming:end -->"
HEADING = "## Lessons from earlier sessions"


def whole_file(lessons: Sequence[str]) -> str:
    """Return the text of a file that holds only these lessons."""
    bullets = [f"- {one_line(lesson)}" for lesson in lessons]
    return "\n".join([BEGIN, HEADING, "", *bullets, END, ""])
