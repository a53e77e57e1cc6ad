"""The pass that holds the vault against a store of learnings that is kept beside it. It only ever reports.

A note that the store lacks is an `import-candidate`. One that it has retired or contested is a `contradiction`.
"""

from collections.abc import Iterator, Sequence

from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.compare import conflicts, differs
from dreaming.text.similarity import ALIKE, Index, nearest_first
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.pairs import first_claim


def mirror(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each note of the vault that no current learning bears out."""
    notes = []
    mirrors = []
    for store in context.stores:
        contents = store.contents
        if contents.index is not None:
            notes += [memory for memory in contents.memories if memory.kind == "note"]
        if contents.store_settings.mirrors_vault and (contents.memories or contents.retired):
            mirrors.append(store)
    if not notes or not mirrors:
        raise NothingToDoError("There is no vault with a store of learnings beside it.")

    for store in mirrors:
        learnings = (*store.contents.memories, *store.contents.retired)
        index = Index([first_claim(learning) for learning in learnings])
        for note in notes:
            diagnosis = _compare(context, note, store, _alike_learnings(note, learnings, index))
            if diagnosis:
                yield diagnosis


def _alike_learnings(note: Memory, learnings: Sequence[Memory], index: Index) -> list[Memory]:
    """Return the learnings that are like a note's first claim or its summary, the nearest first."""
    matches = index.near(first_claim(note), ALIKE) + index.near(note.summary, ALIKE)
    return [learnings[position] for _, position in sorted(matches, key=nearest_first)]


def _compare(context: TidyContext, note: Memory, store: LoadedStore, alike: Sequence[Memory]) -> Diagnosis | None:
    claim = first_claim(note)
    retired = store.contents.retired
    counterpart = _first_that_agrees(claim, alike)
    if counterpart:
        if counterpart in retired:
            state = "deprecated or superseded"
        elif counterpart.contested:
            state = "contradicted"
        else:
            return None
        message = f"It presents as current what the learning {counterpart.id} said, and that has been {state}."
        return diagnose(context, "contradiction", [note], message, about=counterpart.id)

    for learning in alike:
        if conflicts(claim, first_claim(learning)) and learning not in retired:
            return None  # The pass on contradictions reports it.
    message = f'The store of learnings lacks this note. "dreaming convert vault {store.format.name}" would copy it.'
    return diagnose(context, "import-candidate", [note], message)


def _first_that_agrees(claim: str, learnings: Sequence[Memory]) -> Memory | None:
    for learning in learnings:
        if not differs(claim, first_claim(learning), by_negation=False):
            return learning
    return None
