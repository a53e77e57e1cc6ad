"""The pass for a store whose always-loaded file has a limit in words. It keeps that file short, and never empty."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.records.actions import Move, Repair, Update
from dreaming.records.curation import JudgedEdit, Question, wording_of
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.stores.editing.comments import without_comments
from dreaming.stores.editing.escaping import squeeze
from dreaming.stores.inventory import LoadedStore
from dreaming.text.redaction import MARK
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import as_judged, diagnose, diagnose_file, new_finding

_MIN_IMPORTANCE = 8  # Of an entry that is worth loading into every session.
_MAX_FACTS = 8  # That an empty file is started with.
# The entries that a model distils the facts from.
_MIN_IMPORTANCE_SHOWN = 7
_MAX_ENTRIES_SHOWN = 30


def essentials(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield `over-budget` for each such file that is too long, and `index-drift` for each that lists wrong facts."""
    stores = []
    for store in context.stores:
        if store.contents.store_settings.words and store.main_path not in store.contents.unread:
            stores.append(store)
    if not stores:
        raise NothingToDoError("No store has a file of critical facts.")

    for store in stores:
        yield from _diagnose_file(context, store)


def _diagnose_file(context: TidyContext, store: LoadedStore) -> Iterator[Diagnosis]:
    """Yield a model's new list of facts if there is one, and otherwise what counting words calls for."""
    text = store.contents.texts.get(store.main_path, "")
    limit = store.contents.store_settings.words
    spare_words = limit - len(without_comments(text).split())  # A comment gives way before any fact does.
    bullets = [memory for memory in store.contents.memories if memory.file == store.main_path]

    distilled = _distilled(context, store, bullets, spare_words)
    if distilled:
        yield distilled
        return
    if len(text.split()) > limit and without_comments(text) != text:
        yield _diagnose_comments(context, store, text)
    if spare_words < 0:
        yield _diagnose_too_long(context, store, bullets, excess=-spare_words)
    elif not bullets:
        facts = _most_important_facts(context, store, spare_words)
        if facts:
            yield _diagnose_empty(context, store, facts)


def _distilled(
    context: TidyContext, store: LoadedStore, bullets: Sequence[Memory], spare_words: int
) -> Diagnosis | None:
    """Return the diagnosis whose fix is a model's new list of facts, or None if no model has one to offer."""
    entries = []
    for memory in sorted(store.contents.memories, key=lambda memory: -memory.importance):
        if memory.importance >= _MIN_IMPORTANCE_SHOWN and not memory.successor:
            entries.append(memory)
    entries = entries[:_MAX_ENTRIES_SHOWN]
    if not context.is_curated(store) or (not entries and spare_words >= 0):
        return None

    changeable = [bullet for bullet in bullets if not (bullet.pinned or bullet.anchors or MARK in bullet.text)]
    state = short_id(*map(wording_of, bullets))
    question = Question(
        id=short_id("distil", state if spare_words < 0 else "", *sorted(map(wording_of, entries))),
        kind="distil",
        store=store.name,
        state=state,
        memories=(*changeable, *entries),
        words=spare_words + sum(_words_as_bullet(bullet.text) for bullet in changeable),
    )
    judgement = context.ask(question)
    edit = judgement.edit("distil") if judgement else None
    if judgement is None or edit is None or judgement.state != state:
        return None
    diagnosis = _diagnose_new_list(context, store, changeable, edit)
    return as_judged(diagnosis, judgement) if diagnosis else None


def _diagnose_new_list(
    context: TidyContext, store: LoadedStore, bullets: Sequence[Memory], edit: JudgedEdit
) -> Diagnosis | None:
    """Return the diagnosis that touches only the bullets in which a new list differs, or None if it differs in none."""
    facts = edit.text.split("\n")
    old_facts = [squeeze(bullet.text) for bullet in bullets]
    new_facts = [fact for fact in facts if fact not in old_facts]
    leaving = [bullet for bullet in bullets if squeeze(bullet.text) not in facts]
    if not all(map(context.is_editable, leaving)):
        return None
    message = f"Its facts no longer stand for the entries. {edit.reason}"
    if leaving and new_facts:
        update = Update(targets=tuple(leaving), text="\n- ".join(new_facts))
        return diagnose(context, "index-drift", leaving, message, about=edit.text, action=update)
    if leaving:
        return diagnose(context, "index-drift", leaving, message, action=Move(targets=tuple(leaving)))
    if not new_facts:
        return None
    finding = new_finding(context, "index-drift", message, store=store.name, path=store.main_path, id_parts=new_facts)
    return diagnose_file(context, finding, Repair("list", store.name, text="\n".join(new_facts)), quote=new_facts[0])


def _diagnose_comments(context: TidyContext, store: LoadedStore, text: str) -> Diagnosis:
    word_count = len(text.split())
    in_comments = word_count - len(without_comments(text).split())
    limit = store.contents.store_settings.words
    message = f"It has {word_count} words, of {limit} at most, and {in_comments} of them are in comments."
    finding = new_finding(context, "over-budget", message, store=store.name, path=store.main_path, id_parts=[message])
    return diagnose_file(context, finding, Repair("drop-comments", store.name), quote=text, needs_a_person=True)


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
