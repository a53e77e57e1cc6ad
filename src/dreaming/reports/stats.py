"""Shows the statistics of each store as Markdown."""

from collections.abc import Iterator, Sequence

from dreaming.records.stats import Difference, FileStats, Size, Statistics, StoreStats
from dreaming.reports.formatting import date_of, with_tilde
from dreaming.text.display import count, literal

_MAX_NAMES = 20


def statistics_lines(statistics: Statistics) -> Iterator[str]:
    """Yield a section for each store: what it holds, and what its last dream changed."""
    for store in statistics.stores:
        yield f"# {literal(with_tilde(store.store))}"
        yield ""
        yield _overview(store)
        yield from _table_of_parts(store.files)

        if store.duplicate_candidates:
            yield from _heading("## Alike in name")
            for pair in store.duplicate_candidates:
                yield f"- {literal(pair.a.slug)} and {literal(pair.b.slug)}"

        if store.diffs:
            yield from _since_last_dream(store.diffs)
        yield ""


def _heading(text: str) -> list[str]:
    return ["", text, ""]


def _overview(store: StoreStats) -> str:
    entries = "1 entry" if store.totals["entries"] == 1 else f"{store.totals['entries']} entries"
    scored = store.totals["scored"]
    sentences = [f"{entries}, {scored} with an importance." if scored else f"{entries}."]
    if store.last_dream:
        sentences.append(f"Last tidied: {date_of(store.last_dream)}.")
    else:
        sentences.append("Not tidied yet.")
    if store.due:
        sentences.append("A run is due.")
    return " ".join(sentences)


def _table_of_parts(parts: Sequence[FileStats]) -> Iterator[str]:
    yield ""
    yield "| Part | Entries | Lines | Words | Importance |"
    yield "|---|---|---|---|---|"
    for part in parts:
        name = literal(part.file).replace("|", "/")  # A bar would end the cell.
        histogram = part.importance_histogram
        scores = ", ".join(f"{score}: {number}" for score, number in histogram.items())
        yield f"| {name} | {part.entries} | {part.lines} | {part.words} | {scores} |"


def _since_last_dream(differences: Sequence[Difference]) -> Iterator[str]:
    entries_before = sum(difference.before.entries for difference in differences)
    entries_after = sum(difference.after.entries for difference in differences)
    yield from _heading("## What the last applied run changed, and edits since")
    yield f"{entries_before} entries → {entries_after}."

    for difference in differences:
        changed_entries = list(_changed_entries(difference))
        if changed_entries or difference.before != difference.after:
            yield from _heading(f"### {literal(difference.file)}")
            yield f"- Before: {_describe_size(difference.before)}"
            yield f"- After: {_describe_size(difference.after)}"
            yield from changed_entries


def _changed_entries(difference: Difference) -> Iterator[str]:
    names_by_label = {
        "Dropped": difference.dropped,
        "Added": difference.added,
        "Moved here": difference.moved,
        "Changed": difference.changed,
    }
    for label, names in names_by_label.items():
        if names:
            yield f"- {label}: {_list_names(names)}"
    for rescore in difference.rescored:
        yield f"- Rescored: {literal(rescore.slug)}, {rescore.before} → {rescore.after}"


def _list_names(names: Sequence[str]) -> str:
    text = ", ".join(map(literal, names[:_MAX_NAMES]))
    if len(names) > _MAX_NAMES:
        text += f", and {len(names) - _MAX_NAMES} more, with --json"
    return text


def _describe_size(size: Size) -> str:
    entries = "1 entry" if size.entries == 1 else f"{size.entries} entries"
    description = f"{entries}, {count(size.lines, 'line')}"
    if size.avg_importance:
        description += f", average importance {size.avg_importance:g}"
    return description
