"""The variables of each view's template, which is in `reports/templates/views/`.

The served page shows a part of each list, and the saved report shows all of it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from dreaming.errors import DreamingError
from dreaming.records.changes import Entry
from dreaming.records.review_page import DaySummary, MemoryOverview, MemoryRow
from dreaming.records.times import day_of
from dreaming.reports import html
from dreaming.reports.verdicts import is_quiet
from dreaming.web.cache import PageCache

T = TypeVar("T")
Query = Mapping[str, str]  # The parameters in the page's address.
Variables = dict[str, Any]

# How many items of each list the served page shows at a time.
PAGE_SIZES = {
    "open changes": 20,
    "findings": 12,
    "memories": 50,
    "verdicts": 8,
    "backtest lessons": 20,
    "days": 7,
    "changes of a listed entry": 10,
    "changes of a chosen entry": 50,
}

# By the value of the `show` parameter.
_MEMORY_FILTERS: dict[str, Callable[[MemoryRow], bool]] = {
    "learned": lambda row: bool(row.history),
    "always": lambda row: row.reach == "always",
    "never": lambda row: row.reach == "never",
    "pinned": lambda row: row.memory.pinned,
}

_MAX_SEARCH_WORDS = 20
_MAX_PAGE_NUMBER_DIGITS = 8


class Views:
    """The views for one query. A list that `page_sizes` does not name is shown whole."""

    def __init__(self, cache: PageCache, query: Query, page_sizes: Mapping[str, int]) -> None:
        self._cache = cache
        self._query = query
        self._page_sizes = page_sizes
        self._page_number = _page_number(query)
        self.root = _chosen_root(query, cache.roots)

    def variables_for(self, view: str) -> Variables:
        """Return the variables of the view with this name."""
        methods = {"inbox": self.inbox, "memory": self.memory, "effect": self.effect, "runs": self.runs}
        return methods[view]()

    def inbox(self) -> Variables:
        """Return the open changes, and the findings that no run can fix."""
        changes = self._cache.pending()
        audit = self._cache.audit()
        findings = [finding for finding in audit.findings if not finding.fixable]
        return {
            "page": self._current_page(changes, "open changes"),
            "tokens": sum(change.tokens for change in changes),
            "findings": self._first_page(findings, "findings"),
            "warnings": audit.warnings,
        }

    def memory(self) -> Variables:
        """Return the project's memories that match the query."""
        # Once to learn which files would be shown, and again in case one of them has been edited.
        rows = self._search(self._overview()).items
        overview = self._overview(shown_files={row.memory.file for row in rows})
        return {"held": overview, "page": self._search(overview), "warnings": overview.measurement.warnings}

    def effect(self) -> Variables:
        """Return the project's verdicts and backtest, and what has been spent."""
        measurement = self._overview().measurement
        spending = self._cache.spending()
        backtest = self._cache.backtest(self.root)

        # The unmeasured verdicts are the last.
        measured_count = len(measurement.verdicts) - measurement.counts.get("unmeasured", 0)
        verdicts = [verdict for verdict in measurement.verdicts[:measured_count] if not is_quiet(verdict)]
        repeated_lessons = [lesson for lesson in backtest.lessons if lesson.repeats]
        return {
            "measured": measurement,
            "page": self._current_page(verdicts, "verdicts"),
            "backtest": backtest,
            "lessons": self._first_page(repeated_lessons, "backtest lessons"),
            "costs": [(day_of(charge.at), charge.usd, 0) for charge in spending.charges],  # The points of a chart.
            "budget": spending.budget,
            "now": spending.now,
            "warnings": measurement.warnings,
        }

    def runs(self) -> Variables:
        """Return the health and the past days, or else the changes of the one log entry that the query names."""
        days = self._cache.day_summaries()
        entry = _find_entry(days, self._query.get("entry"))
        page: html.HtmlPage[Any]
        if entry:
            page = self._current_page(entry.changes, "changes of a chosen entry")
        else:
            page = self._current_page(days, "days")
        return {
            "health": self._cache.health(),
            "entry": entry,
            "page": page,
            "most": self._page_sizes.get("changes of a listed entry"),
            "warnings": (),
        }

    def _overview(self, shown_files: Iterable[str] = ()) -> MemoryOverview:
        if not self.root:
            raise DreamingError(
                'No project is known yet. Run "dreaming run --all-projects", and start this page again.'
            )
        return self._cache.memory_overview(self.root, shown_files)

    def _search(self, overview: MemoryOverview) -> html.HtmlPage[MemoryRow]:
        """Return the current page of the memories that have all the query's words, and pass its filters."""
        rows = list(overview.items)
        words = self._query.get("q", "").casefold().split()
        for word in words[:_MAX_SEARCH_WORDS]:
            rows = [row for row in rows if word in row.words]
        store = self._query.get("store")
        if store:
            rows = [row for row in rows if row.memory.store == store]
        is_wanted = _MEMORY_FILTERS.get(self._query.get("show", ""))
        if is_wanted:
            rows = [row for row in rows if is_wanted(row)]
        return self._current_page(rows, "memories")

    def _current_page(self, items: Sequence[T], list_name: str) -> html.HtmlPage[T]:
        return html.page(items, self._page_number, self._page_sizes.get(list_name))

    def _first_page(self, items: Sequence[T], list_name: str) -> html.HtmlPage[T]:
        return html.page(items, 1, self._page_sizes.get(list_name))


def _page_number(query: Query) -> int:
    """Return the number of the page that the query asks for, or 1 if it has no usable one."""
    text = query.get("page", "")
    if text.isascii() and text.isdigit() and len(text) <= _MAX_PAGE_NUMBER_DIGITS:
        return int(text)
    return 1


def _chosen_root(query: Query, roots: Sequence[str]) -> str:
    """Return the root that the query names, if it is known. Otherwise return the first, or "" if there is none."""
    if query.get("project") in roots:
        return query["project"]
    if roots:
        return roots[0]
    return ""


def _find_entry(days: Sequence[DaySummary], entry_id: str | None) -> Entry | None:
    if not entry_id:
        return None
    for day in days:
        for entry in day.entries:
            if entry.id == entry_id:
                return entry
    return None
