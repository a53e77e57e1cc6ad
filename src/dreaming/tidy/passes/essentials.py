"""The pass for a store whose always-loaded file has a limit in words. It keeps that file short, and never empty."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.records.actions import Move, Repair
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.redaction import MARK
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose, diagnose_file, new_finding

_MIN_IMPORTANCE = 8  # Of an entry that is worth loading into every session.
_MAX_FACTS = 8  # That an empty file is started with.


def essentials(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield `over-budget` for each such file that is too long, and `index-drift` for each that lists nothing."""
    stores = []
    for store in context.stores:
        if store.contents.store_settings.words and store.main_path not in store.contents.unread:
            stores.append(store)
    if not stores:
        raise NothingToDoError("No store has such a file.")

    for store in stores:
        word_count = len(store.contents.texts.get(store.main_path, "").split())
        spare_words = store.contents.store_settings.words - word_count
        bullets = [memory for memory in store.contents.memories if memory.file == store.main_path]
        if spare_words < 0:
            yield _diagnose_too_long(context, store, bullets, excess=-spare_words)
        elif not bullets:
            facts = _most_important_facts(context, store, spare_words)
            if facts:
                yield _diagnose_empty(context, store, facts)


def _words_as_bullet(text: str) -> int:
    return len(text.split()) + 1  # The dash counts as a word.


def _diagnose_too_long(context: TidyContext, store: LoadedStore, bullets: Sequence[Memory], excess: int) -> Diagnosis:
    """Return a diagnosis whose fix moves the last bullets into the logs, if that is enough. The first one stays."""
    message = f"It has {excess} more words than the {store.contents.store_settings.words} that fit its 200 tokens."
    moving: list[Memory] = []
    words_saved = 0
    for bullet in reversed(bullets[1:]):
        if bullet.pinned or bullet.anchors or not context.is_editable(bullet):
            continue
        moving.insert(0, bullet)
        words_saved += _words_as_bullet(bullet.text)
        if words_saved >= excess:
            message += f" The last {len(moving)} can go into the logs."
            return diagnose(context, "over-budget", moving, message, action=Move(targets=tuple(moving)))
    finding = new_finding(context, "over-budget", message, store=store.name, path=store.main_path, id_parts=[message])
    return Diagnosis(finding)


def _most_important_facts(context: TidyContext, store: LoadedStore, spare_words: int) -> list[str]:
    """Return the gists of the most important entries, as far as they fit."""
    facts = []
    for memory in sorted(store.contents.memories, key=lambda memory: -memory.importance):
        if memory.importance < _MIN_IMPORTANCE or memory.contested or memory.successor:
            continue
        gist = memory.gist
        if gist and MARK not in gist and context.is_editable(memory) and _words_as_bullet(gist) <= spare_words:
            spare_words -= _words_as_bullet(gist)
            facts.append(gist)
    return facts[:_MAX_FACTS]


def _diagnose_empty(context: TidyContext, store: LoadedStore, facts: list[str]) -> Diagnosis:
    message = "It lists no fact, so the agent starts without its most important entries."
    finding = new_finding(context, "index-drift", message, store=store.name, path=store.main_path, id_parts=facts)
    repair = Repair("list", store.name, text="\n".join(facts))
    return replace(diagnose_file(context, finding, repair, quote=facts[0]), low_confidence=True)
