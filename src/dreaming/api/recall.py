"""Searching a project's memory."""

from collections.abc import Sequence

from dreaming.errors import DreamingError
from dreaming.ledger import trail
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.planning import decay
from dreaming.records.contents import Decay
from dreaming.records.memories import Memory
from dreaming.records.stats import Hit, RecallResult
from dreaming.records.trail import RecallRecord
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory
from dreaming.text.normalize import normalized_tokens
from dreaming.text.similarity import tokens

_OVERHEAD = 80  # Characters that showing a memory takes, besides its text.


def _relevance(memory: Memory, query: str, tags: Sequence[str]) -> float:
    """The share of the words that it has, or of the tags, or the mean of both."""
    text, words = " ".join([memory.title, memory.summary, memory.text, *memory.tags]), tokens(query)
    shares = [len(words & tokens(text)) / len(words) if words else float(query.lower() in text.lower())] * bool(query)
    shares += [sum(tag.lower() in memory.tags for tag in tags) / len(tags)] if tags else []
    return sum(shares) / len(shares) if shares else 0.5


def _ranked(context: ProjectMemory, query: str, tags: Sequence[str]) -> list[Hit]:
    stores, now, hits = context.by_name, context.location.now, {}
    others = (
        memory
        for each in context.contents
        if each.store_settings.decay.cross_project_search
        for memory in each.elsewhere
    )
    for memory in sorted((*context.in_view, *others), key=lambda each: each.written):  # Of two copies, the newer.
        rules = stores[memory.store].store_settings.decay
        if decay.is_live(memory, rules, now) and (relevance := _relevance(memory, query, tags)):
            score = decay.trust(memory, rules, now) * (0.5 + relevance)
            hits[normalized_tokens(f"{memory.summary} {memory.text}")] = Hit(round(score, 3), memory)
    return sorted(hits.values(), key=lambda each: -each.score)


def recall(
    query: str = "", options: Options | None = None, *, tags: Sequence[str] = (), limit: int | None = None
) -> RecallResult:
    """The memories that match, the most trusted and most relevant first, within a budget."""
    with open_env(options, writing=False) as env:
        if env.project is None:
            raise DreamingError("recall searches one project. Leave out --all-projects.")
        context = load(env, env.project)
        rules = next(
            (each.store_settings.decay for each in context.contents if each.store_settings.decay != Decay()), Decay()
        )
        ranked, hits, room = _ranked(context, query.strip(), tags), [], 4 * rules.token_budget
        for hit in ranked[: max(0, rules.max_results if limit is None else limit)]:
            if (room := room - len(hit.memory.text) - _OVERHEAD) < 0:
                break
            hits.append(hit)
        if hits:
            trail.add(env.db, RecallRecord(env.now, env.project.root, tuple(each.memory.id for each in hits)))
        return RecallResult(tuple(hits), len(ranked) - len(hits), tuple(env.diagnostics.warnings))
