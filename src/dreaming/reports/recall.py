"""Shows the result of a search of memory in a terminal."""

from collections.abc import Iterator

from click import style

from dreaming.records.stats import RecallResult
from dreaming.reports.formatting import with_tilde, wrap
from dreaming.text.display import escape_controls


def hit_lines(result: RecallResult) -> Iterator[str]:
    """Yield the place, id, score and text of each memory that matched."""
    for hit in result.hits:
        memory = hit.memory
        place = style(f"{with_tilde(memory.file)}:{memory.line}", fg="yellow")
        heading = f"{place}  {escape_controls(memory.id)}  score {hit.score:.1f}"
        if memory.contested:
            heading += " · contested"
        text = memory.summary if memory.is_tree_fact else memory.text

        yield heading
        yield wrap(text, max_lines=4)
        yield ""
