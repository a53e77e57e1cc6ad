"""Reads the records that the page shows and no command returns: all of a project's memory, and each past day."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dreaming.api.history import log
from dreaming.api.measure import measurement
from dreaming.ledger import calls, changes, trail, transcripts
from dreaming.measure import tally
from dreaming.models.spending import month_before
from dreaming.pipeline import moves, routing
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.provenance import Provenance
from dreaming.pipeline.read import gather
from dreaming.planning import decay
from dreaming.records.calls import Charge
from dreaming.records.changes import Change
from dreaming.records.contents import IndexLine
from dreaming.records.destinations import Destination
from dreaming.records.memories import Memory
from dreaming.records.review_page import DaySummary, LoadedSize, MemoryOverview, MemoryRow, PastEntry, Reach, RuleRow
from dreaming.records.times import day_of
from dreaming.records.trail import Anomaly, RunRecord
from dreaming.reports.rule_table import rule_rows
from dreaming.repository.checkout import Repository
from dreaming.settings import Options
from dreaming.stores import inventory
from dreaming.stores.inventory import LoadedStore
from dreaming.tidy.passes.budget import is_within_error

# The status that each act of the log gives its changes. The other acts leave it as it is.
_STATUS_AFTER = {"apply": "applied", "reject": "rejected", "undo": "undone", "reopen": "pending"}


class Inbox(NamedTuple):
    """The changes that wait for a decision, and those that the latest run took off that list."""

    open: tuple[Change, ...]
    discarded: tuple[Change, ...]
    tickets: tuple[str, ...]  # What a form calls each open change: ID.STAMP.


class Spending(NamedTuple):
    """The calls to a model in the last 30 days, for all projects."""

    charges: list[Charge]
    budget: float  # For those days, in dollars.
    now: str


class _Loading(NamedTuple):
    """When an agent loads a memory."""

    reach: Reach
    why_never: str = ""


def project_roots(options: Options) -> list[str]:
    """Return the root of the options' project, or else of each project in the ledger that still has its folder."""
    with open_env(options, writing=False) as env:
        if env.project:
            return [env.project.root]
        roots = {project.root for project in transcripts.projects(env.db)}
        for root, _ in changes.rooted_entries(env.db, None):
            roots.add(root)
        return sorted(root for root in roots if os.path.isdir(root))


def inbox(options: Options) -> Inbox:
    """Return the open changes, best first, and those that were discarded since their project's latest run began."""
    with open_env(options, writing=False) as env:
        last_runs: dict[str, str] = {}
        for root, entry in changes.rooted_entries(env.db, env.project):
            if entry.act == "run":
                last_runs.setdefault(root, entry.at)
        open_changes = []
        discarded = []
        for proposal in moves.as_seen_in(env, changes.proposals(env.db, env.project), env.project):
            change = proposal.change
            if change.is_open:
                open_changes.append(change)
            elif change.status == "discarded" and change.decided_at >= last_runs.get(change.project, ""):
                discarded.append(change)
    tickets = tuple(f"{change.id}.{change.stamp}" for change in open_changes)
    return Inbox(tuple(open_changes), tuple(discarded), tickets)


def destinations(shown: Sequence[Change], options: Options) -> dict[str, list[Destination]]:
    """Return the places that each of these changes can be sent to, by its id. Only a new lesson has any."""
    ids = {change.id for change in shown if routing.can_be_sent(change) and os.path.isdir(change.project)}
    if not ids:
        return {}
    by_id = {}
    by_sort: dict[object, list[Destination]] = {}  # Lessons that are alike in these ways have the same places.
    with open_env(options, writing=False) as env:
        router = routing.Router(env)
        for proposal in moves.as_seen_in(env, changes.with_ids(env.db, env.project, ids), env.project):
            change = proposal.change
            place = (change.project, change.projects, change.package, change.store, change.scope, change.mirrors)
            sort = (place, change.type, change.retires)
            if sort not in by_sort:
                by_sort[sort] = router.destinations(proposal)
            by_id[change.id] = by_sort[sort]
    return by_id


def changes_with_ids(ids: Sequence[str], options: Options) -> list[Change]:
    """Return the changes that have exactly these ids, in the ledger's order. An unknown id is left out."""
    with open_env(options, writing=False) as env:
        proposals = moves.as_seen_in(env, changes.with_ids(env.db, env.project, ids), env.project)
        return [proposal.change for proposal in proposals]


def spending(options: Options) -> Spending:
    """Return what has been spent on models lately."""
    with open_env(options, writing=False) as env:
        charges = calls.since(env.db, month_before(env.now))
        return Spending(charges, budget=env.settings.caps.month, now=env.now)


def memory_overview(options: Options) -> MemoryOverview:
    """Return every memory in every store of the options' one project, and what the stores put into a session."""
    with open_env(options, writing=False) as env:
        assert env.project
        (history,) = gather(env, needed=False)
        memory = load(env, history.project)
        measured = measurement(env, [history], [memory])

        root = memory.location.root
        files = Repository(root).files
        stores = inventory.all_stores(memory, files)
        stores_in_use = [store for store in stores if store.contents.memories]
        weights = inventory.weights(stores, root)
        heaviest_agent, its_stores = inventory.heaviest(stores, weights)
        sizes = []
        for store in its_stores:
            weight = weights[store.name]
            sizes.append(LoadedSize(path=store.main_path, tokens=weight.loaded, cut=weight.cut))

        settings = env.settings_for(env.project)
        heavy_files = []
        index: list[IndexLine] = []
        can_slim = False
        for store in stores:
            index += store.contents.index or ()
            if store.name not in weights:
                continue
            tokens = weights[store.name].loaded
            if not is_within_error(tokens, settings.file_tokens):
                heavy_files.append(LoadedSize(path=store.main_path, tokens=tokens, cut=0))
            if store.format.is_instruction_file and Path(store.main_path).is_relative_to(root):
                can_slim = True

        rules = rule_rows(measured)
        provenance = Provenance(env.db, changes.all_changes(env.db, env.project))
        return MemoryOverview(
            stores={store.name: len(store.contents.memories) for store in stores_in_use},
            items=_memory_rows(env, stores_in_use, rules, provenance),
            playbooks=_memory_rows(env, inventory.playbooks(root, files, stores), rules, provenance),
            index=tuple(index),
            agent=heaviest_agent,
            weights=tuple(sizes),
            budget=settings.total_tokens,
            file_budget=settings.file_tokens,
            heavy_files=tuple(heavy_files),
            can_slim=can_slim,
            measurement=measured,
            rules=rules,
            watched=_paths_to_watch(env, stores, root),
            at=env.now,
        )


def _paths_to_watch(env: Env, stores: Sequence[LoadedStore], root: Path) -> tuple[str, ...]:
    """Return the user's settings, the project's root, and each store's loaded file and the folders of its files."""
    paths = {str(env.user_file), str(root)}
    for store in stores:
        paths.add(store.main_path)
        for file in store.contents.texts:
            paths.add(os.path.dirname(file))
    return tuple(paths)


def _memory_rows(
    env: Env, stores: Sequence[LoadedStore], rules: Sequence[RuleRow], provenance: Provenance
) -> tuple[MemoryRow, ...]:
    """Return a row for each memory. Those that a change of ours led to come first."""
    assert env.project
    root = Path(env.project.root)
    rules_by_file = defaultdict(list)
    for rule in rules:
        rules_by_file[rule.path].append(rule)

    rows = []
    for store in stores:
        listed = _listed_notes(store)
        for memory in store.contents.memories:
            loading = _loading_of(memory, store, listed=listed, root=root, now=env.now)
            row = MemoryRow(
                memory=memory,
                reach=loading.reach,
                why=loading.why_never,
                history=tuple(provenance.changes_to(memory)),
                rules=tuple(rule for rule in rules_by_file[memory.file] if has_line(memory, rule.line)),
            )
            rows.append(row)
    return tuple(sorted(rows, key=lambda row: not row.history))


def has_line(memory: Memory, line: int) -> bool:
    """Return whether a line of a memory's file is part of the memory."""
    if memory.kind == "note" and not memory.end:
        return memory.line <= line
    return memory.line <= line <= max(memory.line, memory.end)


def _listed_notes(store: LoadedStore) -> dict[str, bool] | None:
    """Return, for each note in a store's index, whether the agent reads a line for it. None if there is no index."""
    if store.contents.index is None:
        return None
    listed: dict[str, bool] = {}
    for line in store.contents.index:
        if not listed.get(line.target):
            listed[line.target] = line.loads
    return listed


def _loading_of(
    memory: Memory, store: LoadedStore, *, listed: dict[str, bool] | None, root: Path, now: str
) -> _Loading:
    """Return when an agent at the project's root loads a memory. `listed` is what `_listed_notes` returned."""
    if not decay.is_live(memory, store.contents.store_settings.decay, now):
        return _Loading("never", "It has faded, has been replaced, or is not due yet.")
    if memory.is_tree_fact:
        return _Loading("always" if root.is_relative_to(memory.scope) else "on demand")
    if memory.kind != "note":
        return _Loading("always" if store.always else "on demand")
    if listed is None or listed.get(memory.id):
        return _Loading("on demand")
    if memory.id in listed:
        return _Loading("never", "Its line is past where the agent stops reading.")
    return _Loading("never", "The index omits it.")


def day_summaries(options: Options) -> list[DaySummary]:
    """Return a summary of each day that has an entry in the log or a problem, newest first."""
    entries: defaultdict[str, list[PastEntry]] = defaultdict(list)
    decided_later: set[str] = set()
    for entry in log(options):
        standing = []
        if entry.act in _STATUS_AFTER:
            for change in entry.changes:
                if change.id not in decided_later and change.status == _STATUS_AFTER[entry.act]:
                    standing.append(change)
                decided_later.add(change.id)
        entries[day_of(entry.at)].append(PastEntry(entry, tuple(standing)))

    proposed: defaultdict[str, list[Change]] = defaultdict(list)
    decided: defaultdict[str, list[Change]] = defaultdict(list)
    with open_env(options, writing=False) as env:
        problems = _problems_by_day(env)
        for proposal in changes.proposals(env.db, env.project):
            change = proposal.change
            proposed[day_of(change.proposed_at)].append(change)
            decided[day_of(change.decided_at)].append(change)

    summaries = []
    for day in sorted({*entries, *problems}, reverse=True):
        charges: list[Charge] = []
        for past in entries[day]:
            charges += past.entry.calls
        summary = DaySummary(
            day=day,
            runs=len({past.entry.id for past in entries[day] if past.entry.act == "run"}),
            tally=tally.tally(proposed[day], decided[day], dwelling=0, recalled=0),
            discarded=tuple(change for change in decided[day] if change.status == "discarded"),
            net_tokens=sum(change.tokens for change in decided[day] if change.status == "applied"),
            usd=sum(charge.usd for charge in charges),
            problems=tuple(dict.fromkeys(problems[day])),
            entries=tuple(past for past in entries[day] if past.entry.changes),
        )
        summaries.append(summary)
    return summaries


def _problems_by_day(env: Env) -> defaultdict[str, list[str]]:
    """Return a message for each failure of a run and each withdrawn batch, leaving out other projects' own."""
    problems = defaultdict(list)
    for run in trail.read(env.db, RunRecord, env.since):
        for failure in run.failures:
            failed_root = failure.project or run.project  # Empty if it stopped a run over all projects.
            if not failed_root or _is_shown(env, failed_root):
                problems[day_of(run.at)].append(failure.message)
    for anomaly in trail.read(env.db, Anomaly, env.since):
        if _is_shown(env, anomaly.project):
            problems[day_of(anomaly.at)].append(f"A batch was withdrawn. {anomaly.detail}")
    return problems


def _is_shown(env: Env, root: str) -> bool:
    """Return whether the page is about the project with this root."""
    return env.project is None or env.project.root == root
