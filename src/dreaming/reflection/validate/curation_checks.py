"""The checks on a model's answer to a sheet of questions about existing memory.

Every fix that comes of such an answer waits for a person. So a rewording may put an old order in new words, but it may
not lose a fact, or bring a command, a path or a number that the memories do not have.
"""

import os
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from dreaming.records.actions import Update
from dreaming.records.answers import CurationEdit, CurationOp
from dreaming.records.curation import JudgedEdit, Judgement, Question, QuestionKind, wording_of
from dreaming.records.lessons import Lesson, Skipped
from dreaming.records.memories import Memory
from dreaming.reflection.validate import rewrites
from dreaming.reflection.validate.cleaning import one_clean_line
from dreaming.reflection.validate.grounding import why_ungrounded
from dreaming.text.display import full_stop, sanitize
from dreaming.text.literals import facts, lacks
from dreaming.text.redaction import MARK, excerpt
from dreaming.text.sentences import capitalized

# The most characters of each.
_MAX_TEXT = 20_000
_MAX_HOOK = 500
_MAX_REASON = 300
_MAX_RATIONALE = 800
_MAX_TITLE = 100  # Of the note that an edit was refused.

_MAX_CRITICAL_FACTS = 8
_FEWEST_IN_A_PATTERN = 3
_IMPORTANCES = range(1, 11)

# The checks of a rewrite allow for what its lesson's quotes correct. These rewrites stand on no lesson.
_NO_LESSON = Lesson(key="", title="", when="", do="", because="", evidence=(), score=0)


class Shown(Struct, frozen=True):
    """What a model was shown on one sheet, and so may refer to."""

    questions: Sequence[Question]
    memory_by_name: Mapping[str, Memory]


class _RefusedError(Exception):
    """An edit cannot be taken. The message says why."""


_Checked = tuple[Question, JudgedEdit]


def judge(edits: Sequence[CurationEdit], shown: Shown, author: str) -> tuple[dict[str, Judgement], list[Skipped]]:
    """Return a judgement on each question that was shown, by its id, and a note for each edit that is refused."""
    edits_by_question: dict[str, list[JudgedEdit]] = {question.id: [] for question in shown.questions}
    refused = []
    for edit in edits:
        try:
            question, checked = _CHECKS[edit.op](edit, shown)
        except _RefusedError as error:
            title = one_clean_line(" ".join([edit.op, *edit.targets, edit.level]))
            refused.append(Skipped(excerpt(title, _MAX_TITLE), "refused", str(error)))
        else:
            edits_by_question[question.id].append(checked)

    judgements = {}
    for question in shown.questions:
        judgements[question.id] = Judgement(author, question.state, tuple(edits_by_question[question.id]))
    return judgements, refused


def clean_rationale(text: str) -> str:
    """Return a model's rationale as one line that is safe to write."""
    return full_stop(excerpt(one_clean_line(text), _MAX_RATIONALE)) if text.strip() else ""


def name_of_level(folder: str, top: str) -> str:
    """Return the name under which a model is shown a level: its path from the top's own name on, as in "firm/till/"."""
    path = os.path.relpath(folder, os.path.dirname(top))
    return f"{path.replace(os.sep, '/')}/"


# One memory


def _check_wordless(edit: CurationEdit, shown: Shown) -> _Checked:
    """Check an `archive`, a `contest` or a `verify`."""
    question, memory = _reviewed_note(edit, shown)
    if edit.op == "verify" and not memory.is_tree_fact:
        raise _RefusedError("its store keeps no record of checked claims")
    reason = _reason(edit)
    if edit.op == "contest":  # Its reason goes into memory.
        _require_grounded(reason, list(shown.memory_by_name.values()), list(shown.memory_by_name))
    return question, JudgedEdit(edit.op, reason)


def _check_move(edit: CurationEdit, shown: Shown) -> _Checked:
    question, _ = _reviewed(edit, shown)
    for level in question.levels:
        if _means_level(edit.level, level.folder, question.top):
            return question, JudgedEdit("move", _reason(edit), level=level.folder)
    raise _RefusedError("a memory moves only to a level that was shown, above or below its own")


def _check_rescore(edit: CurationEdit, shown: Shown) -> _Checked:
    question, memory = _reviewed_note(edit, shown)
    if not memory.importance or not memory.end:  # Only an entry of a log has lines of its own for a score.
        raise _RefusedError("it has no importance that could be changed")
    if edit.importance not in _IMPORTANCES or edit.importance == memory.importance:
        raise _RefusedError("it needs a new importance from 1 to 10")
    return question, JudgedEdit("rescore", _reason(edit), importance=edit.importance)


def _check_update(edit: CurationEdit, shown: Shown) -> _Checked:
    question, memory = _reviewed_note(edit, shown)
    text = _new_body(edit, [memory])
    summary = _new_hook(edit, [memory], shown)
    if text in ("", memory.text) and summary in ("", memory.summary):
        raise _RefusedError('update needs a new "text" or "summary"')
    if MARK in memory.text + memory.summary:
        raise _RefusedError("it holds something redacted, which a rewrite would lose")
    if summary:
        lost = lacks(f"{summary} {text or memory.text}", facts(memory.summary))
        if lost:
            raise _RefusedError(f"it would lose facts of its hook: {excerpt(', '.join(lost), _MAX_REASON)}")
    return question, JudgedEdit("update", _reason(edit), text=text, summary=summary)


def _check_merge(edit: CurationEdit, shown: Shown) -> _Checked:
    memories = _targets(edit, shown)
    if len(memories) < 2 or any(memory.kind != "note" for memory in memories):
        raise _RefusedError("a merge needs two notes or more")
    try:
        text = _new_body(edit, memories)
    except _RefusedError:
        text = ""  # Code then keeps every sentence of them all, which is always safe.
    summary = _new_hook(edit, memories, shown)

    for memory in memories:
        question = _question_on(memory, "review", shown)
        if question:
            others = tuple(wording_of(other) for other in memories if other != memory)
            return question, JudgedEdit("merge", _reason(edit), text=text, summary=summary, others=others)
    raise _RefusedError("none of its targets was up for review")


def _new_body(edit: CurationEdit, memories: Sequence[Memory]) -> str:
    """Return an edit's text for these memories, or "" if it has none."""
    text = sanitize(edit.text[:_MAX_TEXT].replace("\r\n", "\n"))
    if not text:
        return ""
    text = rewrites.completed(text, memories)
    loss = rewrites.what_it_loses(Update(targets=tuple(memories), text=text), _NO_LESSON, findings=())
    if loss:
        raise _RefusedError(loss)
    _require_grounded(text, memories)
    return text


def _new_hook(edit: CurationEdit, memories: Sequence[Memory], shown: Shown) -> str:
    """Return an edit's one-line summary for these memories, or "" if it has none. It may name their levels."""
    summary = one_clean_line(edit.summary)
    if len(summary) > _MAX_HOOK:
        raise _RefusedError(f'its "summary" is over {_MAX_HOOK} characters')
    level_names = []
    for question in shown.questions:
        level_names += [name_of_level(level.folder, question.top) for level in question.levels]
    _require_grounded(summary, memories, level_names)
    return summary


# A level, a pattern, and the critical facts


def _check_descriptor(edit: CurationEdit, shown: Shown) -> _Checked:
    text = sanitize(edit.text[:_MAX_TEXT].replace("\r\n", "\n"))
    for question in shown.questions:
        if question.kind != "describe" or not _means_level(edit.level, question.levels[0].folder, question.top):
            continue
        if not 0 < len(text.split()) <= max(question.words, len(question.state.split())):
            raise _RefusedError(f'a descriptor needs a "text" of at most {question.words} words')
        return question, JudgedEdit("describe", "", text=text, level=question.levels[0].folder)
    raise _RefusedError("that level was not to be described")


def _check_pattern(edit: CurationEdit, shown: Shown) -> _Checked:
    memories = set(_targets(edit, shown))
    groups = [question for question in shown.questions if question.kind == "pattern"]
    # Groups may overlap, so the one that fits best is meant.
    groups.sort(key=lambda question: len(memories.symmetric_difference(question.memories)))
    if not groups or len(memories.intersection(groups[0].memories)) < _FEWEST_IN_A_PATTERN:
        raise _RefusedError("its targets are no group that was shown")

    synthesis = one_clean_line(edit.text)
    cause = one_clean_line(edit.cause)
    remedy = one_clean_line(edit.remedy)
    if not synthesis or not cause or not remedy:
        raise _RefusedError('a pattern needs a "text", a "cause" and a "remedy"')
    entries = groups[0].memories
    _require_grounded(f"{synthesis}\n{cause}\n{remedy}", entries, [str(len(entries))])
    text = f"{synthesis}\n\n**Cause:** {cause}\n\n**Remedy:** {remedy}"
    return groups[0], JudgedEdit("summarize", "", text=text)


def _check_critical_facts(edit: CurationEdit, shown: Shown) -> _Checked:
    questions = [question for question in shown.questions if question.kind == "distil"]
    if not questions:
        raise _RefusedError("no critical facts were shown")
    question = questions[0]
    lines = []
    for line in edit.text[:_MAX_TEXT].splitlines():
        fact = one_clean_line(line).removeprefix("- ")
        if fact:
            lines.append(fact)
    if not 0 < len(lines) <= _MAX_CRITICAL_FACTS:
        raise _RefusedError(f"it needs from 1 to {_MAX_CRITICAL_FACTS} facts")
    text = "\n".join(lines)
    if len(text.split()) + len(lines) > question.words:  # The dash of each bullet counts as a word.
        raise _RefusedError(f"its facts are over their {question.words} words")
    _require_grounded(text, question.memories)
    return question, JudgedEdit("distil", _reason(edit), text=text)


# What the checks share


def _targets(edit: CurationEdit, shown: Shown) -> list[Memory]:
    memories = []
    for name in edit.targets:
        memory = shown.memory_by_name.get(name.strip("` "))
        if memory is None:
            raise _RefusedError(f'no memory that was shown has the name "{excerpt(name, _MAX_TITLE)}"')
        memories.append(memory)
    return list(dict.fromkeys(memories))


def _question_on(memory: Memory, kind: QuestionKind, shown: Shown) -> Question | None:
    for question in shown.questions:
        if question.kind == kind and memory in question.memories:
            return question
    return None


def _reviewed(edit: CurationEdit, shown: Shown) -> tuple[Question, Memory]:
    """Return an edit's one target, with the question that put it up for review."""
    memories = _targets(edit, shown)
    if len(memories) != 1:
        raise _RefusedError(f"{edit.op} needs exactly one target")
    question = _question_on(memories[0], "review", shown)
    if question is None:
        raise _RefusedError("its target was not up for review")
    return question, memories[0]


def _reviewed_note(edit: CurationEdit, shown: Shown) -> tuple[Question, Memory]:
    question, memory = _reviewed(edit, shown)
    if memory.kind != "note":
        raise _RefusedError("a hand-written rule can only be moved")
    return question, memory


def _means_level(name: str, folder: str, top: str) -> bool:
    return name.strip("` /") == name_of_level(folder, top).rstrip("/")


def _reason(edit: CurationEdit) -> str:
    reason = excerpt(one_clean_line(edit.reason), _MAX_REASON)
    if not reason:
        raise _RefusedError(f'{edit.op} needs a "reason"')
    return capitalized(full_stop(reason))


def _require_grounded(text: str, memories: Sequence[Memory], other_sources: Sequence[str] = ()) -> None:
    if MARK in text or "[neutralized]" in text:
        raise _RefusedError("its text holds something private or unsafe")
    sources = [f"{memory.id} {memory.title}\n{memory.summary}\n{memory.text}" for memory in memories]
    problem = why_ungrounded(text, (), [*sources, *other_sources])
    if problem:
        raise _RefusedError(problem)


_CHECKS: dict[CurationOp, Callable[[CurationEdit, Shown], _Checked]] = {
    "describe": _check_descriptor,
    "archive": _check_wordless,
    "merge": _check_merge,
    "move": _check_move,
    "update": _check_update,
    "contest": _check_wordless,
    "rescore": _check_rescore,
    "verify": _check_wordless,
    "summarize": _check_pattern,
    "distil": _check_critical_facts,
}
