"""Curating: the questions about existing memory that only a model can settle, and what it has said of them.

A tidy pass raises a question. A model or an agent answers it once, and the ledger keeps the judgement. On every later
run the same pass turns that judgement into a fix, under the same guards as its own fixes.
"""

from typing import Literal

from msgspec import Struct

from dreaming.records.answers import CurationOp
from dreaming.records.contents import Level
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id

# "describe": what belongs at a level. "review": whether a memory holds, is a copy, and is in its right place.
# "pattern": what some entries have in common. "distil": which few facts every session should start with.
QuestionKind = Literal["describe", "review", "pattern", "distil"]


class Question(Struct, frozen=True, kw_only=True):
    """One thing that a model is to be asked."""

    id: str  # It holds until what is asked about changes, and so the question is not asked twice.
    kind: QuestionKind
    store: str
    # What an answer would change, as it is now: a level, an importance or a text. An answer lapses if this changes.
    state: str = ""
    memories: tuple[Memory, ...] = ()
    levels: tuple[Level, ...] = ()  # The level to describe, or the levels that the memory could move to.
    top: str = ""  # The folder of the topmost level, from which levels are named.
    notes: tuple[str, ...] = ()  # What code has found out, and the model cannot.
    words: int = 0  # The most that a new text may have.


class JudgedEdit(Struct, frozen=True, omit_defaults=True):
    """An edit of a model's that has passed the checks."""

    op: CurationOp
    reason: str
    text: str = ""
    summary: str = ""
    level: str = ""  # A folder.
    importance: int = 0
    others: tuple[str, ...] = ()  # For a merge, the `wording_of` each memory that is to be folded in.


class Judgement(Struct, frozen=True):
    """The answer to one question. With no edits, all is to stay as it is."""

    author: str
    state: str  # That of the question, when it was answered.
    edits: tuple[JudgedEdit, ...] = ()

    def edit(self, op: CurationOp) -> JudgedEdit | None:
        """Return the edit with this op, or None if there is none."""
        for edit in self.edits:
            if edit.op == op:
                return edit
        return None


class Curation(Struct, frozen=True):
    """All that has been judged in one project."""

    judgements: dict[str, Judgement] = {}  # By the id of the question, the oldest first.
    rationales: dict[str, str] = {}  # By store, what the latest reading made of it as a whole.


def wording_of(memory: Memory) -> str:
    """Return a digest of a memory's name and words, which holds wherever the memory is moved."""
    return short_id(memory.id, memory.summary, memory.text)
