"""`import-candidate`, and `contradiction`: the vault held against a store kept beside it. Only ever a report."""

from collections.abc import Iterator, Sequence

from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.text.compare import conflicts, differs
from dreaming.text.similarity import ALIKE, Index
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.pairs import claims


def _point(memory: Memory) -> str:
    return " ".join(claims(memory)[:1])


def _compared(survey: TidyContext, note: Memory, store: str, near: Sequence[Memory]) -> Diagnosis | None:
    saying = [each for each in near if not differs(_point(note), _point(each), by_negation=False)]
    retired = survey.holding[store].contents.retired
    if any(not each.contested and each not in retired for each in saying[:1]):
        return None
    if saying:
        state = "deprecated or superseded" if saying[0] in retired else "contradicted"
        message = f"It presents as current what the learning {saying[0].id} said, and that has been {state}."
        return survey.issue("contradiction", [note], message, about=saying[0].id)
    if any(conflicts(_point(note), _point(each)) and each not in retired for each in near):
        return None  # The pass on contradictions has it.
    message = f'No learning says this. "dreaming convert vault {survey.holding[store].format.name}" would copy it.'
    return survey.issue("import-candidate", [note], message)


def mirror(survey: TidyContext) -> Iterator[Diagnosis]:
    notes = [
        each for _, one in survey.contents() if one.index is not None for each in one.memories if each.kind == "note"
    ]
    stores = [
        (store, each)
        for store, each in survey.contents()
        if each.store_settings.mirrors_vault and (each.memories or each.retired)
    ]
    if not notes or not stores:
        raise NothingToDoError("There is no vault with a store of learnings beside it.")
    for store, contents in stores:
        learnings = (*contents.memories, *contents.retired)
        index = Index([_point(each) for each in learnings])
        for note in notes:
            scores = sorted(
                (-score, at) for text in (_point(note), note.summary) for score, at in index.near(text, ALIKE)
            )
            if issue := _compared(survey, note, store, [learnings[at] for _, at in scores]):
                yield issue
