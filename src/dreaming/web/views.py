"""The variables of each view's template, which is in `reports/templates/views/`.

The served page shows a part of each list, and the saved report shows all of it. A view whose address names
something that is not there, or no longer, has only the variable `missing`, which says so.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

import dreaming
from dreaming.api import memory_edits
from dreaming.errors import DreamingError
from dreaming.hosts import init
from dreaming.planning.diffs import diff
from dreaming.records.changes import Change
from dreaming.records.findings import Finding
from dreaming.records.review_page import DaySummary, MemoryOverview, MemoryRow, PastEntry, RuleRow
from dreaming.records.signals import Evidence
from dreaming.records.times import day_of
from dreaming.reports import html
from dreaming.reports.verdicts import is_quiet
from dreaming.settings import Options
from dreaming.web import memory_actions, queries
from dreaming.web.cache import PageCache

T = TypeVar("T")
Query = Mapping[str, str]  # The parameters in the page's address.
Variables = dict[str, Any]

# How many items of each list the served page shows at a time.
PAGE_SIZES = {
    "open changes": 20,
    "findings": 6,
    "all findings": 50,
    "memories": 50,
    "rules": 50,
    "breaches": 20,
    "blocked calls": 50,
    "session hits": 20,
    "log entries": 40,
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
_RULE_FILTERS: dict[str, Callable[[RuleRow], bool]] = {
    "": lambda rule: rule.group in ("broken", "kept"),
    "broken": lambda rule: rule.group == "broken",
    "kept": lambda rule: rule.group == "kept",
    "enforced": lambda rule: rule.is_enforced,
    "unused": lambda rule: rule.group == "unused",
    "uncounted": lambda rule: rule.group == "uncounted",
    "all": lambda rule: True,
}

_MAX_SEARCH_WORDS = 20
_MAX_NUMBER_DIGITS = 8
_TURNS_AROUND = 3  # On each side of a quote, at first.


class Views:
    """The views for one query. A list that `page_sizes` does not name is shown whole."""

    def __init__(self, cache: PageCache, query: Query, page_sizes: Mapping[str, int]) -> None:
        self._cache = cache
        self._query = query
        self._page_sizes = page_sizes
        self._page_number = self._number("page") or 1
        self.root = _chosen_root(query, cache.roots)

    @property
    def page_number_shown(self) -> int | None:
        """The page of its list that the view has shown, or None for the first."""
        return self._page_number if self._page_number > 1 else None

    def variables_for(self, view: str) -> Variables:
        """Return the variables of the view with this name."""
        methods: dict[str, Callable[[], Variables]] = {
            "inbox": self.inbox,
            "memory": self.memory,
            "entry": self.entry,
            "effect": self.effect,
            "rule": self.rule,
            "enforce": self.enforce,
            "hooks": self.hooks,
            "sessions": self.sessions,
            "conversation": self.conversation,
            "runs": self.runs,
            "run": dict,  # It shows only the job, which every view has.
            "pull-request": self.pull_request,
        }
        return methods[view]()

    # The inbox

    def inbox(self) -> Variables:
        """Return the open changes, the findings that no run can fix, and what is said often but is no lesson."""
        inbox = self._cache.inbox()
        audit = self._cache.audit()
        findings = [finding for finding in audit.findings if not finding.fixable]
        variables = {"warnings": audit.warnings, "root_of": self._cache.root_of}
        if self._query.get("show") == "findings":
            return variables | {"page": self._current_page(findings, "all findings"), "ignored": audit.ignored}

        size = self._page_sizes.get("open changes")
        ids = [change.id for change in inbox.open]
        if size and self._query.get("change") in ids:
            self._page_number = ids.index(self._query["change"]) // size + 1
        page = self._current_page(inbox.open, "open changes")
        start = ids.index(page.items[0].id) if page.items else 0
        is_live = size is not None
        return variables | {
            "page": page,
            "others": inbox.tickets[:start] + inbox.tickets[start + len(page.items) :],
            "tokens": sum(change.tokens for change in inbox.open),
            "destinations": queries.destinations(page.items, self._cache.options) if is_live else {},
            "discarded": inbox.discarded,
            "findings": self._first_page(_each_kind_first(findings), "findings"),
            "ignored": audit.ignored,
            "fixable": len(audit.findings) - len(findings),
            "has_run": bool(inbox.open or self._cache.day_summaries() or self._cache.health().last_success_at),
            "recurring": self._cache.recurring(self.root) if self.root and is_live else (),
        }

    # Memory

    def memory(self) -> Variables:
        """Return the project's memories that match the query."""
        # Once to learn which files would be shown, and again in case one of them has been edited.
        rows = self._search(self._overview()).items
        overview = self._overview(shown_files={row.memory.file for row in rows})
        page = self._search(overview)
        return self._remarks_on(page.items) | {
            "held": overview,
            "page": page,
            "warnings": overview.measurement.warnings,
        }

    def entry(self) -> Variables:
        """Return the memory at the query's file and line, with all that can be done to it."""
        row = _find_row(self._overview(), self._query, self._number("line"))
        if row:  # The file is one of ours, so it may be looked at for a later edit.
            overview = self._overview(shown_files=[row.memory.file])
            row = _find_row(overview, self._query, self._number("line"))
        if row is None:
            return {"missing": "There is no entry at that place now. It may have been edited, moved or removed."}
        return self._remarks_on([row]) | {
            "row": row,
            "text": memory_edits.editable_text(row.memory),
            "has_summary": memory_edits.has_a_summary_of_its_own(row.memory),
            "places": memory_edits.memory_destinations(row.memory, self._options()),
        }

    def _remarks_on(self, rows: Sequence[MemoryRow]) -> Variables:
        """Return, by each row's stamp, its findings, the open changes to it, and the commit that wrote it."""
        files = {row.memory.file for row in rows}
        findings_by_file: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in self._cache.audit().findings:
            if finding.path in files and finding.kind not in html.FINDINGS_ON_FILES:
                findings_by_file[finding.path].append(finding)
        fixes_by_memory = self._open_changes_by_memory()

        findings = {}
        fixes = {}
        commits = {}
        for row in rows:
            memory = row.memory
            stamp = row.stamp
            in_its_file = findings_by_file[memory.file]
            findings[stamp] = [finding for finding in in_its_file if queries.has_line(memory, finding.line)]
            fixes[stamp] = fixes_by_memory[memory.store, memory.id]
            commits[stamp] = self._cache.commit_of(memory)
        return {"findings": findings, "fixes": fixes, "commits": commits, "can_be_pinned": memory_edits.can_be_pinned}

    def _open_changes_by_memory(self) -> defaultdict[tuple[str, str], list[Change]]:
        by_memory: defaultdict[tuple[str, str], list[Change]] = defaultdict(list)
        for change in self._cache.inbox().open:
            for memory in change.rests_on:
                by_memory[memory.store, memory.id].append(change)
        return by_memory

    def _search(self, overview: MemoryOverview) -> html.HtmlPage[MemoryRow]:
        """Return the current page of the memories that match the query's words, best first, and pass its filters."""
        rows = self._cache.search(overview, " ".join(self._words()))
        store = self._query.get("store")
        if store:
            rows = [row for row in rows if row.memory.store == store]
        is_wanted = _MEMORY_FILTERS.get(self._query.get("show", ""))
        if is_wanted:
            rows = [row for row in rows if is_wanted(row)]
        return self._current_page(rows, "memories")

    # Effect

    def effect(self) -> Variables:
        """Return the rules that pass the query's filter, with their counts, and any backtest that it asks for."""
        overview = self._overview()
        rules = list(overview.rules)
        for word in self._words():
            rules = [rule for rule in rules if word.casefold() in f"{rule.rule} {rule.path}".casefold()]
        totals = {name: len(list(filter(passes, rules))) for name, passes in _RULE_FILTERS.items()}
        chosen = self._query.get("show", "")
        if chosen not in _RULE_FILTERS or not chosen:
            chosen = "" if totals[""] else "all"
        page = self._current_page([rule for rule in rules if _RULE_FILTERS[chosen](rule)], "rules")

        repeated_lessons = None
        if self._query.get("backtest"):  # It takes seconds, so it waits to be asked for.
            repeated_lessons = [lesson for lesson in self._cache.backtest(self.root).lessons if lesson.repeats]
        measurement = overview.measurement
        return {
            "measured": measurement,
            "page": page,
            "totals": totals,
            "chosen": chosen,
            "fixes": self._fixes_for(page.items),
            "spikes": measurement.verdicts[: measurement.counts.get("spike", 0)],  # They are the first.
            "has_hooks": self._cache.has_hooks,
            "lessons": repeated_lessons,
            "warnings": measurement.warnings,
        }

    def rule(self) -> Variables:
        """Return the rule that the query names, with its check and its breaches, the latest first."""
        overview = self._overview()
        rule = self._chosen_rule(overview)
        if rule is None:
            return {"missing": "There is no such rule now. It may have been edited or removed."}
        details = dreaming.rule_details(rule.id, self._options())
        counted = [row for row in details.adherence if row.id == rule.id]
        breaches = [breach for breach in details.breaches if counted and breach.evidence in counted[0].breaches]
        repeats: list[Evidence] = []
        for row in details.unchecked:
            repeats += row.repeats

        timeline = None
        for verdict in overview.measurement.verdicts:
            is_its_memory = verdict.memory.file == rule.path and queries.has_line(verdict.memory, rule.line)
            is_its_check = verdict.watch.check is None or verdict.watch.check.rule == rule.rule
            if is_its_memory and is_its_check and verdict.timeline and not is_quiet(verdict):
                timeline = verdict
        return {
            "rule": rule,
            "counted": counted[0] if counted else None,
            "page": self._current_page((breaches or repeats)[::-1], "breaches"),
            "timeline": timeline,
            "fixes": self._fixes_for([rule]),
        }

    def enforce(self) -> Variables:
        """Return what a guard on the query's rule would have blocked."""
        rule = self._chosen_rule(self._overview())
        if rule is None:
            return {"missing": "There is no such rule now. It may have been edited or removed."}
        try:
            preview = dreaming.preview_guard(rule.id, self._options())
        except DreamingError as error:
            return {"missing": str(error)}
        return {
            "rule": rule,
            "preview": preview,
            "seen": memory_actions.stamp_of(preview),
            "page": self._current_page(preview.blocks[::-1], "blocked calls"),
            "has_hooks": self._cache.has_hooks,
        }

    def hooks(self) -> Variables:
        """Return the edits that would install our hooks."""
        edits, warnings = init.set_up(memory_actions.for_hooks(self._cache.options), hooks=True, write=False)
        return {"files": [edit.path for edit in edits], "diff": diff(edits), "warnings": warnings}

    def _chosen_rule(self, overview: MemoryOverview) -> RuleRow | None:
        for rule in overview.rules:
            if rule.id == self._query.get("rule"):
                return rule
        return None

    def _fixes_for(self, rules: Sequence[RuleRow]) -> dict[str, list[Change]]:
        """Return the open changes to each rule's memory, by the rule's id."""
        fixes: dict[str, list[Change]] = {rule.id: [] for rule in rules}
        for change in self._cache.inbox().open:
            for memory in change.rests_on:
                for rule in rules:
                    is_for_its_memory = memory.file == rule.path and queries.has_line(memory, rule.line)
                    is_for_another_rule = change.checks and all(check.rule != rule.rule for check in change.checks)
                    if is_for_its_memory and not is_for_another_rule:
                        fixes[rule.id].append(change)
        return fixes

    # Sessions

    def sessions(self) -> Variables:
        """Return the latest sessions, or the messages that have the query's words."""
        size = self._page_sizes["session hits"]
        try:
            found = dreaming.sessions(self._query.get("q", ""), self._cache.options, limit=self._page_number * size)
        except DreamingError as error:
            return {"missing": str(error)}
        page = self._current_page(found.hits, "session hits")
        return {
            "page": page,
            "has_more": found.more,
            "summaries": {session.id: session for session in found.sessions},
            "warnings": found.warnings,
        }

    def conversation(self) -> Variables:
        """Return the turns around the query's message, or a whole session."""
        query = self._query
        around = self._number("around") or _TURNS_AROUND
        try:
            found = dreaming.conversation(
                query.get("session", ""),
                query.get("message"),
                self._cache.options,
                at=query.get("at", ""),
                around=around,
                quote=query.get("quote", ""),
            )
        except DreamingError as error:
            return {"missing": str(error)}
        return {"conversation": found, "around": around}

    # Runs

    def runs(self) -> Variables:
        """Return the health and the past days, or else the changes of the one log entry that the query names."""
        days = self._cache.day_summaries()
        past = _find_entry(days, self._query.get("entry"))
        if past:
            return {"past": past, "page": self._current_page(past.entry.changes, "changes of a chosen entry")}

        rows: list[tuple[DaySummary, PastEntry | None]] = []
        for day in days:
            rows += [(day, entry) for entry in day.entries or [None]]
        page = self._current_page(rows, "log entries")
        spending = self._cache.spending()
        return {
            "health": self._cache.health(),
            "past": None,
            "page": page,
            "days": _grouped_by_day(page.items),
            "whole_days": {day.day: day for day in days},
            "most": self._page_sizes.get("changes of a listed entry"),
            "costs": [(day_of(charge.at), charge.usd, 0) for charge in spending.charges],  # The points of a chart.
            "budget": spending.budget,
            "now": spending.now,
        }

    def pull_request(self) -> Variables:
        """Return the text for a pull request with the changes that were applied in the project on the query's day."""
        ids = []
        for day in self._cache.day_summaries():
            if day.day == self._query.get("day"):
                ids = [change.id for change in day.written_in(self.root)]
        text = dreaming.pull_request_text(ids, self._options()) if ids else ""
        if not text:
            return {"missing": "No change of that day is in a file that git can commit."}
        return {"text": text}

    # The report

    def summary(self) -> Variables:
        """Return the few figures with which a saved report opens, for one project."""
        overview = self._overview()
        return {"held": overview, "groups": Counter(rule.group for rule in overview.rules)}

    # Helpers

    def _options(self) -> Options:
        if not self.root:
            raise DreamingError('No project is known yet. Run "dreaming run", and then start this page again.')
        return self._cache.options_for(self.root)

    def _overview(self, shown_files: Iterable[str] = ()) -> MemoryOverview:
        self._options()  # It says so if there is no project.
        return self._cache.memory_overview(self.root, shown_files)

    def _words(self) -> list[str]:
        return self._query.get("q", "").split()[:_MAX_SEARCH_WORDS]

    def _number(self, name: str) -> int:
        """Return a parameter as a number, or 0 if it is no usable one."""
        text = self._query.get(name, "")
        if text.isascii() and text.isdigit() and len(text) <= _MAX_NUMBER_DIGITS:
            return int(text)
        return 0

    def _current_page(self, items: Sequence[T], list_name: str) -> html.HtmlPage[T]:
        return html.page(items, self._page_number, self._page_sizes.get(list_name))

    def _first_page(self, items: Sequence[T], list_name: str) -> html.HtmlPage[T]:
        return html.page(items, 1, self._page_sizes.get(list_name))


def _chosen_root(query: Query, roots: Sequence[str]) -> str:
    """Return the root that the query names, if it is known. Otherwise return the first, or "" if there is none."""
    if query.get("project") in roots:
        return query["project"]
    if roots:
        return roots[0]
    return ""


def _each_kind_first(findings: Sequence[Finding]) -> list[Finding]:
    """Return the first finding of each kind and then the others, so that many of one kind hide no other."""
    first_by_kind: dict[str, Finding] = {}
    others = []
    for finding in findings:
        if first_by_kind.setdefault(finding.kind, finding) is not finding:
            others.append(finding)
    return [*first_by_kind.values(), *others]


def _find_row(overview: MemoryOverview, query: Query, line: int) -> MemoryRow | None:
    """Return the memory of the query's file or store that has its id, or else this line.

    A line of an index stands for its note.
    """
    file = query.get("file")
    memory_id = query.get("id")
    rows = [*overview.items, *overview.playbooks]
    for index_line in overview.index:
        if (index_line.path, index_line.line) == (file, line):
            rows = [row for row in rows if row.memory.id == index_line.target]
            return rows[0] if rows else None

    in_file = [row for row in rows if row.memory.file == file or row.memory.store == query.get("store")]
    if memory_id:
        matches = [row for row in in_file if row.memory.id == memory_id]
    else:
        matches = [row for row in in_file if queries.has_line(row.memory, line)]
    return min(matches, key=lambda row: abs(row.memory.line - line), default=None)


def _find_entry(days: Sequence[DaySummary], entry_id: str | None) -> PastEntry | None:
    if not entry_id:
        return None
    for day in days:
        for past in day.entries:
            if past.entry.id == entry_id:
                return past
    return None


def _grouped_by_day(rows: Sequence[tuple[DaySummary, PastEntry | None]]) -> list[DaySummary]:
    """Return the days of these rows, each with only the entries that are among them."""
    days: dict[str, DaySummary] = {}
    for day, past in rows:
        shown = days.get(day.day) or replace(day, entries=())
        days[day.day] = replace(shown, entries=(*shown.entries, past)) if past else shown
    return list(days.values())
