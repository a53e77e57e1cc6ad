"""Guards on an apply as a whole: that it takes away only what it says, and not too much at once."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.changes import Change
from dreaming.records.memories import Memory, link_key, stranded
from dreaming.stores.registry import open_store

_MANY, _SHARE = 5, 1 / 3


def take(changes: Sequence[Change]) -> list[Memory]:
    """Every memory, as it is on disk, of the stores that these changes write to."""
    stores = {name for change in changes if not change.report for name in change.stores}
    return [memory for name in sorted(stores) for memory in open_store(name).load(Draft()).memories]


def _lost(before: Sequence[Memory], after: Sequence[Memory], changes: Sequence[Change]) -> Iterator[Memory]:
    """A note must still be there under its name, a line with its words, and a pinned one with both."""
    explained = [each for change in changes for each in change.retires]
    for change in changes:
        renamed = open_store(change.store).renames(change)
        explained += (each for each in (change.revises, *change.moves) if each and (renamed or each.kind != "note"))
    copies = {(name, each.id) for change in changes for name in change.mirrors for each in change.touched}
    explained += (each for each in before if (each.store, each.id) in copies)
    was, now, meant = (Counter((each.store, each.id) for each in group) for group in (before, after, explained))
    yield from (change.keeps for change in changes if change.keeps and not now[change.keeps.store, change.keeps.id])
    gone, words = was - now - meant, {(each.store, each.id, each.text) for each in after if each.pinned}
    yield from (each for each in before if (each.store, each.id) in gone)
    yield from (
        each for each in before if each.pinned and each.hooked and (each.store, each.id, each.text) not in words
    )


def verify(before: Sequence[Memory], changes: Sequence[Change]) -> None:
    after, changes = take(changes), [change for change in changes if not change.report]
    advice = "Every file was put back. Apply the changes one at a time to find the cause, and reject that one."
    if lost := next(_lost(before, after, changes), None):
        raise DreamingError(f"After the write, {lost.place} was gone or altered, and no change explains that. {advice}")
    sound = {(each.id, link_key(name)) for each in before for name in each.links}
    sound -= {(each.id, link_key(name)) for each, name, _ in stranded(before)}
    for citer, name, _ in stranded(after):
        if (citer.id, link_key(name)) in sound:
            raise DreamingError(f"After the write, {citer.id} could no longer reach {name}, which it cites. {advice}")


def mass_archive(changes: Sequence[Change]) -> str:
    """A warning, if these would empty much of a store. Folding copies into what stays does not count."""
    counts = Counter(
        each.store for change in changes if change.op == "archive" or change.author for each in change.retires
    )
    for store, number in counts.items():
        held = open_store(store).load(Draft()).memories if number >= _MANY else ()
        if held and number > _SHARE * len(held):
            return f"This plan would archive {number} of the {len(held)} memories in {store}."
    return ""
