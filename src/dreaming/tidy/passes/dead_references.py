"""The pass that finds a `dead-path` or a `dead-command`, and mends it where the right text is proved."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.records.findings import Diagnosis, Finding, FindingKind
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, support, together
from dreaming.reflection.support import strength
from dreaming.text.display import count, listing
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy import reference_fixes
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.hedges import is_record_of_a_day
from dreaming.tidy.liveness import DeadReference, ReferenceChecker
from dreaming.tidy.missing_skills import check_skill
from dreaming.tidy.references import Reference, references

_MAX_PLACES_NAMED = 5
_FAILED_CALL_WEIGHT = 0.9  # In the score of a fix.

# A tool's complaint: "No such file or directory", "Missing script: e2e"
_NOT_FOUND = lazy_pattern(
    r"(?i)not exist|no such|not found|no rule to make|missing script|no task|unknown (?:command|recipe|skill)"
)


class _NamedDiagnosis(NamedTuple):
    diagnosis: Diagnosis
    name: str  # Of what is dead.


def dead_references(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each path, command and skill that a memory relies on and the repository lacks."""
    # A file that other projects load too may be speaking of them.
    memories = [memory for memory in context.memories if context.store_of(memory).own]
    has_tree_facts = any(memory.is_tree_fact for memory in memories)  # Their levels have files of their own.
    if not (memories or context.playbooks) or not (context.repository.files or has_tree_facts):
        raise NothingToDoError("The project has no memory, or no files.")

    diagnoses = [*_in_memories(context, memories), *_in_playbooks(context)]
    if any(diagnosis.low_confidence for diagnosis, _ in diagnoses):
        _report_lack_of_history(context)
    yield from _without_repeats(context, diagnoses)


def _in_memories(context: TidyContext, memories: Sequence[Memory]) -> Iterator[_NamedDiagnosis]:
    outer_levels = _levels_outside_project(context)
    for memory in memories:
        if context.is_altered_fact(memory):
            continue
        root = context.root
        folder = context.folder(memory)
        if folder and (memory.is_tree_fact or folder in outer_levels):
            root = folder  # The other levels of a tree have files of their own.
        yield from _diagnose_memory(context, memory, _dead_references_in(context, memory, root), root)


def _in_playbooks(context: TidyContext) -> Iterator[_NamedDiagnosis]:
    for playbook in context.playbooks:
        for memory in playbook.contents.memories:
            all_dead = _dead_references_in(context, memory, context.root)
            proved = [dead for dead in all_dead if _counts_in_a_playbook(dead)]
            yield from _diagnose_memory(context, memory, proved, context.root)


def _counts_in_a_playbook(dead: DeadReference) -> bool:
    """Return whether it was seen to fail or to go. A playbook is full of examples, and may be meant for any project."""
    if dead.doubt:
        return False
    is_in_any_project = dead.reference.form != "task" and "/" not in dead.name  # Such as "docs/".
    return bool(dead.failed_calls) or (dead.fate is not None and not is_in_any_project)


def _without_repeats(context: TidyContext, diagnoses: Sequence[_NamedDiagnosis]) -> Iterator[Diagnosis]:
    """Yield the diagnoses. Of several on one name that have no fix, only the first is put before a person.

    That is the first in each file that an agent loads by itself, and the first in all the other files together.
    """
    repeated = defaultdict(list)
    for diagnosis, name in diagnoses:
        if diagnosis.fix or diagnosis.low_confidence:
            yield diagnosis
        elif context.stores_by_name[diagnosis.finding.store].is_conditional:
            repeated["", name].append(diagnosis)
        else:
            repeated[diagnosis.finding.path, name].append(diagnosis)

    for first, *others in repeated.values():
        message = first.finding.message
        if others:
            message += f" It is also named {_places(context, first.finding, others)}."
        yield replace(first, finding=replace(first.finding, message=message))
        for other in others:
            yield replace(other, low_confidence=True)


def _places(context: TidyContext, first: Finding, others: Sequence[Diagnosis]) -> str:
    """Return words such as "on line 7 and in docs/a.md:3"."""
    places = []
    for other in others[:_MAX_PLACES_NAMED]:
        if other.finding.path == first.path:
            places.append(f"on line {other.finding.line}")
        else:
            places.append(f"in {os.path.relpath(other.finding.path, context.root)}:{other.finding.line}")
    if len(others) > _MAX_PLACES_NAMED:
        places.append(f"in {len(others) - _MAX_PLACES_NAMED} more places, which -v lists")
    return listing(places)


def _levels_outside_project(context: TidyContext) -> set[Path]:
    folders = set()
    for store in context.stores:
        for level in store.contents.levels:
            if not Path(level.folder).is_relative_to(context.root):
                folders.add(Path(level.folder))
    return folders


def _report_lack_of_history(context: TidyContext) -> None:
    past = context.past_at(context.root)
    if past.is_shallow:
        context.warnings.append(
            'This clone is shallow, so a path that went earlier shows only with -v. Run "git fetch --unshallow", '
            'or in GitHub Actions check out with "fetch-depth: 0".'
        )
    elif not past.is_known:
        context.pass_details["dead references"] = "Git gave no history, so nothing is dated and no rename is known."


def _dead_references_in(context: TidyContext, memory: Memory, root: Path) -> list[DeadReference]:
    """Return a memory's dead references, each at every place where it is named."""
    is_a_record = is_record_of_a_day(context, memory)
    checker = ReferenceChecker(memory, context.repository_at(root), context.past_at(root), is_a_record=is_a_record)
    is_this_project = root == context.root  # The transcripts and the skills are of this project only.
    all_dead = []
    for reference in references(context, memory):
        if reference.form != "skill":
            dead = checker.check(reference)
        elif is_this_project:
            dead = check_skill(context, memory, reference, checker)
        else:
            continue
        if dead and is_this_project:
            dead = _add_what_agents_found(context, memory, dead)
        if dead:
            all_dead.append(dead)
    return all_dead


# What the transcripts show


def _add_what_agents_found(context: TidyContext, memory: Memory, dead: DeadReference) -> DeadReference:
    """Return a dead reference with the calls that failed on it, and with the name that worked in its place."""
    name = dead.reference.text.removeprefix("./").strip("/")
    failed_calls = _calls_that_missed(context, name)
    if not failed_calls:
        return dead
    if dead.fate is None:  # Otherwise the doubt is whether the line itself says that it went, which calls cannot show.
        dead = replace(dead, doubt="")
    # Only the agent that loads a file is misled by it.
    if CLAUDE.name in context.store_of(memory).agents:
        dead = replace(dead, failed_calls=failed_calls)

    twin = context.repository.twin(name)
    if twin and not dead.doubt and not dead.successor and _worked_instead(context, twin, name):
        dead = replace(dead, successor=dead.reference.text.replace(name, twin))
    return dead


def _calls_that_missed(context: TidyContext, name: str) -> tuple[Evidence, ...]:
    whole_name = rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"
    failed_calls = []
    for signal in context.signals:
        if signal.kind != "friction":
            continue
        for call in signal.evidence:
            if name in call.context and re.search(whole_name, call.context) and _NOT_FOUND.search(call.quote):
                failed_calls.append(call)
    return together(failed_calls)


def _worked_instead(context: TidyContext, new_name: str, old_name: str) -> bool:
    for signal in context.signals:
        if signal.kind == "wrong-guess" and signal.subject.endswith(old_name) and signal.worked.endswith(new_name):
            return True
    return False


# Findings and fixes


def _diagnose_memory(
    context: TidyContext, memory: Memory, all_dead: Sequence[DeadReference], root: Path
) -> Iterator[_NamedDiagnosis]:
    """Yield one diagnosis for each dead name. A memory gets one fix, which all the findings that it settles share."""
    if not all_dead:
        return
    fix = reference_fixes.choose(context, memory, all_dead, context.repository_at(root))
    reported = _once_for_each_name(all_dead)
    settled = [dead for dead in reported if fix and dead in fix.settles]
    shared_fix = None
    for dead in reported:
        diagnosis = diagnose(
            context,
            _kind_of(dead.reference),
            [memory],
            _message(dead),
            line=dead.reference.line.number,
            about=dead.reference.runner + dead.reference.text,
            action=fix.action if fix and dead in settled else None,
            judgement=True,
        )
        if diagnosis.fix and diagnosis.fix.action:
            context.record_fix(diagnosis.fix.action)  # Now, since this pass yields nothing until it has them all.
            shared_fix = shared_fix or _fix_for_all(diagnosis.fix, settled)
        diagnosis = replace(
            diagnosis,
            finding=replace(diagnosis.finding, evidence=dead.failed_calls),
            fix=shared_fix if diagnosis.fix else None,
            low_confidence=bool(dead.doubt),
        )
        yield _NamedDiagnosis(diagnosis, dead.name)


def _once_for_each_name(all_dead: Sequence[DeadReference]) -> list[DeadReference]:
    """Return the first place at which each name is surely dead, or else the first at which it may be."""
    by_name = defaultdict(list)
    # A guess adds nothing to a dead link or path in the same place, such as the link that it is the text of.
    taken = {(dead.reference.line, dead.reference.start) for dead in all_dead if dead.reference.form != "guess"}
    for dead in all_dead:
        is_spare = dead.reference.form == "guess" and (dead.reference.line, dead.reference.start) in taken
        if not is_spare or not dead.reference.line.is_prose:
            by_name[dead.name].append(dead)
    return [min(places, key=lambda dead: bool(dead.doubt)) for places in by_name.values()]


def _kind_of(reference: Reference) -> FindingKind:
    if reference.is_run or reference.form in ("task", "skill"):
        return "dead-command"
    return "dead-path"


def _message(dead: DeadReference) -> str:
    sentences = [dead.message]
    if dead.doubt:
        sentences.append(dead.doubt)
    if dead.failed_calls:
        sessions = count(support(dead.failed_calls), "session")
        last_day = dead.failed_calls[-1].at[:10]
        sentences.append(f"Agents looked for it and failed in {sessions}, last on {last_day}.")
    return " ".join(sentences)


def _fix_for_all(fix: Lesson, settled: Sequence[DeadReference]) -> Lesson:
    """Return the fix with the reasons, and the failed calls, of all the references that it settles."""
    because = " ".join(_message(dead) for dead in settled)
    failed_calls = together(*(dead.failed_calls for dead in settled))
    if not failed_calls:
        return replace(fix, because=because)
    return replace(
        fix,
        because=because,
        evidence=failed_calls,
        score=fix.score + strength(failed_calls, _FAILED_CALL_WEIGHT),
        finding="misleading",
    )
