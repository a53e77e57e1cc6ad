"""How a pass reports what it found: a finding with a stable id and, if there is a safe one, its fix."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import Action, Mend, Repair
from dreaming.records.curation import Judgement
from dreaming.records.findings import Diagnosis, Finding, FindingKind
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, short_id
from dreaming.text.redaction import excerpt
from dreaming.tidy import removal
from dreaming.tidy.context import TidyContext

_FIX_KEY_PREFIX = "tidy-"
_FIX_SCORE = 1.0  # Below the lessons that people repeated.

# In characters.
_ID_LENGTH = 8
_MAX_MESSAGE_LENGTH = 1500
_MAX_QUOTE_LENGTH = 400


def new_finding(
    context: TidyContext,
    kind: FindingKind,
    message: str,
    *,
    store: str,
    path: str,
    line: int = 1,
    id_parts: Sequence[str],
) -> Finding:
    """Return a finding on a line of a file. Its id is made of its kind, the file's name and `id_parts`."""
    if Path(path).is_relative_to(context.root):
        file_name = os.path.relpath(path, context.root)
    else:
        file_name = os.path.basename(path)
    return Finding(
        id=short_id(kind, file_name, *id_parts)[:_ID_LENGTH],
        kind=kind,
        store=store,
        path=path,
        line=line,
        message=excerpt(message, _MAX_MESSAGE_LENGTH),
    )


def diagnose(
    context: TidyContext,
    kind: FindingKind,
    memories: Sequence[Memory],
    message: str,
    *,
    line: int = 0,
    about: str = "",
    action: Action | None = None,
    judgement: bool = False,
) -> Diagnosis:
    """Return a diagnosis of some memories. It is reported on the first, at `line` or else where that starts.

    `about` goes into the id, to tell two findings on one memory apart. `action` is the fix, which is dropped if it
    would harm a person's file. `judgement` says that a model could settle the matter, and counts only with no fix.
    """
    id_parts = [about]
    for memory in memories:
        if memory.is_tree_fact:
            id_parts.append(memory.summary + memory.text)
        else:
            id_parts.append(memory.text)
    first = memories[0]
    finding = new_finding(
        context, kind, message, store=first.store, path=first.file, line=line or first.line, id_parts=id_parts
    )
    if action is None or not removal.is_safe(context, action):
        return Diagnosis(finding, tuple(memories), judgement=judgement)

    evidence = []
    for memory in memories:
        text = memory.summary if memory.is_tree_fact else memory.text
        evidence.append(_quote(context, text, place=context.label(memory)))
    return Diagnosis(finding, tuple(memories), fix=_new_fix(finding, action, evidence))


def diagnose_file(
    context: TidyContext, finding: Finding, repair: Repair, *, quote: str, needs_a_person: bool = False
) -> Diagnosis:
    """Return the diagnosis of a finding on no one memory, with the repair as its fix and `quote` as the evidence."""
    evidence = _quote(context, quote, place=f"{os.path.basename(finding.path)}:{finding.line}")
    return Diagnosis(finding, fix=_new_fix(finding, Mend(repair=repair, needs_a_person=needs_a_person), [evidence]))


def with_fix_evidence(diagnosis: Diagnosis, evidence: Sequence[Evidence]) -> Diagnosis:
    """Return the diagnosis with this evidence for its fix, if it has one, in place of the quotes from memory."""
    if diagnosis.fix is None:
        return diagnosis
    return replace(diagnosis, fix=replace(diagnosis.fix, evidence=tuple(evidence)))


def as_judged(diagnosis: Diagnosis, judgement: Judgement) -> Diagnosis:
    """Return the diagnosis with its fix, if it has one, marked as a model's call that a person must confirm."""
    fix = diagnosis.fix
    if fix is None or fix.action is None:
        return diagnosis
    action = replace(fix.action, needs_a_person=True)
    return replace(diagnosis, fix=replace(fix, action=action, author=judgement.author))


def _quote(context: TidyContext, text: str, *, place: str) -> Evidence:
    return Evidence(session="", message=None, at=context.now, quote=excerpt(text, _MAX_QUOTE_LENGTH), context=place)


def _new_fix(finding: Finding, action: Action, evidence: Sequence[Evidence]) -> Lesson:
    """Return a lesson with an action and no words of its own, which is planned and undone like any other."""
    return Lesson(
        key=_FIX_KEY_PREFIX + finding.id,
        title="",
        when="",
        do="",
        because=finding.message,
        evidence=tuple(evidence),
        score=_FIX_SCORE,
        action=action,
        finding=finding.kind,
    )
