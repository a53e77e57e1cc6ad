"""What each view is given. The page asks for a part of each list, and the file for all of it."""

from collections.abc import Callable, Mapping
from typing import Any

from dreaming.errors import DreamingError
from dreaming.records.review_page import MemoryOverview, MemoryRow
from dreaming.reports import html, verdicts
from dreaming.web.cache import PageCache

Query = Mapping[str, str]
Given = dict[str, Any]

SIZES = {"inbox": 20, "memory": 50, "effect": 8, "runs": 7, "changes": 10, "findings": 12, "entry": 50}
_FILTERS: dict[str, Callable[[MemoryRow], object]] = {
    "learned": lambda item: item.history,
    "always": lambda item: item.reach == "always",
    "never": lambda item: item.reach == "never",
    "pinned": lambda item: item.memory.pinned,
}


class Views:
    def __init__(self, library: PageCache, query: Query, sizes: Mapping[str, int]) -> None:
        self._library, self._query, self._sizes = library, query, sizes
        asked = query.get("page", "")
        self._number = int(asked) if asked.isascii() and asked.isdigit() and len(asked) < 9 else 1
        self.root = query["project"] if query.get("project") in library.roots else next(iter(library.roots), "")

    def _page(self, items: Any, name: str) -> html.HtmlPage[Any]:
        return html.page(items, self._number, self._sizes.get(name))

    def _holdings(self, showing: tuple[str, ...] = ()) -> MemoryOverview:
        if not self.root:
            raise DreamingError(
                'No project is known yet. Run "dreaming run --all-projects", and start this page again.'
            )
        return self._library.holdings(self.root, showing)

    def inbox(self) -> Given:
        changes, audit = self._library.pending(), self._library.audit()
        findings = [each for each in audit.findings if not each.fixable]
        return {
            "page": self._page(changes, "inbox"),
            "tokens": sum(each.tokens for each in changes),
            "findings": html.page(findings, 1, self._sizes.get("findings")),
            "warnings": audit.warnings,
        }

    def _search(self, held: MemoryOverview) -> html.HtmlPage[MemoryRow]:
        items, query = held.items, self._query
        for word in query.get("q", "").casefold().split()[:20]:
            items = tuple(each for each in items if word in each.words)
        if store := query.get("store"):
            items = tuple(each for each in items if each.memory.store == store)
        if keep := _FILTERS.get(query.get("show", "")):
            items = tuple(filter(keep, items))
        return self._page(items, "memory")

    def memory(self) -> Given:
        held = self._holdings(tuple({each.memory.file for each in self._search(self._holdings()).items}))
        return {"held": held, "page": self._search(held), "warnings": held.measurement.warnings}

    def effect(self) -> Given:
        measured, (charges, budget, now) = self._holdings().measurement, self._library.spending()
        ranked = measured.verdicts[: len(measured.verdicts) - measured.counts.get("unmeasured", 0)]
        test = self._library.backtest(self.root)
        return {
            "measured": measured,
            "page": self._page([each for each in ranked if not verdicts.is_quiet(each)], "effect"),
            "backtest": test,
            "lessons": html.page([each for each in test.lessons if each.repeats], 1, self._sizes.get("inbox")),
            "costs": [(each.at[:10], each.usd, 0) for each in charges],
            "budget": budget,
            "now": now,
            "warnings": measured.warnings,
        }

    def runs(self) -> Given:
        nights, wanted = self._library.nights(), self._query.get("entry")
        entry = next((one for each in nights for one in each.entries if one.id == wanted), None) if wanted else None
        return {
            "health": self._library.health(),
            "entry": entry,
            "page": self._page(entry.changes, "entry") if entry else self._page(nights, "runs"),
            "most": self._sizes.get("changes"),
            "warnings": (),
        }
