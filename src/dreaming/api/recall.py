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
from dreaming.text.similarity import Index, tokens

_OVERHEAD = 80  # Characters that showing a memory takes, besides its text.
_CHARACTERS_PER_TOKEN = 4


def recall(
    query: str = "", options: Options | None = None, *, tags: Sequence[str] = (), limit: int | None = None
) -> RecallResult:
    """Return the memories that match, the most trusted and most relevant first, within a budget."""
    with open_env(options, writing=False) as env:
        if env.project is None:
            raise DreamingError("recall searches one project. Leave out --all-projects.")
        project_memory = load(env, env.project)
        limits = _search_limits(project_memory)
        if limit is None:
            limit = limits.max_results
        ranked = _ranked_hits(project_memory, query.strip(), tags)

        hits = []
        room = _CHARACTERS_PER_TOKEN * limits.token_budget
        for hit in ranked[: max(0, limit)]:
            size = len(hit.memory.text) + _OVERHEAD
            if size <= room:  # One long note does not keep out the short ones after it.
                room -= size
                hits.append(hit)
        if hits:
            trail.add(env.db, RecallRecord(env.now, env.project.root, tuple(hit.memory.id for hit in hits)))
        return RecallResult(tuple(hits), more=len(ranked) - len(hits), warnings=tuple(env.diagnostics.warnings))


def rank_memories(query: str, memories: Sequence[Memory]) -> list[Memory]:
    """Return those of the memories that match a query, the most relevant first, whatever their trust.

    Words match by their stems. Last come the memories that only have the query inside a word or an id.
    """
    query = query.strip()
    if not query:
        return list(memories)
    share_by_memory = {}
    for memory in memories:
        text = _searchable(memory)
        share = _share_of_words(query, text)
        if share or query.casefold() in f"{memory.id} {text}".casefold():
            share_by_memory[memory] = share
    return sorted(_closest_first(query, list(share_by_memory)), key=lambda memory: -share_by_memory[memory])


def _search_limits(project_memory: ProjectMemory) -> Decay:
    """Return the settings of the first store that has its own, or else the defaults."""
    for contents in project_memory.contents:
        if contents.store_settings.decay != Decay():
            return contents.store_settings.decay
    return Decay()


def _ranked_hits(project_memory: ProjectMemory, query: str, tags: Sequence[str]) -> list[Hit]:
    now = project_memory.location.now
    memories = list(project_memory.in_view)
    for contents in project_memory.contents:
        if contents.store_settings.decay.cross_project_search:
            memories += contents.elsewhere

    hit_by_words = {}
    for memory in sorted(memories, key=lambda memory: memory.written):  # Of two copies, the newer stays.
        rules = project_memory.by_name[memory.store].store_settings.decay
        if not decay.is_live(memory, rules, now):
            continue
        relevance = _relevance(memory, query, tags)
        if relevance:
            score = decay.trust(memory, rules, now) * (0.5 + relevance)
            hit_by_words[normalized_tokens(f"{memory.summary} {memory.text}")] = Hit(round(score, 3), memory)
    hit_by_memory = {hit.memory: hit for hit in hit_by_words.values()}
    hits = [hit_by_memory[memory] for memory in _closest_first(query, list(hit_by_memory))]
    return sorted(hits, key=lambda hit: -hit.score)


def _closest_first(query: str, memories: Sequence[Memory]) -> list[Memory]:
    """Return the memories by how much each is about the query, which decides between those with as many of its words.

    First come those that have the words in their opening, and not just in passing or in a heading. Of those, what was
    learned comes before an instruction file's own lines. Then rare words and short texts count for more.
    """
    if not query:
        return list(memories)
    openings = [f"{memory.summary} {memory.first_paragraph}" for memory in memories]
    cosines = {position: score for score, position in Index(openings).near(query, least=0)}

    def closeness(position: int) -> tuple[float, bool, float]:
        is_learned = memories[position].kind != "rule"
        return _share_of_words(query, openings[position]), is_learned, cosines.get(position, 0)

    return [memories[position] for position in sorted(range(len(memories)), key=closeness, reverse=True)]


def _searchable(memory: Memory) -> str:
    return " ".join([memory.title, memory.summary, memory.text, *memory.tags])


def _relevance(memory: Memory, query: str, tags: Sequence[str]) -> float:
    """Return the share of the query's words that it has, or of the tags, or the mean of both."""
    shares = []
    if query:
        shares.append(_share_of_words(query, _searchable(memory)))
    if tags:
        matching = [tag for tag in tags if tag.lower() in memory.tags]
        shares.append(len(matching) / len(tags))
    if not shares:
        return 0.5  # Nothing was asked for, so everything matches as well as anything.
    return sum(shares) / len(shares)


def _share_of_words(query: str, text: str) -> float:
    words = tokens(query)
    if words:
        return len(words & tokens(text)) / len(words)
    return 1.0 if query.lower() in text.lower() else 0.0
