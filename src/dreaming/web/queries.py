"""The records behind the page's views of memory and of past nights."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from dreaming.api import history as provenance
from dreaming.api import measure
from dreaming.ledger import calls, changes, trail, transcripts
from dreaming.measure import tally
from dreaming.models.spending import month_before
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.measured_rules import AppliedHistory
from dreaming.pipeline.read import gather
from dreaming.planning import decay
from dreaming.records.calls import Charge
from dreaming.records.changes import Change, Entry
from dreaming.records.memories import Memory
from dreaming.records.review_page import DaySummary, LoadedSize, MemoryOverview, MemoryRow, Reach
from dreaming.records.trail import Anomaly, RunRecord
from dreaming.records.verdicts import Verdict
from dreaming.repository.checkout import Repository
from dreaming.settings import Options
from dreaming.stores import inventory
from dreaming.stores.inventory import LoadedStore


def projects(options: Options) -> list[str]:
    """The roots of those that the options are about."""
    with open_env(options, writing=False) as env:
        if env.project:
            return [env.project.root]
        known = {each.root for each in transcripts.projects(env.db)}
        return sorted(filter(os.path.isdir, known | {root for root, _ in changes.rooted_entries(env.db, None)}))


def named(ids: Sequence[str], options: Options) -> list[Change]:
    with open_env(options, writing=False) as env:
        return [each.change for each in changes.proposals(env.db, env.project) if each.change.id in ids]


def _reach(
    memory: Memory, holding: LoadedStore, listed: dict[str, bool] | None, root: Path, now: str
) -> tuple[Reach, str]:
    if not decay.is_live(memory, holding.contents.store_settings.decay, now):
        return "never", "It has faded, been replaced, or is still dwelling."
    if memory.hooked:
        return "always" if root.is_relative_to(memory.scope) else "on demand", ""
    if memory.kind != "note":
        return "always" if holding.always else "on demand", ""
    if listed is None or listed.get(memory.id):
        return "on demand", ""
    return "never", "Its line is past where the agent stops reading." if memory.id in listed else "The index omits it."


def _items(env: Env, held: Sequence[LoadedStore], verdicts: Sequence[Verdict]) -> Iterator[MemoryRow]:
    assert env.project
    judged, root = {each.memory: each for each in verdicts}, Path(env.project.root)
    past = AppliedHistory(changes.proposals(env.db, env.project), everything=True)
    for holding in held:
        index = holding.contents.index
        listed = (
            None if index is None else {each.target: each.loads for each in sorted(index, key=lambda each: each.loads)}
        )
        for memory in holding.contents.memories:
            words = " ".join([memory.id, memory.title, memory.summary, memory.text, *memory.tags]).casefold()
            history = tuple(each.change for each in past.lineage(memory))
            yield MemoryRow(memory, *_reach(memory, holding, listed, root, env.now), history, judged.get(memory), words)


def holdings(options: Options) -> MemoryOverview:
    """Every store of one project."""
    with open_env(options, writing=False) as env:
        assert env.project
        (history,) = gather(env, needed=False)
        context = load(env, history.project)
        measured = measure.measurement(env, [history], [context])
        root = context.location.root
        found = inventory.all_stores(context, Repository(root).files)
        held = [each for each in found if each.contents.memories]
        sizes = inventory.weights(found, root)
        agent, heaviest = inventory.heaviest(found, sizes)
        files = {path for each in found for path in each.contents.texts}
        watched = {*(each.loaded for each in found), *map(os.path.dirname, files), str(root), str(env.user_file)}
        return MemoryOverview(
            {each.store: len(each.contents.memories) for each in held},
            tuple(sorted(_items(env, held, measured.verdicts), key=lambda each: not each.history)),
            agent,
            tuple(LoadedSize(each.loaded, *sizes[each.store]) for each in heaviest),
            env.settings_for(env.project).total_tokens,
            measured,
            tuple(watched),
            env.now,
        )


def spending(options: Options) -> tuple[list[Charge], float, str]:
    """The calls of the last 30 days for all projects, the budget for those, and the time."""
    with open_env(options, writing=False) as env:
        return calls.since(env.db, month_before(env.now)), env.settings.caps.month, env.now


def nights(options: Options) -> list[DaySummary]:
    """Newest first."""
    entries: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in provenance.log(options):
        entries[entry.at[:10]].append(entry)
    problems, proposed, decided = defaultdict(list), defaultdict(list), defaultdict[str, list[Change]](list)
    with open_env(options, writing=False) as env:
        root = env.project.root if env.project else ""
        for pulse in trail.read(env.db, RunRecord, env.since):
            own = (each for each in pulse.failures if not root or (each.project or pulse.project) in ("", root))
            for failure in own:
                problems[pulse.at[:10]].append(failure.message)
        for fault in (each for each in trail.read(env.db, Anomaly, env.since) if root in ("", each.project)):
            problems[fault.at[:10]].append(f"A batch was withdrawn. {fault.detail}")
        for change in (each.change for each in changes.proposals(env.db, env.project)):
            proposed[change.proposed_at[:10]].append(change)
            decided[change.decided_at[:10]].append(change)
    return [
        DaySummary(
            day,
            len({each.id for each in entries[day] if each.act == "run"}),
            tally.tally(proposed[day], decided[day], 0, 0),
            tally.discards(decided[day]),
            sum(each.tokens for each in decided[day] if each.status == "applied"),
            sum(charge.usd for each in entries[day] for charge in each.calls),
            tuple(dict.fromkeys(problems[day])),
            tuple(each for each in entries[day] if each.changes),
        )
        for day in sorted({*entries, *problems}, reverse=True)
    ]
