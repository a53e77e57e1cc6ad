"""Guards on an apply as a whole: that it takes away only what it says, and not too much at once."""

from collections import Counter
from collections.abc import Sequence

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.stores.formats import open_store

_MANY, _SHARE = 5, 1 / 3


def take(changes: Sequence[Change]) -> list[Memory]:
    """Every memory, as it is on disk, of the stores that these changes write to."""
    stores = {name for change in changes if not change.report for name in change.stores}
    return [memory for name in sorted(stores) for memory in open_store(name).load(Draft()).memories]


def verify(before: Sequence[Memory], changes: Sequence[Change]) -> None:
    """A note must still be there under its name, and a line with its words."""
    explained = [each for change in changes if not change.report for each in change.retires]
    explained += [change.revises for change in changes if change.revises and change.revises.kind != "note"]
    after = Counter((each.store, each.id) for each in take(changes))
    gone = (
        Counter((each.store, each.id) for each in before) - after - Counter((each.store, each.id) for each in explained)
    )
    missing = [change.keeps for change in changes if change.keeps and not after[change.keeps.store, change.keeps.id]]
    if lost := next(iter(missing or [each for each in before if (each.store, each.id) in gone]), None):
        raise DreamingError(
            f"After the write, {lost.place} was gone or altered, and no change explains that. Every file was put back. "
            "Apply the changes one at a time to find the cause, and reject that one."
        )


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
