"""The pass that finds a `dead-path` or a `dead-command`, and calls it `misleading` if agents went looking for it."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.records.actions import Action, Archive, Mend, Repair
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, support, together
from dreaming.reflection.support import strength
from dreaming.text.display import count
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.liveness import DeadReference, ReferenceChecker
from dreaming.tidy.references import references

_FINDING_KINDS: dict[str, FindingKind] = {"path": "dead-path", "command": "dead-command"}
_FAILED_CALL_WEIGHT = 0.9  # In the score of a fix.

# A tool's complaint: "No such file or directory", "Missing script: e2e"
_NOT_FOUND = lazy_pattern(
    r"(?i)not exist|no such|not found|no rule to make|missing script|no task|unknown (?:command|recipe)"
)


def dead_references(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each path and command that a memory relies on and the repository lacks."""
    # A file that other projects load too may be speaking of them.
    memories = [memory for memory in context.memories if context.store_of(memory).own]
    has_tree_facts = any(memory.is_tree_fact for memory in memories)  # Their levels have files of their own.
    if not memories or not (context.repository.files or has_tree_facts):
        raise NothingToDoError("The project has no memory, or no files.")

    outer_levels = _levels_outside_project(context)
    for memory in memories:
        if context.is_altered_fact(memory):
            continue
        root = context.root
        folder = context.folder(memory)
        if folder and (memory.is_tree_fact or folder in outer_levels):
            root = folder  # The other levels of a tree have files of their own.
        dead = _dead_references_in(context, memory, root)
        if dead:
            yield from _diagnose_memory(context, memory, dead)
    context.pass_details["dead references"] = context.repository.limits


def _levels_outside_project(context: TidyContext) -> set[Path]:
    folders = set()
    for store in context.stores:
        for level in store.contents.levels:
            if not Path(level.folder).is_relative_to(context.root):
                folders.add(Path(level.folder))
    return folders


def _dead_references_in(context: TidyContext, memory: Memory, root: Path) -> list[DeadReference]:
    checker = ReferenceChecker(memory, root, context.repository_at(root))
    all_dead = []
    for reference in references(context, memory):
        dead = checker.check(reference)
        if dead is None:
            continue
        if root == context.root:  # The transcripts are of this project only.
            dead = _add_what_agents_found(context, memory, dead)
        all_dead.append(dead)
    return all_dead


# What the transcripts show


def _add_what_agents_found(context: TidyContext, memory: Memory, dead: DeadReference) -> DeadReference:
    """Return a dead reference with the calls that failed on it, and with the name that worked in its place."""
    name = dead.reference.text.removeprefix("./").rstrip("/")
    failed_calls = _calls_that_missed(context, name)
    if failed_calls:
        dead = replace(dead, is_sure=True)
    # Only the agent that loads a file is misled by it.
    if CLAUDE.name in context.store_of(memory).agents:
        dead = replace(dead, failed_calls=failed_calls)

    twin = context.repository.twin(name)
    if twin and not dead.successor and _worked_instead(context, twin, name):
        dead = replace(dead, successor=dead.reference.text.replace(name, twin))
    return dead


def _calls_that_missed(context: TidyContext, name: str) -> tuple[Evidence, ...]:
    whole_name = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)")
    failed_calls = []
    for signal in context.signals:
        if signal.kind != "friction":
            continue
        for call in signal.evidence:
            if name in call.context and whole_name.search(call.context) and _NOT_FOUND.search(call.quote):
                failed_calls.append(call)
    return together(failed_calls)


def _worked_instead(context: TidyContext, new_name: str, old_name: str) -> bool:
    for signal in context.signals:
        if signal.kind == "wrong-guess" and signal.subject.endswith(old_name) and signal.worked.endswith(new_name):
            return True
    return False


# Findings and fixes


def _diagnose_memory(context: TidyContext, memory: Memory, all_dead: list[DeadReference]) -> Iterator[Diagnosis]:
    """Yield the diagnoses of one memory. It gets one fix, which all the findings that it settles share."""
    action = _choose_action(memory, all_dead)
    settled = [dead for dead in all_dead if _settles(action, dead)]
    shared_fix = None
    for dead in all_dead:
        diagnosis = diagnose(
            context,
            _FINDING_KINDS[dead.reference.kind],
            [memory],
            dead.message,
            line=dead.reference.line,
            about=dead.reference.text,
            action=action if dead in settled else None,
            judgement=True,
        )
        if diagnosis.fix:
            shared_fix = shared_fix or _fix_for_all(diagnosis.fix, settled)
            diagnosis = replace(diagnosis, fix=shared_fix)
        yield diagnosis
        if dead.failed_calls:
            yield _diagnose_misleading(context, memory, dead, diagnosis.fix)


def _choose_action(memory: Memory, all_dead: list[DeadReference]) -> Action | None:
    """Return the action that writes the new names, or that archives a line about nothing else, or None."""
    if memory.pinned or memory.read_only:
        return None
    swaps = tuple(_old_and_new_text(dead) for dead in all_dead if dead.successor)
    if swaps:
        return Mend(targets=(memory,), repair=Repair("swap", memory.store, memory.id, swaps=swaps))

    is_lone_line = memory.kind != "note" and memory.end == memory.line and not memory.anchors
    if is_lone_line and len(all_dead) == 1 and all_dead[0].reference.is_subject and all_dead[0].is_sure:
        return Archive(targets=(memory,))
    return None


def _old_and_new_text(dead: DeadReference) -> tuple[str, str]:
    """Return a reference's text, and the same with its last word replaced: "make verify" and "make check"."""
    start, space, _ = dead.reference.text.rpartition(" ")
    _, _, new_word = dead.successor.rpartition(" ")
    return dead.reference.text, start + space + new_word


def _settles(action: Action | None, dead: DeadReference) -> bool:
    if action is None:
        return False
    return isinstance(action, Archive) or bool(dead.successor)


def _fix_for_all(fix: Lesson, settled: list[DeadReference]) -> Lesson:
    """Return the fix with the reasons, and the failed calls, of all the references that it settles."""
    because = " ".join(dead.message for dead in settled)
    failed_calls = together(*(dead.failed_calls for dead in settled))
    if not failed_calls:
        return replace(fix, because=because)
    return replace(
        fix,
        because=f"{because} Agents ran into that in {count(support(failed_calls), 'session')}.",
        evidence=failed_calls,
        score=fix.score + strength(failed_calls, _FAILED_CALL_WEIGHT),
        finding="misleading",
    )


def _diagnose_misleading(context: TidyContext, memory: Memory, dead: DeadReference, fix: Lesson | None) -> Diagnosis:
    name = dead.reference.text
    sessions = count(support(dead.failed_calls), "session")
    last_day = dead.failed_calls[-1].at[:10]
    message = f"Agents looked for `{name}` and failed in {sessions}, last on {last_day}."
    diagnosis = diagnose(context, "misleading", [memory], message, line=dead.reference.line, about=name)
    return replace(diagnosis, finding=replace(diagnosis.finding, evidence=dead.failed_calls), fix=fix)
