"""A search as terminal text, and statistics as Markdown."""

from collections.abc import Iterator

from click import style

from dreaming.records.stats import Difference, RecallResult, Size, Statistics, StoreStats
from dreaming.reports.terminal import at_home, wrap
from dreaming.text.display import count, escape_controls, literal


def hits(found: RecallResult) -> Iterator[str]:
    for hit in found.hits:
        memory = hit.memory
        place = style(f"{at_home(memory.file)}:{memory.line}", fg="yellow")
        yield f"{place}  {escape_controls(memory.id)}  {hit.score:.1f}{' · contested' * memory.contested}"
        yield from (wrap(memory.summary if memory.hooked else memory.text, most=4), "")


def _size(size: Size) -> str:
    average = f", average importance {size.avg_importance:g}" if size.avg_importance else ""
    return f"{size.entries} entr{'y' if size.entries == 1 else 'ies'}, {count(size.lines, 'line')}{average}"


def _difference(each: Difference) -> Iterator[str]:
    lists = {"Dropped": each.dropped, "Added": each.added, "Moved here": each.moved, "Changed": each.changed}
    lines = [f"- {label}: {', '.join(map(literal, names))}" for label, names in lists.items() if names]
    lines += (f"- Rescored: {literal(one.slug)}, {one.before} → {one.after}" for one in each.rescored)
    if lines or each.before != each.after:
        yield from (
            "",
            f"### {literal(each.file)}",
            "",
            f"- Before: {_size(each.before)}",
            f"- After: {_size(each.after)}",
            *lines,
        )


def _store(found: StoreStats) -> Iterator[str]:
    last = f"Last dream: {found.last_dream[:10]}." if found.last_dream else "No dream yet."
    yield from (f"# {literal(at_home(found.store))}", "")
    yield f"{found.totals['entries']} entries, {found.totals['scored']} scored. {last}{' One is due.' * found.due}"
    yield from ("", "| Part | Entries | Lines | Words | Importance |", "|---|---|---|---|---|")
    for part in found.files:
        scores = ", ".join(f"{score}: {number}" for score, number in part.importance_histogram.items())
        yield f"| {literal(part.file).replace('|', '/')} | {part.entries} | {part.lines} | {part.words} | {scores} |"
    if found.duplicate_candidates:
        yield from ("", "## Alike in name", "")
        yield from (f"- {literal(each.a.slug)} and {literal(each.b.slug)}" for each in found.duplicate_candidates)
    if found.diffs:
        before, after = (
            sum(each.before.entries for each in found.diffs),
            sum(each.after.entries for each in found.diffs),
        )
        yield from ("", "## Since before the last dream", "", f"{before} entries → {after}.")
        yield from (line for each in found.diffs for line in _difference(each))
    yield ""


def statistics(found: Statistics) -> Iterator[str]:
    return (line for each in found.stores for line in _store(each))
