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
from dreaming.pipeline import moves
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.measured_rules import AppliedHistory
from dreaming.pipeline.read import gather
from dreaming.planning import decay
from dreaming.records.calls import Charge
from dreaming.records.changes import Change, Entry
from dreaming.records.memories import Memory
from dreaming.records.review_page import DaySummary, LoadedSize, MemoryOverview, MemoryRow, Reach
from dreaming.records.times import day_of
from dreaming.records.trail import Anomaly, RunRecord
from dreaming.records.verdicts import Verdict
from dreaming.repository.checkout import Repository
from dreaming.settings import Options
from dreaming.stores import inventory
from dreaming.stores.inventory import LoadedStore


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


def changes_with_ids(ids: Sequence[str], options: Options) -> list[Change]:
    """Return the changes that have exactly these ids, in the ledger's order. An unknown id is left out."""
    with open_env(options, writing=False) as env:
        proposals = moves.as_seen_in(env, changes.proposals(env.db, env.project), env.project)
        return [proposal.change for proposal in proposals if proposal.change.id in ids]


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
        stores = inventory.all_stores(memory, Repository(root).files)
        stores_in_use = [store for store in stores if store.contents.memories]
        weights = inventory.weights(stores, root)
        heaviest_agent, its_stores = inventory.heaviest(stores, weights)
        sizes = []
        for store in its_stores:
            weight = weights[store.name]
            sizes.append(LoadedSize(path=store.main_path, tokens=weight.loaded, cut=weight.cut))

        return MemoryOverview(
            stores={store.name: len(store.contents.memories) for store in stores_in_use},
            items=_memory_rows(env, stores_in_use, measured.verdicts),
            agent=heaviest_agent,
            weights=tuple(sizes),
            budget=env.settings_for(env.project).total_tokens,
            measurement=measured,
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


def _memory_rows(env: Env, stores: Sequence[LoadedStore], verdicts: Sequence[Verdict]) -> tuple[MemoryRow, ...]:
    """Return a row for each memory. Those that a change of ours led to come first."""
    assert env.project
    root = Path(env.project.root)
    verdict_by_memory = {verdict.memory: verdict for verdict in verdicts}
    applied = AppliedHistory(changes.proposals(env.db, env.project), everything=True)

    rows = []
    for store in stores:
        listed = _listed_notes(store)
        for memory in store.contents.memories:
            loading = _loading_of(memory, store, listed=listed, root=root, now=env.now)
            searchable = [memory.id, memory.title, memory.summary, memory.text, *memory.tags]
            row = MemoryRow(
                memory=memory,
                reach=loading.reach,
                why=loading.why_never,
                history=tuple(proposal.change for proposal in applied.lineage(memory)),
                verdict=verdict_by_memory.get(memory),
                words=" ".join(searchable).casefold(),
            )
            rows.append(row)
    return tuple(sorted(rows, key=lambda row: not row.history))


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
        return _Loading("never", "It has faded, been replaced, or is still dwelling.")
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
    entries: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in log(options):
        entries[day_of(entry.at)].append(entry)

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
        for entry in entries[day]:
            charges += entry.calls
        summary = DaySummary(
            day=day,
            runs=len({entry.id for entry in entries[day] if entry.act == "run"}),
            tally=tally.tally(proposed[day], decided[day], dwelling=0, recalled=0),
            discards=tally.discards(decided[day]),
            net_tokens=sum(change.tokens for change in decided[day] if change.status == "applied"),
            usd=sum(charge.usd for charge in charges),
            problems=tuple(dict.fromkeys(problems[day])),
            entries=tuple(entry for entry in entries[day] if entry.changes),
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
